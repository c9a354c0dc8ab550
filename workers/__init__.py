"""The worker process, which holds the browser lease and runs the jobs."""
