"""The small summary of a column, which merges, and which every fit reads."""
