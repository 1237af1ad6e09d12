"""The one store of a bundle's joins, from every origin. Join documents are written from it."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from reference_agent.catalog import Join, Origin, TableRef
from reference_agent.okf import ids
from reference_agent.store.state import State, fingerprint

Pair = tuple[TableRef, TableRef]

ENDS_ARE_GONE = "a table or column of it has left the source"

_LOWEST_MATCH_OF_A_CLAIM = 0.5
_NOTABLE_LIFT = 0.005
_KEEPS_THE_MATCH = 0.9


def pair_of(join: Join) -> Pair:
    first, second = sorted((join.table, join.to_table))
    return first, second


def mark_of(join: Join) -> str:
    """The same for two descriptions of one condition, whatever their figures and their basis."""
    return fingerprint(join.identity, join.on)


@dataclass(frozen=True)
class PairRecord:
    """All that is known of the joins between two tables."""

    tables: Pair
    joins: tuple[Join, ...] = ()  # one join may be here several times, from several origins
    rejected: tuple[Join, ...] = ()  # by a person
    deleted: tuple[Join, ...] = ()  # those that were in the document when a person deleted it
    is_deleted: bool = False  # a person deleted the document, and no new join brings it back
    document: str = ""  # its concept id
    written: tuple[str, ...] = ()  # `mark_of` each join that the document held when last seen
    versions: str = ""  # a fingerprint of both tables' data, kept while a join is weakened

    @property
    def shown(self) -> list[Join]:
        """The joins that documents show: not refuted, not rejected, and each from its best origin."""
        same: list[list[Join]] = []
        for join in self.joins:
            if _stands(join) and not self.rejects(join):
                if group := next((group for group in same if group[0].is_same(join)), None):
                    group.append(join)
                else:
                    same.append([join])
        return sorted(map(_preferred, same), key=lambda join: join.identity)

    def rejects(self, join: Join) -> bool:
        return self.is_deleted or any(map(join.is_same, (*self.rejected, *self.deleted)))

    def adding(self, join: Join) -> "PairRecord":
        """With a person's join, which replaces their earlier join or rejection on the same columns."""
        others = (old for old in self.joins if not (old.origin is Origin.PERSON and old.is_same(join)))
        return replace(self.restoring(join), joins=(*others, join))

    def restoring(self, join: Join) -> "PairRecord":
        rejected, deleted = (
            tuple(j for j in old if not j.is_same(join)) for old in (self.rejected, self.deleted)
        )
        return replace(self, rejected=rejected, deleted=deleted, is_deleted=False)

    def rejecting(self, join: Join) -> "PairRecord":
        return replace(
            self,
            joins=tuple(old for old in self.joins if not (old.origin is Origin.PERSON and old.is_same(join))),
            rejected=(*(old for old in self.rejected if not old.is_same(join)), join.bare),
        )


@dataclass(frozen=True)
class _Rejections:
    """Stored apart from the rest of a pair's record, so that `check` can read all of them at once."""

    tables: Pair
    rejected: tuple[Join, ...] = ()
    deleted: tuple[Join, ...] = ()
    is_deleted: bool = False


@dataclass(frozen=True)
class Search:
    """How the last search for one table's parents went."""

    table: TableRef
    figures: str = ""  # a fingerprint of the profile that it rested on
    among: str = ""  # a fingerprint of the tables that it could see; empty if that was all of them
    ties: tuple[tuple[Join, ...], ...] = ()  # in each, the parents that nothing tells apart
    skipped: tuple[Join, ...] = ()  # those that the budget or an error kept unmeasured
    allowance: str = ""  # a fingerprint of the byte budget under which they were skipped


