"""What every room uses: errors, limits, names and array types."""
