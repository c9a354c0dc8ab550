"""Select the main content and metadata of a page, and remove boilerplate."""
