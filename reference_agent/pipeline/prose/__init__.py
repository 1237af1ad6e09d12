"""The steps that bring in text: from the model, from pages and from data dictionaries."""
