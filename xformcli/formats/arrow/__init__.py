"""Edited blocks as Arrow arrays, for Parquet and for tables in memory."""
