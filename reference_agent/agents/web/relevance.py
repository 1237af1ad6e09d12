"""The concepts that a page most likely concerns, judged by the names that it uses."""

import math
import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from urllib.parse import unquote

from reference_agent.catalog.words import split_words

LONGEST_NAME = 6  # words

Phrase = tuple[str, ...]

# Chinese and Japanese have no spaces, so each of their characters counts as a word.
_UNSPACED = re.compile(r"[\u3040-\u9fff]")


class Mentions:
    """The phrases of a page, by how prominent they are."""

    def __init__(self, address: str, title: str, text: str) -> None:
        headings = re.findall(r"^#+ .*", text, re.MULTILINE)
        file_name = unquote(address.rstrip("/").rpartition("/")[2])
        self._on_top = _phrases([file_name, title, *headings[:1]])
        self._in_headings = _phrases(headings)
        self._anywhere = _phrases([title, text])

    def __contains__(self, name: str) -> bool:
        return phrase(name) in self._anywhere

    def prominence(self, name: str) -> float:
        """A longer name is less likely to occur by chance."""
        found = phrase(name)
        weight = 4 * (found in self._on_top) + 2 * (found in self._in_headings) + (found in self._anywhere)
        return weight * math.sqrt(len(found))

    def share_of(self, title: str) -> float:
        words = phrase(title)
        return sum((word,) in self._anywhere for word in words) / max(len(words), 1)


class TableRanking:
    def __init__(self, names: Mapping[str, Sequence[str]], columns: Mapping[str, Sequence[str]]) -> None:
        """Both by concept id: what each table is called, and its columns."""
        self._names, self._columns = names, columns
        self._tables_with = Counter(column for listed in columns.values() for column in set(listed))

    def best(self, mentions: Mentions, limit: int) -> list[str]:
        # A column that many tables have says little about any of them.
        telling = {name: 1 / count for name, count in self._tables_with.items() if leaf(name) in mentions}

        def score(concept_id: str) -> float:
            columns = self._columns[concept_id]
            found = [telling[column] for column in columns if column in telling]
            by_columns = 3 * len(found) / max(len(columns), 3) + math.log1p(sum(found))
            return max(map(mentions.prominence, self._names[concept_id])) + by_columns

        return sorted(self._names, key=lambda concept_id: (-score(concept_id), concept_id))[:limit]


def leaf(column: str) -> str:
    """Documentation often lists a nested field under its record, by its last name alone."""
    return column.rpartition(".")[2]


@lru_cache(maxsize=2**16)
def phrase(name: str) -> Phrase:
    return _words(name)[:LONGEST_NAME]


def _words(text: str) -> Phrase:
    """`OrderItems`, `order_items` and `order item` give the same words."""
    return tuple(word.removesuffix("s") for word in split_words(_UNSPACED.sub(r" \g<0> ", text)))


def _phrases(texts: Iterable[str]) -> set[Phrase]:
    return {
        words[start : start + length]
        for words in map(_words, texts)
        for start in range(len(words))
        for length in range(1, LONGEST_NAME + 1)
    }
