"""Tell text that people wrote freely, in which a name can hide, from names of things and labels of codes."""

import re
from collections.abc import Iterable
from itertools import pairwise

from reference_agent.catalog import Table
from reference_agent.catalog.words import words
from reference_agent.evidence.privacy.names import IDENTIFIERS, has_the_word_name, names_a_thing
from reference_agent.evidence.privacy.people import is_given_name
from reference_agent.evidence.privacy.sensitive import is_about_people
from reference_agent.evidence.privacy.terms import Terms

# What a column or a table is called in which people write to or about each other.
_REMARKS = Terms("""
    note comment remark memo summary message msg feedback complaint review narrative transcript reply body
    ticket conversation chat call case bemerkung kommentar notiz anmerkung nachricht commentaire remarque
    comentario nota observacion observacao observacoes commento opmerking uwagi kommentti комментарий
    примечание заметка 備考 メモ コメント 备注 评论 비고 메모
""")
_LABELS = Terms("""
    label description desc descr definition meaning display caption bezeichnung beschreibung libelle
    descripcion descricao descrizione omschrijving opis описание 説明 描述 설명
""")
_KINDS = Terms("type status category code reason", *IDENTIFIERS)
_WORD = re.compile(r"[^\W\d_]+(?:['’-][^\W\d_]+)*")
_UNSPACED = re.compile("[\u3040-\u30ff\u4e00-\u9fff\u0e00-\u0e7f]")  # scripts that put no space between words
_TITLES = frozenset(("mr", "mrs", "ms", "miss", "dr", "herr", "frau", "mme"))
_WORDS_OF_A_SENTENCE = 5
_WORDS_OF_A_TITLE = 15
_LETTERS_OF_A_SENTENCE = 16  # where there are no spaces
_COLUMNS_OF_A_CODE_TABLE = 6
_READ = 400  # characters of each value


def is_free_text(table: Table, column: str, values: Iterable[str], repeats: bool = False) -> bool:
    """`values` are some of the column's. If they are known to repeat, they are categories however long."""
    if not (texts := _texts(values)):
        return False
    name = column.rpartition(".")[2]
    is_remark = _is_remark(name)
    if not is_remark and (has_the_word_name(name) or names_a_thing(name)):
        return False
    if any(_names_someone(text, is_remark) for text in texts):
        return True
    if repeats or (not is_remark and _labels_codes(table, name)):
        return False
    return any(_is_a_sentence(text) or (is_remark and len(_WORD.findall(text)) > 2) for text in texts)


def may_speak_of_people(table: Table, column: str, values: Iterable[str]) -> bool:
    """Of free text. The description of a film or a product does not, so it is only left unquoted."""
    is_personal = _is_remark(column.rpartition(".")[2]) or _is_remark(table.name) or is_about_people(table)
    return is_personal or any(_names_someone(text, False) for text in _texts(values))


def _texts(values: Iterable[str]) -> list[str]:
    texts = (text for text in dict.fromkeys(values) if " " in text or _UNSPACED.search(text))
    return [text[:_READ] for text in texts if not text.startswith(("{", "["))]


def _is_remark(name: str) -> bool:
    said = [word for word in words(name) if not word.isdigit()][-2:]
    is_about_one = has_the_word_name(name) or any(word in _KINDS for word in said[-1:])
    return any(word in _REMARKS for word in said) and not is_about_one


def _is_a_sentence(text: str) -> bool:
    """A title has its words in capitals."""
    if len(_UNSPACED.findall(text)) >= _LETTERS_OF_A_SENTENCE:
        return True
    found = _WORD.findall(text)
    if min(len(found), len(text.split())) < _WORDS_OF_A_SENTENCE:
        return False
    titled = sum(word[0].isupper() and not word.isupper() for word in found[1:])
    return 2 * titled < len(found) - 1 or len(found) > _WORDS_OF_A_TITLE


def _names_someone(text: str, is_remark: bool) -> bool:
    """A known given name or a title before a word in capitals, in what is more than a name or a title."""
    found = _WORD.findall(text)
    if len(found) < 3 or not (is_remark or any(word.islower() and len(word) > 3 for word in found)):
        return False
    return any(
        is_given_name(first) or first.lower() in _TITLES or (is_remark and at > 0)
        for at, (first, second) in enumerate(pairwise(found))
        if first.istitle() and second.istitle() and f"{first} {second}" in text.replace(". ", " ")
    )


def _labels_codes(table: Table, column: str) -> bool:
    """Whether the column is the label of a narrow table of kinds of things."""
    held = words(table.name)
    is_label = any(word in _LABELS or word in held or f"{word}s" in held for word in words(column)[-1:])
    is_narrow = sum(not each.kind.is_time for each in table.columns) <= _COLUMNS_OF_A_CODE_TABLE
    return is_label and is_narrow and not (_is_remark(table.name) or is_about_people(table))
