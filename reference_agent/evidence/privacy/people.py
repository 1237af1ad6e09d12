"""Tell a column of people's names or street addresses by what its values have in common."""

import re
from collections.abc import Sequence
from functools import cache
from importlib.resources import files

from reference_agent.catalog.words import without_accents
from reference_agent.evidence.privacy.names import has_the_word_name, is_a_thing, names_a_thing

_NAME_PART = r"[^\W\d_]+(?:['’-][^\W\d_]+)*\.?"
_NAME = re.compile(rf"{_NAME_PART}(?:,? {_NAME_PART}){{0,5}}")
_FIRM = re.compile(r" (?:and|und|et|y|inc|ltd|llc|plc|co|corp|gmbh|ag|kg|sarl|sas?|spa|srl|bv|nv|ab|intl)\b")
_TITLE = re.compile(r"(?:(?:mr|mrs|ms|miss|dr|prof|herr|frau|mme|sr|sra|sig|dott|ing|pan|pani)\.? )+")
# Where names are known by their other parts: Chinese, Korean and Japanese surnames, and Russian patronymics.
_OTHER_PARTS = re.compile(
    r"^[王李张張刘劉陈陳杨楊黄赵趙吴吳周徐孙孫马朱胡郭何林罗郑梁谢宋唐许韩冯邓曹彭曾][一-鿿]{1,2}$"
    r"|^[김이박최정강조윤장임한오서신권황송][가-힣]{2}$"
    r"|^(?:佐藤|鈴木|高橋|田中|伊藤|渡辺|山本|中村|小林|加藤|吉田|山田|佐々木|松本|井上|木村|斎藤|清水|山崎|池田|橋本|阿部)"
    r" ?\w{1,3}$"
    r"|\w(?:[ое]вич|[ое]вна)\b"
)
_STREET = re.compile(
    r"^\d{1,5}[a-z]?,? (?:[\w.'’-]+ ){1,4}"
    r"(?:street|st|avenue|ave|road|rd|drive|dr|lane|ln|way|court|ct|boulevard|blvd|place|terrace|parkway)\b"
    r"|\b(?:apt\.?|suite|flat) \d|^\d{1,5},? (?:rue|avenue|boulevard|chemin|allee|impasse) "
    r"|(?:stra(?:ss|ß)e|str\.|weg|gasse|platz|allee|straat|laan|gatan|vagen|vej|katu) \d"
    r"|^(?:rua|avenida|av\.|calle|c\.|paseo|via|viale|piazza|corso|ul\.|ulica|al\.|ул\.) \D+\d"
    r"|\d丁目|[路街]\d+号"
)
_FEWEST = 3
_NEARLY_ALL = 0.8
# The list has only the commonest given names, so it knows only a part of any crowd.
_KNOWN_OF_FULL_NAMES = 0.25
_KNOWN_OF_SINGLE_WORDS = 0.4


def are_names(values: Sequence[str], column: str) -> bool:
    """Ships, schools and storms are named after people, so a column that names a thing is let be."""
    values = [value for value in values if any(map(str.isalpha, value))]
    names = [_plain(value) for value in values if _NAME.fullmatch(value) and not value.islower()]
    names = [name for name in names if not (_FIRM.search(name) or is_a_thing(name.rpartition(" ")[2]))]
    if len(names) < max(_FEWEST, _NEARLY_ALL * len(values)) or names_a_thing(column):
        return False
    given = [_given_name(name) for name in names]
    known = [name for name in given if name in _given_names()]
    known += [name for name in names if _OTHER_PARTS.search(name)]
    are_full = 2 * sum(" " in name for name in names) > len(names)
    share = _KNOWN_OF_FULL_NAMES if are_full else _KNOWN_OF_SINGLE_WORDS
    if are_full and has_the_word_name(column):
        share /= 2
    return len(known) >= share * len(names) and len(set(known)) >= (2 if are_full else _FEWEST)


def is_given_name(word: str) -> bool:
    return _plain(word) in _given_names()


def is_a_full_name(text: str) -> bool:
    """A known given name and a surname, and little else."""
    parts = text.replace(",", " ").split()
    is_shaped = bool(_NAME.fullmatch(text)) and 1 < len(parts) < 4 and text.istitle()
    name = _plain(text)
    return is_shaped and _given_name(name) in _given_names() and not is_a_thing(name.rpartition(" ")[2])


def are_addresses(values: Sequence[str]) -> bool:
    streets = sum(bool(_STREET.search(_plain(value[:200]))) for value in values)
    return streets >= max(_FEWEST, len(values) / 3)


def _plain(text: str) -> str:
    return without_accents(text).lower()


def _given_name(name: str) -> str:
    """Of `Ann Lee`, `Dr. Ann Lee` or `Lee, Ann`."""
    name = name.rpartition(", ")[2]
    title = _TITLE.match(name)
    return re.split("[ -]", name[title.end() if title else 0 :])[0]


@cache
def _given_names() -> frozenset[str]:
    text = files(__package__).joinpath("given_names.txt").read_text(encoding="utf-8")
    return frozenset(_plain(" ".join(line for line in text.splitlines() if not line.startswith("#"))).split())
