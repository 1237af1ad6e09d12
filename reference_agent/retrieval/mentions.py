"""What each word of a question points to: tables by their names, columns, values and text, and pages."""

import math
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cached_property

from reference_agent.catalog.words import split_words
from reference_agent.retrieval import words
from reference_agent.retrieval.layouts import is_key
from reference_agent.retrieval.table_graph import TableGraph
from reference_agent.retrieval.words import FILLERS, SearchTerm, phrase, stem

MAX_MATCHES = 150  # of one word in one kind of text; a word with more tells no concept from another

_NAME, _VALUE, _COLUMN, _TITLE = 4.0, 3.0, 2.0, 1.5
_TEXTS = {"title": _NAME, "summary": 1.2, "body": 0.8}
_OF_A_KEY = 0.7  # of a column's weight, since `customer_id` only points to the customers
_BY_CHANCE = 0.14  # the fit of a value that may share a word by chance: too little to make its table needed
_OF_A_PERIOD = 0.3
_PERIODS = ("day", "week", "month", "quarter", "year")
_BEFORE_A_PERIOD = ("by", "per", "each", "every", "last", "this")
_MAX_VALUES = 300
_LONGEST_PHRASE = 5  # words
# These are fillers in "list the number of", and nouns in "mailing list" and "policy number".
_NOUNS_AT_THE_END = ("count", "list", "number", "total")

Hits = dict[str, float]  # by concept id, how strongly one word or phrase of the question points to it


