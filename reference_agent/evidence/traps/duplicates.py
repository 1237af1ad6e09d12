"""Repeated rows, and repeats in what should be the key."""

from collections.abc import Iterator, Sequence
from math import ceil, prod, sin

from reference_agent.catalog import Kind
from reference_agent.catalog.shares import roughly
from reference_agent.catalog.traps import Trap, TrapKind
from reference_agent.evidence.traps import vocabulary
from reference_agent.evidence.traps.checks import Check, Reading, count_if
from reference_agent.evidence.traps.subject import ROWS, Field, Subject, listed, names, spelled_out

_MOST_COMPARED = 12
_NEARLY_UNIQUE = 0.75
_FEWEST_ROWS = 10
_FEWEST_REPEATS = 3
_BEYOND_CHANCE = 20
_MOST_TERMS = 30
_LARGEST_TERM = 1e12  # a larger one would drown the others


def suspect(subject: Subject) -> Iterator[Check]:
    if subject.rows < _FEWEST_ROWS and not subject.table.primary_key:
        return
    for key in (subject.table.primary_key, subject.former_key):
        if key and key != subject.profile.key and all(name in subject.by_name for name in key):
            yield _repeats([subject.by_name[name] for name in key], is_key=True)
            return
    nearly = [field for field in subject.contents if _is_nearly_unique(field)]
    if nearly:
        field = min(nearly, key=lambda f: (not _is_own_key(f), not f.is_identifier, -f.distinct))
        # A unique name or amount tells the rows apart in earnest, and a number or time of loading does not.
        unique = (f for f in subject.contents if f.is_unique and (f.kind is Kind.TEXT or f.is_figure))
        has_names = any(not (f.is_time or f.says(vocabulary.IDENTIFIER)) for f in unique)
        if _is_own_key(field) or ((field.is_identifier or field.is_time) and not has_names):
            yield _repeats([field], _is_own_key(field))
    yield from _whole_rows(subject)


def _is_nearly_unique(field: Field) -> bool:
    if field.is_unique or field.null_share > 0.05 or field.distinct == field.filled:
        return False
    return field.distinct >= field.filled * (0.4 if field.is_named_as_own_key else _NEARLY_UNIQUE)


def _has_other_key(field: Field) -> bool:
    """Whether another identifier tells the rows apart, beside which this one may be an older one."""
    subject = field.subject
    key = subject.by_name.get(subject.profile.key[0]) if len(subject.profile.key) == 1 else None
    return any(f and f is not field and f.is_identifier and not f.is_loaders for f in (key, subject.own_id))


def _is_own_key(field: Field) -> bool:
    subject = field.subject
    if _has_other_key(field):
        return False
    share = field.distinct / field.filled
    if len(subject.profile.key) > 1 and field.name in subject.profile.key:
        # A key that ends in a line number shows a child table; one that ends in a time, a row sent twice.
        others = (subject.by_name.get(name) for name in subject.profile.key if name != field.name)
        if not all(other and other.is_time for other in others):
            return False
    if field.is_named_as_own_key:
        return share >= _NEARLY_UNIQUE
    leads = field.place == 0 and field.is_identifier and not field.parent and share >= 0.85
    counts_up = field.span is not None and field.span[1] - field.span[0] < 1.02 * field.distinct
    return (
        leads and (field.is_referred_to or counts_up or field.kind is not Kind.INTEGER) and not field.is_time
    )


def _compared(subject: Subject, key: Sequence[Field] = ()) -> list[Field]:
    """The columns that a second load of a row leaves as they are."""
    renewed = [f for f in subject.contents if f.is_unique and (f.is_identifier or f.is_time)]
    others = [f for f in subject.contents if f not in (*key, *renewed) and f.distinct > 1]
    return sorted(others, key=lambda field: -field.distinct)[:_MOST_COMPARED]


def _repeats(key: Sequence[Field], is_key: bool) -> Check:
    """Where the column need not be a key, its repeats count only if the rest of the row repeats too."""
    subject, others = key[0].subject, _compared(key[0].subject, key)

    def judge(readings: list[Reading]) -> Trap | None:
        repeated, extra, *agreeing = readings[0].figures
        same = [f for f, count in zip(others, agreeing, strict=True) if count >= 0.9 * repeated]
        # Only the time of loading may differ. What a parent decides would agree in any case.
        differing = [field for field in others if field not in same]
        is_whole = len(same) >= 2 and len(differing) <= 1 and all(field.is_time for field in differing)
        is_telling = any((f.is_identifier or f.is_additive) and f.distinct >= _FEWEST_ROWS for f in same)
        if not repeated or not (is_key or (is_whole and is_telling and repeated >= _FEWEST_REPEATS)):
            return None
        how = ", and agree in the other columns" if is_whole and not differing else ""
        share = roughly(extra / subject.rows).capitalize()
        evidence = f"{share} of the rows repeat another's {spelled_out(key)}{how}."
        trap = Trap(TrapKind.DUPLICATES, names(key), key=names(key), evidence=evidence)
        if names(key) in (subject.table.primary_key, subject.former_key):
            return trap
        changed = [field for field in differing if not field.is_time]
        if len(changed) > (len(same) / 2 if key[0].is_named_as_own_key else 0):
            return trap.doubted(f"They differ in {spelled_out(changed[:3])}, so each may count.")
        return trap

    cells = ["COUNT(*) AS _rows", *(f"COUNT(DISTINCT {f.sql}) AS _d{i}" for i, f in enumerate(others))]
    filled = " AND ".join(f"{field.sql} IS NOT NULL" for field in key)
    rows = f"{subject.origin} WHERE {filled}"
    groups = f"SELECT {', '.join(cells)} {rows} GROUP BY {listed(key)} HAVING COUNT(*) > 1"
    figures = ["COUNT(*)", "SUM(_rows - 1)", *(count_if(f"_d{i} <= 1") for i in range(len(others)))]
    return Check(figures, f"FROM ({groups}) AS _d", judge)


