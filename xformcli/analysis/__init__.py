"""Judgements made from summaries: what a column is, which transform suits it, and drift."""
