"""The queries that show how a child's rows meet a parent's.

Only the child may be read in part. With a part of the parent, rows that do match would look like orphans.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from sqlglot import exp

from reference_agent.catalog import Catalog, Dialect, Join, Kind, Profile, TableRef
from reference_agent.evidence.joins.columns import family
from reference_agent.evidence.profile.extremes import narrowed
from reference_agent.sql.conditions import bound_column, bound_columns, condition_tree, equated
from reference_agent.sql.joins import aliases, reach
from reference_agent.sql.trees import conjuncts


@dataclass(frozen=True)
class Overlap:
    """Of the non-null values, in the order of the query's columns."""

    rows: float = 0
    matched_rows: float = 0
    values: float = 0
    matched_values: float = 0
    child_repeats: float = 0  # the most rows that share a value
    usual_children: float = 0
    most_children: float = 0
    parent_values: float = 0
    parent_repeats: float = 0
    # The rest describes the join's first column.
    length: float = 0  # the mean, of matched text
    matched_numbers: float = 0  # matched values that are numbers, or text of digits
    width: float = 0  # from the lowest of these to the highest
    parent_values_within: float = 0  # that width
    parent_values_reached: float = 0  # up to the highest

    @property
    def coverage(self) -> float:
        """The share of the parent's values that have children."""
        return self.matched_values / self.parent_values if self.parent_values else 0

    @property
    def share_of_values(self) -> float:
        """One stray value is forgiven: 0, -1 or an empty text often stands for "none", in many rows."""
        return self.matched_values / max(self.values - 1, self.matched_values, 2)

    @property
    def is_numeric(self) -> bool:
        return self.matched_numbers == self.matched_values


@dataclass
class _Grouping:
    """How one table's rows are counted: by each expression that the condition reads of them."""

    alias: str
    unnests: str = ""
    keys: list[str] = field(default_factory=list)  # compared for equality, and selected as k0, k1 and so on
    others: list[str] = field(default_factory=list)  # selected as e0, e1 and so on
    filters: list[str] = field(default_factory=list)

    @property
    def names(self) -> list[str]:
        return [*(f"k{i}" for i in range(len(self.keys))), *(f"e{i}" for i in range(len(self.others)))]

    def rows(self, relation: str) -> str:
        selected = ", ".join(map(" AS ".join, zip((*self.keys, *self.others), self.names, strict=True)))
        where = f" WHERE {' AND '.join(self.filters)}" if self.filters else ""
        return f"SELECT {selected} FROM {relation} AS {self.alias}{self.unnests}{where}"

    def sql(self, relation: str) -> str:
        """Each distinct non-null value, and its rows as n."""
        names = ", ".join(self.names)
        present = " AND ".join(f"k{i} IS NOT NULL" for i in range(len(self.keys)))
        rows = self.rows(relation)
        return f"SELECT {names}, COUNT(*) AS n FROM ({rows}) AS v WHERE {present} GROUP BY {names}"


