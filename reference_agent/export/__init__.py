"""A bundle, written to where colleagues look: a spreadsheet, dbt, Knowledge Catalog or an Ossie model."""
