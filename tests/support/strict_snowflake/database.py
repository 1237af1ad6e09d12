"""A database's catalog, policies and history, and the statements that read them without a warehouse."""

import json
import re
from dataclasses import dataclass, field
from datetime import UTC, datetime
from itertools import count

import sqlglot
from fakesnow.server import shared_fs
from sqlglot import exp

from .grammar import TOKEN, Refusal, marked, name_of, text_of, unfit, unmarked, with_marks, words_of

_TYPES = {"BIGINT": "NUMBER(38,0)", "INTEGER": "NUMBER(38,0)", "HUGEINT": "NUMBER(38,0)", "DOUBLE": "FLOAT"}
_TYPES |= {"VARCHAR": "VARCHAR(16777216)", "TIMESTAMP": "TIMESTAMP_NTZ(9)", "TIME": "TIME(9)"}
_TYPES |= {"TIMESTAMP WITH TIME ZONE": "TIMESTAMP_TZ(9)", "JSON": "VARIANT", "BLOB": "BINARY(8388608)"}
_HISTORY = """(query_text TEXT, user_name TEXT, query_tag TEXT, database_name TEXT, schema_name TEXT,
    query_type TEXT DEFAULT 'SELECT', execution_status TEXT DEFAULT 'SUCCESS',
    start_time TIMESTAMPTZ DEFAULT now())"""
_commits = count(1_700_000_000_000)


@dataclass
class Relation:
    text: str = ""  # of a view
    comments: dict = field(default_factory=dict)  # by column; its own is under ""
    key: list = field(default_factory=list)
    parents: list = field(default_factory=list)  # own columns, schema, table, and its columns
    masks: dict = field(default_factory=dict)  # SQL by column
    policies: list = field(default_factory=list)  # the columns whose mask is their own, and not a tag's
    row_policy: str = ""
    commit: int = 0
    created: datetime = field(default_factory=lambda: datetime.now(UTC))


def missing(name):
    return Refusal(
        2003, f"SQL compilation error:\nObject '{name}' does not exist or not authorized.", "42S02"
    )


