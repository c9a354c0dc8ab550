"""Loading a page: request interception, load state and frames."""
