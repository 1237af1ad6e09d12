"""Whether a row names the columns below it or is one more record.

A record that is taken for the header would publish its values as column names, past every privacy rule.
"""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from enum import Enum, auto
from itertools import groupby, pairwise

from reference_agent.catalog.words import singulars, words
from reference_agent.engines.files.csv_types import MISSING

Cells = Sequence[str]

FIGURE = re.compile(r"[-+(]?[$€£]?\d[\d.,:/TZ +-]*([eE][-+]\d+|[%)])?")  # a number, a date or a time
_YEAR = re.compile(r"(19|20)\d\d")
_ADDRESS = re.compile(r"[^@\s]+@[^@\s]+\.\w+|\w+://\S+|[0-9a-fA-F-]{32,}")
_UNIT = re.compile(r"[$€£¥%‰°#]|[(\[].+[)\]]|(?i:usd|eur|gbp|chf|kg|km|cm|mm|pcs)")
_UNKNOWN = ("unknown", "missing", "pending", "tbd", "tbc", "x")
_JUMBLE = re.compile(r"[^\W\d_]{2}\d+[^\W\d_]{2}|\w[@!]")  # as in a password or a handle
_NUMBERED = re.compile(r"[^\W\d_]\d|\d[^\W\d_]")
_MOSTLY = 0.8
_SELDOM = 0.25  # the chance that the next value brings a new trait
_SENTENCE_WORDS = 5
_ENOUGH_ROWS = 10  # to tell that a value does not recur

# Where the first row looks just like the others, one of these words still shows that it is the header.
_HEADER_WORDS = frozenset(
    words("""
    abbreviation account action activity address age agency airline airport album alias amount animal answer
    area artist attribute author book branch brand breed business campus capital category channel city class
    client club code col color colour column comment company contact continent cost count country county
    course currency customer date day definition department dept desc description destination director
    district division domain email employee employer event family feature field file first firstname food from
    fruit function gender genre genus grade group habitat header id industry institution item job key kind
    label language last lastname league level location login make manager manufacturer material meaning
    measure member method metric model month municipality name nationality note num number occupation office
    option order org organisation organization origin owner parent party person phone place player position
    price priority product project province publisher quantity question rank rating reason region result role
    school score section sector segment service sex site size sku source species sport stage state station
    status store subject supplier surname symbol tag target task team term territory text time title topic
    total town type unit user username value variable vendor venue word year zone
    abteilung anzahl art artikel beruf beschreibung bezeichnung bundesland datum farbe firma gruppe jahr
    kategorie kreis kunde land nachname ort produkt stadt typ vorname wert
    annee categorie commune departement libelle marque nom pays prenom produit valeur ville
    apellido categoria cidade citta ciudad cliente codigo cognome comune estado fecha municipio nombre nome
    pais producto produto provincia regione tipo valor
    achternaam gemeente naam namn navn plaats voornaam город имя название страна фамилия
    """)
)


class CellKind(Enum):
    NONE = auto()  # empty, or a mark such as `-` or `**`
    YEAR = auto()
    NUMBER = auto()
    DATE = auto()  # or any other figure with marks inside, such as a phone number
    ADDRESS = auto()  # an email address, a URL or a UUID
    CODE = auto()
    SENTENCE = auto()
    UPPER = auto()
    CAPITALISED = auto()
    OTHER = auto()


_FIGURES = (CellKind.YEAR, CellKind.NUMBER, CellKind.DATE)


def kind_of(cell: str) -> CellKind:
    if cell.lower() in MISSING or not (any(map(str.isalnum, cell)) or _UNIT.fullmatch(cell)):
        return CellKind.NONE
    if FIGURE.fullmatch(cell):
        if re.search(r"\d[-/: ]+\d|\.\d+\.", cell):
            return CellKind.DATE
        return CellKind.YEAR if _YEAR.fullmatch(cell) else CellKind.NUMBER
    if _ADDRESS.fullmatch(cell):
        return CellKind.ADDRESS
    if sum(map(str.isdigit, cell)) > 2:
        return CellKind.CODE
    if len(cell.split()) >= _SENTENCE_WORDS:
        return CellKind.SENTENCE
    if cell.isupper():
        return CellKind.UPPER
    return CellKind.CAPITALISED if cell[0].isupper() and "_" not in cell else CellKind.OTHER


def is_record(row: Cells, below: Sequence[Cells]) -> bool:
    """It holds plain values, or too little sets it apart from the rows below."""
    columns = [(top, cells) for top, cells in _columns(row, below) if kind_of(top) is not CellKind.NONE]
    alike = [top for top, cells in columns if kind_of(top) in map(kind_of, cells)]
    if FIGURE.fullmatch(row[0]) or CellKind.ADDRESS in map(kind_of, alike):
        return True
    if _count_upwards([top for top in alike if kind_of(top) in (CellKind.YEAR, CellKind.NUMBER)]):
        columns = [(top, cells) for top, cells in columns if not (top.isdecimal() and top in alike)]
    over_figures = words_above_figures(row, below)
    if row in below[:1] and not over_figures:
        return True
    # A header needs over one vote a column, so that one odd cell, such as the only `admin`, makes none.
    votes = sum(2 if top in over_figures else _votes_for_a_name(top, cells) for top, cells in columns)
    return votes <= (0 if over_figures else len(columns))


