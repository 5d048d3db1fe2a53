"""The passes over a table: surveying it to fit, and rewriting it."""
