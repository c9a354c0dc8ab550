"""Convert the element tree to Markdown, and Markdown to plain text."""
