"""The wiki directory: Markdown files, the capture log, receipts, and the operations that read them."""
