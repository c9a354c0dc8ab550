"""Build the tree of visible elements from HTML and its styles."""
