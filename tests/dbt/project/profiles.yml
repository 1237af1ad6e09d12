cycles:
  target: prod
  outputs:
    prod: {type: duckdb, path: cycles.duckdb, schema: main}
    dev: {type: duckdb, path: cycles_dev.duckdb, schema: dbt_kim}
