"""The database: the queue, jobs, runs, tabs and caches. Only the worker writes to it."""
