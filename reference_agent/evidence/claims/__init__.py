"""Testing claims against the data, whoever makes them."""
