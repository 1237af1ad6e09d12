"""The queries that count the rows which break a claim. Each names a table once, as a sample demands."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from reference_agent.catalog import Catalog, Dialect, Profile, Table
from reference_agent.catalog.claims import JoinsTo, Key, Obstacle, Outcome, Verdict
from reference_agent.engines.protocol import NotAffordable, QueryError, Source
from reference_agent.evidence.claims.conditions import enclosed
from reference_agent.evidence.privacy.scrubbing import scrubbed
from reference_agent.evidence.profile.scope import affordable_scopes
from reference_agent.evidence.traps.allowance import Allowance

TESTS_A_QUERY = 200


@dataclass(frozen=True)
class RowTest:
    """The rows on which `condition` is null are not tested."""

    condition: str
    where: str = ""


@dataclass
class ExceptionCounter:
    """Counts on the rows that the table's profile rests on. Any exception refutes."""

    source: Source
    catalog: Catalog
    table: Table
    profile: Profile
    allowance: Allowance | None = None  # a limit within the run's byte budget

    def rows(self, tests: Sequence[RowTest]) -> list[Verdict]:
        """In one query, unless it fails: then in halves, until the test at fault stands alone."""
        if len(tests) <= TESTS_A_QUERY:
            counts = ", ".join(_counts(test, self.catalog.dialect) for test in tests)
            verdicts = self._ask(f"SELECT {counts} FROM {self._origin}", len(tests)) if tests else []
            if len(tests) < 2 or verdicts[0].obstacle is not Obstacle.FAILED:
                return verdicts
        half = len(tests) // 2
        return [*self.rows(tests[:half]), *self.rows(tests[half:])]

    def key(self, key: Key) -> Verdict:
        rows = self._keys(self._origin, self.table, key.columns, key.where)
        groups = f"SELECT COUNT(*) AS n FROM ({rows}) AS k GROUP BY {', '.join(_aliases(key.columns))}"
        return self._ask(f"SELECT SUM(n), SUM(n - 1) FROM ({groups}) AS g")[0]

    def groups(self, columns: Sequence[str], condition: str) -> Verdict:
        """The groups with several rows, and those of which a condition on aggregates is not true."""
        keys = ", ".join(self.catalog.dialect.dotted(self.table.by_name[name].path) for name in columns)
        groups = f"SELECT CASE WHEN {condition} THEN 0 ELSE 1 END AS n FROM {self._origin} GROUP BY {keys}"
        return self._ask(f"SELECT COUNT(*), SUM(n) FROM ({groups} HAVING COUNT(*) > 1) AS g")[0]

    def join(self, join: JoinsTo, parent: Table) -> Verdict:
        whole = next(affordable_scopes(self.source, self.catalog, parent)).relation
        origin = f"{whole} AS {self.catalog.dialect.quote(parent.name)}"
        parents = self._keys(origin, parent, join.to_columns, join.to_where, "DISTINCT ")
        children = self._keys(self._origin, self.table, join.columns, join.where)
        on = " AND ".join(f"c.{alias} = p.{alias}" for alias in _aliases(join.columns))
        joined = f"({children}) AS c LEFT JOIN ({parents}) AS p ON {on}"
        return self._ask(f"SELECT COUNT(*), COUNT(*) - COUNT(p.k0) FROM {joined}")[0]

    @cached_property
    def _origin(self) -> str:
        scopes = affordable_scopes(self.source, self.catalog, self.table)
        chosen = next(scopes)  # the whole table
        if self.profile.scope:
            chosen = next((scope for scope in scopes if scope.label == self.profile.scope), chosen)
        return f"{chosen.relation} AS {self.catalog.dialect.quote(self.table.name)}"

    def _keys(self, origin: str, table: Table, columns: Sequence[str], where: str, prefix: str = "") -> str:
        """A query for the columns, under their `_aliases`, where none is null."""
        values = [self.catalog.dialect.dotted(table.by_name[name].path) for name in columns]
        selected = ", ".join(
            f"{value} AS {alias}" for value, alias in zip(values, _aliases(columns), strict=True)
        )
        filters = [f"{value} IS NOT NULL" for value in values] + ([enclosed(where)] if where else [])
        return f"SELECT {prefix}{selected} FROM {origin} WHERE {' AND '.join(filters)}"

    def _ask(self, sql: str, pairs: int = 1) -> list[Verdict]:
        """The query gives one row, with pairs of the rows tested and the exceptions."""
        try:
            if self.allowance and not self.allowance.affords(sql):
                return [Verdict(obstacle=Obstacle.OVER_BUDGET)] * pairs
            [row] = self.source.query(sql)
        except NotAffordable:
            return [Verdict(obstacle=Obstacle.OVER_BUDGET)] * pairs
        except QueryError as error:
            return [Verdict(obstacle=Obstacle.FAILED, detail=scrubbed(error, [self.table]))] * pairs
        return [self._verdict(int(row[2 * at] or 0), int(row[2 * at + 1] or 0)) for at in range(pairs)]

    def _verdict(self, rows: int, exceptions: int) -> Verdict:
        if not rows:
            return Verdict(obstacle=Obstacle.NO_ROWS)
        return Verdict(
            Outcome.REFUTED if exceptions else Outcome.HOLDS, rows, exceptions, scope=self.profile.scope
        )


def _counts(test: RowTest, dialect: Dialect) -> str:
    condition = enclosed(test.condition)
    # CASE, unlike AND, promises not to evaluate the condition on the other rows.
    skipped = f"WHEN {dialect.is_not_true(enclosed(test.where))} THEN NULL " if test.where else ""
    return (
        f"COUNT(CASE {skipped}WHEN {condition} IS NOT NULL THEN 1 END), "
        f"COUNT(CASE {skipped}WHEN NOT {condition} THEN 1 END)"
    )


def _aliases(columns: Sequence[str]) -> list[str]:
    return [f"k{at}" for at in range(len(columns))]
