"""A few queries that stand for how a table is used, written anew without what is private in them."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from sqlglot import exp

from reference_agent.catalog import Catalog, Dialect, Profile, Table, TableRef
from reference_agent.catalog.claims import Example
from reference_agent.catalog.knowledge import Knowledge
from reference_agent.evidence.origins.history.filters import Filter, FilterKey
from reference_agent.evidence.origins.history.habits import Habits, Support
from reference_agent.evidence.origins.history.literals import Literals
from reference_agent.evidence.origins.history.queries import ParsedQuery, read_query
from reference_agent.evidence.origins.history.scanning import scanner_for
from reference_agent.evidence.origins.history.tally import Variant
from reference_agent.evidence.review import review
from reference_agent.okf.markup import shortened
from reference_agent.sql.checks import SAFETY
from reference_agent.sql.trees import conjuncts

MOST_A_TABLE = 3

_MOST_TRIED = 20  # a table
_LONGEST = 900  # characters


@dataclass
class _QueryShape:
    """All logged queries that differ only in their literals."""

    variant: Variant  # the commonest of its shape
    tables: frozenset[TableRef]
    filters: set[FilterKey]
    support: Support = field(default_factory=Support)


class Examples:
    def __init__(
        self, habits: Habits, catalog: Catalog, literals: Literals, profiles: Mapping[TableRef, Profile]
    ) -> None:
        self._profiles = profiles
        self._habits, self._catalog, self._literals = habits, catalog, literals
        self._seen: dict[TableRef, dict[str, _QueryShape]] = defaultdict(dict)  # then by shape

    def see(self, query: ParsedQuery, filters: set[Filter], variant: Variant) -> None:
        if len(variant.sql) > _LONGEST or query.names.missing:
            return
        if not (filters or len(query.tables) > 1 or query.tree.find(exp.Group, exp.Sum, exp.Avg, exp.Window)):
            return  # a look at a few rows, or at one
        seen = self._seen[query.names.tables[0][1].ref]
        new = _QueryShape(variant, query.tables, {each.key for each in filters})
        known = seen.setdefault(variant.shape, new)
        known.support.add(variant)
        if (variant.runs.total(), variant.sql) > (known.variant.runs.total(), known.variant.sql):
            known.variant, known.filters = variant, new.filters

    def statements(self, usual: Sequence[Filter]) -> Iterator[tuple[TableRef, Example]]:
        for table, by_shape in self._seen.items():
            earlier = {self._shape(each.sql): each for each in self._habits.earlier(table, Example)}
            faithful = [
                candidate
                for candidate in by_shape.values()
                if all(each.key in candidate.filters for each in usual if each.table in candidate.tables)
            ]
            kept: dict[str, Example] = {}
            new: dict[str, Example] = {}
            for candidate in sorted(faithful, key=self._rank)[:_MOST_TRIED]:
                if len(new) >= MOST_A_TABLE and len(kept) == len(earlier):
                    break
                if example := self._example(candidate.variant):
                    if old := earlier.get(self._shape(example.sql)):
                        kept[old.title] = old
                    elif candidate.support.recurs:
                        new.setdefault(example.title, example)
            chosen = [*kept.values(), *(each for title, each in new.items() if title not in kept)]
            yield from ((table, example) for example in chosen[:MOST_A_TABLE])

    def _rank(self, candidate: _QueryShape) -> tuple[int, float, str]:
        return -len(candidate.support.runs), -self._habits.weight(candidate.support), candidate.variant.shape

    def _shape(self, sql: str) -> str:
        return "".join(shape for shape, _ in scanner_for(self._catalog.dialect).shapes(sql))

    def _example(self, variant: Variant) -> Example | None:
        query = read_query(variant.sql, self._catalog, self._literals, variant.default_dataset)
        assert query
        _drop_parameters(query)
        made_up = [node.alias for node in query.tree.find_all(exp.Alias)]
        made_up += [
            name.name
            for alias in query.tree.find_all(exp.TableAlias)
            for name in alias.find_all(exp.Identifier)
        ]
        if not (
            self._literals.are_harmless(query.tree, query.names)
            and all(map(self._habits.may_publish, made_up))
        ):
            return None
        title = shortened(_title(query), 100)
        for node, table in query.names.tables:
            _spell_in_full(node, table, self._catalog.dialect)
            self._bound(node, table)
        sql = query.tree.sql(self._catalog.dialect.name, comments=False, pretty=True)
        return None if review(sql, Knowledge(self._catalog), rules=SAFETY) else Example(title, sql)

    def _bound(self, node: exp.Table, table: Table) -> None:
        """Where the days that it chose were dropped, a query still needs a filter on partitions or shards."""
        needed, select = self._profiles.get(table.ref, Profile()).example_filter, node.parent_select
        if not (needed and select) or (table.shards and not node.name.endswith("*")):
            return
        condition = exp.condition(needed, dialect=self._catalog.dialect.name)
        where = select.args.get("where")
        tested = {column.name.casefold() for column in where.find_all(exp.Column)} if where else set()
        if tested.isdisjoint(column.name.casefold() for column in condition.find_all(exp.Column)):
            select.where(condition, copy=False)


def _spell_in_full(node: exp.Table, table: Table, dialect: Dialect) -> None:
    """Have a name in FROM mean this table, wherever the query runs. A shard stays as it was chosen."""
    if not table.shards:
        full = exp.to_table(table.sql_name, dialect=dialect.name)
        for part in ("this", "db", "catalog"):
            node.set(part, full.args.get(part))
        node.meta.update(full.meta)


def _drop_parameters(query: ParsedQuery) -> None:
    """Without the test for one customer or one day, a query still shows how the table is used."""
    for clause in list(query.tree.find_all(exp.Where, exp.Having, exp.Limit, exp.Offset)):
        if not isinstance(clause.parent, exp.Query) or query.literals.are_harmless(clause, query.names):
            continue
        tests = conjuncts(clause.this) if isinstance(clause, exp.Where | exp.Having) else ()
        if kept := [test for test in tests if query.literals.are_harmless(test, query.names)]:
            clause.set("this", exp.and_(*kept, copy=False))
        else:
            clause.pop()


def _title(query: ParsedQuery) -> str:
    """`Revenue and sum of tax by month`, or else the tables that it reads."""
    items = [item for item in query.tree.selects if not item.is_star]
    measures = [_name(item) for item in items if item.find(exp.AggFunc)]
    groups = [_name(item) for item in items if not item.find(exp.AggFunc)]
    if measures:
        title = " and ".join(measures) + (f" by {' and '.join(groups)}" if groups else "")
    else:
        title = " with ".join(dict.fromkeys(table.name for _, table in query.names.tables))
    where = query.tree.args.get("where")
    filters = (test for test in conjuncts(where.this) if query.table_of(test)) if where else ()
    if columns := dict.fromkeys(node.name for test in filters for node in test.find_all(exp.Column)):
        title += f", filtered on {' and '.join(columns)}"
    return (title[:1].upper() + title[1:]).replace("_", " ")


def _name(item: exp.Expr) -> str:
    if len(item.alias) > 2 or isinstance(item.unalias(), exp.Column):
        return item.alias_or_name
    column, function = item.find(exp.Column), item.find(exp.AggFunc) or item.find(exp.Func)
    doing = function.sql_name().lower() if function else "value"
    return f"{doing} of {column.name}" if column else doing
