"""A params file as one SQL query."""
