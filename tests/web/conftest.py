import sqlite3
from contextlib import closing

import pytest

from tests.support.model_server import Call


class Shop:
    """A small database, its site and its bundle. `findings` holds the stand-in's answer for each page."""

    def __init__(self, folder, cli, site, model_server):
        self.site, self.model, self._cli = site, model_server, cli
        self.database, self.bundle, self.drop = folder / "shop.sqlite", folder / "bundle", folder / "drop"
        self.findings = {}
        self.drop.mkdir()
        self.sql("""
            CREATE TABLE customers (id INTEGER PRIMARY KEY, tier TEXT);
            CREATE TABLE orders (
                id INTEGER PRIMARY KEY, customer_id INTEGER, status TEXT, amount INTEGER, agent INTEGER);
            WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 60)
            INSERT INTO orders
            SELECT i, i % 10 + 1, CASE i % 3 WHEN 0 THEN 'new' WHEN 1 THEN 'paid' ELSE 'limbo' END,
                i * 7, i % 20 + 1 FROM n;
            INSERT INTO customers SELECT id, 'gold' FROM orders WHERE id <= 10;
        """)
        model_server.respond = self._answer

    def sql(self, script):
        with closing(sqlite3.connect(self.database)) as connection:
            connection.executescript(script)

    def enrich(self, *flags, seeds=("/",)):
        self.model.requests.clear()
        self.site.hits.clear()
        seeded = [word for seed in seeds for word in ("--web-seed", self.site.url + seed)]
        source = ("--source", "sqlite", "--dataset", self.database)
        return self._cli("enrich", *source, "--out", self.bundle, "--json", *seeded, *flags)

    def ingest(self, *arguments):
        self.model.requests.clear()
        return self._cli("ingest", *(arguments or [self.drop]), "--bundle", self.bundle, "--json")

    def lint(self):
        return self._cli("lint", "--bundle", self.bundle)

    @property
    def asked(self):
        """The pages that the model was asked about in the last run, once for each call."""
        subjects = (request.subject for request in self.model.requests)
        return sorted(self._name(subject) for subject in subjects if subject.startswith("Page: "))

    def message(self, name):
        return next(r.first_message for r in self.model.requests if self._name(r.subject) == name)

    def text(self, concept_id):
        return (self.bundle / f"{concept_id}.md").read_text()

    def edit(self, concept_id, old, new):
        assert old in self.text(concept_id)
        (self.bundle / f"{concept_id}.md").write_text(self.text(concept_id).replace(old, new))

    def files(self):
        paths = (path for path in self.bundle.rglob("*") if path.is_file())
        return {path.relative_to(self.bundle).as_posix(): path.read_text() for path in paths}

    def _name(self, subject):
        return subject.removeprefix("Page: ").removeprefix(self.site.url).removeprefix("../drop/")

    def _answer(self, request):
        found = self.findings.get(self._name(request.subject))
        found = found(request) if callable(found) else found
        return Call("record_findings", **found) if isinstance(found, dict) else found


@pytest.fixture
def shop(tmp_path, cli, site, model_server):
    return Shop(tmp_path, cli, site, model_server)
