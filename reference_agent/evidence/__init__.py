"""What is measured of the data: profiles, keys, joins, privacy and SQL checks."""
