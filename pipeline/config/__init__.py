"""Defaults, the state directory, browser profiles and site rules."""
