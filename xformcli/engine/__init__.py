"""How a pass runs, on threads or on Dask. It knows no statistics and no format."""
