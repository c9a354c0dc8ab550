"""What a run will do with each input line, for the worker and for a dry run."""