class OverlapQueries:
    """Each reads the child once, as BigQuery demands of a sample. Raises `BadCondition`."""

    def __init__(
        self, join: Join, catalog: Catalog, profiles: Mapping[TableRef, Profile], parent_relation: str
    ) -> None:
        self._dialect = catalog.dialect
        self._child, self._parent = map(_Grouping, aliases(join, catalog))
        self._tests: list[str] = []  # between the two groupings, as c and p
        self._kind = catalog.by_ref[join.to_table].by_name[join.to_columns[0]].kind
        if join.on:
            self._take_condition(join, catalog)
        else:
            self._take_columns(join, catalog, profiles)
        self._parent_rows = self._parent.rows(parent_relation)
        self.parent_values = self._parent.sql(parent_relation)

    def parents_met(self, child_relation: str) -> str:
        """Counts the parent's rows that have children. Unlike `figures`, it does not group them."""
        return (
            f"SELECT COUNT(*) FROM ({self._parent_rows}) AS p"
            f" JOIN ({self._child.sql(child_relation)}) AS c ON {' AND '.join(self._tests)}"
        )

    def figures(self, child_relation: str) -> str:
        """One row of counts, for `Overlap`."""
        length, number = _length_and_number(self._kind, self._dialect)
        version = ""
        if self._parent.others:
            keys, others = (", ".join(n for n in self._parent.names if n[0] == first) for first in "ke")
            version = f", ROW_NUMBER() OVER (PARTITION BY {keys} ORDER BY {others}) AS nth"
        figures = (
            *(
                f"MAX(m.{name})"
                for name in ("total", "hits", "kinds", "hit_kinds", "repeats", "usual", "most")
            ),
            "COUNT(*)",
            "MAX(m.parents)" if self._is_ranged else "MAX(p.n)",
            *(f"MAX(m.{name})" for name in ("len", "numbers", "high - m.low + 1")),
            *(f"COUNT(CASE WHEN p.x {test} m.high THEN 1 END)" for test in ("BETWEEN m.low AND", "<=")),
        )
        cells = ", ".join(
            f"CAST({sql} AS {self._dialect.real_type}) AS _f{i}" for i, sql in enumerate(figures)
        )
        return f"""
        WITH reference_agent_parent AS (
          SELECT g.*, {length} AS len, {number} AS x{version} FROM ({self.parent_values}) AS g)
        SELECT {cells}
        FROM (
          SELECT SUM(n * kinds) AS total, SUM(n * found) AS hits, SUM(kinds) AS kinds,
            SUM(found) AS hit_kinds, MAX(n) AS repeats,
            MIN(CASE WHEN found > 0 AND 2 * so_far >= all_found THEN n END) AS usual,
            MAX(CASE WHEN found > 0 THEN n END) AS most, MAX(parents) AS parents,
            SUM(len) / NULLIF(SUM(found), 0) AS len, SUM(numbers) AS numbers,
            MIN(low) AS low, MAX(high) AS high
          FROM (
            SELECT h.*, SUM(found) OVER (ORDER BY n) AS so_far, SUM(found) OVER () AS all_found
            FROM (
              SELECT n, COUNT(*) AS kinds, COUNT(parents) AS found, MAX(parents) AS parents,
                SUM(len * {self._dialect.real_one}) AS len, COUNT(x) AS numbers, MIN(x) AS low, MAX(x) AS high
              FROM ({self._families(child_relation)}) AS f GROUP BY n) AS h) AS w) AS m
        CROSS JOIN reference_agent_parent AS p"""

    def orphans(self, child_relation: str, limit: int) -> str:
        """The commonest values that find no parent, as text."""
        keys = [f"c.k{i}" for i in range(len(self._child.keys))]
        return (
            f"SELECT {', '.join(map(self._dialect.as_text, keys))}"
            f" FROM ({self._child.sql(child_relation)}) AS c"
            f" LEFT JOIN ({self.parent_values}) AS p ON {' AND '.join(self._tests)} WHERE p.n IS NULL"
            f" GROUP BY {', '.join(keys)} ORDER BY SUM(c.n) DESC, {', '.join(keys)} LIMIT {limit}"
        )

    @property
    def _is_ranged(self) -> bool:
        return bool(self._child.others or self._parent.others)

    def _families(self, child_relation: str) -> str:
        """For each parent that has children, and each value that has no parent: the child's rows as n."""
        joined = (
            f"({self._child.sql(child_relation)}) AS c"
            f" LEFT JOIN reference_agent_parent AS p ON {' AND '.join(self._tests)}"
        )
        if not self._is_ranged:
            return f"SELECT c.n, p.n AS parents, p.len, p.x FROM {joined}"
        keys = ", ".join(name for name in self._child.names if name[0] == "k")
        own = ", ".join(f"c.{name}" for name in (*self._child.names, "n"))
        nth = "p.nth" if self._parent.others else "p.n"
        return (
            "SELECT SUM(n) AS n, MAX(parents) AS parents, MAX(len) AS len, MAX(x) AS x FROM ("
            f"SELECT {own}, SUM(p.n) AS parents, MIN({nth}) AS nth, MAX(p.len) AS len, MAX(p.x) AS x"
            f" FROM {joined} GROUP BY {own}) AS r GROUP BY {keys}, nth"
        )

    def _take_columns(self, join: Join, catalog: Catalog, profiles: Mapping[TableRef, Profile]) -> None:
        child, parent, dialect = catalog.by_ref[join.table], catalog.by_ref[join.to_table], self._dialect
        for grouping, table, columns in (
            (self._child, child, join.columns),
            (self._parent, parent, join.to_columns),
        ):
            grouping.keys, grouping.unnests = reach(table, columns, dialect, grouping.alias)
            if (profile := profiles.get(table.ref)) and not profile.scope:
                pairs = zip(grouping.keys, columns, strict=True)
                grouping.keys = [narrowed(key, table.by_name[name], profile, dialect) for key, name in pairs]
        for i, (ours, theirs) in enumerate(zip(join.columns, join.to_columns, strict=True)):
            sides = [f"c.k{i}", f"p.k{i}"]
            if {child.by_name[ours].kind, parent.by_name[theirs].kind} == {Kind.INTEGER, Kind.NUMBER}:
                sides = list(map(dialect.comparable_number, sides))
            self._tests.append(" = ".join(sides))

    def _take_condition(self, join: Join, catalog: Catalog) -> None:
        """Equalities become keys, so that every engine can hash them. A test of one table is its filter."""
        tree, child = condition_tree(join, catalog)
        dialect = self._dialect.name

        def grouping_of(node: exp.Expr) -> _Grouping:
            return self._child if bound_columns(node)[0].alias == child else self._parent

        def selected(node: exp.Expr) -> exp.Expr:
            if not isinstance(node, exp.Column):
                return node
            grouping = grouping_of(node)
            text = f"{grouping.alias}.{self._dialect.dotted(bound_column(node).column.path)}"
            if text not in grouping.others:
                grouping.others.append(text)
            return exp.var(f"{'c' if grouping is self._child else 'p'}.e{grouping.others.index(text)}")

        for test in conjuncts(tree):
            if sides := equated(test):
                at = len(self._child.keys)
                self._tests.append(f"c.k{at} = p.k{at}")
                for side in sides:
                    grouping_of(side).keys.append(side.sql(dialect))
            elif len({column.alias for column in bound_columns(test)}) == 1:
                grouping_of(test).filters.append(test.sql(dialect))
            else:
                self._tests.append(test.transform(selected).sql(dialect))
        if self._parent.keys[0] != f"{self._parent.alias}.{self._dialect.quote(join.to_columns[0])}":
            self._kind = Kind.TEXT  # an expression may give anything, and anything can be read as text


def together(figures: Sequence[str]) -> str:
    """One statement for the `figures` of several joins. Each row starts with its join's place."""
    return " UNION ALL ".join(
        f"SELECT {at} AS _place, _j{at}.* FROM ({sql}) AS _j{at}" for at, sql in enumerate(figures)
    )


def overlap_in(figures: Sequence[Any]) -> Overlap:
    return Overlap(*(float(figure or 0) for figure in figures))


def _length_and_number(kind: Kind, dialect: Dialect) -> tuple[str, str]:
    """The length of k0 if it is text, and its value if it is a number or is written in digits."""
    written, real = dialect.as_text("k0"), dialect.real_type
    if family(kind) is Kind.INTEGER:
        return "0", f"CAST({written} AS {real})"  # by way of text, for PostgreSQL's oid
    if kind is not Kind.TEXT:
        return "0", f"CAST(NULL AS {real})"
    is_number = f"{dialect.length(written)} <= 15 AND {dialect.is_number(written)}"
    return dialect.length(written), f"CASE WHEN {is_number} THEN CAST({written} AS {real}) END"
