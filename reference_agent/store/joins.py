"""What was measured of a bundle's joins, and which of them stand under people's decisions."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

from reference_agent.catalog import Catalog, Join, Origin, TableRef
from reference_agent.catalog.claims import Claim, JoinsTo, NoJoin
from reference_agent.okf import ids
from reference_agent.store.state import State, fingerprint

Pair = tuple[TableRef, TableRef]

# Why a join has no figures. `enrich` measures such a join, whether or not its tables have changed.
AWAITS_ENGINE = "it was read with no engine at hand"
AWAITS_RUN = "the next run of enrich measures it"
ENDS_ARE_GONE = "a table or column of it has left the source"

_LOWEST_MATCH_OF_A_CLAIM = 0.5
_NOTABLE_LIFT = 0.005
_ORIGINS = tuple(Origin)  # the strongest first
_KEEPS_THE_MATCH = 0.9


def pair_of(join: Join) -> Pair:
    first, second = sorted((join.table, join.to_table))
    return first, second


@lru_cache(2**15)
def mark_of(join: Join) -> str:
    """The same for two descriptions of one condition, whatever their figures and their origin."""
    return fingerprint(join.identity, join.on)


def join_of(claim: Claim) -> Join:
    """The join that a claim states or rejects, without figures."""
    said = claim.statement
    assert isinstance(said, JoinsTo | NoJoin)
    on = said.on if isinstance(said, JoinsTo) else ""
    return Join(claim.table, said.columns, said.to_table, said.to_columns, claim.origin, on=on)


def statement_of(join: Join) -> JoinsTo:
    return JoinsTo(join.columns, join.to_table, join.to_columns, join.on)


@dataclass(frozen=True)
class PairRecord:
    """What was measured of the joins between two tables, and what their document last held."""

    tables: Pair
    joins: tuple[Join, ...] = ()  # one join may be here several times, from several origins
    document: str = ""  # its concept id
    written: tuple[str, ...] = ()  # `mark_of` each join that the document held when last seen
    versions: str = ""  # a fingerprint of both tables' data, kept while a join is weakened


@dataclass(frozen=True)
class Search:
    """How the last search for one table's parents went."""

    table: TableRef
    among: str = ""  # a fingerprint of the tables that it could see; empty if that was all of them
    ties: tuple[tuple[Join, ...], ...] = ()  # in each, the parents that nothing tells apart
    skipped: tuple[Join, ...] = ()  # those that the budget or an error kept unmeasured


