"""One service for each operation that clients request."""
