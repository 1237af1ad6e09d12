"""A shop with a trap, a join and claims, and the ways to decide on them, rename them and merge."""

import subprocess

from pydantic import validate_call

from reference_agent.agents.settings import ModelOptions
from reference_agent.catalog import Origin
from reference_agent.catalog.claims import Claim, Place, Use, Values
from reference_agent.documents.joins.fields import JOINS_KEY
from reference_agent.documents.traps.fields import TRAPS_KEY, traps_in
from reference_agent.okf.bundle import Bundle
from reference_agent.retrieval.library import Library
from reference_agent.serve import edits
from reference_agent.serve.writer import Writer
from reference_agent.store.claims import ClaimStore
from reference_agent.store.state import State

TRAP = """
ALTER TABLE orders ADD removed_at TEXT;
UPDATE orders SET removed_at = date('2025-03-01', id || ' days') WHERE id % 8 = 0;
"""
NEW_ROWS = """
UPDATE orders SET removed_at = '2025-05-01' WHERE id % 3 = 1;
UPDATE orders SET customer_id = 99 WHERE id = 7;
"""
JOIN, TO_CUSTOMERS = "references/joins/customers__orders", "orders.customer_id = customers.id"
NEW_NAMES = {"customer_id": "the_customer_id", "status": "state", "removed_at": "deleted_at"}


class Shop:
    def __init__(self, team, *flags):
        self.team, self.table, self.names = team, "orders", {name: name for name in NEW_NAMES}
        team.sql(TRAP)
        self.claim()
        team.enrich(*flags or ("--model", "none"))

    @property
    def id(self):
        return f"tables/{self.table}"

    @property
    def text(self):
        return self.team.text(self.id)

    def claim(self):
        """What dbt and query history say, with today's names."""
        self.team.bundle.mkdir(exist_ok=True)
        store, status = ClaimStore(State(Bundle(self.team.bundle))), self.names["status"]
        store.replace(Origin.DBT, [Claim(self.table, Values(status, ("paid",)), Origin.DBT, Place("a", "a"))])
        store.replace(Origin.HISTORY, [Claim(self.table, Use("some", (status,)), Origin.HISTORY)])

    def night(self, sql=""):
        self.team.sql(sql)
        self.team.wait(days=8)
        report = self.team.enrich("--model", "none")
        assert report["failed"] == self.team.holds("<<<<<<<") == []
        return report

    def rename(self, what):
        if what == "table":
            self.team.sql("ALTER TABLE orders RENAME TO sales")
            self.table = "sales"
        else:
            self.team.sql("".join(f"ALTER TABLE orders RENAME {a} TO {b};" for a, b in NEW_NAMES.items()))
            self.names = NEW_NAMES
        self.claim()
        self.night()

    def run(self, *arguments, status=0):
        ran = self.team.cli(*arguments, "--bundle", self.team.bundle)
        assert ran.status == status, ran
        return ran

    def items(self):
        return {item["kind"]: item["id"] for item in self.run("queue", "--json").json["items"]}

    def decisions(self):
        return self.run("queue", "decisions", "--json").json["decisions"]

    def undo(self, decision=None, status=0):
        return self.run(
            "queue", "undo", (decision or self.decisions()[-1])["id"], "--by", "bo", status=status
        )

    def in_app(self, action, **fields):
        library = Library(Bundle(self.team.bundle))
        writer = Writer(library, ModelOptions("none"))
        validate_call(getattr(edits.Editor(library, writer), action))(id=self.id, name="ada", **fields)
        writer.close()

    def type_in(self, kind, text, name=""):
        parts = edits.concept_now(Bundle(self.team.bundle), self.id)["parts"]
        seen = next((p for p in parts if (p["kind"], p["name"]) == (kind, name) != ("note", "")), None)
        self.in_app("edit", seen=seen or {"kind": kind, "text": ""}, text=text)

    def set_traps(self, change):
        document = self.team.document(self.id)
        document.set(TRAPS_KEY, change(document.items(TRAPS_KEY)) or None)
        self.team.path(self.id).write_bytes(document.to_bytes())

    def set_joins(self, change):
        document = self.team.document(JOIN)
        document.set(JOINS_KEY, change(document.items(JOINS_KEY)))
        self.team.path(JOIN).write_bytes(document.to_bytes())

    def lacks_join(self):
        return "= customers.id" not in self.text

    def delete_line(self):
        line = next(line for line in self.text.splitlines(keepends=True) if "**Deleted rows:**" in line)
        self.team.edit(self.id, line, "")

    def lacks_trap(self):
        kinds = [trap.kind for trap in traps_in(self.team.document(self.id))]
        assert ("soft-delete" in kinds) == ("**Deleted rows:**" in self.text)
        return "soft-delete" not in kinds

    def has_filter(self):
        return f"Add `{self.names['status']} = 'paid'`. Added by a person." in self.text

    def git(self, *arguments):
        names = ["-c", "user.name=t", "-c", "user.email=t@example.com", "-c", "core.editor=true"]
        subprocess.run(["git", "-C", self.team.bundle, *names, *arguments], capture_output=True)

    def merge(self, first, second, into_first, how="merge"):
        self.start_merge(first, second, into_first, how)
        report = self.night()
        self.git("add", "-A")
        self.git(how, "--continue")
        return report

    def start_merge(self, first, second, into_first, how):
        """The second branch may change the database, which then stays as it left it."""
        self.git("init", "-b", "main")
        self.git("add", "-A")
        self.git("commit", "-m", "base")
        self.git("branch", "-f", "base")
        for name, change in (("first", first), ("second", second)):
            self.git("checkout", "-B", name, "base")
            change()
            self.git("add", "-A")
            self.git("commit", "-m", name)
        self.git("checkout", "first" if into_first else "second")
        self.git(how, "second" if into_first else "first")
