"""A CSV file into a typed DuckDB table."""

import csv
import glob
import math
import re
import unicodedata
from contextlib import suppress
from pathlib import Path

import duckdb

from reference_agent.engines.files.csv_layout import Layout, data_rows, find_layout
from reference_agent.engines.files.csv_types import forms_of
from reference_agent.engines.files.dialect import DIALECT

CELLS = "staging.cells"  # in a schema of its own, so that no file's name can collide with it
TOTAL = re.compile(
    r"(grand )?totals?:?|sum(me|a)?:?|gesamt:?|totale:?|totaal:?|合計|合计|итого:?", re.IGNORECASE
)


def load_csv(database: duckdb.DuckDBPyConnection, path: Path, sql_name: str, scratch: Path) -> list[str]:
    """Gives a sentence for each thing that was left out or left in doubt."""
    layout = find_layout(path)
    caveats = []
    if layout.has_title:
        caveats.append(f"The file's header is on line {layout.header_line}. The text above it is left out.")
    columns = [f"c{position}" for position in range(len(layout.header))]
    database.execute("CREATE SCHEMA staging")
    try:
        _read_cells(database, path, layout, columns, scratch)
        if _drop_totals_row(database, columns, layout.separator):
            caveats.append("The file's last row holds totals, and is left out.")
        counts = database.execute(f"SELECT count(COLUMNS(*)) FROM {CELLS}").fetchall()[0]
        # A spreadsheet saves every column that was ever touched. DuckDB itself numbers repeated names.
        names = {
            column: unicodedata.normalize("NFC", " ".join(name.split())) or f"column{position}"
            for position, (column, name, count) in enumerate(
                zip(columns, layout.header, counts, strict=True), 1
            )
            if name or count
        }
        forms = forms_of(database, CELLS, list(names), layout.separator)
        selected = ", ".join(f"{forms[c].typed(c)} AS {DIALECT.quote(name)}" for c, name in names.items())
        database.execute(f"CREATE TABLE {sql_name} AS SELECT {selected} FROM {CELLS}")
    finally:
        database.execute("DROP SCHEMA staging CASCADE")
    return caveats + [
        f"The column {names[column]} is read as text, because {form.doubt}."
        for column, form in forms.items()
        if form.doubt
    ]


def _read_cells(
    database: duckdb.DuckDBPyConnection, path: Path, layout: Layout, columns: list[str], scratch: Path
) -> None:
    """Fill the staging table with trimmed text, without the rows that have no value."""

    def read(file: Path) -> None:
        trimmed = ", ".join(f"nullif(trim({column}), '') AS {column}" for column in columns)
        database.execute(
            f"""CREATE TABLE {CELLS} AS SELECT {trimmed} FROM read_csv(
                ?, columns = ?, delim = ?, quote = '"', escape = '"', header = true,
                auto_detect = false, hive_partitioning = false, strict_mode = true)""",
            [glob.escape(str(file)), dict.fromkeys(columns, "VARCHAR"), layout.separator],
        )
        database.execute(f"DELETE FROM {CELLS} WHERE coalesce({', '.join(columns)}) IS NULL")

    if layout.header_line == 1:
        with suppress(duckdb.InvalidInputException):
            return read(path)
    # Python's reader is slower, but takes mixed line ends and stray blanks, and tells which line is wrong.
    tidy = scratch / "tidy.csv"
    with tidy.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file, delimiter=layout.separator)
        writer.writerow(columns)
        writer.writerows(data_rows(path, layout))
    return read(tidy)


def _drop_totals_row(database: duckdb.DuckDBPyConnection, columns: list[str], separator: str) -> bool:
    """Drop a last row that calls itself a total and does hold the sum of a column."""
    last = f"rowid = (SELECT max(rowid) FROM {CELLS})"
    label = database.execute(f"SELECT coalesce({', '.join(columns)}) FROM {CELLS} WHERE {last}").fetchall()
    if not label or not TOTAL.fullmatch(label[0][0]):
        return False
    for column, form in forms_of(database, CELLS, columns, separator).items():
        number = f"TRY_CAST(({form.typed(column)})::VARCHAR AS DOUBLE)"
        [(total, above)] = database.execute(
            f"SELECT sum({number}) FILTER ({last}), sum({number}) FILTER (NOT {last}) FROM {CELLS}"
        ).fetchall()
        if total and above and math.isclose(total, above, rel_tol=1e-4):
            database.execute(f"DELETE FROM {CELLS} WHERE {last}")
            return True
    return False
