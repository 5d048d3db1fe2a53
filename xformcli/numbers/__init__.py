"""Text to numbers and back: the one owner of decimal marks, signs and missing tokens."""
