"""The conditions on which people join tables, as claims for the joins' own measuring."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import suppress

from sqlglot import exp

from reference_agent.catalog import Catalog, Join, Origin, Profile, Table, TableRef
from reference_agent.catalog.claims import JoinsTo
from reference_agent.evidence.origins.history.habits import Habits, Support
from reference_agent.evidence.origins.history.queries import ParsedQuery, alias_of
from reference_agent.evidence.origins.history.tally import Variant
from reference_agent.sql.conditions import BadCondition, join_from_tree, turned_round

_Side = tuple[TableRef, str]  # a table under an alias
# Shares of the weight of the commonest condition on the same columns.
_WORTH_TAKING, _WORTH_KEEPING = 0.5, 0.25


class Joins:
    def __init__(self, habits: Habits, catalog: Catalog, profiles: Mapping[TableRef, Profile]) -> None:
        self._habits, self._catalog, self._profiles = habits, catalog, profiles
        self._read: dict[tuple[str, TableRef, TableRef], Join | None] = {}
        self._seen: dict[Join, dict[str, Support]] = defaultdict(lambda: defaultdict(Support))  # then by `on`

    def see(self, query: ParsedQuery, variant: Variant) -> set[Join]:
        found = {*self._in_conditions(query), *self._in_using(query)}
        for join in found:
            pairs = sorted(zip(join.columns, join.to_columns, strict=True))
            if join.table == join.to_table and all(own == other for own, other in pairs):
                continue  # it pairs up rows that have one value
            # Beside a key, a further equality such as "on the same day" only filters.
            on_key = [pair for pair in pairs if not join.on and self._as_parent(join.to_table, pair[1:])[0]]
            columns, to_columns = zip(*(on_key[:1] or pairs), strict=True)
            plain = Join(join.table, columns, join.to_table, to_columns, Origin.HISTORY)
            self._seen[plain][join.on].add(variant)
        return found

    def statements(self) -> Iterator[tuple[TableRef, JoinsTo]]:
        for join, conditions in self._seen.items():
            # A range picks among a parent's versions. Where the parent is unique, it only filters.
            has_versions = not self._as_parent(join.to_table, join.to_columns)[0]
            stated = {on: JoinsTo(join.columns, join.to_table, join.to_columns, on) for on in conditions}
            earlier = self._habits.earlier(join.table, JoinsTo)
            weights = {
                on: self._habits.weight(support)
                for on, support in conditions.items()
                if support.recurs or stated[on] in earlier
            }
            most = max(weights.values(), default=0)
            # Those who leave out a validity range get wrong sums, so a fuller condition needs no majority.
            good = [
                (has_versions and bool(on), stated[on] in earlier, weight, on)
                for on, weight in weights.items()
                if weight >= most * (_WORTH_KEEPING if stated[on] in earlier else _WORTH_TAKING)
            ]
            if good:
                yield join.table, stated[max(good)[-1]]

    def _in_conditions(self, query: ParsedQuery) -> Iterator[Join]:
        groups: dict[tuple[int, frozenset[_Side]], list[exp.Expr]] = defaultdict(list)
        for select, test in query.tests():
            sides = frozenset(filter(None, (_side(query, node) for node in test.find_all(exp.Column))))
            if len(sides) == 2 and query.is_plain(test):
                groups[id(select), sides].append(test)
        for (_, sides), tests in groups.items():
            one, other = sorted(sides)
            if one[0] == other[0] and "" in (one[1], other[1]):
                continue
            nodes = (node for test in tests for node in test.find_all(exp.Column))
            aliases = {id(node): "a" if _side(query, node) == one else "b" for node in nodes}
            condition = exp.and_(*(query.respelled(test, aliases) for test in tests), copy=False)
            if join := self._join(query, condition, one[0], other[0]):
                yield join

    def _in_using(self, query: ParsedQuery) -> Iterator[Join]:
        tables = {id(node): table for node, table in query.names.tables}
        for clause in query.tree.find_all(exp.Join):
            names = [name.name for name in clause.args.get("using") or ()]
            right = tables.get(id(clause.this))
            if not (names and right and isinstance(clause.parent, exp.Select)):
                continue
            before = [clause.parent.args["from_"], *clause.parent.args["joins"][: clause.index]]
            lefts = (tables.get(id(each.this)) for each in before)
            if left := next((table for table in lefts if table and _has_columns(table, names)), None):
                tests = (exp.column(name, "a").eq(exp.column(name, "b")) for name in names)
                if join := self._join(query, exp.and_(*tests), left.ref, right.ref):
                    yield join

    def _join(self, query: ParsedQuery, condition: exp.Expr, a: TableRef, b: TableRef) -> Join | None:
        key = (query.text(condition), a, b)
        if key not in self._read:
            self._read[key] = None
            with suppress(BadCondition):
                tables = {"a": self._catalog.by_ref[a], "b": self._catalog.by_ref[b]}
                join = join_from_tree(condition, tables, self._catalog, Origin.HISTORY)
                is_backwards = self._as_parent(*join.ends[0]) > self._as_parent(*join.ends[1])
                self._read[key] = turned_round(join, self._catalog) if is_backwards else join
        return self._read[key]

    def _as_parent(self, ref: TableRef, columns: tuple[str, ...]) -> tuple[bool, TableRef, list[str]]:
        """The greater end is the parent. It goes by nothing that changes with new rows."""
        key = self._profiles.get(ref, Profile()).key or self._catalog.by_ref[ref].primary_key
        return bool(key) and set(key) <= set(columns), ref, sorted(columns)


def _side(query: ParsedQuery, node: exp.Column) -> _Side | None:
    if not (origin := query.origin(node)):
        return None
    is_read_once = sum(table is origin[0] for _, table in query.names.tables) == 1
    return origin[0].ref, "" if is_read_once else alias_of(node)


def _has_columns(table: Table, names: list[str]) -> bool:
    return {name.casefold() for name in names} <= table.spellings.keys()
