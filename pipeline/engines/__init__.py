"""Search engine adapters: URL construction and results page parsing. This package performs no I/O."""
