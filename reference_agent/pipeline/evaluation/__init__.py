"""`eval`: whether a model writes better SQL with the bundle than with the schema alone."""
