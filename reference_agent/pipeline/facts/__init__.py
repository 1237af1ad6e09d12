"""The steps in which code writes what it knows."""
