"""What the tests and the benchmark of joins share."""

import sqlite3
from contextlib import closing
from pathlib import Path

from reference_agent.catalog.privacy import Privacy
from reference_agent.engines import SourceOptions, open_source
from reference_agent.evidence.joins.discovery import Discovery
from reference_agent.evidence.joins.meter import Meter
from reference_agent.evidence.profile.profiler import profile_table


def profile_all(source, privacy=None):
    dataset = source.read_catalog()
    return dataset, {t.name: profile_table(source, dataset, t, privacy or Privacy()) for t in dataset.tables}


def find_joins(source, catalog, profiles):
    """Those that a first run infers."""
    answers = Discovery(Meter(source, catalog, profiles), profiles).answers()
    return sorted({answer.join for answer in answers if answer.join}, key=lambda join: join.identity)


def infer(path: Path, privacy=None) -> set:
    with closing(open_source("sqlite", SourceOptions(str(path)))) as source:
        dataset, profiles = profile_all(source, privacy)
        return {join.identity for join in find_joins(source, dataset, profiles)}


def strip_keys(original: Path, copy: Path) -> set:
    """Copy tables and views without constraints, and return the foreign keys that have data behind them."""
    with closing(open_source("sqlite", SourceOptions(str(original)))) as source:
        tables = source.read_catalog().tables
    truth = set()
    with closing(sqlite3.connect(copy.as_uri(), uri=True)) as database, database:
        database.execute("ATTACH ? AS original", [f"{original.as_uri()}?immutable=1"])
        for table in tables:
            if table.kind == "view":
                database.execute(f'CREATE VIEW "{table.name}" AS {table.view_sql}')
                continue
            columns = ", ".join(f'"{column.name}" {column.type}' for column in table.columns)
            database.execute(f'CREATE TABLE main."{table.name}" ({columns})')
            database.execute(f'INSERT INTO main."{table.name}" SELECT * FROM original."{table.name}"')
            for key in table.foreign_keys:
                if database.execute(f'SELECT COUNT("{key.columns[0]}") FROM "{table.name}"').fetchone()[0]:
                    pairs = tuple(sorted(zip(key.columns, key.to_columns, strict=True)))
                    truth.add((table.name, key.to_table, pairs))
    return truth


class CountingSource:
    def __init__(self, source):
        self.source, self.queries = source, []

    def __getattr__(self, name):
        return getattr(self.source, name)

    def query(self, sql):
        self.queries.append(sql)
        return self.source.query(sql)
