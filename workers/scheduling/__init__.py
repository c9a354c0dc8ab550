"""When a job may run: dispatch, concurrency limits, priority and rate limits."""