class JoinStore:
    """Neither constructing one nor `note` writes a file."""

    def __init__(self, state: State) -> None:
        self._state = state
        self.records: dict[Pair, PairRecord] = {}
        self.searches = {search.table: search for search in state.load_all("joins/searches", Search)}
        self._pairs: dict[TableRef, set[Pair]] = defaultdict(set)
        for record in state.load_all("joins/pairs", PairRecord):
            self.note(record)
        for said in state.load_all("joins/rejected", _Rejections):
            self.note(replace(self.record(said.tables), **vars(said)))
        self._saved = dict(self.records)

    def __iter__(self) -> Iterator[Join]:
        """Every origin's joins, also those that are refuted or rejected."""
        return (join for record in list(self.records.values()) for join in record.joins)

    def record(self, pair: Pair) -> PairRecord:
        return self.records.get(pair) or PairRecord(pair)

    def rejects(self, join: Join) -> bool:
        return self.record(pair_of(join)).rejects(join)

    def touching(self, table: TableRef) -> list[Join]:
        """The table's shown joins: those to its parents first, then those from its children."""
        joins = [join for pair in sorted(self._pairs.get(table, ())) for join in self.records[pair].shown]
        return sorted(joins, key=lambda join: join.table != table)

    def rejected(self, table: TableRef) -> list[Join]:
        records = (self.records[pair] for pair in self._pairs.get(table, ()))
        return [join for record in records for join in (*record.rejected, *record.deleted)]

    def ties(self, table: TableRef) -> list[tuple[Join, ...]]:
        """The table's columns with several possible parents, among which nobody has chosen."""
        settled = {join.columns for join in self.touching(table) if join.table == table}
        ties = self.searches[table].ties if table in self.searches else ()
        return [tie for tie in ties if tie[0].columns not in settled and not any(map(self.rejects, tie))]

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
        said = _Rejections(record.tables, record.rejected, record.deleted, record.is_deleted)
        rest = replace(record, rejected=(), deleted=(), is_deleted=False)
        for folder, part in (("rejected", said), ("pairs", rest)):
            if part == type(part)(record.tables):
                self._state.delete(_key(folder, *record.tables))
            else:
                self._state.save(_key(folder, *record.tables), part)
        self._saved[record.tables] = record

    def save_search(self, search: Search) -> None:
        if self.searches.get(search.table) != search:
            self.searches[search.table] = search
            self._state.save(_key("searches", search.table), search)

    def forget_search(self, table: TableRef) -> None:
        self.searches.pop(table, None)
        self._state.delete(_key("searches", table))

    def keep(self, join: Join) -> None:
        """Save a join in place of what its origin said of it before."""
        record = self.record(pair_of(join))
        self.save(replace(record, joins=(*(old for old in record.joins if not is_restated(old, join)), join)))

    def drop(self, join: Join) -> None:
        record = self.record(pair_of(join))
        self.save(replace(record, joins=tuple(old for old in record.joins if old != join)))


def rejected_joins(state: State) -> list[Join]:
    records = state.load_all("joins/rejected", _Rejections)
    return [join for said in records for join in (*said.rejected, *said.deleted)]


def is_restated(old: Join, new: Join) -> bool:
    """Whether `new` replaces `old`. An origin such as a page may give one join with several conditions."""
    may_differ = old.origin in (Origin.DATA, Origin.PERSON, Origin.MODEL)
    return old.origin is new.origin and old.is_same(new) and (may_differ or old.on == new.on)


def _stands(join: Join) -> bool:
    """A weakened join is shown until no row finds a parent. One that people wrote down is always shown."""
    if join.unmeasured == ENDS_ARE_GONE:
        return False
    if join.match is None or join.origin in (Origin.PERSON, Origin.SOURCE, Origin.PAGE):
        return True
    has_held = max(join.match, join.best_match or 0) >= _LOWEST_MATCH_OF_A_CLAIM
    return join.match > 0 and (has_held or join.origin in (Origin.DATA, Origin.MODEL))


def _preferred(same: Sequence[Join]) -> Join:
    """The strongest origin's, unless another knows a condition that the join needs."""
    best, *others = sorted(same, key=lambda join: list(Origin).index(join.origin))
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


def _key(folder: str, *tables: TableRef) -> str:
    """The hash keeps apart names that a file system would confuse."""
    return f"joins/{folder}/{ids.slug('__'.join(tables))[:80]}-{fingerprint(tables)[:6]}"