class Mentions:
    def __init__(self, graph: TableGraph, question: str) -> None:
        self._graph, self._layouts, self.question = graph, graph.layouts, question
        self._said = split_words(question)
        self._phrase = f" {phrase(question)} "
        self._terms = words.terms(" ".join(_telling(question))) or words.terms(question)
        self._readings = [self._readings_of(term) for term in self._terms]
        # The stems of the question, and the words of names that they may stand for.
        self._weights: dict[str, float] = dict.fromkeys(self._phrase.split(), 1)
        for readings in self._readings:
            self._weights |= {w: max(weight, self._weights.get(w, 0)) for w, weight in readings.items()}
        self.stems = words.stems(question).union(*self._readings)
        self.values: dict[str, dict[str, list[str]]] = defaultdict(dict)  # by table and column, best first
        by_value = self._by_value()
        self.by_word = [self._hits(*each, by_value) for each in zip(self._terms, self._readings, strict=True)]

    @cached_property
    def hits(self) -> list[Hits]:
        """For each word, and for each name of several words that the question has in full."""
        return [*self.by_word, *self._whole_names()]

    def has(self, name: str) -> bool:
        """Whether the question has these words, in this order."""
        return f" {phrase(name)} " in self._phrase

    def spells(self, ref: str) -> bool:
        """Whether the question has a table's name as only SQL would write it."""
        forms = (form for form in (ref, ref.rpartition(".")[2]) if "_" in form or "." in form)
        text = self.question.casefold()
        return any(
            f in text and re.search(rf"(?<!\w){re.escape(f)}(?!\w)", text) for f in map(str.casefold, forms)
        )

    def _readings_of(self, term: SearchTerm) -> dict[str, float]:
        """With its neighbours, a word may be part of a name without spaces, or of an acronym."""
        parts = [part for word in term.words for part in split_words(word) if not part.isdigit()]
        parts = [part for part in parts if part not in FILLERS] or parts
        found: dict[str, float] = {}
        for part in parts:
            found |= self._layouts.readings(part)
        return found | {word: 1 for part in parts for word in self._run_together.get(part, ())}

    @cached_property
    def _run_together(self) -> dict[str, list[str]]:
        found = defaultdict(list)
        for run in _runs(self._said):
            if FILLERS.isdisjoint(run):
                joined = stem("".join(run)) if len(run) == 2 else "".join(word[0] for word in run)
                if joined in self._layouts.phrases and joined not in FILLERS:
                    for word in run:
                        found[word].append(joined)
        return found

    def _hits(self, term: SearchTerm, readings: dict[str, float], by_value: dict[str, Hits]) -> Hits:
        in_names: Hits = {}
        in_columns: Hits = {}
        for word, weight in readings.items():
            for name in self._layouts.phrases[word]:
                share = self._share(name)
                _raise(in_names, self._layouts.with_name.get(name, ()), _NAME * weight * share)
                strength = _COLUMN * weight * share * (_OF_A_KEY if is_key(name) else 1)
                _raise(in_columns, self._layouts.with_column.get(name, ()), strength)
        found: Hits = {}
        factor = _OF_A_PERIOD if self._is_a_period(term) else 1
        in_values = [by_value.get(stem(word), {}) for word in term.words]
        for hits in (in_names, in_columns, *in_values, *self._in_texts(term)):
            rarity = factor * _rarity(hits)
            for concept_id, strength in hits.items():
                if strength * rarity > found.get(concept_id, 0):
                    found[concept_id] = strength * rarity
        return found

    def _is_a_period(self, term: SearchTerm) -> bool:
        """As in "per month" and "last year", which any table with a date can answer."""
        word = "".join(term.words)
        return word in _PERIODS and any(self.has(f"{before} {word}") for before in _BEFORE_A_PERIOD)

    def _in_texts(self, term: SearchTerm) -> Iterator[Hits]:
        """Only the full-text index parts the words of scripts without spaces, so it has their columns too."""
        is_spaced, refs = all(map(str.isascii, term.words)), self._graph.refs
        for place, weight in (_TEXTS if is_spaced else _TEXTS | {"columns": _COLUMN}).items():
            matches = self._graph.cache.subjects_matching(f"{place}: ({term.loose})", MAX_MATCHES)
            # A table's own name has been weighed. The rest of its title is its schema, or a model's words.
            of_tables = _TITLE if place == "title" and is_spaced else weight
            yield {concept_id: of_tables if concept_id in refs else weight for concept_id in matches}

    def _share(self, name: str) -> float:
        """Up to 1: "orders" means `orders` before `order_lines`, and that before `orders_old_v2`."""
        parts = name.split()
        return 0.4 + 0.6 * sum(self._weights.get(part, 0) for part in parts) / len(parts)

    def _whole_names(self) -> Iterator[Hits]:
        for name in dict.fromkeys(map(" ".join, _runs(self._phrase.split()))):
            for weight, tables in ((_NAME, self._layouts.with_name), (_COLUMN, self._layouts.with_column)):
                if found := dict.fromkeys(tables.get(name, ()), weight / 2):
                    yield {table: strength * _rarity(found) for table, strength in found.items()}

    def _by_value(self) -> dict[str, Hits]:
        """By the stem of a word, the tables with a value that has it. It fills `values`."""
        found: dict[str, Hits] = defaultdict(dict)
        expression = " OR ".join(term.loose for term in self._terms)
        rows = self._graph.cache.values_matching(expression, _MAX_VALUES) if expression else []
        fits = {value: self._fit(value) for _, _, value in rows}
        best: dict[str, float] = {}
        for fit, shared in fits.values():
            _raise(best, shared, fit)
        for ref, column, value in sorted(rows, key=lambda row: -fits[row[2]][0]):
            fit, shared = fits[value]
            # "Road Frames" is not also about "Road Bikes".
            if fit and any(fit >= 0.6 * best[word] for word in shared):
                for table in self._graph.called(ref):
                    meant = self.values[table].setdefault(column, [])
                    if not meant or fit > _BY_CHANCE or fits[meant[0]][0] == _BY_CHANCE:
                        meant.append(value)
                    for word in shared:
                        _raise(found[word], [table], _VALUE * fit)
        return found

    def _fit(self, value: str) -> tuple[float, set[str]]:
        """How surely the question means a value, from 0 to a little over 1; and the stems that they share."""
        own = words.stems(value)
        if (
            not value.isascii()
            and len(folded := words.fold(value)) > 1
            and folded in words.fold(self.question)
        ):
            return 1, {stem(word) for term in self._terms for word in term.words if word in folded}
        shared = {word for word in own if f" {word} " in self._phrase}
        if not shared or max(map(len, shared)) < 2:
            return 0, set()
        # A word that names a table or column is seldom meant as a value, and less still as a part of one.
        are_names = all(word in self._layouts.phrases or word.isdigit() for word in shared)
        is_marked = len(shared) > 1 or shared <= self._marked
        if self.has(value):
            return (1.3 if len(own) > 1 else 1 if is_marked or not are_names else _BY_CHANCE), shared
        if are_names or (not is_marked and len(own) > _LONGEST_PHRASE):
            return 0, set()
        return (0.3 + 0.5 * len(shared) / len(own) if is_marked else _BY_CHANCE), shared

    @cached_property
    def _marked(self) -> frozenset[str]:
        """The stems of the words that are written as names are: with a capital, or in quotes."""
        quoted = re.findall(r"""(?<!\w)['"“‘`]([^'"”’`]+)""", self.question)
        return words.stems(
            " ".join([*quoted, *(word for word in self.question.split() if not word.islower())])
        )


def _telling(question: str) -> Iterator[str]:
    """Its words but for the fillers."""
    follows_a_noun = False
    for piece in question.split():
        said = split_words(piece)
        is_filler = FILLERS.issuperset(said)
        if not is_filler or (follows_a_noun and "".join(said) in _NOUNS_AT_THE_END):
            yield re.sub(r"['’]s\b", "", piece)
        follows_a_noun = not is_filler and piece[-1].isalnum()


def _runs(said: Iterable[str]) -> Iterator[list[str]]:
    """Each stretch of two words or a few more."""
    said = list(said)
    for length in range(2, _LONGEST_PHRASE + 1):
        yield from (said[start : start + length] for start in range(len(said) - length + 1))


def _raise(hits: Hits, keys: Iterable[str], strength: float) -> None:
    for key in keys:
        if strength > hits.get(key, 0):
            hits[key] = strength


def _rarity(hits: Hits) -> float:
    """Weak matches take little from a strong one."""
    return 1 / (1 + math.log(math.fsum(hits.values()) / max(hits.values())) / 2) if hits else 0
