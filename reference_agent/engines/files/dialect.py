"""Files are queried in DuckDB's SQL."""

from reference_agent.engines.duckdb.dialect import DuckDB


class Files(DuckDB):
    engine = "File"
    engine_title = "CSV and Parquet files, queried with DuckDB"
    dataset_noun = "folder of files"
    resource_prefix = "files:"
    takes_descriptions = False


DIALECT = Files()
