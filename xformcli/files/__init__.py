"""Bytes in and out: sources, the listing of inputs, and whole-or-nothing output."""
