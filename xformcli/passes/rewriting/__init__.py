"""The pass that writes a table anew, for `fit`, `apply` and `invert`."""
