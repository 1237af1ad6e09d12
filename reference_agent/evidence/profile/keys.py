"""Find the columns that identify a table's rows."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations, islice
from math import prod

from reference_agent.catalog import Catalog, Kind, Profile, Reason, Table
from reference_agent.engines.protocol import QueryError, Source
from reference_agent.evidence.joins import vocabulary
from reference_agent.evidence.joins.columns import ProfiledColumn, ProfiledTable
from reference_agent.evidence.profile.extremes import narrowed
from reference_agent.evidence.profile.key_hints import NO_HINTS, KeyHints
from reference_agent.evidence.profile.sampling import first_rows
from reference_agent.evidence.profile.scope import TableScope, scope_named

Key = tuple[ProfiledColumn, ...]

_KEY_KINDS = (Kind.INTEGER, Kind.TEXT, Kind.UUID, Kind.DATE, Kind.TIMESTAMP, Kind.TIME)
_PART_WORDS = vocabulary.SEQUENCES | {"item", "order"}
_ESTIMATE_ERROR = 0.3  # of the least exact engine's approximate distinct count
_LONGEST_KEY = 5
_LEADING_COLUMNS = 3
_MOST_PARTS = 10
_MOST_CANDIDATES = 12
_EXPECTED_DUPLICATES = 5  # where chance would give this many and there is none, it is no chance
_PROSE = " ".join("%" * 10)  # a LIKE pattern for ten words or more


def find_key(
    source: Source, catalog: Catalog, table: Table, profile: Profile, hints: KeyHints = NO_HINTS
) -> tuple[str, ...]:
    """The most plausible columns that are unique and never null in what the profile measured, or ().

    A key that the profile already has is not tested again.
    """
    if not profile.measured_rows:
        return ()
    trial = _Trial(source, catalog, ProfiledTable(table, profile), profile.measured_rows)
    key = trial.first_unique(_candidates(trial.profiled, trial.rows, hints))
    if _names(key) not in (table.primary_key, profile.key, *hints.tested):
        shorter = (part for size in range(2, len(key)) for part in combinations(key, size))
        key = trial.first_unique(part for part in shorter if _is_no_chance(part, trial.rows)) or key
    return _names(key)


def _names(key: Key) -> tuple[str, ...]:
    return tuple(part.column.name for part in key)


def _among(profiled: ProfiledTable, keys: Iterable[tuple[str, ...]]) -> list[Key]:
    """Those whose columns were all measured."""
    found = ([profiled.columns.get(name) for name in key] for key in keys)
    return [
        tuple(filter(None, key))
        for key in found
        if all(part and part.is_top_level and part.figures.distinct for part in key)
    ]


def _candidates(profiled: ProfiledTable, rows: int, hints: KeyHints) -> Iterator[Key]:
    """Likeliest first.

    That is: the declared key, a tested one, a column named as the table's identifier, one that others join
    to, the first column, combinations, and last any other UUID or code.
    """
    table = profiled.table
    if table.primary_key and all(name in profiled.columns for name in table.primary_key):
        declared = tuple(profiled.columns[name] for name in table.primary_key)
        if any(part.figures.may_be_masked for part in declared):
            return  # it cannot be tested, and no other should take its place
        yield declared
    tested = sorted(_among(profiled, hints.tested), key=_plausibility)
    # A test that e-mail addresses or names are unique does not say that they are what identifies a row.
    yield from (key for key in tested if not any(map(_describes, key)))
    if profiled.profile.scope and table.shards:
        return  # daily snapshots repeat in every shard what is unique in one
    columns = [part for part in profiled.columns.values() if _can_identify(part)]
    own = [part for part in columns if part.name.marker and part.is_own_identifier]
    joined_to = [key for key in _among(profiled, hints.joined_to) if all(map(_can_identify, key))]
    # A column that is only called `number` says less than one that other tables join to.
    vague = [part for part in own if joined_to and part.name.marker == "number" and not part.name.stem]
    yield from (
        (part,) for part in sorted(own, key=lambda part: part.name.marker != "id") if part not in vague
    )
    yield from tested
    is_whole = not profiled.profile.scope and rows > 1
    yield from sorted(joined_to, key=_plausibility) if is_whole else ()
    yield from ((part,) for part in vague)
    if not is_whole:
        return  # much is unique in one partition or a sample, and only a name speaks for the rest
    yield from ((part,) for part in columns[:1] if part.column is table.columns[0])
    varying = [p for p in columns if p.figures.distinct != 1 and not p.figures.is_surely_unique(rows)]
    yield from islice(_composites(profiled, varying, rows), _MOST_CANDIDATES)
    for part in columns:
        if part.kind is Kind.UUID or (
            part.kind is Kind.TEXT and part.name.marker and not part.is_descriptive
        ):
            yield (part,)


def _describes(part: ProfiledColumn) -> bool:
    is_personal = part.figures.private in (Reason.NAME, Reason.VALUES) and part.name.marker != "id"
    return part.is_descriptive or is_personal


def _plausibility(key: Key) -> tuple[object, ...]:
    """The lower, the likelier."""
    places = [part.owner.table.columns.index(part.column) for part in key]
    is_named = any(part.is_named_after_its_table for part in key)
    return not is_named, len(key), not all(part.name.marker for part in key), places


def _can_identify(part: ProfiledColumn) -> bool:
    column, name = part.column, part.name
    if part.figures.distinct is None or part.figures.null_share or column.repeated or len(column.path) > 1:
        return False
    if name.marker:
        return column.kind in (*_KEY_KINDS, Kind.NUMBER, Kind.BYTES)
    return column.kind in _KEY_KINDS and not part.is_measure and not name.is_prose


def _composites(profiled: ProfiledTable, columns: list[ProfiledColumn], rows: int) -> Iterator[Key]:
    """Keys lead their table, or consist of identifiers, times and sequence numbers."""
    leading = [part for part in profiled.columns.values() if part.figures.distinct != 1][:_LONGEST_KEY]
    for size in range(2, len(leading) + 1):
        key = tuple(leading[:size])
        if all(part in columns for part in key) and (_is_no_chance(key, rows) or _is_customary(key)):
            yield key
    parts = [part for part in columns if _is_named_as_part(part) or part in leading[:_LEADING_COLUMNS]]
    for size in (2, 3):
        keys = (key for key in combinations(parts[:_MOST_PARTS], size) if _is_no_chance(key, rows))
        yield from sorted(keys, key=lambda key: sum(map(parts.index, key)))


def _is_named_as_part(part: ProfiledColumn) -> bool:
    return bool(part.name.marker) or part.kind.is_time or not _PART_WORDS.isdisjoint(part.name.stem[-1:])


def _is_customary(key: Key) -> bool:
    """The pair that leads a link or detail table. A moment is nearly unique whatever stands beside it."""
    return len(key) == 2 and all(_is_named_as_part(part) and part.kind is not Kind.TIMESTAMP for part in key)


def _is_no_chance(key: Key, rows: int) -> bool:
    """Whether these columns could be unique, but would hardly be so by accident."""
    *others, finest = sorted(key, key=lambda part: part.figures.distinct or 1)
    repeats = rows / (finest.figures.distinct or 1)
    if repeats < 2 and not all(map(_is_named_as_part, others)):
        return False  # a label may well differ among the few rows that share a nearly unique value
    ties = rows * (repeats - 1) / 2  # the fewest pairs of rows that the other columns must tell apart
    expected = ties / prod(part.figures.distinct or 1 for part in others)
    return _could_be_unique(key, rows) and expected >= _EXPECTED_DUPLICATES


def _could_be_unique(key: Key, rows: int) -> bool:
    possible = 1.0
    for figures in (part.figures for part in key):
        if figures.null_share:
            return False
        possible *= (figures.distinct or rows) / (1 - _ESTIMATE_ERROR * figures.distinct_is_estimate)
    return possible >= rows


def _may_be_prose(part: ProfiledColumn) -> bool:
    is_declared = part.column.name in part.owner.table.primary_key
    return part.kind is Kind.TEXT and not (part.name.marker or part.extremes or is_declared)


@dataclass
class _Trial:
    """Tests keys on the rows that the profile rests on."""

    source: Source
    catalog: Catalog
    profiled: ProfiledTable
    rows: int

    def first_unique(self, candidates: Iterable[Key]) -> Key:
        unsure: list[Key] = []
        for key in candidates:
            if key in unsure or not _could_be_unique(key, self.rows):
                continue
            # The profile tells `x` from `X`, but a join on such an engine would not.
            is_loose = key[0].kind is Kind.TEXT and self.catalog.dialect.compares_text_loosely
            is_shown_unique = len(key) == 1 and key[0].figures.is_surely_unique(self.rows)
            is_known = _names(key) == self.profiled.profile.key
            if is_known or (is_shown_unique and not (is_loose or _may_be_prose(key[0]))):
                return self._ask(unsure) or key
            unsure.append(key)
        return self._ask(unsure)

    def _ask(self, keys: list[Key]) -> Key:
        if keys and self._scope:
            with suppress(QueryError):
                for batch in filter(None, self._batches(keys, self._scope)):
                    if sound := self._sound(batch):
                        return sound[0]
        return ()

    def _batches(self, keys: list[Key], scope: TableScope) -> list[list[Key]]:
        if scope.is_sample:  # BigQuery lets a statement name a sampled table only once
            return [[key] for key in keys]
        if self.catalog.dialect.bills_by_column:  # the candidates have most columns in common
            return [keys]
        first = first_rows(self.rows)
        if self.rows > 5 * first:  # most wrong keys show there already, at a small part of the cost
            return [[key] for key in self._sound(keys, f" LIMIT {first}")]
        return [keys[:1], keys[1:]]  # the likeliest key usually holds

    def _sound(self, keys: list[Key], limit: str = "") -> list[Key]:
        [faults] = self.source.query("SELECT " + ", ".join(self._faults_sql(key, limit) for key in keys))
        return [key for key, count in zip(keys, faults, strict=True) if not count]

    @cached_property
    def _scope(self) -> TableScope | None:
        return scope_named(self.source, self.catalog, self.profiled.table, self.profiled.profile.scope)

    def _faults_sql(self, key: Key, limit: str) -> str:
        """Counts the values that repeat, are null or are prose."""
        assert self._scope
        aliases = {f"k{i}": part for i, part in enumerate(key)}
        dialect, profile = self.catalog.dialect, self.profiled.profile
        selected = ", ".join(
            f"{narrowed(f'_t.{dialect.dotted(p.column.path)}', p.column, profile, dialect)} AS {k}"
            for k, p in aliases.items()
        )
        faults = ["COUNT(*) > 1", *(f"{k} IS NULL" for k in aliases)]
        faults += [f"{k} LIKE '{_PROSE}'" for k, part in aliases.items() if _may_be_prose(part)]
        return (
            f"(SELECT COUNT(*) FROM (SELECT 1 AS one FROM (SELECT {selected} FROM {self._scope.relation}"
            f" AS _t{limit}) AS k GROUP BY {', '.join(aliases)} HAVING {' OR '.join(faults)}) AS d)"
        )
