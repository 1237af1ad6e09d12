"""Random chains of views, dbt models and copies over a column of marks, and a model that quotes them."""

import re
import sqlite3
from contextlib import suppress
from dataclasses import dataclass

from tests.support.manifests import model, save_manifest
from tests.support.model_server import Call, Say, well_behaved

MARK = re.compile(r"mark\d\w*", re.IGNORECASE)
SETUP = """
CREATE TABLE sites (id INTEGER PRIMARY KEY, zone TEXT);
CREATE TABLE t0 (id INTEGER PRIMARY KEY, kind TEXT, c0 TEXT, weight REAL);
INSERT INTO sites SELECT id, iif(id % 2, 'north', 'south') FROM orders;
INSERT INTO t0 SELECT id, iif(id % 2, 'plain', 'fancy'), 'Mark' || (id % 3) || 'x', id * 1.5 FROM orders;
"""
SAME = ("{}", "upper({})", "trim({})", "coalesce({}, 'none')", "CAST({} AS TEXT)", "iif(id > 0, {}, NULL)")
CHANGED = ("{} || '!'", "substr({}, 1, 5)", "CASE WHEN {} = 'Mark1x' THEN 'Mark1y' ELSE 'Mark2y' END")
QUERIES = (
    "SELECT id, kind, {value} AS {name} FROM {parent}",
    "SELECT id, kind, {value} AS {name} FROM {parent} WHERE {column} <> 'Mark9x' -- not Mark9x",
    "WITH a AS (SELECT * FROM {parent}), b AS (SELECT id, kind, {value} AS {name} FROM a) SELECT * FROM b",
    "SELECT id, kind, sites.zone, {value} AS {name} FROM {parent} JOIN sites USING (id)",
    "SELECT id, kind, {value} AS {name} FROM {parent} UNION ALL SELECT -id, kind, 'Mark8x' FROM {parent}",
    "SELECT id, kind, {value} AS {name} FROM {parent} WHERE {column} NOT IN (SELECT 'Mark7x')",
)


@dataclass
class Link:
    table: str
    column: str
    kind: str = "source"
    parent: "Link | None" = None
    sql: str = ""  # with `{parent}`
    is_same: bool = True  # as the first column, all the way
    in_dbt: tuple[str, str] = ("", "")  # the names of the table and the column, which no rename reaches


class Chain:
    def __init__(self, team, random):
        self._team, self._random = team, random
        self.links = [Link("t0", "c0", in_dbt=("t0", "c0"))]
        self.marked = None
        team.sql(SETUP)
        for number in range(1, random.randint(4, 7)):
            self._extend(f"t{number}", f"c{number}")

    def _extend(self, table, name):
        random = self._random
        kind = random.choice(("view", "view", "model", "model", "copy"))
        parent = random.choice(self.links)
        if kind == "copy":
            selected, name = random.choice(
                [("*", parent.column), (f"id, kind, {parent.column}", parent.column)]
            )
            sql, is_same = f"SELECT {selected} FROM {{parent}}" + random.choice(("", " WHERE id < 30")), True
        else:
            value = random.choice(SAME + CHANGED)
            fields = {"value": value.format(parent.column), "column": parent.column, "name": name}
            sql, is_same = random.choice(QUERIES).format(parent="{parent}", **fields), value in SAME
        link = Link(table, name, kind, parent, sql, is_same and parent.is_same, (table, name))
        query = sql.format(parent=parent.table)
        self._team.sql(f"CREATE {'VIEW' if kind == 'view' else 'TABLE'} {table} AS {query}\n")
        self.links.append(link)

    def manifest(self, is_compiled):
        nodes = [model("sites")]
        for link in self.links:
            table, column = link.in_dbt
            fields = {"columns": {column: {"tags": ["pii"]}}} if link is self.marked else {}
            if link.kind == "model":
                parent = link.parent.in_dbt[0]
                template = link.sql.format(parent=f"{{{{ ref('{parent}') }}}}")
                if self._random.random() < 0.5:
                    template = re.sub(
                        rf"kind, (sites.zone, )?.* AS {column}", r"kind, \1{{ helper() }}", template
                    )
                fields |= {"reads": [parent, "sites"], "raw_code": template}
                if is_compiled:
                    padding = "/*" + " " * self._random.choice((0, 25_000)) + "*/"
                    fields["compiled_code"] = padding + link.sql.format(parent=f"main.{parent}")
            nodes.append(model(table, relation_name=f"main.{table}", **fields))
        return save_manifest(self._team.bundle.parent, *nodes)

    def rename(self):
        """SQLite rewrites the views that read it. The dbt project is left as it was."""
        link = self._random.choice([link for link in self.links if link.kind != "view"])
        is_column = self._random.random() < 0.7
        with suppress(sqlite3.OperationalError):  # as it cannot, where a view has the column from a CTE
            if is_column:
                self._team.sql(f"ALTER TABLE {link.table} RENAME {link.column} TO {link.column}r")
                link.column += "r"
            else:
                self._team.sql(f"ALTER TABLE {link.table} RENAME TO {link.table}r")
                link.table += "r"
        return f"{link.table}.{link.column}"


def parrot(chain, random, looks_around):
    """A model that repeats every mark that it has seen wherever it can."""

    def respond(request):
        seen = " ".join(sorted(set(MARK.findall(request.body)))) or "nothing"
        if not request.subject.startswith("Concept: "):
            return Say(f"It holds {seen}.")
        if looks_around and request.turn == 1 and random.random() < 0.2:
            return Call("sample_rows", concept_id=f"tables/{random.choice(chain.links).table}")
        call = well_behaved(request)
        call.args["description"] = f"It has {seen}."
        call.args["overview"] = f"In draft {random.randrange(1000)}, it has {seen}."
        for column in call.args["columns"]:
            column["description"] = f"Beside {seen}."
        return call

    return respond
