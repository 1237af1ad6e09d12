"""The words in the names of a bundle's live tables and their columns, and what each table is made from."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import cached_property, lru_cache

from reference_agent.catalog.graphs import reachable
from reference_agent.retrieval.cache import Cache
from reference_agent.retrieval.words import stem

_KEY_ENDINGS = frozenset(map(stem, ("id", "identifier", "key", "code", "no", "number", "sk", "fk")))
_MOST_SHARING = 12  # tables; a column that more of them have does not tell which belong together
_PART = 0.6  # of the weight of the word itself
_ABBREVIATION = 0.5
_VOWELS = frozenset("aeiou")


class Layouts:
    """Tables go by their concept ids, and names by their `phrase`."""

    def __init__(self, cache: Cache) -> None:
        rows = cache.query(
            "SELECT id, name, columns, inputs, size FROM tables JOIN layouts USING (number)"
            " WHERE NOT is_deprecated ORDER BY id"
        )
        self.names: dict[str, str] = {table: name for table, name, *_ in rows}
        self.columns: dict[str, tuple[str, ...]] = {
            t: tuple(columns.splitlines()) for t, _, columns, *_ in rows
        }
        self._inputs: dict[str, list[str]] = {table: inputs.splitlines() for table, *_, inputs, _ in rows}
        self._sizes: dict[str, str] = {table: size for table, *_, size in rows}
        self.with_name: dict[str, list[str]] = defaultdict(list)
        self.with_column: dict[str, list[str]] = defaultdict(list)
        for table, name in self.names.items():
            self.with_name[name].append(table)
            for column in self.columns[table]:
                self.with_column[column].append(table)
        self.phrases: dict[str, set[str]] = defaultdict(set)  # by each of their words
        for phrase in (*self.with_name, *self.with_column):
            for word in phrase.split():
                self.phrases[word].add(phrase)
        self.readings = lru_cache(2_000)(lambda word: dict(self._readings(word)))

    def sharing_a_key(self, table: str) -> dict[str, float]:
        """The tables with a column named like one of this one's keys; 1 where only the two have it."""
        found: dict[str, float] = {}
        for column in filter(is_key, self.columns.get(table, ())):
            if len(sharing := self.with_column[column]) <= _MOST_SHARING:
                for other in set(sharing) - {table}:
                    found[other] = max(found.get(other, 0), (len(sharing) - 1) ** -0.5)
        return found

    def twins(self, table: str) -> int:
        """How many other tables have just the same columns."""
        return self._layout_counts[self.columns[table]] - 1 if self.columns[table] else 0

    def are_alike(self, table: str, other: str) -> bool:
        """Whether two stages of a lineage seem to hold the same things, by their names or row counts."""
        if self._sizes[table] and self._sizes[table] == self._sizes[other]:
            return True
        return self.names[table].split()[-1:] == self.names[other].split()[-1:]

    def upstream(self, table: str) -> list[str]:
        return reachable([table], lambda each: self._inputs.get(each, ()))[1:]

    def inputs(self, table: str) -> list[str]:
        return self._inputs.get(table, [])

    def readers(self, table: str) -> list[str]:
        return self._readers.get(table, [])

    @cached_property
    def _layout_counts(self) -> Counter[tuple[str, ...]]:
        return Counter(self.columns.values())

    @cached_property
    def _readers(self) -> dict[str, list[str]]:
        found = defaultdict(list)
        for table, inputs in self._inputs.items():
            for read in inputs:
                found[read].append(table)
        return found

    @cached_property
    def _by_ends(self) -> dict[str, list[str]]:
        """The words of names, by their first letter and by their last four."""
        found = defaultdict(list)
        for word in self.phrases:
            found[word[:1]].append(word)
            found[word[-4:]].append(word)
        return found

    def _readings(self, word: str) -> Iterator[tuple[str, float]]:
        """The words of names that a word of a question may be, each with its weight. The surest is last."""
        root = stem(word)
        alike = (*self._by_ends.get(word[:1], ()), *self._by_ends.get(root[-4:], ()))
        for known in alike if len(root) > 3 and word.isalpha() else ():
            if root in known:  # `rental` for "rented", `superpower` for "powers"
                if known.startswith(root) or known.endswith(root):
                    yield known, _PART
            elif len(known) > 2 and word.startswith(known):  # `cust` for "customers"
                yield known, _PART if len(known) > 3 else _ABBREVIATION / 2
            elif len(known) > 3 and root.endswith(known) and len(root) > len(known) + 2:
                yield known, _ABBREVIATION  # `hero` for "superheroes"
            elif known[0] == word[0] and _abbreviates(known, word.removesuffix("s")):
                yield known, _ABBREVIATION
        if root in self.phrases:
            yield root, 1


def is_key(phrase: str) -> bool:
    """Whether a column's name says that it identifies something, and what."""
    what, _, ending = phrase.rpartition(" ")
    return bool(what) and ending in _KEY_ENDINGS


def _abbreviates(short: str, word: str) -> bool:
    """As `dept`, `bldg` and `qty` do: letters are left out, and the end has no vowel."""
    letters = iter(word)
    is_clipped = 2 < len(short) < len(word) - 1 and short[-1] == word[-1] and _VOWELS.isdisjoint(short[-2:])
    return is_clipped and all(letter in letters for letter in short)
