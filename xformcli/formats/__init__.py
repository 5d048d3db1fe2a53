"""The registry of file formats."""
