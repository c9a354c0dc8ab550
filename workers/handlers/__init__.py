"""One handler for each kind of job. A handler returns a result or raises, and stores no outcome."""
