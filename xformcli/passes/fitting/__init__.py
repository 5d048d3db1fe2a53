"""The passes that learn params from a table."""
