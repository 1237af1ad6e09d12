"""Parquet files, and the folders in which one table is saved as many of them."""

import glob
import os
import re
from collections.abc import Sequence
from pathlib import Path

import duckdb

from reference_agent.formats import UnreadableFile

SUFFIX = ".parquet"

# As Spark, Hive, Arrow, DuckDB and BigQuery name them.
_PART = re.compile(r"(part|data|chunk)?[-_.]?\d+([-_.].*)?|[0-9a-f-]{32,}.*", re.IGNORECASE)


def files_below(folder: Path) -> list[Path]:
    """Without what writers keep for themselves, such as `_SUCCESS` and `.part.crc`."""
    found = []
    for parent, folders, names in os.walk(folder):
        folders[:] = [name for name in folders if "=" in name or not name.startswith((".", "_"))]
        found += [Path(parent, name) for name in names if not name.startswith((".", "_"))]
    return sorted(found)


def parts_in(folder: Path) -> list[Path]:
    """The files of the one table that the folder holds; none if it holds several, or something else."""
    files = files_below(folder)
    parts = [path for path in files if path.suffix.lower() == SUFFIX]
    if not parts or folder.suffix.lower() == SUFFIX:
        return parts
    places = [path.relative_to(folder).parts for path in parts]
    if all("=" in place[0] and len(place) > 1 for place in places):
        return parts
    if any(path.suffix.lower() in (".csv", ".tsv", ".gz", ".xlsx") for path in files):
        return []
    if all(_PART.fullmatch(Path(name).stem) for place in places for name in place):
        return parts
    is_flat = len(parts) > 1 and all(len(place) == 1 for place in places)
    with duckdb.connect(config={"autoinstall_known_extensions": False}) as database:
        try:
            return parts if is_flat and _have_the_same_columns(database, parts) else []
        except duckdb.Error:
            return []


def load_file(database: duckdb.DuckDBPyConnection, path: Path, sql_name: str) -> list[str]:
    database.execute(
        f"CREATE TABLE {sql_name} AS FROM read_parquet(?, hive_partitioning = false)", [_literally([path])]
    )
    return []


def load_parts(
    database: duckdb.DuckDBPyConnection, folder: Path, parts: Sequence[Path], sql_name: str
) -> list[str]:
    """Folders named `year=2022` give a column. Gives a sentence for each thing in doubt."""
    if any(any(folder.glob(log)) for log in ("_delta_log", ".hoodie", "metadata/*.avro")):
        raise UnreadableFile(
            "it is a Delta, Hudi or Iceberg table, whose parts also hold deleted rows. Export it as Parquet."
        )
    subfolders = (name for path in parts for name in path.relative_to(folder).parts[:-1])
    keys = {name.partition("=")[0] for name in subfolders if "=" in name}
    # DuckDB would also make columns of such folders above the table's own.
    outside = [name.partition("=")[0] for name in folder.parts if "=" in name] if keys else []
    database.execute(
        f"CREATE TABLE {sql_name} AS SELECT COLUMNS(lambda name: NOT list_contains($outside, name)) "
        "FROM read_parquet($parts, hive_partitioning = $has_keys, union_by_name = true)",
        {"outside": ["", *set(outside) - keys], "parts": _literally(parts), "has_keys": bool(keys)},
    )
    if _have_the_same_columns(database, parts):
        return []
    return [
        "The folder's files differ in their columns. A column is null in the rows of a file that lacks it."
    ]


def _have_the_same_columns(database: duckdb.DuckDBPyConnection, parts: Sequence[Path]) -> bool:
    # The schema's first entry is its root, which each writer names differently.
    names = "SELECT list_sort(list(name)[2:]) AS names FROM parquet_schema(?) GROUP BY file_name"
    counted = database.execute(f"SELECT count(DISTINCT names) FROM ({names})", [_literally(parts)])
    return counted.fetchall() == [(1,)]


def _literally(paths: Sequence[Path]) -> list[str]:
    return [glob.escape(str(path)) for path in paths]
