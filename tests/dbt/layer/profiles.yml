ferries:
  target: prod
  outputs:
    prod: {type: duckdb, path: ferries.duckdb}
