"""One category under several spellings, which differ in case, spacing, punctuation or accents."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator

from reference_agent.catalog import Kind
from reference_agent.catalog.shares import roughly
from reference_agent.catalog.traps import Trap, TrapKind
from reference_agent.catalog.words import without_accents
from reference_agent.evidence.traps.checks import Check, Reading
from reference_agent.evidence.traps.subject import Field, Subject
from reference_agent.okf.markup import code, count

_MOST_VALUES = 1000
_MOST_CATEGORIES = 200  # among more values, such as names, a few slips are to be expected
_ROWS_A_VALUE = 2.5
_LONGEST = 64
_SHOWN = 12
_LEAST_SHARE = 0.002
# Between letters, or a last full stop. `A-`, `C++` and `1.5` keep their signs.
_SEPARATOR = re.compile(r"(?<=[^\W\d_])(?:[\s._-]+(?=[^\W_])|\.$)")
_SAME = {"y": "yes", "true": "yes", "n": "no", "false": "no", "cancelled": "canceled"}
_SAME |= {"usa": "us", "unitedstates": "us", "unitedkingdom": "uk", "male": "m", "female": "f"}


def suspect(subject: Subject) -> Iterator[Check]:
    for field in subject.contents:
        if field.kind is not Kind.TEXT or field.figures.private or field.is_time or field.distinct < 2:
            continue
        if field.figures.values_are_complete:
            is_suspect = bool(_groups(field.figures.values)) and field.filled > field.distinct
        else:
            is_suspect = field.distinct <= min(_MOST_VALUES, field.filled / _ROWS_A_VALUE)
            is_suspect &= not (field.parent and field.parent.match == 1)
        if is_suspect:
            yield _check(field)


def _folded(value: str) -> str:
    folded = _SEPARATOR.sub("", without_accents(value).strip()).casefold()
    return _SAME.get(folded, folded)


def _groups(values: Iterable[str]) -> list[list[str]]:
    groups = defaultdict(list)
    for value in values:
        groups[_folded(value)].append(value)
    return [group for folded, group in groups.items() if len(group) > 1 and re.search(r"[^\W\d_]", folded)]


def _case_has_meaning(group: list[str], counts: dict[str, float]) -> bool:
    """As in `mW` and `MW`, in the key `aZ3`, or in grades `a` and `A` of which neither is a slip."""
    if len({value.strip() for value in group}) < len(group):
        return False
    for value in group:
        is_code = len(value) <= 4 or bool(re.search(r"\d", value))
        if is_code and value not in (value.lower(), value.upper(), value.title()):
            return True
    return len(group[0]) == 1 and (counts[group[0]] < 2 * counts[group[1]] or len(counts) > _SHOWN)


def _check(field: Field) -> Check:
    def judge(readings: list[Reading]) -> Trap | None:
        counts = {reading.label: reading.figures[0] for reading in readings if reading.label is not None}
        found = _groups(sorted(counts, key=lambda value: (-counts[value], value)))
        groups = [group for group in found if not _case_has_meaning(group, counts)]
        share = sum(counts[value] for group in groups for value in group[1:]) / field.subject.rows
        least_share = _LEAST_SHARE if field.distinct <= _MOST_CATEGORIES else 5 * _LEAST_SHARE
        if 2 * len(groups) <= len(found) or share < least_share:
            return None
        verb = "has" if len(groups) == 1 else "have"
        return Trap(
            TrapKind.VARIANTS,
            (field.name,),
            spellings=tuple((group[0], *sorted(group[1:])) for group in sorted(groups[:_SHOWN])),
            expression=_unified(field, groups),
            evidence=f"{count(len(groups), 'value')} of {code(field.name)} {verb} other spellings,"
            f" in {roughly(share)} of the rows.",
        )

    rest = (
        f"{field.subject.origin} WHERE LENGTH({field.text}) <= {_LONGEST} GROUP BY 2 LIMIT {2 * _MOST_VALUES}"
    )
    return Check(["COUNT(*)"], rest, judge, field.text)


def _unified(field: Field, groups: list[list[str]]) -> str:
    """SQLite lowers only ASCII letters, so whatever else differs is mapped by hand."""

    def plain(value: str) -> str:
        return re.sub("[A-Z]", lambda letter: letter[0].lower(), value.strip(" "))

    lowered = f"LOWER(TRIM({field.bare}))"
    others = sorted((value, g[0]) for g in groups for value in g[1:] if plain(value) != plain(g[0]))
    if not others:
        return lowered
    if len(others) > _SHOWN:
        return ""
    cases = " ".join(f"WHEN {field.literal(value)} THEN {field.literal(usual)}" for value, usual in others)
    return f"LOWER(TRIM(CASE {field.bare} {cases} ELSE {field.bare} END))"
