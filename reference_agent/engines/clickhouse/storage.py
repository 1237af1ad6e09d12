"""What a table's engine means for a reader: whether a SELECT is harmless, and whether rows still merge."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

from reference_agent.catalog import Column
from reference_agent.catalog.graphs import reachable
from reference_agent.catalog.metadata import Merging
from reference_agent.engines.clickhouse.columns import call, unquoted
from reference_agent.engines.clickhouse.dialect import DIALECT, is_a_state
from reference_agent.engines.declarations import tables_read
from reference_agent.okf.markup import code

Name = tuple[str, str]  # a database and a table

_AT_HOME = re.compile(
    r"\w*MergeTree|(Tiny|Stripe)?Log|Memory|Null|(Shared)?Join|EmbeddedRocksDB|KeeperMap"
    r"|(Materialized)?View|Distributed|Buffer|Alias|Merge"
)
_NEVER = re.compile(r"Kafka\d*|RabbitMQ|NATS|Pulsar|FileLog|\w+Queue")
_NO_ROWS = re.compile(r"(Shared)?Set|GenerateRandom|Loop|Fuzz\w+")
_MERGES = {
    "Replacing": "keeps one row",
    "Collapsing": "cancels pairs of rows",
    "VersionedCollapsing": "cancels pairs of rows",
    "Summing": "adds up the rows",
    "Aggregating": "combines the rows",
    "Coalescing": "combines the rows",
    "Graphite": "rolls up the rows",
}
_BELOW_A_VIEW = "It reads rows that are not yet merged, and `FINAL` does not pass through a view."
_NAME = r"(\w+|`(?:[^`\\]|\\.)*`)"
_WITH_FINAL = re.compile(rf"{_NAME}\.{_NAME}(?: AS {_NAME})?\s+FINAL\b")
_TARGET = re.compile(rf"CREATE MATERIALIZED VIEW {_NAME}\.{_NAME} [^(]*?\bTO {_NAME}\.{_NAME}")


@dataclass(frozen=True)
class Stored:
    """A row of `system.tables`."""

    database: str
    name: str
    uuid: str
    engine: str
    engine_full: str
    creation: str  # of a materialized view
    view_sql: str
    sorting_key: str
    comment: str

    @property
    def key(self) -> list[str]:
        return list(map(unquoted, call(f"key({self.sorting_key})")[1]))

    @property
    def merges(self) -> str:
        """The middle of its engine's name, if that merges rows."""
        found = re.fullmatch(r"(?:Replicated|Shared)?(\w+)MergeTree", self.engine)
        return found[1] if found and found[1] in _MERGES else ""


class Storage:
    """A table that this user cannot see is taken to be a plain one."""

    def __init__(self, tables: Iterable[Stored], table_functions: Iterable[str]) -> None:
        self.tables = {(each.database, each.name): each for each in tables}
        self._calls = re.compile(rf"\b({'|'.join(map(re.escape, table_functions))})\(", re.IGNORECASE)

    def behind(self, table: Stored, through_views: bool = True) -> list[Stored]:
        """Itself, and all that a SELECT from it reads."""

        def inputs(name: Name) -> list[Name]:
            own = self.tables[name]
            found = self._inputs(own) if through_views or own.engine != "View" else ()
            return [each for each in found if each in self.tables]

        return [self.tables[name] for name in reachable([(table.database, table.name)], inputs)]

    def why_never_read(self, table: Stored) -> str:
        for each in self.behind(table):
            if _NEVER.fullmatch(each.engine):
                return f"a query would consume the messages of a {each.engine} table"
            if _NO_ROWS.fullmatch(each.engine):
                return f"a {each.engine} table has no rows of its own to read"
        return ""

    def reaches_out(self, table: Stored) -> str:
        """The engine or the table function through which it reads something outside ClickHouse."""
        for each in self.behind(table):
            if not _AT_HOME.fullmatch(each.engine):
                return f"the engine {each.engine or 'of its database'}"
            if each.engine == "View" and (found := self._calls.search(each.view_sql)):
                return f"the function {found[1]}"
        return ""

    def merging(self, table: Stored, columns: Iterable[Column]) -> Merging | None:
        """FINAL passes through a materialized view or a Distributed table, but not through a plain view."""
        held = self._merges(table)
        if not held:
            is_unmerged = any(map(self._reads_unmerged, self.behind(table)))
            return Merging(_BELOW_A_VIEW, setting="final") if is_unmerged else None
        own = {column.name: column for column in columns}
        named = {word for argument in call(held.engine_full)[1] for word in re.findall(r"\w+", argument)}
        additive = [n for n, c in own.items() if is_a_state(c) or c.type.startswith("SimpleAggregate")]
        if held.merges == "Summing":
            summed = named & own.keys() or own.keys() - {*held.key}
            additive += (name for name in own if name in summed and own[name].kind.is_number)
        elif held.merges.endswith("Collapsing"):
            additive += [unquoted(each) for each in call(held.engine_full)[1] if unquoted(each) in own][:1]
        of = f" for each {code(held.sorting_key)}" if held.sorting_key else ""
        how = f"{code(held.engine)} {_MERGES[held.merges]}{of}, but only some time after they are written."
        return Merging(how, tuple(held.key) if {*held.key} <= own.keys() else (), tuple(additive))

    def _reads_unmerged(self, view: Stored) -> bool:
        """Whether it is a plain view that reads, without FINAL, a table that merges rows."""
        if view.engine != "View" or re.search(r"\bSETTINGS .*\bfinal = (1|true)\b", view.view_sql):
            return False
        others = self._inputs(replace(view, view_sql=_WITH_FINAL.sub("system.one", view.view_sql)))
        return any(self._merges(self.tables[name]) for name in others if name in self.tables)

    def _merges(self, table: Stored) -> Stored | None:
        return next((each for each in self.behind(table, through_views=False) if each.merges), None)

    def _inputs(self, table: Stored) -> Iterator[Name]:
        arguments = list(map(unquoted, call(table.engine_full)[1]))
        if table.engine == "View":
            yield from ((table.database, *name)[-2:] for name in tables_read(table.view_sql, DIALECT))  # type: ignore[misc]
        elif target := _TARGET.match(table.creation):
            yield unquoted(target[3]), unquoted(target[4])
        elif table.engine == "MaterializedView":
            yield from ((table.database, n) for n in (f".inner_id.{table.uuid}", f".inner.{table.name}"))
        elif table.engine in ("Distributed", "Buffer", "Alias") and arguments:
            *database, name = arguments[1:3] if table.engine == "Distributed" else arguments[:2]
            yield "".join(database) or table.database, name
        elif table.engine == "Merge" and arguments:
            yield from (name for name in self.tables if _is_merged(name, table, arguments))


def _is_merged(name: Name, table: Stored, arguments: list[str]) -> bool:
    """Where its patterns cannot be read, any table may be."""
    database, pattern = [table.database, *arguments][-2:]
    try:
        return (name[0] == database or "(" in database) and bool(re.search(pattern, name[1]))
    except re.error:
        return True
