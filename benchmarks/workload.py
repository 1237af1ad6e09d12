"""The table workload: SQLite tables of 15 short-named columns and 30 rows, and a model that writes 3.2 KB."""

import random
import sqlite3
from contextlib import closing
from pathlib import Path

from benchmarks.figures import Finished, run_command
from tests.support.model_server import ModelServer, Say, well_behaved

COLUMNS = {
    "id INTEGER": lambda rng, row: row + 1,
    "ref INTEGER": lambda rng, row: rng.randint(1, 30),
    "name TEXT": lambda rng, row: f"item {rng.randrange(10**6)}",
    "kind TEXT": lambda rng, row: rng.choice(["basic", "plus", "pro"]),
    "state TEXT": lambda rng, row: rng.choice(["open", "held", "closed"]),
    "day DATE": lambda rng, row: f"2024-{rng.randint(1, 12):02}-{rng.randint(1, 28):02}",
    "flag BOOLEAN": lambda rng, row: rng.random() < 0.5,
    "note TEXT": lambda rng, row: rng.choice([None, f"note {rng.randrange(1000)}"]),
    **{f"n{n} INTEGER": lambda rng, row: rng.randrange(1000) for n in range(4)},
    **{f"x{n} REAL": lambda rng, row: round(rng.uniform(0, 100), 2) for n in range(3)},
}


def build_database(folder: Path, tables: int) -> Path:
    """Every other table refers to the one before it, so that joins are part of the work."""
    path, rng = folder / f"tables{tables}.sqlite", random.Random(0)
    with closing(sqlite3.connect(path)) as connection, connection:
        connection.execute("BEGIN")
        for number in range(tables):
            columns = ", ".join(COLUMNS)
            if number % 2:
                columns = columns.replace("ref INTEGER", f"t{number - 1}_id INTEGER")
            connection.execute(f"CREATE TABLE t{number} ({columns})")
            rows = [[value(rng, row) for value in COLUMNS.values()] for row in range(30)]
            connection.executemany(f"INSERT INTO t{number} VALUES ({', '.join('?' * len(COLUMNS))})", rows)
    return path


def wordy(request):
    reply = well_behaved(request)
    if not isinstance(reply, Say):
        reply.args["overview"] = "\n\n".join(["One row stands for one thing that is counted. " * 16] * 3)
    return reply


def enrich(database: Path, latency: float = 0, *flags: str) -> tuple[Finished, list]:
    """Run into the bundle beside the database, and give the process's figures and the model's requests."""
    with ModelServer(latency) as server:
        server.respond = wordy
        source = ("--source", "sqlite", "--dataset", database)
        finished = run_command("enrich", *source, "--out", database.with_suffix(""), *flags, env=server.env)
        return finished, server.requests
