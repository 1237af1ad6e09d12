"""What the names of tables and columns say, whatever their case, language or house style."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property, lru_cache

from reference_agent.catalog import Table
from reference_agent.catalog.words import Words, is_plural, singular, words
from reference_agent.evidence.joins import vocabulary

SHORTEST_GLUED = 4  # a shorter ending of a word is seldom a word itself

_REMEMBERED = 4096  # the same column names recur in table after table
_ID_INSIDE = re.compile(r"(?<=[a-z])ID(?=[a-z]{2})")  # as in `teamIDwinner`
_SHORTEST_STEM = 3
_LONGEST_COLUMN_PREFIX = 4


@dataclass(frozen=True)
class Name:
    """A column's name: `billing_address_id` has the stem `billing address` and the marker `id`."""

    stem: Words
    marker: str  # `id`, `code` or `number`, for all their spellings; empty if the name has none
    has_marker_first: bool = field(default=False, compare=False)  # as in `id_pais_origen`

    @cached_property
    def noun(self) -> str:
        return noun(self.stem)

    @property
    def is_prose(self) -> bool:
        return not self.marker and bool(self.stem) and self.stem[-1] in vocabulary.PROSE


def noun(parts: Sequence[str]) -> str:
    """One spelling for `MediaType`, `media_types` and `mediatype`. It need not be a real word."""
    if not parts:
        return ""
    last = singular(vocabulary.SAME_NOUNS.get(parts[-1], parts[-1]))
    root = last[:_SHORTEST_STEM] + last[_SHORTEST_STEM:].rstrip("es")  # for other languages: `ciudades`
    return "".join(parts[:-1]) + (root[:-1] + "i" if root.endswith("y") else root)


def entity(table_name: str) -> Words:
    """What one row is: `customer` for `dim_customer`, `tblCustomer` and `customer_2024`."""
    system, _, subject = table_name.partition("__")  # as in `stg_shop__orders`, but not `account__c`
    parts = words(subject if system and len(subject) > _SHORTEST_STEM else table_name)
    bare = [word for word in parts if word not in vocabulary.TABLE_AFFIXES]
    if len(bare) > 1 and len(bare[0]) == 1 and bare[0].isascii():
        del bare[0]
    if len(bare) > 1 and re.fullmatch(r"(19|20)\d\d", bare[-1]):
        del bare[-1]
    if bare:
        bare[0] = re.sub(r"^(tbl(?=...)|dim(?!en)(?=....))", "", bare[0])
    return tuple(bare) if bare and not bare[0].isdigit() else parts


def column_names(table: Table) -> dict[str, Name]:
    """The name of each column, without a prefix that they all share, as in `l_orderkey` and `l_tax`."""
    split = {column.name: words(_ID_INSIDE.sub("_id_", column.name)) for column in table.columns}
    firsts = {parts[0] if len(parts) > 1 else "" for parts in split.values()}
    prefixed = len(split) > 1 and len(firsts) == 1 and 0 < len(min(firsts)) <= _LONGEST_COLUMN_PREFIX
    names = {}
    for column, parts in split.items():
        whole = _parse(parts)
        short = _parse(parts[1:]) if prefixed and whole.noun != noun(entity(table.name)) else whole
        names[column] = short if "".join(short.stem).strip("0123456789") else whole
    return names


@lru_cache(maxsize=_REMEMBERED)
def abbreviations(parts: Words) -> frozenset[str]:
    """Usual short forms: `cust`, `dept`, `prd`, `svc`, `po`, `cdemo`. None stops before the last word."""
    *front, last = parts
    last = re.sub(r"(?<=...[^s])s$", "", last)
    cuts = {last[:length] for length in range(_SHORTEST_STEM, len(last))}
    consonants = re.sub(r"(.)\1", r"\1", last[0] + re.sub("[aeiou]", "", last[1:]))
    forms = cuts | {cut + consonants[-1] for cut in cuts}
    forms |= {consonants[:length] for length in range(_SHORTEST_STEM, len(consonants) + 1)}
    forms |= {last[0] + consonants[-2:]} if len(consonants) > _SHORTEST_STEM else set()
    if not front:
        return frozenset(noun([form]) for form in forms)
    initials = "".join(word[0] for word in front)
    starts = ("".join(front), initials, "".join(word[:4] for word in front))
    joined = (noun([start, form]) for start in starts for form in {*forms, last})
    return frozenset((*joined, initials + last[0]))


def sound(spelling: str) -> str:
    """The same for `enrollment` and `enrolment`, `auftrag` and `auftraeg`, `prodotto` and `prodotti`."""
    return re.sub(r"(.)\1|([aou])e|(?<=....)(?:en|ux|[aeiloux])$", r"\1\2", spelling)


def identifies(name: Name, rows: Words) -> bool:
    """Whether the name reads as the identifier of these rows: `id`, `customer_id` or `cust_no`."""
    if not name.stem or not rows:
        return bool(name.marker)
    return name.noun == noun(rows) or name.noun in abbreviations(rows)


@lru_cache(maxsize=_REMEMBERED)
def _parse(parts: Words) -> Name:
    if len(parts) > 1 and vocabulary.MARKERS.get(parts[0]) == "number" and is_plural(parts[-1]):
        return Name(("count", *parts[1:]), "")  # `number_of_orders`
    if not any(word in vocabulary.MARKERS for word in parts) and parts:
        parts = (*parts[:-1], *_unglue(parts[-1]))
    markers = [vocabulary.MARKERS[word] for word in parts if word in vocabulary.MARKERS]
    last = max((at for at, word in enumerate(parts) if word in vocabulary.MARKERS), default=-1)
    # What follows the marker is a role: `team_id_winner` reads as `winner_team_id`.
    stem = tuple(word for word in (*parts[last + 1 :], *parts[: last + 1]) if word not in vocabulary.MARKERS)
    if not stem and vocabulary.SPECIFIC_MARKERS.issuperset(parts):
        stem = parts
    elif markers == ["id"] and vocabulary.ANY_ROW.issuperset(stem):
        stem = ()
    return Name(stem, markers[-1] if markers else "", has_marker_first=last == 0)


def _unglue(word: str) -> Words:
    """Split `orderkey` and `idcliente`, but not `valid`."""
    match = vocabulary.GLUED_MARKER.fullmatch(word)
    if not match or vocabulary.ORDINARY_WORD.fullmatch(word):
        return (word,)
    return tuple(part for part in match.groups() if part)
