"""Pairs of a right and a naive query over the trap warehouses, and how `check` and `context` do on them."""

import re
import sqlite3
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path

import yaml

import reference_agent
from reference_agent.documents.traps.fields import TRAPS_KEY, as_field
from reference_agent.okf.bundle import Bundle

FOLDER = Path(__file__).parent / "pairs"


@dataclass(frozen=True)
class Pair:
    question: str
    right: str
    naive: str


@dataclass
class Score:
    pairs: int = 0
    missed: list = field(default_factory=list)  # naive queries with no finding
    blamed: list = field(default_factory=list)  # right queries, each with its findings


def pairs_for(house, name):
    def spelled(template):
        return re.sub(r"<([a-z_]+)>", lambda role: house.traps[role[1]][0].filter, house.sql(template))

    entries = yaml.safe_load((FOLDER / f"{name}.yaml").read_text())
    return [
        Pair(entry["question"], spelled(entry["right"]), spelled(entry["naive"]))
        for entry in entries
        if entry.get("subject", house.subject) == house.subject
    ]


def bundle_of(house, folder):
    """As `enrich` writes it, with the traps that it finds."""
    database = house.save(folder / f"{house.subject}.duckdb")
    assert reference_agent.enrich("duckdb", database, folder / house.subject, model="none").ok
    return folder / house.subject


def scripted_bundle(script, folder, traps_by_table):
    """Of a SQLite database in the folder that is named like its script, with these traps."""
    database = folder / f"{script.stem}.sqlite"
    with closing(sqlite3.connect(database)) as connection:
        connection.executescript(script.read_text())
    assert reference_agent.enrich("sqlite", database, folder / "bundle", model="none").ok
    state_traps(folder / "bundle", traps_by_table)
    return folder / "bundle"


def state_traps(bundle, traps_by_table):
    """Give each table these traps and no others, so that a test of the rules is none of the detectors."""
    for table, traps in traps_by_table.items():
        document = Bundle(bundle).read(f"tables/{table}.md")
        document.set(TRAPS_KEY, [as_field(trap) for trap in traps] or None)
        (bundle / "tables" / f"{table}.md").write_bytes(document.to_bytes())


def score(pairs, findings_in):
    result = Score(len(pairs))
    for pair in pairs:
        if not findings_in(pair.naive):
            result.missed.append(pair.naive)
        if findings := findings_in(pair.right):
            result.blamed.append((pair.right, [str(finding) for finding in findings]))
    return result


def tables_missing_from(context, house, sql):
    read = {name for name in house.planted if re.search(rf"(?i)(\bFROM|\bJOIN|,)\s+{name}\b(?!\.)", sql)}
    return {name for name in read if f"tables/{name}" not in context.concepts}
