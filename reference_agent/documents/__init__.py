"""Each kind of document writes and reads itself; also other tools' bundles."""
