"""The measured and claimed parts of the documents of tables and datasets."""
