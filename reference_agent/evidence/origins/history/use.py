"""Which tables and columns matter, and which nobody reads. It is coarse on purpose."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Literal

from sqlglot import exp

from reference_agent.catalog import Catalog, Table, TableRef
from reference_agent.catalog.claims import Use
from reference_agent.catalog.graphs import reachable
from reference_agent.evidence.origins.history.habits import Habits, Support
from reference_agent.evidence.origins.history.queries import ParsedQuery
from reference_agent.evidence.origins.history.tally import Variant

MOST_COLUMNS = 8
FEWEST_RUNS = 10  # with fewer, it says nothing that a table or column is not among them

_MUCH = 1 / 3  # of the weight of the most read table, or of the column's own table
_DOUBT = 2  # what was said last time stands until the weight is off by this factor


class UseTally:
    def __init__(self, habits: Habits, catalog: Catalog) -> None:
        self._habits, self._catalog = habits, catalog
        self._columns: dict[TableRef, dict[str, Support]] = defaultdict(lambda: defaultdict(Support))
        self._read_whole: set[TableRef] = set()
        self._in_doubt: set[str] = set()  # the words of queries that did not parse

    def see_unparsed(self, sql: str) -> None:
        """Such a query may well have run, so what it names is not said to be unread."""
        self._in_doubt.update(re.findall(r"\w+", sql.casefold()))

    def see(self, query: ParsedQuery, variant: Variant) -> None:
        shapes = [query.names.shape_of(node) for node in query.tree.find_all(exp.Column)]
        read = {origin for shape in shapes for origin in shape.origins}
        using = {n.name.casefold() for j in query.tree.find_all(exp.Join) for n in j.args.get("using") or ()}
        if using:
            tables = (table for _, table in query.names.tables)
            read |= {(t.ref, name) for t in tables for name in t.by_name if name.casefold() in using}
        for ref, name in read:
            self._columns[ref][name].add(variant)
        stars = (s for s in query.tree.find_all(exp.Star, exp.Columns) if not isinstance(s.parent, exp.Count))
        is_natural = any(join.method == "NATURAL" for join in query.tree.find_all(exp.Join))
        if any(stars) or is_natural or not all(shape.is_traced for shape in shapes):
            self._read_whole |= query.tables

    def statements(
        self, inputs: Mapping[TableRef, Sequence[TableRef]], is_complete: bool
    ) -> Iterator[tuple[TableRef, Use]]:
        """`inputs` says what each view or model is built from: who reads that reads these too."""
        weights = {ref: self._habits.weight(support) for ref, support in self._habits.tables.items()}
        feeding = set(reachable(weights, lambda ref: inputs.get(ref, ())))
        most = max(weights.values())
        can_miss = is_complete and self._habits.everything.runs.total() >= FEWEST_RUNS
        built_upon = {ref for refs in inputs.values() for ref in refs}
        for table in self._catalog.tables:
            is_sure = can_miss and table.name.casefold() not in self._in_doubt
            if table.ref in weights:
                shows_all_use = is_sure and table.ref not in built_upon
                yield table.ref, self._use(table, weights[table.ref] / most, shows_all_use)
            elif table.ref in feeding:
                yield table.ref, Use("some")
            elif is_sure:
                yield table.ref, Use("none")

    def _use(self, table: Table, weight: float, can_miss: bool) -> Use:
        on_table, columns = self._habits.tables[table.ref], self._columns[table.ref]
        earlier = next((use for use in self._habits.earlier(table.ref, Use) if use.level != "none"), None)
        level: Literal["heavy", "some"] = "some"
        if _is_much(weight, earlier.level == "heavy" if earlier else None):
            level = "heavy"
        shares = {name: self._habits.weight(support, on_table) for name, support in columns.items()}
        were_much = earlier.columns if earlier else ()
        much = [name for name in shares if _is_much(shares[name], name in were_much if earlier else None)]
        much = sorted(much, key=lambda name: (name not in were_much, -shares[name], name))[:MOST_COLUMNS]
        unread: list[str] = []
        if can_miss and table.ref not in self._read_whole and on_table.runs.total() >= FEWEST_RUNS:
            read = {table.by_name[name].path[0] for name in columns}
            unread = [name for name in table.top_names if name not in read]
        if earlier and earlier.unread:  # one that is read only now and then does not come and go
            unread = [name for name in unread if name in earlier.unread]
        return Use(level, tuple(name for name in table.by_name if name in much), tuple(unread))


def _is_much(weight: float, was_much: bool | None) -> bool:
    if was_much is None:
        return weight >= _MUCH
    return weight >= (_MUCH / _DOUBT if was_much else _MUCH * _DOUBT)
