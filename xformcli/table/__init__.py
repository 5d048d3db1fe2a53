"""A table's parts, chunks and blocks, and the edits that a writer is given."""
