"""The result of a fit, and its JSON file."""
