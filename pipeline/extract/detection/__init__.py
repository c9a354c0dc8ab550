"""Detect interstitials and content that has not loaded yet."""
