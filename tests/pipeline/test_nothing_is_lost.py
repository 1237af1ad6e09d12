"""Marked text at random places in every kind of document outlasts any sequence of nights.

Set SEEDS to try more sequences.
"""

import difflib
import os
import random
import re
import shutil
import sqlite3
from contextlib import closing, suppress

import duckdb
import pytest

from reference_agent.demo import shop
from tests.pipeline.test_crashes import fill_disk_at
from tests.release import scene

LINES = [
    *(
        "{}",
        "\n{}\n",
        "- {}",
        "* {}",
        "1. {}",
        "  {}",
        "  - {}",
        "> {}",
        "  > {}",
        "\n    {}\n",
        "\n{}\n---\n",
    ),
    *(
        "<!-- {} -->",
        "  <!-- {} -->",
        "<!--\n{}\n-->",
        "<details>\n{}\n</details>\n",
        "\n# {}\n",
        "\n## {}\n",
    ),
    *("- **Beware:** {}", "- **Rows:** {}", "- **Match:** {}", "- [ ] {}", "![{}](a.png)", "[[notes/a|{}]]"),
    "- [crm](crm.md): `orders.{} = crm.id`, many-to-one, 90% match (declared)",
    *("\n```sql\nFROM orders -- {}\n```\n", "\n  ```sql\n  SELECT '{}'\n  ```\n", "\n~~~\n# {}\n~~~\n"),
    *("\n| a | b |\n|---|---|\n| {} | 1 |\n", "| `planned` | TEXT | {} | | |", "| {} |"),
    *(
        "\n[^own]: {}\n",
        "\n[own]: https://example.com/{}\n",
        "* [Later](later.md) - {}",
        "* [Sales](orders.md) - {}",
    ),
]
WORDS = [" {}", " *{}*", " <!-- {} -->", " `{}`", " [{}](https://example.com)", " [[a|{}]]", " | {}"]
KEYS = ["# {}", "{}: 1", "  # {}", "  {}: 1"]
CHANGES = [
    "INSERT INTO orders (customer_id, status, total) VALUES (999, 'lost', {n})",
    "DELETE FROM orders WHERE id % 9 = {n} % 9",
    "INSERT INTO products SELECT * FROM products LIMIT 1",
    "ALTER TABLE orders ADD c{n} TEXT",
    "ALTER TABLE orders DROP total",
    "ALTER TABLE orders ADD total REAL; UPDATE orders SET total = id * 2.5",
    "ALTER TABLE orders RENAME status TO state",
    "ALTER TABLE orders RENAME state TO status",
    "ALTER TABLE customers RENAME TO clients",
    "ALTER TABLE clients RENAME TO customers",
    "DROP TABLE depots",
    "CREATE TABLE depots (id INTEGER PRIMARY KEY); INSERT INTO depots VALUES (1), (2), (3)",
    "CREATE VIEW paid AS SELECT id, customer_id FROM orders WHERE id > {n}",
    "DROP VIEW paid",
]
# Soft deletes, a placeholder and a copy, so that the documents have traps too.
MESS = """
ALTER TABLE orders ADD deleted_at DATE;
UPDATE orders SET deleted_at = date(placed_on, '+3 days') WHERE id % 10 = 0;
CREATE TABLE orders_backup AS SELECT * FROM orders;
CREATE VIEW paid AS SELECT id, customer_id FROM orders;
"""


