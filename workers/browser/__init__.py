"""Browser connections, tabs, and loading a document in a tab."""
