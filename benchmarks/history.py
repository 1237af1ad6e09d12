"""What distilling a large query log costs, against parsing each of its queries once."""

import json
import random
import resource
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import sqlglot

from benchmarks.figures import Figure
from reference_agent.evidence.origins import history
from reference_agent.evidence.origins.protocol import OriginOptions
from tests.support.query_logs import club_at, given_for

QUERIES, SHAPES, ACCOUNTS = 100_000, 500, 40

_PARSED = 2_000  # the baseline is timed on this many, and scaled up
_MEASURES = (
    "SUM(s.price)",
    "AVG(s.units)",
    "COUNT(DISTINCT s.buyer)",
    "SUM(s.price * s.units)",
    "MAX(s.price)",
)
_GROUPS = ("a.plan", "s.state", "s.day", "strftime('%Y-%m', s.day)", "a.joined")
_TESTS = (
    "s.day >= '{day}'",
    "s.state = '{state}' AND s.units > {small}",
    "a.email = '{text}'",
    "s.id IN ({number}, {small})",
)


def measure() -> list[Figure]:
    rng = random.Random(1)
    shapes = [
        f"/* {{text}} */ SELECT {_GROUPS[n % 5]}, {_MEASURES[n // 5 % 5]} AS figure_{n // 100}"
        f" FROM sales AS s JOIN accounts AS a ON a.id = s.buyer WHERE NOT a.is_test AND {_TESTS[n // 25 % 4]}"
        " GROUP BY 1 ORDER BY 2 DESC LIMIT {small}"
        for n in range(SHAPES)
    ]

    def query() -> str:
        return rng.choice(shapes).format(
            day=f"2024-{rng.randint(1, 12):02}-{rng.randint(1, 28):02}",
            state=rng.choice(("paid", "void")),
            small=rng.randint(1, 500),
            number=rng.randint(1, 10**7),
            text=f"{rng.getrandbits(48):x}",
        )

    with tempfile.TemporaryDirectory() as name:
        with (path := Path(name, "log.jsonl")).open("w") as file:
            for _ in range(QUERIES):
                print(json.dumps({"query": query(), "user": f"user{rng.randrange(ACCOUNTS)}"}), file=file)
        given = replace(
            given_for(club_at(Path(name, "club.sqlite"))), options=OriginOptions(query_logs=(path,))
        )
        start = time.process_time()
        reading = history.read(given)
        seconds = time.process_time() - start
    assert reading and reading.claims and not reading.notices
    sample, start = [query() for _ in range(_PARSED)], time.process_time()
    for sql in sample:
        sqlglot.parse_one(sql, dialect="sqlite")
    parsing = (time.process_time() - start) * QUERIES / _PARSED
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1000
    name = f"History: {QUERIES:,} queries of {SHAPES} shapes"
    return [
        Figure(
            f"{name}, against parsing each", seconds / parsing, "×", at_most=3, baseline=f"{parsing:.0f} s"
        ),
        Figure(f"{name}, peak memory", peak, "MB", at_most=500),
    ]