class JoinStore:
    """Neither constructing one nor `note` writes a file."""

    def __init__(self, state: State, catalog: Catalog) -> None:
        self._state, self._catalog = state, catalog
        self.records: dict[Pair, PairRecord] = {}
        self.searches = {search.table: search for search in state.load_all("joins/searches", Search)}
        self._shown: dict[Pair, tuple[object, list[Join]]] = {}  # each with its inputs
        self._times_decided = 0
        self._pairs: dict[TableRef, set[Pair]] = defaultdict(set)
        for record in state.load_all("joins/pairs", PairRecord):
            self.note(record)
        self._saved, self._loaded = dict(self.records), dict(self.records)
        self._loaded_searches = dict(self.searches)
        self.decisions = state.decisions
        self.follow_decisions()

    def __iter__(self) -> Iterator[Join]:
        """Every origin's joins, also those that are refuted or rejected."""
        return (join for pair in list(self.records) for join in self.between(pair))

    def record(self, pair: Pair) -> PairRecord:
        return self.records.get(pair) or PairRecord(pair)

    def between(self, pair: Pair) -> list[Join]:
        """Every origin's. A person's are those that the decisions state, with any figures that they have."""
        measured = self.record(pair).joins
        joins = [join for join in measured if join.origin is not Origin.PERSON]
        for join in self._added.get(pair, ()):
            joins.append(
                next((old for old in measured if old.on == join.on and is_restated(old, join)), join)
            )
        return joins

    def shown(self, pair: Pair) -> list[Join]:
        """The joins that documents show: not refuted, not rejected, and each from its best origin."""
        inputs, known = (self.records.get(pair), self._times_decided), self._shown.get(pair)
        if not known or known[0] != inputs:
            known = self._shown[pair] = inputs, self._best(pair)
        return list(known[1])

    def _best(self, pair: Pair) -> list[Join]:
        same: list[list[Join]] = []
        for join in self.between(pair):
            if _stands(join) and not self.rejects(join):
                if group := next((group for group in same if group[0].is_same(join)), None):
                    group.append(join)
                else:
                    same.append([join])
        best = list(map(_preferred, same))
        return sorted(best, key=lambda join: join.identity) if best[1:] else best

    def touching(self, table: TableRef) -> list[Join]:
        """The table's shown joins: those to its parents first, then those from its children."""
        joins = [join for pair in sorted(self._pairs.get(table, ())) for join in self.shown(pair)]
        return sorted(joins, key=lambda join: join.table != table)

    def rejects(self, join: Join) -> bool:
        """The deletion of a document holds for every join of its tables, until a person adds one."""
        pair = pair_of(join)
        return pair in self.rejections and any(
            join.is_same(join_of(claim)) or (is_deletion(claim) and pair not in self._added)
            for claim in self.rejections[pair]
        )

    def rejected(self, table: TableRef) -> list[Join]:
        pairs = sorted(self._pairs.get(table, ()))
        return [join_of(claim) for pair in pairs for claim in self.rejections.get(pair, ())]

    def decide(
        self, join: Join, *, is_right: bool, by: str = "", by_deletion: bool = False, settles: str = ""
    ) -> None:
        """Record a person's word on a join, in place of whatever is shown on its columns."""
        rejection = NoJoin(join.columns, join.to_table, join.to_columns, by_deletion)
        replaced = ""
        for old in filter(join.is_same, self.shown(pair_of(join))):
            # Another origin's condition may quote a value that turns private later.
            condition = f", on {old.on}" if old.on and old.origin is Origin.PERSON else ""
            replaced = f"the join that {old.origin.speaker} gave{condition}"
        self.decisions.record(
            join.table, statement_of(join) if is_right else rejection, by, replaced, settles=settles
        )
        self.follow_decisions()

    def follow_decisions(self) -> None:
        """Call it after any change to `decisions`."""
        from reference_agent.evidence.joins.conditions import (
            with_cast,
        )  # slow, and reading commands do without

        self._added: dict[Pair, list[Join]] = {}
        self.rejections: dict[Pair, list[Claim]] = {}
        for claim in self.decisions:
            if isinstance(claim.statement, JoinsTo | NoJoin):
                self.note(self.record(pair := pair_of(join_of(claim))))
            if isinstance(claim.statement, JoinsTo):
                join = replace(with_cast(join_of(claim), self._catalog), unmeasured=AWAITS_RUN)
                self._added.setdefault(pair, []).append(join)
            elif isinstance(claim.statement, NoJoin):
                self.rejections.setdefault(pair, []).append(claim)
        self._times_decided += 1

    def ties(self, table: TableRef) -> list[tuple[Join, ...]]:
        """The table's columns with several possible parents, among which nobody has chosen."""
        settled = {join.columns for join in self.touching(table) if join.table == table}
        ties = self.searches[table].ties if table in self.searches else ()
        return [tie for tie in ties if tie[0].columns not in settled and not any(map(self.rejects, tie))]

    def has_changed(self, pair: Pair) -> bool:
        """Since the store was opened, or since the pair's document was written."""
        record = self.record(pair)
        return record != self._loaded.get(pair) or record.written != tuple(map(mark_of, self.shown(pair)))

    def has_new_search(self, table: TableRef) -> bool:
        return self.searches.get(table) != self._loaded_searches.get(table)

    def note(self, record: PairRecord) -> None:
        """Change a record in memory."""
        self.records[record.tables] = record
        for table in record.tables:
            self._pairs[table].add(record.tables)

    def save(self, record: PairRecord) -> None:
        joins = sorted(record.joins, key=lambda join: (join.identity, join.origin, join.on))
        record = replace(record, joins=tuple(joins))
        self.note(record)
        if self._saved.get(record.tables) == record:
            return
        if record == PairRecord(record.tables):
            self._state.delete(record_key("pairs", *record.tables))
        else:
            self._state.save(record_key("pairs", *record.tables), record)
        self._saved[record.tables] = record

    def save_search(self, search: Search) -> None:
        if self.searches.get(search.table) != search:
            self.searches[search.table] = search
            self._state.save(record_key("searches", search.table), search)

    def forget_search(self, table: TableRef) -> None:
        self.searches.pop(table, None)
        self._state.delete(record_key("searches", table))

    def keep(self, join: Join) -> None:
        """Save a join in place of what its origin said of it before."""
        record = self.record(pair_of(join))
        self.save(replace(record, joins=(*(old for old in record.joins if not is_restated(old, join)), join)))

    def drop(self, join: Join) -> None:
        record = self.record(pair_of(join))
        self.save(replace(record, joins=tuple(old for old in record.joins if old != join)))


