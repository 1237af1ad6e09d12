"""The runs that write a bundle: what to do, in what order, and the report."""
