"""The implementation of each page command."""
