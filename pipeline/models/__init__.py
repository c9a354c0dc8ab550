"""The typed values that cross layers: requests, jobs, results and records."""