class Database:
    def __init__(self, name):
        self.name, self.schemas, self.relations = name, {"PUBLIC": ""}, {}
        self.owner = shared_fs.connect(name, "PUBLIC")
        self.duck(f"CREATE TABLE {name}.main.history {_HISTORY}")
        # Tests read and set these.
        self.state = {"sent": [], "refused": [], "on_warehouse": 0, "running": [], "logins": []}
        self.state |= {"most_shown": 10_000, "is_owner": True, "history": "account", "functions": []}

    def duck(self, sql, *values):
        with shared_fs.duck_conn.cursor() as cursor:
            return cursor.execute(sql, values).fetchall()

    def stored(self, schema, name):
        return ".".join('"' + marked(part).replace('"', '""') + '"' for part in (self.name, schema, name))

    def change(self, sql):
        """As its owner."""
        words = words_of(sql[:2000])
        if words[:2] == ["CREATE", "SCHEMA"]:
            self.schemas[name_of(words[2])] = ""
            self.duck(f"CREATE SCHEMA {self.name}.{with_marks(words[2])}")
            return
        at = next(at for at, word in enumerate(words) if word in ("TABLE", "VIEW", "INTO", "UPDATE", "FROM"))
        place = _place(words[at + 1 :])[-2:]
        if words[0] == "INSERT" and "VALUES" in words:  # fakesnow takes seconds for a long list
            plain = TOKEN.sub(lambda m: _standard(m[0]) if m[0][0] == "'" else m[0], with_marks(sql))
            self.owner._duck_conn.execute(plain)
        elif words[0] == "CREATE":
            self.relations[place] = relation = Relation(sql if words[at] == "VIEW" else "")
            self.owner.cursor().execute(_without_declarations(sql, relation, place[0]))
        else:
            self.owner.cursor().execute(with_marks(sql))
        if words[0] == "DROP":
            del self.relations[place]
        else:
            self.relations[place].commit = next(_commits)

    def load(self, table, parquet):
        self.duck(f"INSERT INTO {self.name}.PUBLIC.{table} FROM read_parquet(?)", parquet)

    def protect(self, table, masks=None, policies=(), row_policy=""):
        relation, stored = self.relations["PUBLIC", table], self.stored("PUBLIC", table)
        relation.masks, relation.policies, relation.row_policy = masks or {}, policies, row_policy
        shown = ", ".join(
            f"CAST({relation.masks.get(name, name)} AS {kind}) AS {name}"
            for name, kind, *_ in self.duck(f"DESCRIBE {stored}")
        )
        self.duck(f"ALTER TABLE {stored} RENAME TO RAW_{table}")
        raw = self.stored("PUBLIC", f"RAW_{table}")
        self.duck(f"CREATE VIEW {stored} AS SELECT {shown} FROM {raw} WHERE {row_policy or True}")

    def remember(self, sql, user, tag=""):
        columns = "query_text, user_name, query_tag, database_name, schema_name"
        self.duck(
            f"INSERT INTO {self.name}.main.history ({columns}) VALUES (?, ?, ?, ?, 'PUBLIC')",
            *(sql, user, tag, self.name),
        )

    def show(self, words):
        what = " ".join(words[1 : next(at for at, word in enumerate(words) if word in ("IN", "LIKE"))])
        inside = words[words.index("IN") + 1 :] if "IN" in words else []
        place = _place(inside[1:], ()) if inside else ()
        if place and (place[0] != self.name or (place[1:] and place[1] not in self.schemas)):
            raise missing(".".join(place))
        relations = {
            key: each for key, each in sorted(self.relations.items()) if key[: len(place) - 1] == place[1:]
        }
        rows = list(self._shown(what, relations))
        if "LIKE" in words:
            pattern = re.escape(text_of(words[words.index("LIKE") + 1])).replace("_", ".").replace("%", ".*")
            rows = [row for row in rows if re.fullmatch(pattern, row["name"], re.IGNORECASE)]
        if "FROM" in words:
            rows = [row for row in rows if row["name"] > text_of(words[-1])]
        limit = int(words[words.index("LIMIT") + 1]) if "LIMIT" in words else None
        if limit and what not in ("SCHEMAS", "TABLES", "VIEWS"):
            raise unfit("syntax error: unexpected 'LIMIT'.")
        if (limit or len(rows)) > self.state["most_shown"]:
            raise Refusal(90153, "The result set size exceeded the max number of rows for SHOW.", "22000")
        return rows[:limit]

    def _shown(self, what, relations):
        if what == "SCHEMAS":
            for name, comment in sorted((self.schemas | {"INFORMATION_SCHEMA": "Views"}).items()):
                yield {"name": name, "comment": comment}
        elif what == "WAREHOUSES":
            for name, resumes in (("WH", "true"), ("MANUAL", "false")):
                yield {"name": name, "state": "SUSPENDED", "size": "Small"} | {
                    "auto_suspend": 600,
                    "auto_resume": resumes,
                }
        elif what == "USER FUNCTIONS":
            yield from ({"name": name} for name in self.state["functions"])
        elif what not in ("TABLES", "VIEWS", "PRIMARY KEYS", "IMPORTED KEYS"):
            raise unfit(f"Object type or Class '{what}' does not exist or not authorized.")
        for (schema, name), each in relations.items():
            common = {"created_on": each.created, "name": name, "comment": each.comments.get("", "")}
            if what == "VIEWS" and each.text:
                is_secure = "SECURE" in words_of(each.text)[:4]
                yield common | {"text": "" if is_secure else each.text, "is_materialized": "false"}
            elif what == "TABLES" and not each.text:
                is_protected = each.masks or each.row_policy
                [(rows,)] = self.duck(
                    f"SELECT COUNT(*) FROM {self.stored(schema, 'RAW_' * bool(is_protected) + name)}"
                )
                yield common | {
                    "cluster_by": "",
                    "rows": rows,
                    "bytes": 512 * (rows // 20 + 1),
                    "is_external": "N",
                }
            elif what == "PRIMARY KEYS":
                for at, column in reversed(list(enumerate(each.key, 1))):
                    yield {"table_name": name, "column_name": column, "key_sequence": at}
            elif what == "IMPORTED KEYS":
                for number, (own, to_schema, parent, theirs) in enumerate(each.parents):
                    for at, pair in enumerate(zip(own, theirs, strict=True), 1):
                        yield {
                            **{"pk_database_name": self.name, "pk_schema_name": to_schema},
                            **{"pk_table_name": parent, "pk_column_name": pair[1]},
                            **{"fk_table_name": name, "fk_column_name": pair[0]},
                            **{"key_sequence": at, "fk_name": f"SYS_CONSTRAINT_{number}"},
                        }

    def describe(self, words):
        place = self._known(words[2:])
        relation = self.relations[place]
        try:
            columns = self.duck(f"DESCRIBE {self.stored(*place)}")
        except Exception:
            raise Refusal(
                2037, f"SQL compilation error:\nFailure during expansion of view '{place[1]}'"
            ) from None
        return [
            {
                "name": (name := unmarked(stored)),
                "type": _TYPES.get(kind, kind.replace("DECIMAL", "NUMBER")),
                "kind": "COLUMN",
                "null?": nullable[0],
                "comment": relation.comments.get(name),
                "policy name": f"{self.name}.PUBLIC.MASK" if name in relation.policies else None,
            }
            for stored, kind, nullable, *_ in columns
        ]

    def alter(self, words):
        relation = self.relations[self._known(words[2:])]
        if (words[1] == "VIEW") != bool(relation.text):
            raise unfit(f"Object found is not of the specified type '{words[1]}'.")
        if not self.state["is_owner"]:
            raise Refusal(
                3001, "SQL access control error:\nInsufficient privileges to operate on table", "42501"
            )
        if words[-4:-1] == ["SET", "COMMENT", "="]:
            relation.comments[""] = text_of(words[-1])
        else:
            changes = words[words.index("ALTER", 1) + 1 :]
            assert {*changes[1::4]} == {"COMMENT"}
            relation.comments |= dict(
                zip(map(name_of, changes[::4]), map(text_of, changes[2::4]), strict=True)
            )
        return [{"status": "Statement executed successfully."}]

    def tags(self, literal):
        if self.state.get("hides_tags"):
            raise missing("TAG_REFERENCES_ALL_COLUMNS")
        relation = self.relations[self._known(words_of(text_of(literal)))]
        return [{"COLUMN_NAME": name} for name in relation.masks if name not in relation.policies]

    def _constants(self, place):
        """The compiler puts its one value in the place of a column."""
        if self.relations[place].text or not self.state.get("folds_constants"):
            return {}
        one = "CASE WHEN COUNT(DISTINCT [COLUMNS(*)]) = 1 THEN COALESCE(MIN(COLUMNS(*))::TEXT, 'null') END"
        [row] = self.duck(f"SELECT {one} FROM {self.stored(*place)}")
        names = (unmarked(name) for name, *_ in self.duck(f"DESCRIBE {self.stored(*place)}"))
        return {name: f"'{value}'" for name, value in zip(names, row, strict=True) if value is not None}

    def plan(self, words):
        results, operations = ["1"], []
        if words[1] == "SYSTEM$LAST_CHANGE_COMMIT_TIME":
            places = (self._known(words_of(text_of(word))) for word in words if word[0] == "'")
            results = [str(self.relations[place].commit) for place in places]
        elif words[:3] == ["SELECT", "*", "FROM"]:
            schema, name = place = self._known(words[3:])
            relation = self.relations[place]
            columns = [each["name"] for each in self.describe(["", "", *words[3:]])]
            read = {table for _, table in self.relations} & {*map(name_of, words_of(relation.text))}
            inputs = [relation, *(self.relations.get((schema, table), relation) for table in read)]
            places = [place, *((schema, table) for table in read if (schema, table) in self.relations)]
            masks = {column: sql for each in places for column, sql in self._constants(each).items()}
            masks |= {column: sql for each in inputs for column, sql in each.masks.items()}
            results = [
                masks.get(each, f'{name}."{each}"' if each != each.upper() else f"{name}.{each}")
                for each in columns
            ]
            if any(each.row_policy for each in inputs):
                operations = [
                    {"id": 1, "operation": "DynamicSecureView", "objects": [f'"{name} (+ RowAccessPolicy)"']}
                ]
        steps = [[{"id": 0, "operation": "Result", "expressions": results}, *operations]]
        return [{"content": json.dumps({"GlobalStats": {}, "Operations": steps})}]

    def _known(self, words):
        *database, schema, name = _place(words)
        if (schema, name) not in self.relations or database not in ([], [self.name]):
            raise missing(name)
        return schema, name


def _place(words, default=("PUBLIC",)):
    parts = [name_of(words[0])]
    while words[1:2] == ["."]:
        words = words[2:]
        parts.append(name_of(words[0]))
    return (*default, *parts) if len(parts) == 1 else tuple(parts)


def _standard(literal):
    return "'" + text_of(literal).replace("'", "''") + "'"


def _without_declarations(sql, relation, schema):
    """Snowflake enforces no key."""
    tree = sqlglot.parse_one(with_marks(sql), read="snowflake")

    def names(nodes):
        return [unmarked(each.name.upper()) for each in nodes]

    for node in list(
        tree.find_all(exp.PrimaryKey, exp.ForeignKey, exp.CommentColumnConstraint, exp.Properties)
    ):
        if isinstance(node, exp.PrimaryKey):
            relation.key = names(node.expressions)
        elif isinstance(node, exp.ForeignKey):
            parent = node.args["reference"].this
            to_schema, (table,) = parent.this.db.upper() or schema, names([parent.this])
            relation.parents.append((names(node.expressions), to_schema, table, names(parent.expressions)))
        elif isinstance(node, exp.Properties):
            comment = node.find(exp.SchemaCommentProperty)
            relation.comments[""] = comment.name if comment else ""
        else:
            relation.comments[names([node.parent.parent])[0]], node = node.name, node.parent
        node.pop()
    return tree.sql("snowflake")
