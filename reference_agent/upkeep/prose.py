"""What each concept says in words, and which concepts speak of the same thing."""

import heapq
import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

from reference_agent.catalog.words import singular
from reference_agent.documents.tables.schema_layout import is_our_table
from reference_agent.documents.tables.schema_table import SchemaTable
from reference_agent.errors import DocumentError
from reference_agent.okf import markdown
from reference_agent.retrieval.words import indexed
from reference_agent.store.body import QUERIES
from reference_agent.store.draft import Draft
from reference_agent.store.measured import by_code
from reference_agent.store.ownership import digest
from reference_agent.store.state import fingerprint
from reference_agent.store.workspace import Workspace

_TITLE_WEIGHT = 3
_STEM = 6  # letters: enough to tell words apart, and it needs no rules for any language
_KEYWORDS = 20  # by which a concept looks for others
_COMMONEST = 200  # a word in more concepts than this is no way to find one
_CANDIDATES = 30


@dataclass(frozen=True)
class ConceptText:
    """A concept without its measurements and listed links, so that new figures do not change it."""

    id: str
    type: str
    title: str
    description: str
    body: str  # markdown

    @property
    def text(self) -> str:
        return "\n\n".join(filter(None, (self.title, self.description, self.body)))

    @cached_property
    def fingerprint(self) -> str:
        return fingerprint(markdown.plain(self.text))


def prose_of(workspace: Workspace, concept_id: str) -> ConceptText | None:
    """None if the concept is gone, deprecated or unreadable."""
    document = workspace.concepts.get(concept_id)
    if document and not document.deprecated:
        with suppress(DocumentError):
            body = "\n\n".join(_passages(workspace.draft(concept_id)))
            title, description = workspace.title(concept_id), document.text("description")
            return ConceptText(concept_id, document.text("type"), title, description, body)
    return None


class Neighbours:
    """Likeness is the cosine of word counts, with rare words weighing most."""

    def __init__(self, concepts: Mapping[str, ConceptText]) -> None:
        counts = {
            name: _counts(f"{f'{prose.title} ' * _TITLE_WEIGHT}{prose.text}")
            for name, prose in concepts.items()
        }
        self._holders: dict[str, list[str]] = defaultdict(list)
        for name, words in counts.items():
            for word in words:
                self._holders[word].append(name)
        self._size = len(counts)
        self._vectors = {name: self._vector(words) for name, words in counts.items()}

    def of(self, concept_id: str) -> list[tuple[str, float]]:
        """The concepts that share a keyword with it, the most similar first."""
        return [pair for pair in self._nearest(self._vectors[concept_id]) if pair[0] != concept_id]

    def of_text(self, text: str) -> list[tuple[str, float]]:
        return self._nearest(self._vector(_counts(text)))

    def _vector(self, counts: Counter[str]) -> dict[str, float]:
        weights = {
            word: (1 + math.log(count))
            * math.log((self._size + 1) / max(len(self._holders.get(word, ())), 1))
            for word, count in counts.items()
        }
        length = math.hypot(*weights.values()) or 1
        return {word: weight / length for word, weight in weights.items()}

    def _nearest(self, vector: Mapping[str, float]) -> list[tuple[str, float]]:
        holders = self._holders
        shared = (w for w in vector if len(holders.get(w, ())) <= _COMMONEST and self._is_shared(w, vector))
        rough: dict[str, float] = defaultdict(float)
        for word in heapq.nlargest(_KEYWORDS, shared, key=vector.__getitem__):
            for name in holders[word]:
                rough[name] += vector[word] * self._vectors[name][word]
        exact = {
            name: sum(weight * vector.get(word, 0) for word, weight in self._vectors[name].items())
            for name in heapq.nlargest(_CANDIDATES, rough, key=rough.__getitem__)
        }
        return sorted(exact.items(), key=lambda pair: (-pair[1], pair[0]))

    def _is_shared(self, word: str, vector: Mapping[str, float]) -> bool:
        """Whether a concept other than the one with this vector has the word."""
        return any(self._vectors[name] is not vector for name in self._holders.get(word, ())[:2])


def _passages(draft: Draft) -> Iterator[str]:
    measured = by_code(draft)
    schema = SchemaTable(draft)
    listed = {
        found for section in draft.body.sections for found in draft.keys_by_hash(f"link:{section.title}")
    }
    for section in draft.body.sections:
        texts = []
        for block in section.content:
            if is_our_table(block):
                texts += [f"`{name}`: {schema.cell(name)}" for name in schema.types if schema.cell(name)]
            elif block not in measured and digest(block.text) not in listed:
                texts.append(block.text)
        is_starter = section.title == QUERIES and draft.owns_section(QUERIES)
        if texts and not is_starter:
            yield from [section.heading.text, *texts] if section.heading else texts


def _counts(text: str) -> Counter[str]:
    words = re.findall(r"[^\W\d_]{2,}", indexed(markdown.plain(text)).casefold())
    return Counter(singular(word)[:_STEM] for word in words)
