"""Measure a join from any origin: its match, its cardinality and what it does to rows."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field, replace
from math import inf
from typing import Generic, TypeVar

from reference_agent.catalog import Cardinality, Catalog, Join, Kind, Origin, Profile, TableRef
from reference_agent.catalog.graphs import reachable
from reference_agent.catalog.knowledge import Knowledge
from reference_agent.engines.protocol import NotAffordable, NotQueryable, QueryError, Source
from reference_agent.evidence.joins.columns import family
from reference_agent.evidence.joins.overlap import Overlap, OverlapQueries, overlap_in, together
from reference_agent.evidence.privacy.values import holds_private_value
from reference_agent.evidence.profile.scope import TableScope, affordable_scopes, scope_named
from reference_agent.sql.conditions import BadCondition

FAILED = "the query that measures it failed"
OVER_BUDGET = "the budget does not allow it"

_SHARE_OF_THE_BUDGET = 0.1
_JOINS_A_STATEMENT = 8
_MOST_ROWS_IN_A_BATCH = 1_000_000  # of one table; with more, the rows cost more than the statement
_FEW_PARENTS = 10_000
_MOST_ORPHANS = 3
_LONGEST_ORPHAN = 60
_CARDINALITIES: dict[tuple[bool, bool], Cardinality] = {
    (False, False): "one-to-one",
    (True, False): "many-to-one",
    (False, True): "one-to-many",
    (True, True): "many-to-many",
}


Answer = TypeVar("Answer")


@dataclass(frozen=True)
class Question(Generic[Answer]):
    """Work that measures joins. It may be begun several times, so it changes nothing."""

    subject: TableRef
    reads: Collection[TableRef]
    ask: Callable[[], Answer]


class _Wanted(Exception):
    """Breaks off a question, until this join has been measured along with others."""

    def __init__(self, join: Join) -> None:
        self.join = join


class Notes:
    """Where counts outlast a run that is stopped. These keep none."""

    def recall(self, join: Join) -> tuple[Overlap, str] | None:
        """With the label of their scope."""
        return None

    def keep(self, join: Join, overlap: Overlap, scope: str) -> None:
        pass


def was_skipped(join: Join) -> bool:
    """Whether another try may give the figures that this one did not."""
    return join.unmeasured in (FAILED, OVER_BUDGET)


@dataclass
class Meter:
    """Asks the engine once for each join."""

    source: Source
    catalog: Catalog
    profiles: Mapping[TableRef, Profile]
    shows_values: bool = True
    notes: Notes = field(default_factory=Notes)
    progress: Callable[[int, int, str], None] = lambda done, total, subject: None
    _batched: set[Join] | None = None  # during `answer`, the joins that have had their turn in a batch
    _answered: int = 0
    _known: dict[Join, tuple[Join, Overlap]] = field(default_factory=dict)
    _met: dict[Join, float] = field(default_factory=dict)
    _orphans: dict[Join, tuple[str, ...]] = field(default_factory=dict)

    @classmethod
    def of(cls, knowledge: Knowledge, source: Source | None) -> "Meter":
        assert source
        return cls(source, knowledge.catalog, knowledge.profiles, not knowledge.privacy.no_samples)

    def answer(self, questions: Sequence[Question[Answer]]) -> list[Answer]:
        """In the questions' order. Their small joins share statements, and views, which may be slow, wait."""
        tables, at_once = self.catalog.by_ref, self.catalog.dialect.queries_at_once
        views = {ref for ref, table in tables.items() if table.is_view}
        on_views = [not views.isdisjoint(question.reads) for question in questions]
        waiting = sorted(range(len(questions)), key=on_views.__getitem__)
        answers: dict[int, Answer] = {}

        def attempt(at: int) -> Join | None:
            try:
                answers[at] = questions[at].ask()
            except _Wanted as wanted:
                return wanted.join
            return None

        self._batched, size, total = set(), _JOINS_A_STATEMENT * at_once, self._answered + len(questions)
        if questions and not self._answered:
            self.progress(0, total, "")
        with ThreadPoolExecutor(at_once) as pool:
            while turn := [at for at in waiting[:size] if on_views[at] == on_views[waiting[0]]]:
                wanted = list(dict.fromkeys(filter(None, pool.map(attempt, turn))))
                starts = range(0, len(wanted), _JOINS_A_STATEMENT)
                list(pool.map(self._compare_together, (wanted[at:][:_JOINS_A_STATEMENT] for at in starts)))
                self._batched.update(wanted)
                waiting[: len(turn)] = [at for at in turn if at not in answers]
                for at in filter(answers.__contains__, turn):
                    self._answered += 1
                    self.progress(self._answered, total, questions[at].subject)
        self._batched = None
        return [answers[at] for at in range(len(questions))]

    def measure(self, join: Join) -> Join:
        """The join with all its figures, or with the reason why it has none."""
        return self.with_orphans(self.compare(join)[0])

    def compare(self, join: Join) -> tuple[Join, Overlap]:
        """The figures that are counts, which is all that a candidate needs."""
        bare = join.bare
        if obstacle := self._obstacle(bare):
            return replace(bare, unmeasured=obstacle), Overlap()
        key = replace(bare, origin=Origin.DATA)
        if key not in self._known:
            is_small = self._is_stored_and_whole(key, _MOST_ROWS_IN_A_BATCH)
            if noted := self.notes.recall(key):
                self._known[key] = _with_figures(key, *noted), noted[0]
            elif is_small and self._batched is not None and key not in self._batched:
                raise _Wanted(key)
            else:
                self._known[key] = self._compare(key)
        measured, overlap = self._known[key]
        return replace(measured, origin=join.origin), overlap

    def meets_under(self, join: Join, parents: float) -> bool:
        """Whether so few of the parent's rows have children. False where it would not pay to ask."""
        ends = [self.profiles.get(ref, Profile()) for ref in (join.table, join.to_table)]
        is_lopsided = max(ends[0].rows or 0, _FEW_PARENTS) <= (ends[1].rows or 0)
        if not is_lopsided or self.source.bytes_left is not None or not self._is_stored_and_whole(join):
            return False
        if join not in self._met:
            self._met[join] = inf
            with suppress(BadCondition, QueryError):
                sql = self._queries(join).parents_met(next(self._scopes(join.table)).relation)
                [(self._met[join],)] = self.source.query(sql)
        return self._met[join] < parents

    def with_orphans(self, join: Join) -> Join:
        if join.match in (None, 1) or not self.shows_values or has_private_column(join, self.profiles):
            return join
        key = replace(join.bare, origin=Origin.DATA)
        if key not in self._orphans:
            self._orphans[key] = self._list_orphans(join)
        return replace(join, orphans=self._orphans[key])

    def _list_orphans(self, join: Join) -> tuple[str, ...]:
        scope = scope_named(self.source, self.catalog, self.catalog.by_ref[join.table], join.scope)
        if not scope:
            return ()
        sql = self._queries(join).orphans(scope.relation, _MOST_ORPHANS)
        if self.source.bytes_left is not None and not self._is_cheap(sql):
            return ()
        try:
            values = tuple(", ".join(map(str, row)) for row in self.source.query(sql))
        except QueryError:
            return ()
        is_short = all(len(value) <= _LONGEST_ORPHAN for value in values)
        return values if is_short and not holds_private_value(values, join.columns[0]) else ()

    def _is_stored_and_whole(self, join: Join, most_rows: float = inf) -> bool:
        """Whether both are stored tables that were profiled whole, so that no sample is needed."""
        for ref in (join.table, join.to_table):
            profile = self.profiles.get(ref, Profile())
            if self.catalog.by_ref[ref].is_view or profile.scope:
                return False
            if profile.rows is None or profile.rows > most_rows:
                return False
        return True

    def _compare_together(self, joins: Sequence[Join]) -> None:
        """If this fails, each is left to `_compare`, which finds the one at fault, or a cheaper scope."""
        if len(joins) == 1:
            return
        scopes = [next(self._scopes(join.table)) for join in joins]
        with suppress(BadCondition, QueryError):
            parts = [self._queries(j).figures(scope.relation) for j, scope in zip(joins, scopes, strict=True)]
            for at, *figures in self.source.query(together(parts)):
                self._known[joins[at]] = self._noted(joins[at], overlap_in(figures), scopes[at].label)

    def _noted(self, join: Join, overlap: Overlap, scope: str) -> tuple[Join, Overlap]:
        self.notes.keep(join, overlap, scope)
        return _with_figures(join, overlap, scope), overlap

    def _compare(self, join: Join) -> tuple[Join, Overlap]:
        try:
            queries = self._queries(join)
        except BadCondition as error:
            return replace(join, unmeasured=f"its condition no longer fits: {error}"), Overlap()
        profiled = self.profiles.get(join.table, Profile()).scope
        is_billed = self.source.bytes_left is not None
        for scope in self._scopes(join.table):
            if scope.is_sample and is_billed and self._reads(join.to_table, join.table):
                break  # BigQuery lets a statement name a sampled table only once
            sql = queries.figures(scope.relation)
            profiled = "" if scope.label == profiled else profiled
            try:
                if profiled and not self._is_cheap(sql):
                    continue  # it is wider than the profile's scope, and too dear
                [row] = self.source.query(sql)
            except NotQueryable as error:
                return replace(join, unmeasured=f"one of its tables is never queried: {error}"), Overlap()
            except NotAffordable:
                if not self._is_cheap(queries.parent_values, share=1):
                    break
            except QueryError:
                return replace(join, unmeasured=FAILED), Overlap()
            else:
                return self._noted(join, overlap_in(row), scope.label)
        return replace(join, unmeasured=OVER_BUDGET), Overlap()

    def _scopes(self, ref: TableRef) -> Iterator[TableScope]:
        return affordable_scopes(self.source, self.catalog, self.catalog.by_ref[ref])

    def _reads(self, ref: TableRef, wanted: TableRef) -> bool:
        """Whether it is the wanted table, or a view over that."""
        tables = self.catalog.by_ref
        return wanted in reachable([ref], lambda each: tables[each].inputs if each in tables else ())

    def _queries(self, join: Join) -> OverlapQueries:
        return OverlapQueries(join, self.catalog, self.profiles, next(self._scopes(join.to_table)).relation)

    def _obstacle(self, join: Join) -> str:
        if not join.columns or len(join.columns) != len(join.to_columns):
            return "the two sides have different numbers of columns"
        kinds = []
        for ref, columns in join.ends:
            table = self.catalog.by_ref.get(ref)
            if table is None:
                return f"{ref} is outside this dataset"
            if not all(column in table.by_name for column in columns):
                return f"a column of {ref} cannot be read"
            if ref in self.profiles and self.profiles[ref].rows == 0:
                return f"{ref} has no rows"
            figures = self.profiles.get(ref, Profile()).columns
            if any(figures[column].may_be_masked for column in columns if column in figures):
                return f"a column of {ref} may be masked"
            kinds.append([family(table.by_name[column].kind) for column in columns])
        if not self.catalog.can_meet(self.catalog.by_ref[join.table], self.catalog.by_ref[join.to_table]):
            return "the tables are in different locations"
        if next(self._scopes(join.to_table)).is_restricted:  # an orphan would prove nothing
            return f"row-level security hides rows of {join.to_table}"
        # An engine that took the declaration can compare the columns, whatever their types are called.
        if join.on or join.origin is Origin.SOURCE:
            return ""
        if kinds[0] != kinds[1] or {Kind.RECORD, Kind.OTHER} & set(kinds[0]):
            return "the types of the columns cannot be compared"
        return ""

    def _is_cheap(self, sql: str, share: float = _SHARE_OF_THE_BUDGET) -> bool:
        """Whether the query takes at most this share of the bytes left. Without a budget nothing tells."""
        left = self.source.bytes_left
        try:
            return left is not None and self.source.estimate(sql) <= left * share
        except QueryError:
            return False


def has_private_column(join: Join, profiles: Mapping[TableRef, Profile]) -> bool:
    """A column that was not screened counts as private, as does one whose rare values are."""
    for ref, names in join.ends:
        columns = profiles.get(ref, Profile()).columns
        if any(name not in columns or columns[name].private for name in names):
            return True
        if ref == join.table and any(columns[name].hides_rare_values for name in names):
            return True
    return False


def _with_figures(join: Join, overlap: Overlap, scope: str) -> Join:
    if not overlap.parent_values:
        return replace(join, unmeasured=f"{join.to_table} has no values to join on")
    if not overlap.rows:
        where = f" in {scope}" if scope else ""
        return replace(join, unmeasured=f"{join.table} has no values to join on{where}")
    cardinality = _CARDINALITIES[overlap.child_repeats > 1, overlap.parent_repeats > 1]
    join = replace(join, cardinality=cardinality, match=overlap.matched_rows / overlap.rows, scope=scope)
    if scope or not overlap.matched_values:
        return join  # a part of the child says nothing of how many children a parent has
    return replace(
        join,
        parent_share=min(overlap.coverage, 1),
        usual_children=int(overlap.usual_children),
        most_children=int(overlap.most_children),
    )
