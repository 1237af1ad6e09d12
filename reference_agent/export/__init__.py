"""A bundle's descriptions, written to where colleagues look: a spreadsheet, dbt or Knowledge Catalog."""
