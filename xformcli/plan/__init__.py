"""What a user asks for: rules, matched to columns and decided against a survey."""
