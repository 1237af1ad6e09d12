"""Databases with generated rows and no declared keys, from the descriptions in `schemas/`.

A line is a table: `name rows: column, column`. After a column's name comes how it is filled:

    *           1, 2, 3 and so on; `*500` starts at 500, and `*10/10` counts in tens
    *uuid       unique UUIDs as text; `*AAA` unique codes, with a letter for each A and a digit for each 9
    >users      values of the first column of `users`; `>users.email` names the column
    *>users     the same, but each at most once
    a+b>stock   two columns with the values of the first two of `stock`
    =1..5       integers; `=a|b` one of these words; `=AAA` codes that may repeat
    @           dates; `*@` consecutive ones
    $           prices
    (nothing)   a few words of text

A reference may end in `?` (some nulls), `!` (some orphans), `0` (zero for "none") or `^` (only the first
few parents). A table without a `*` column is unique in its first two columns.
"""

import random
import re
import sqlite3
import string
import uuid
from contextlib import closing
from datetime import date, timedelta
from pathlib import Path

SCHEMAS = sorted(Path(__file__).with_name("schemas").glob("*.txt"))
COLUMN = re.compile(r"(?P<name>[^*>=@$]+)(?P<unique>\*?)(?P<rule>.*)")
REFERENCE = re.compile(r">(?P<table>.+?)(\.(?P<column>\w+?))?(?P<flaw>[?!0^]?)")


def lookalikes(count: int) -> str:
    """A chain of tables that share their ids, their codes and all but one of their 15 column names."""
    shared = "id*, code*AA99, state=NEW|OLD|LOST, owner_id=1..30, " + ", ".join(
        f"c{i}=1..30" for i in range(10)
    )
    return "\n".join(
        f"part{i}x 30: {shared}, part{max(i - 1, 0)}x_id>part{max(i - 1, 0)}x" for i in range(count)
    )


def generate(description, path):
    """Write a SQLite database, and return the identities of its true joins."""
    rng = random.Random(0)
    tables, joins = {}, set()
    lines = [line for line in map(str.strip, description.splitlines()) if line and not line.startswith("#")]
    with closing(sqlite3.connect(path)) as database, database:
        for line in lines:
            table, count, specs = re.fullmatch(r"(.+) (\d+): (.+)", line).groups()
            columns = tables[table] = {}
            for spec in specs.split(", "):
                name, unique, rule = COLUMN.fullmatch(spec).groups()
                if reference := REFERENCE.fullmatch(rule):
                    parent = tables[reference["table"]]
                    targets = [reference["column"]] if reference["column"] else list(parent)
                    pairs = list(zip(name.split("+"), targets, strict=False))
                    rows = list(zip(*(parent[target] for _, target in pairs), strict=True))
                    picked = _references(rng, rows, int(count), unique, reference["flaw"])
                    columns.update(zip(name.split("+"), map(list, zip(*picked, strict=True)), strict=True))
                    joins.add((table, reference["table"], tuple(sorted(pairs))))
                    joins |= _implied(joins, table, reference["table"], pairs)
                else:
                    columns[name] = (_unique if unique else _plain)(rng, rule, int(count))
            rows = list(zip(*columns.values(), strict=True))
            if "*" not in specs:
                rows = list({row[:2]: row for row in rows}.values())
                columns.update(zip(list(columns), map(list, zip(*rows, strict=True)), strict=True))
            typed = ", ".join(f'"{name}" {_type(values)}' for name, values in columns.items())
            database.execute(f'CREATE TABLE "{table}" ({typed})')
            stored = [[str(value) if isinstance(value, date) else value for value in row] for row in rows]
            database.executemany(f'INSERT INTO "{table}" VALUES ({", ".join("?" * len(columns))})', stored)
    return joins


def _implied(joins, table, parent, pairs):
    """The parts of a composite reference also refer to whatever the parent's columns do."""
    return {
        (table, grandparent, ((column, onward[0][1]),))
        for column, target in (pairs if len(pairs) > 1 else ())
        for child, grandparent, onward in joins
        if child == parent and [own for own, _ in onward] == [target]
    }


def _type(values):
    first = next(value for value in values if value is not None)
    return {int: "INTEGER", float: "REAL", str: "TEXT", date: "DATE"}[type(first)]


def _references(rng, rows, count, unique, flaw):
    if unique:
        return rng.sample(rows, count)
    picked = rng.choices(rows[: max(3, len(rows) // 10)] if flaw == "^" else rows, k=count)
    for i in range(0, count, 7) if flaw in ("?", "!", "0") else ():
        orphan = [value + (10**4 if isinstance(value, int) else "x") for value in picked[i] if flaw == "!"]
        picked[i] = {"?": [None] * len(picked[i]), "0": [0], "!": orphan}[flaw]
    return picked


def _code(rng, pattern):
    alphabets = {"A": string.ascii_uppercase, "9": string.digits}
    return "".join(rng.choice(alphabets.get(character, character)) for character in pattern)


def _unique(rng, rule, count):
    if rule == "uuid":
        return [str(uuid.UUID(int=rng.getrandbits(128))) for _ in range(count)]
    if rule == "@":
        return [date(2024, 1, 1) + timedelta(day) for day in range(count)]
    if serial := re.fullmatch(r"([1-8]\d*)?(?:/(\d+))?", rule):
        return [int(serial[1] or 1) + i * int(serial[2] or 1) for i in range(count)]
    codes = {}
    while len(codes) < count:
        codes[_code(rng, rule)] = None
    return list(codes)


def _plain(rng, rule, count):
    def one():
        if bounds := re.fullmatch(r"=(\d+)\.\.(\d+)", rule):
            return rng.randint(int(bounds[1]), int(bounds[2]))
        if rule.startswith("="):
            return rng.choice(rule[1:].split("|")) if "|" in rule else _code(rng, rule[1:])
        if rule == "@":
            return date(2024, 1, 1) + timedelta(rng.randrange(300))
        if rule == "$":
            return rng.randrange(10**4) / 100
        return " ".join(_code(rng, "A" * rng.randint(3, 8)).title() for _ in range(2))

    return [one() for _ in range(count)]
