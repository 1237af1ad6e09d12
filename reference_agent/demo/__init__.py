"""An invented tea shop to try the product on: its warehouse, dbt manifest, query log and data handbook."""
