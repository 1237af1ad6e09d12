"""The steps that ask the warehouse, each only where what is stored no longer fits."""
