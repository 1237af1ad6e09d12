"""A small warehouse with figures, and logs of people who query it."""

import json
import random
import sqlite3
from contextlib import closing

from reference_agent.catalog.privacy import Privacy
from reference_agent.engines import SourceOptions, open_source
from reference_agent.evidence.origins.protocol import OriginInput, OriginOptions
from reference_agent.evidence.profile.profiler import profile_table
from tests.support.privacy import through_views

CLUB = """
CREATE TABLE accounts (id INTEGER PRIMARY KEY, email TEXT, plan TEXT, is_test INTEGER, joined DATE);
CREATE TABLE sales (id INTEGER PRIMARY KEY, buyer INTEGER, state TEXT, price REAL, units INTEGER, day DATE,
    memo TEXT, ref TEXT);
CREATE TABLE prices (plan TEXT, valid_from DATE, valid_to DATE, fee REAL);
CREATE TABLE attic (id INTEGER PRIMARY KEY, state TEXT);
WITH n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 40)
INSERT INTO accounts
SELECT 500 + i, 'u' || i || '@example.org', iif(i % 3, 'free', 'pro'), i % 10 = 0, '2024-02-01' FROM n;
WITH n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 200)
INSERT INTO sales SELECT i, 501 + i % 40, iif(i % 5, 'paid', 'void'), i * 1.5, i % 30,
    date('2024-01-01', i || ' days'), 'note number ' || i, printf('%d', 501 + i % 40) FROM n;
INSERT INTO prices VALUES ('free', '2020-01-01', '9999-12-31', 0), ('pro', '2020-01-01', '2023-01-01', 5),
    ('pro', '2023-01-01', '9999-12-31', 7);
INSERT INTO attic VALUES (1, 'old'), (2, 'old');
"""
# Each with how often it is run, against the others. `{}` takes a literal that differs each time.
HABITS = {
    "SELECT plan, COUNT(*) FROM accounts WHERE NOT is_test AND joined > '{day}' GROUP BY 1": 8,
    "SELECT a.plan, SUM(s.price * s.units) AS turnover FROM sales s JOIN accounts a ON a.id = s.buyer"
    " WHERE a.is_test = 0 AND s.state = 'paid' GROUP BY 1": 10,
    "SELECT day, SUM(units) FROM sales WHERE day >= '{day}' GROUP BY day": 10,
    "SELECT price FROM sales WHERE id = {number}": 4,
}


def club_at(path, more=""):
    with closing(sqlite3.connect(path)) as connection:
        connection.executescript(CLUB + more)
    return path


def given_for(path, privacy=None):
    """What a provider is given, with no log yet."""
    with closing(open_source("sqlite", SourceOptions(str(path)))) as source:
        catalog = source.read_catalog()
        privacy = through_views(catalog, privacy or Privacy())
        profiles = {table.ref: profile_table(source, catalog, table, privacy) for table in catalog.tables}
    return OriginInput(OriginOptions(), catalog, None, privacy, profiles)


def write_log(path, rows):
    """Rows are (query, user, count)."""
    lines = (json.dumps({"query": query, "user": user, "count": count}) for query, user, count in rows)
    path.write_text("\n".join(lines) + "\n", encoding="utf-8")
    return path


def a_night(seed, queries=400):
    """The same habits, by chance in another order and with other literals."""
    rng = random.Random(seed)
    for template in rng.choices(list(HABITS), list(HABITS.values()), k=queries):
        day, number = f"2024-0{rng.randint(1, 9)}-1{rng.randint(0, 9)}", rng.randint(1, 200)
        yield template.format(day=day, number=number), rng.choice(["ann", "bob", "cyd", "dee"]), 1
