"""The concepts that a page most likely concerns, judged by the names, values and subjects that it has."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, lru_cache
from importlib.resources import files
from urllib.parse import unquote

from reference_agent.catalog.words import singular, singulars, split_words

LONGEST_NAME = 6  # words

Phrase = tuple[str, ...]

# Chinese and Japanese have no spaces, so each of their characters counts as a word.
_UNSPACED = re.compile(r"[\u3040-\u9fff]")
_LONGEST_ENDING = 2  # letters by which a plural or a case may lengthen a word
_SHORTEST_STEM = 4
_COGNATE = 6  # first letters that related words share, as `transaction` and `transakcja` do


class PageMentions:
    """The phrases of a page, by how prominent they are."""

    def __init__(self, address: str, title: str, text: str) -> None:
        headings = re.findall(r"^#+ .*", text, re.MULTILINE)
        file_name = unquote(address.rstrip("/").rpartition("/")[2])
        self._on_top = _phrases([file_name, title, *headings[:1]])
        self._in_headings = _phrases(headings)
        self._anywhere = _phrases([title, text])
        self.main_subjects = subjects_of([file_name, title, *headings])
        self.subjects = self.main_subjects | subjects_of([text])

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


@dataclass(frozen=True)
class Signs:
    """What a page that concerns a table may mention."""

    names: Sequence[str]
    columns: Sequence[str]
    values: Sequence[str] = ()  # which a page in any language must spell as the data does
    description: str = ""


class TableRanking:
    def __init__(self, tables: Mapping[str, Signs]) -> None:
        """By concept id."""
        self._tables = tables
        self._tables_with = Counter(column for signs in tables.values() for column in set(signs.columns))
        self._named = {name: subjects_of(signs.names) for name, signs in tables.items()}
        self._values = {
            name: {value for value in signs.values if len(value) > 2 and any(map(str.isalpha, value))}
            for name, signs in tables.items()
        }
        self._about = {
            name: subjects_of([*signs.columns, signs.description]) for name, signs in tables.items()
        }
        self._spread = Counter(
            sign for signs in (*self._values.values(), *self._about.values()) for sign in signs
        )

    def best(self, mentions: PageMentions, limit: int) -> list[str]:
        # A column, value or subject that many tables have says little about any of them.
        telling = {name: 1 / count for name, count in self._tables_with.items() if leaf(name) in mentions}

        def score(concept_id: str) -> float:
            signs, named = self._tables[concept_id], self._named[concept_id]
            found = [telling[column] for column in signs.columns if column in telling]
            by_columns = 3 * len(found) / max(len(signs.columns), 3) + math.log1p(sum(found))
            # A translation counts for less than the name itself.
            translated = 2 * len(named & mentions.main_subjects) + 0.8 * len(named & mentions.subjects)
            by_name = max(*map(mentions.prominence, signs.names), translated / max(len(named), 1))
            values = sum(1 / self._spread[value] for value in self._values[concept_id] if value in mentions)
            subjects = sum(1 / self._spread[each] for each in self._about[concept_id] & mentions.subjects)
            return by_name + by_columns + 1.5 * math.log1p(values) + 0.5 * math.log1p(subjects)

        return sorted(self._tables, key=lambda concept_id: (-score(concept_id), concept_id))[:limit]


def leaf(column: str) -> str:
    """Documentation often lists a nested field under its record, by its last name alone."""
    return column.rpartition(".")[2]


@lru_cache(maxsize=2**16)
def phrase(name: str) -> Phrase:
    return _words(name)[:LONGEST_NAME]


def _words(text: str) -> Phrase:
    """`OrderItems`, `order_items` and `order item` give the same words."""
    return tuple(singular(word) for word in split_words(_UNSPACED.sub(r" \g<0> ", text)))


def _phrases(texts: Iterable[str]) -> set[Phrase]:
    return {
        words[start : start + length]
        for words in map(_words, texts)
        for start in range(len(words))
        for length in range(1, LONGEST_NAME + 1)
    }


def subjects_of(texts: Iterable[str]) -> set[str]:
    """What the words may mean in another language: lines of the glossary, or beginnings of long words."""
    text, (glossary, unspaced) = "\n".join(texts), _glossary()
    found = {subject for word in unspaced if word in text for subject in glossary[word]}
    for word in set(split_words(text)):
        stems = (word[:-cut] for cut in range(1, _LONGEST_ENDING + 1) if len(word) - cut >= _SHORTEST_STEM)
        if known := next(filter(None, map(glossary.get, (*singulars(word), *stems))), None):
            found.update(known)
        elif len(word) >= _COGNATE:
            found.add(word[:_COGNATE].replace("k", "c").replace("z", "c"))
    return found


@cache
def _glossary() -> tuple[dict[str, list[str]], list[str]]:
    """The subjects of each word, and the words of scripts without spaces. A line has one subject's words."""
    subjects, unspaced = defaultdict(list), []
    for line in (files(__package__) / "subjects.txt").read_text(encoding="utf-8").splitlines():
        for word in line.split():
            subject = f"={line.partition(' ')[0]}"
            if word[0] >= "\u3040":
                unspaced.append(word)
                subjects[word].append(subject)
            else:
                spelled = "".join(split_words(word))
                # Russian replaces a word's last vowel, where the others add to it.
                subjects[spelled if spelled.isascii() else spelled.rstrip("аяе")].append(subject)
    return dict(subjects), unspaced
