"""One extractor for each document format."""