def rejected_joins(state: State) -> list[Join]:
    return [join_of(claim) for claim in state.decisions if isinstance(claim.statement, NoJoin)]


def is_deletion(claim: Claim) -> bool:
    return isinstance(claim.statement, NoJoin) and claim.statement.by_deletion


def is_restated(old: Join, new: Join) -> bool:
    """Whether `new` replaces `old`. An origin such as a page may give one join with several conditions."""
    may_differ = old.origin in (Origin.DATA, Origin.PERSON, Origin.MODEL) or old.origin.names_only_columns
    return old.origin is new.origin and old.is_same(new) and (may_differ or old.on == new.on)


def _stands(join: Join) -> bool:
    """A weakened join is shown until no row finds a parent. One that people wrote down is always shown."""
    if join.unmeasured == ENDS_ARE_GONE:
        return False
    if join.match is None and join.origin in (Origin.SQL, Origin.LINEAGE):
        return join.best_match is not None
    if join.match is None or join.origin in (Origin.PERSON, Origin.SOURCE, Origin.PAGE):
        return True
    if join.origin in (Origin.SQL, Origin.LINEAGE) and join.multiplies_rows and not join.had_unique_parent:
        return False  # the SQL groups or filters the parent first
    has_held = max(join.match, join.best_match or 0) >= _LOWEST_MATCH_OF_A_CLAIM
    return join.match > 0 and (has_held or join.origin in (Origin.DATA, Origin.MODEL))


def _preferred(same: Sequence[Join]) -> Join:
    """The strongest origin's, unless another knows a condition that the join needs."""
    best, *others = sorted(same, key=lambda join: _ORIGINS.index(join.origin))
    if best.origin is Origin.PERSON:
        return best
    for join in others:
        if join.on and join.on != best.on and _is_needed(join, best):
            best = join
    return best


def _is_needed(join: Join, rival: Join) -> bool:
    """Whether the condition of `join` does better than that of `rival`, whose origin is stronger."""
    if join.origin is Origin.PAGE and rival.origin is not Origin.PAGE:
        return True
    if not join.match or join.multiplies_rows or (rival.origin is Origin.PAGE and rival.on):
        return False
    if rival.multiplies_rows or (rival.origin is Origin.DATA and rival.on):
        return join.match >= _KEEPS_THE_MATCH * (rival.match or 0)
    return join.match >= (rival.match or 0) + _NOTABLE_LIFT


def record_key(folder: str, *tables: TableRef) -> str:
    """The hash keeps apart names that a file system would confuse."""
    return f"joins/{folder}/{ids.slug('__'.join(tables))[:80]}-{fingerprint(tables)[:6]}"
