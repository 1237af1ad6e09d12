"""A team with a small database and a bundle, who run `enrich` by night and edit by day."""

import sqlite3
import subprocess
from contextlib import closing

import pytest

from reference_agent.okf.bundle import Bundle
from reference_agent.okf.schema import schema_entries
from tests.support.model_server import well_behaved
from tests.support.needs import TOOLS

FIRST_NIGHT = 1_767_225_600  # 2026-01-01
SHOP = """
CREATE TABLE customers (id INTEGER PRIMARY KEY, email TEXT, tier TEXT);
CREATE TABLE orders (
    id INTEGER PRIMARY KEY, customer_id INTEGER REFERENCES customers, status TEXT, total REAL);
CREATE TABLE coupons (code TEXT PRIMARY KEY, percent INTEGER);
WITH n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 12)
INSERT INTO customers SELECT i, 'user' || i || '@example.com', iif(i % 3, 'basic', 'gold') FROM n;
WITH n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 40)
INSERT INTO orders SELECT i, i % 12 + 1, iif(i % 4, 'paid', 'refunded'), i * 2.5 FROM n;
INSERT INTO coupons VALUES ('SPRING', 10), ('AUTUMN', 15);
"""


def files_of(folder):
    return {
        p.relative_to(folder).as_posix(): p.read_bytes() for p in sorted(folder.rglob("*")) if p.is_file()
    }


class Team:
    def __init__(self, folder, cli, model, monkeypatch):
        self.database, self.bundle = folder / "shop.sqlite", folder / "bundle"
        self.cli, self.model, self._monkeypatch = cli, model, monkeypatch
        self._clock = FIRST_NIGHT
        self.wait(days=0)
        self.sql(SHOP)

    def sql(self, script):
        with closing(sqlite3.connect(self.database)) as connection:
            connection.executescript(script)

    def wait(self, days):
        self._clock += days * 86_400
        self._monkeypatch.setenv("SOURCE_DATE_EPOCH", str(self._clock))

    def command(self, *flags):
        return ["enrich", "--source", "sqlite", "--dataset", self.database, "--out", self.bundle, *flags]

    def enrich(self, *flags, status=0):
        """Run, and give the report. `asked` then lists this run's conversations."""
        self.model.requests.clear()
        ran = self.cli(*self.command("--json", *flags))
        assert ran.status == status, ran
        return ran.json if ran.out else ran.err

    @property
    def asked(self):
        return sorted(request.subject.partition(": ")[2] for request in self.model.requests)

    def answer(self, concept_id, **changes):
        """Have the model hand in these pieces for one concept."""

        def respond(request):
            call = well_behaved(request)
            if request.subject == f"Concept: {concept_id}":
                call.args |= changes
            return call

        self.model.respond = respond

    def reword(self, word):
        """Have the model write `word` wherever it would write "Scripted"."""

        def respond(request):
            call = well_behaved(request)
            if request.subject.startswith("Concept: "):
                for key in ("description", "overview"):
                    call.args[key] = call.args[key].replace("Scripted", word)
                for column in call.args["columns"]:
                    column["description"] = column["description"].replace("Scripted", word)
            return call

        self.model.respond = respond

    def path(self, concept_id):
        return self.bundle / f"{concept_id}.md"

    def text(self, concept_id):
        return self.path(concept_id).read_bytes().decode()

    def document(self, concept_id):
        return Bundle(self.bundle).read(f"{concept_id}.md")

    def columns(self, concept_id):
        return {entry.name: entry.description for entry in schema_entries(self.document(concept_id).body)}

    def edit(self, concept_id, old, new):
        assert old in self.text(concept_id)
        self.path(concept_id).write_bytes(self.text(concept_id).replace(old, new, 1).encode())

    def append(self, concept_id, text):
        self.path(concept_id).write_bytes((self.text(concept_id) + text).encode())

    def files(self):
        return files_of(self.bundle)

    def concept_files(self):
        return {f"{name}.md": self.text(name) for name in Bundle(self.bundle).scan().concepts}

    def holds(self, text):
        """The files, state included, in which the text occurs."""
        return [path for path, data in self.files().items() if text.encode() in data]


@pytest.fixture
def team(tmp_path, cli, model_server, monkeypatch):
    return Team(tmp_path, cli, model_server, monkeypatch)


@pytest.fixture
def outside_judge():
    """Asserts that okf-parser, a validator by others, accepts a bundle."""
    program = TOOLS / "okf-parser" / "bin" / "okf-parser"
    if not program.exists():
        pytest.skip("okf-parser is not installed: run `make tools`")

    def accepts(bundle):
        checked = subprocess.run([program, "check", bundle], capture_output=True, text=True)
        assert checked.returncode == 0, checked.stdout + checked.stderr

    return accepts
