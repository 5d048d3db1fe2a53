"""Files to blocks of columns, and back."""