def _whole_rows(subject: Subject) -> Iterator[Check]:
    """A second load repeats rows once or twice, perhaps under a new number and a new time of loading.

    Rows that name no thing and no time, as the answers to a survey, are equal by chance. So are rows whose
    numbers lie scattered: a second load numbers its rows in one run, and a retry right after the first try.
    """
    numbers = [f for f in subject.fields if f.is_unique and f.is_identifier and f.is_number][:1]
    renewed = numbers + [f for f in subject.fields if f.says(vocabulary.LOADING) and not f.is_figure]
    fields = [field for field in subject.fields if field not in renewed]
    has_own_key = bool(subject.profile.key) and {*subject.profile.key}.isdisjoint(names(renewed))
    names_things = any(f.parent or (f.says(vocabulary.IDENTIFIER) and not f.is_figure) for f in fields)
    if has_own_key or not (names_things or any(field.is_time for field in fields)):
        return
    # Columns depend on each other, so only the most varied ones count as ways for rows to differ.
    varied = sorted((field.distinct for field in fields), reverse=True)[:3]
    fewest = max(5 if numbers else 2, _BEYOND_CHANCE * subject.rows**2 / (2 * prod(varied)))
    if numbers and (varied[0] < subject.rows / 4 or len(fields) < 3 or subject.is_large):
        return

    def judge(readings: list[Reading]) -> Trap | None:
        extra, repeated, crowded, *numbering = readings[0].figures
        is_scattered = numbering and numbering[0] < 0.9 * repeated and numbering[1] > 1.5 * extra
        if extra < fewest or crowded > repeated / 10 or is_scattered:
            return None
        but = f" but {spelled_out(renewed)}" if renewed else ""
        share = roughly(extra / subject.rows).capitalize()
        evidence = f"{share} of the rows repeat another in every column{but}."
        return Trap(TrapKind.DUPLICATES, names(fields), key=names(fields), evidence=evidence)

    is_comparable = all(name in subject.by_name or _is_empty(subject, name) for name in subject.table.by_name)
    if is_comparable and fewest <= subject.rows - varied[0]:
        cells, figures = ["COUNT(*) AS _rows"], ["SUM(_rows - 1)", "COUNT(*)", count_if("_rows > 4")]
        for number in numbers:
            cells += [f"MIN({number.real}) AS _first", f"MAX({number.real}) AS _last"]
            figures += [count_if("_last - _first < _rows"), "MAX(_last) - MIN(_last)"]
        # Not narrowed: MariaDB hashes a long key, which for so many groups is quicker than sorting it.
        whole = ", ".join(subject.dialect.exactly(f"{ROWS}.{f.bare}", f.column) for f in fields)
        groups = f"SELECT {', '.join(cells)} {subject.origin} GROUP BY {whole} HAVING COUNT(*) > 1"
        yield Check(figures, f"FROM ({groups}) AS _d", judge, refutation=_told_apart(fields, fewest))


def _told_apart(fields: Sequence[Field], fewest: float) -> str:
    """Gives a row if a weighted sum of the numbers and times seldom repeats. Equal rows have equal sums."""
    subject = fields[0].subject
    terms = {f: f.real for f in fields if f.span and max(map(abs, f.span)) < _LARGEST_TERM}
    terms |= {f: subject.dialect.to_epoch(f.sql) for f in fields if f.kind.has_day}
    varied = sorted(terms, key=lambda field: -field.distinct)[:_MOST_TERMS]
    if prod(field.distinct for field in varied) < subject.rows**2:
        return ""
    total = " + ".join(f"COALESCE({terms[f]}, 0) * {sin(at):.15e}" for at, f in enumerate(varied, 1))
    repeats = f"COUNT(*) - COUNT(DISTINCT {total})"
    return f"SELECT COUNT(*) AS _n {subject.origin} HAVING {repeats} < {ceil(fewest)}"


def _is_empty(subject: Subject, name: str) -> bool:
    return name in subject.profile.columns and subject.profile.columns[name].null_share == 1
