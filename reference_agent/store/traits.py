"""Recognising a column or a table under another name, by hashes of its figures.

A telling trait is one that two different columns seldom share. A common one needs other evidence.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence, Set

from reference_agent.catalog import ColumnProfile
from reference_agent.store.state import fingerprint

Traits = Set[str]

_TELLING, _COMMON = "T", "C"
_TELLING_LENGTH = 5  # of a least or greatest value: a date or an amount, but not 1
_SAME_TABLE_SHARE = 0.75


def traits_of(type_name: str, figures: ColumnProfile) -> set[str]:
    """Hashes of a column's figures, chosen so that some survive new rows."""
    if figures.null_share is None:
        return set()
    values, low, high = sorted(figures.values), figures.low or "", figures.high or ""
    common: list[object] = [(round(figures.null_share, 2), figures.distinct, low, high, values)]
    telling: list[object] = [end for end in (low, high) if len(end) >= _TELLING_LENGTH]
    is_flag = len(values) <= 2 and all(
        len(v) < 2 or v.lower() in ("true", "false", "yes", "no") for v in values
    )
    if not is_flag:
        telling.append(values)
    if low and (figures.distinct or 0) > 2:
        telling.append((low, high, figures.distinct))
        common.append(low)
    if len(values) > 1:
        common.append(figures.values[0])
    groups = ((_TELLING, telling), (_COMMON, common))
    return {kind + fingerprint(type_name, trait)[:6] for kind, traits in groups for trait in traits}


def are_alike(one: Traits, other: Traits) -> bool:
    return any(trait.startswith((_TELLING, _COMMON)) for trait in one & other)


def are_same(one: Traits, other: Traits) -> bool:
    return any(trait.startswith(_TELLING) for trait in one & other)


def renamed_columns(
    before: Sequence[str], known: Mapping[str, Traits], now: Mapping[str, Traits]
) -> dict[str, str]:
    """The old name of each column that is new among `now`, where the figures leave no doubt.

    `known` has the traits of the columns `before`, and of those that went earlier.
    """
    after = list(now)
    stayed = set(before) & set(after)

    def keeps_its_place(old: str, new: str) -> bool:
        """The same position counts only before a column that stayed, since any new column comes last."""
        at = after.index(new)
        return before[at : at + 1] == [old] and not stayed.isdisjoint(after[at:])

    def is_plain(old: str, new: str) -> bool:
        return are_alike(known[old], now[new]) and (old == new or keeps_its_place(old, new))

    def is_likely(old: str, new: str) -> bool:
        short, long = sorted((old.casefold(), new.casefold()), key=len)
        return are_same(known[old], now[new]) or (short in long and are_alike(known[old], now[new]))

    gone = [name for name in known if name not in stayed]
    found = _pairs(gone, [name for name in after if name not in stayed], is_plain)
    rest = [name for name in after if name not in stayed and name not in found]
    return found | _pairs([name for name in gone if name not in found.values()], rest, is_likely)


def renamed_tables(
    gone: Mapping[str, Mapping[str, Traits]], new: Mapping[str, Mapping[str, Traits]]
) -> dict[str, str]:
    """The old table for each new one that has most of its columns, with the same figures."""

    def is_same(old: str, name: str) -> bool:
        shared = [(traits, gone[old][column]) for column, traits in new[name].items() if column in gone[old]]
        enough = _SAME_TABLE_SHARE * max(len(gone[old]), len(new[name]))
        return (
            len(shared) >= enough
            and 2 * sum(are_alike(*pair) for pair in shared) > len(shared)
            and (any(are_same(*pair) for pair in shared) or all(are_alike(*pair) for pair in shared))
        )

    return _pairs(gone, new, is_same)


def _pairs(old: Iterable[str], new: Iterable[str], matches: Callable[[str, str], bool]) -> dict[str, str]:
    """The old name by the new, for the pairs in which neither matches anything else."""
    found = [(one, other) for one in old for other in new if matches(one, other)]
    olds, news = [one for one, _ in found], [other for _, other in found]
    return {other: one for one, other in found if olds.count(one) == news.count(other) == 1}
