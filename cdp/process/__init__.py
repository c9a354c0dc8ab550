"""The Chrome process: discovery, launch and memory measurement."""
