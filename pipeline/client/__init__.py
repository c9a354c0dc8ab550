"""The Python API and its transport to the worker."""
