"""A fitted transform with standardizing and tails around it, and chains of those."""
