"""Tables that Python code hands in, and gets back."""
