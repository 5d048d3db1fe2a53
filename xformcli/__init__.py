"""Make the numeric columns of a table fit for modelling."""

__version__ = "0.1.0"
