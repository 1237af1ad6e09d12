"""Turn a dataset and its documentation into an Open Knowledge Format bundle."""

__version__ = "0.1.0"
