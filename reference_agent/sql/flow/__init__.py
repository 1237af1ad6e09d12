"""How rows and values flow through a query, followed through aliases, CTEs and subqueries to its tables."""