def _votes_for_a_name(top: str, cells: Cells) -> int:
    kind = kind_of(top)
    is_alike = kind in map(kind_of, cells)
    if top in cells or (kind in _FIGURES and is_alike) or _JUMBLE.search(top):
        return -2
    if kind is CellKind.SENTENCE and is_alike:
        return 0
    if _has_header_word(top, cells) or len(top) == 1:
        return 4
    if _NUMBERED.search(top) and any(map(_NUMBERED.search, cells)):
        return -2
    if cells and not is_alike:
        return 2
    return 2 if any(_stands_out(trait(top), list(map(trait, cells))) for trait in _TRAITS) else 0


def _stands_out(trait: object, others: Sequence[object]) -> bool:
    """No value has the trait, though values seldom bring a new one: few of theirs occur only once."""
    counts = Counter(others)
    once = sum(count == 1 for count in counts.values())
    return trait not in counts and once + 1 <= _SELDOM * (len(others) + 1)


def _shape(cell: str) -> str:
    """`Aa Aa` for `Ann Lee`, and `a0` for `abc12`."""
    signs = ("0" if c.isdigit() else "A" if c.isupper() else "a" if c.isalpha() else c for c in cell[:100])
    return "".join(sign for sign, _ in groupby(signs))


_TRAITS: tuple[Callable[[str], object], ...] = (str, len, _shape, lambda cell: "_" in cell)


def is_evident_header(row: Cells, below: Sequence[Cells]) -> bool:
    return bool(words_above_figures(row, below)) or has_header_word(row, below)


def has_header_word(row: Cells, below: Sequence[Cells]) -> bool:
    return any(_has_header_word(top, cells) for top, cells in _columns(row, below))


def _has_header_word(top: str, cells: Cells) -> bool:
    """Such as `city`, unless the values have it too, as in `Mexico City`."""
    own = set(words(top[:100]))
    found = {word for word in own if not _HEADER_WORDS.isdisjoint(singulars(word))}
    if found == own and top not in cells:  # `Agency` above `Space Agency`
        return bool(found)
    return bool(found) and found.isdisjoint(word for cell in cells for word in words(cell[:100]))


def words_above_figures(row: Cells, below: Sequence[Cells]) -> list[str]:
    """The row's words that stand on top of a column of figures."""
    return [
        top
        for top, cells in _columns(row, below)
        if kind_of(top) not in (CellKind.NONE, *_FIGURES)
        and top.lower() not in _UNKNOWN
        and top not in cells
        and _are_figures(cells)
    ]


def is_second_header(row: Cells, below: Sequence[Cells]) -> bool:
    """Units, or the column names once more. One stray word is only a bad value, if others stand beside it."""
    if len(below) < 2:
        return False
    if figures := [(top, cells) for top, cells in _columns(row, below) if FIGURE.fullmatch(top)]:
        are_years = all(_YEAR.fullmatch(top) and not any(map(_YEAR.fullmatch, cs)) for top, cs in figures)
        return are_years and len(figures) > 1 and not row[0]
    # A survey tool writes one label, such as `Response`, below most of its questions.
    labels = Counter(
        cell for cell in row if kind_of(cell) is not CellKind.NONE and cell.lower() not in _UNKNOWN
    )
    for label, count in labels.most_common(1):
        if count > 2 and len(below) >= _ENOUGH_ROWS and not any(label in cells for cells in below):
            return True
    found = words_above_figures(row, below)
    if len(found) != 1:
        return bool(found)
    is_alone = len(row) > 1 and sum(kind_of(cell) is not CellKind.NONE for cell in row) == 1
    return is_alone or bool(_UNIT.fullmatch(found[0])) or has_header_word(row, below)


def _count_upwards(numbers: Cells) -> bool:
    """As the names of a column for each month or each age do. True if there are none."""
    if not all(number.isdecimal() and len(number) < 10 for number in numbers):
        return False
    return len(numbers) != 1 and all(0 < int(other) - int(one) <= 100 for one, other in pairwise(numbers))


def _are_figures(cells: Cells) -> bool:
    return bool(cells) and sum(map(bool, map(FIGURE.fullmatch, cells))) >= _MOSTLY * len(cells)


def _columns(row: Cells, below: Sequence[Cells]) -> Iterator[tuple[str, list[str]]]:
    """Each of the row's cells, with the values below it. A repeat of the whole row has none."""
    others = [cells for cells in below if cells != row and len(cells) >= len(row)]
    for position, top in enumerate(row):
        yield top, [cells[position] for cells in others if kind_of(cells[position]) is not CellKind.NONE]
