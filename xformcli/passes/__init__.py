"""What is done to a table: fitting, rewriting, checking and inspecting it."""
