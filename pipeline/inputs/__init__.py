"""Parsers for the files that list what to capture."""
