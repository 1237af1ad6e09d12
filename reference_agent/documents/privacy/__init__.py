"""Taking values that have become private out of documents."""
