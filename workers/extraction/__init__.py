"""The child processes that extract text."""