class Bundle:
    def __init__(self, team, rng):
        self.team, self.rng = team, rng
        self.marks = {}  # each with the text that brought it
        self.places = {}  # where each was put, for a failure's message
        self.quoted, self.left, self.count = set(), 0, 0

    def texts(self):
        return {path[:-3]: data.decode() for path, data in self.team.files().items() if path.endswith(".md")}

    def insert(self):
        rng, texts = self.rng, self.texts()
        name = rng.choice([*texts, *[name for name in texts if "orders" in name] * 2])
        text, mark = texts[name], f"mark{self.count}x"
        self.count += 1
        body = text.index("\n---\n") + 5 if text.startswith("---\n") else 0
        starts = [found.end() for found in re.finditer("\n", text)]
        kind = rng.choice(["line", "line", "line", "word", "word", "key"] if body else ["line", "word"])
        if kind == "key":
            form = rng.choice(KEYS) + "\n"
            before = (
                r"." if "#" in form else r"  \w+: " if form.startswith(" ") else r"\w"
            )  # so it stays YAML
            places = [at for at in starts if at < body and re.match(before, text[at:])]
        elif kind == "line":
            form, places = rng.choice(LINES) + "\n", [at for at in starts if at >= body]
        else:
            ends = re.finditer(r"(?<=\S)(?=\n| \|)" if rng.random() < 0.8 else r"(?<=\S)(?= )", text)
            form, places = rng.choice(WORDS), [end.start() for end in ends if end.start() > body]
        at, added = rng.choice(places or [len(text)]), form.format(mark)
        self.team.path(name).write_text(text[:at] + added + text[at:])
        self.marks[mark] = added
        self.places[mark] = f"{name}: {text[max(at - 120, 0) : at]}{added}{text[at : at + 80]}"

    def change_source(self):
        with closing(sqlite3.connect(self.team.database)) as database, suppress(sqlite3.Error):
            database.executescript(self.rng.choice(CHANGES).format(n=self.rng.randrange(1, 50)))

    def flags(self):
        self.team.reword(f"Run{self.count}")
        self.team.wait(days=self.rng.choice([0, 8]))
        return self.rng.choice([[], ["--force"], ["--model", "none"], ["--model", "none", "--force"]])

    def crash(self, monkeypatch):
        with monkeypatch.context() as patch:
            fill_disk_at(patch, self.rng.randrange(25))
            ran = self.team.cli(*self.team.command("--json", *self.flags()))
        self.note_quotes(ran.out)

    def night(self):
        before, flags = self.texts(), self.flags()
        ran = self.team.cli(*self.team.command("--json", *flags))
        assert ran.status in (0, 1) and ran.out, ran
        self.note_quotes(ran.out)
        after = self.texts()
        present = set(re.findall(r"mark\d+x", "".join(after.values())))
        lost = [self.places[mark] for mark in self.marks.keys() - present - self.quoted]
        assert not lost, "\n\n".join(lost)
        if not ran.json["failed"]:
            self.assert_settled("none" in flags)
        for name in {failure["subject"] for failure in ran.json["failed"]}:
            assert after[name] == before[name], name
            self.take_back(name)

    def note_quotes(self, report):
        for quote in re.findall(r"restored in place of .*", report):
            self.quoted.update(re.findall(r"mark\d+x", quote))

    def assert_settled(self, without_model):
        before, texts = self.team.files(), self.texts()
        self.team.enrich(*["--model", "none"] * without_model)
        for name, text in self.texts().items():
            assert text == texts[name], "".join(
                difflib.unified_diff(*(t.splitlines(True) for t in (texts[name], text)))
            )
        assert self.team.files() == before

    def take_back(self, name):
        """Mend a file that was reported, so that later nights test it again."""
        text = self.team.text(name)
        for mark in reversed(list(self.marks)):
            if self.marks[mark] in text:
                text = text.replace(self.marks.pop(mark), "")
                self.left += 1
        self.team.path(name).write_text(text)


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(int(os.environ.get("SEEDS", "3"))))
def test_every_mark_survives_or_is_reported(team, monkeypatch, seed):
    shutil.copytree(scene.HERE / "bundle", team.bundle)  # it has every kind of document
    team.database.unlink()
    team.sql((scene.HERE / "shop.sql").read_text())
    if seed % 2:  # the others begin with the released bundle, which has no record of its measurements
        team.sql(MESS)
        team.enrich()
    rng = random.Random(seed)
    bundle = Bundle(team, rng)
    for _ in range(4):
        for _ in range(12):
            bundle.insert()
        for _ in range(rng.randrange(3)):
            bundle.change_source()
        if rng.random() < 0.4:
            bundle.crash(monkeypatch)
            bundle.insert()
        if rng.random() < 0.4:
            team.cli("lint", "--bundle", team.bundle, "--fix")
        bundle.night()
    assert bundle.marks.keys() - bundle.quoted, "no mark was left to check"


@pytest.mark.slow
def test_the_same_holds_for_the_demo_with_its_traps_rules_and_lineage(team, tmp_path, seed=0):
    team.database = shop.build_shop(tmp_path)
    origins = ["--dbt", shop.write_manifest(tmp_path), "--query-log", shop.write_query_log(tmp_path)]
    source = ["--source", "duckdb", "--dataset", team.database, "--schema", "*", *origins, "--model", "none"]
    team.command = lambda *flags: ["enrich", *source, "--out", team.bundle, *flags]
    team.enrich()
    bundle = Bundle(team, random.Random(seed))
    for _ in range(150):
        bundle.insert()
    with duckdb.connect(team.database) as database:
        database.execute(
            "DELETE FROM raw.payments WHERE hash(paid_at) % 7 = 0; DROP TABLE raw.payments_backup"
        )
    team.wait(days=8)
    bundle.night()
    bundle.night()
