"""What code finds for `maintain`: the questions for the model, and likely duplicates."""

import posixpath
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

from reference_agent.guards.contributions import is_measured
from reference_agent.guards.quotes import Quotable
from reference_agent.lint.inventory import BrokenLink, Inventory
from reference_agent.okf import markdown, markup
from reference_agent.store.draft import ATTESTED
from reference_agent.store.state import fingerprint
from reference_agent.store.workspace import Workspace
from reference_agent.upkeep.prose import ConceptText, Neighbours, prose_of
from reference_agent.upkeep.records import Doubt, was_asked

CANDIDATES = 6
COMPARED = 5
MENTIONS = 3

# Cosines. Between the two, concepts are worth comparing; above the second, they are likely one.
_RELATED = 0.02  # low, since one sentence of a long text may be all that two have in common
_SAME = 0.85
_FEWEST_WORDS_OF_A_DUPLICATE = 12


@dataclass(frozen=True)
class Chore:
    """One question for the model."""

    task: Literal["links", "orphans", "compared"]
    subject: str  # a concept's id
    inputs: str  # a fingerprint; the question is asked again when it changes
    others: Sequence[ConceptText]  # that the subject might be, that might link to it, or to compare it with


@dataclass(frozen=True)
class OnConcept(Chore):
    concept: ConceptText


@dataclass(frozen=True)
class MissingPage(Chore):
    links: Sequence[BrokenLink]
    mentions: Sequence[str]  # lines that link to it


class Chores:
    """The bundle as it is now. What the model has answered before, on the same text, is left out."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace, self._state = workspace, workspace.state
        self.prose = {name: prose for name in workspace.concepts if (prose := prose_of(workspace, name))}

    @cached_property
    def _neighbours(self) -> Neighbours:
        return Neighbours(self.prose)

    def missing_pages(self, inventory: Inventory) -> Iterator[MissingPage]:
        for page, wanted in inventory.wanted.items():
            links = [link for link in inventory.broken_links if link.missing == wanted[0].missing]
            lines = (
                str(inventory.documents[link.path]).split("\n")[link.line - 1] for link in wanted[:MENTIONS]
            )
            mentions = [markup.shortened(line, 400) for line in lines]
            by_name = self._neighbours.of_text(posixpath.basename(page))
            by_context = self._neighbours.of_text("\n\n".join(mentions))
            names = dict.fromkeys(name for name, _ in (*by_name[: CANDIDATES // 2], *by_context))
            paths = sorted({link.path for link in links})
            others = [self.prose[name] for name in names if paths != [f"{name}.md"]][:CANDIDATES]
            inputs = fingerprint(paths, sorted(other.id for other in others))
            if others and not was_asked(self._state, "links", page, inputs):
                yield MissingPage("links", page, inputs, others, links, mentions)

    def orphans(self, inventory: Inventory) -> Iterator[OnConcept]:
        for name in filter(self.prose.__contains__, inventory.orphans):
            names = dict.fromkeys(
                [*inventory.links[name][:2], *(other for other, _ in self._neighbours.of(name))]
            )
            others = [self.prose[n] for n in names if n in self.prose and self.prose[n].type != ATTESTED]
            prose, others = self.prose[name], others[:CANDIDATES]
            inputs = fingerprint(prose.fingerprint, sorted(other.id for other in others))
            if others and not was_asked(self._state, "orphans", name, inputs):
                yield OnConcept("orphans", name, inputs, others, prose)

    def comparisons(self) -> Iterator[OnConcept]:
        """Each changed concept, with the most similar ones. No pair is compared twice."""
        paired: set[tuple[str, str]] = set()
        for name, prose in self.prose.items():
            if prose.body and not was_asked(self._state, "compared", name, prose.fingerprint):
                near = [
                    n
                    for n, likeness in self._neighbours.of(name)
                    if likeness >= _RELATED and self.prose[n].body
                ]
                others = [other for other in near[:COMPARED] if (other, name) not in paired]
                paired.update((name, other) for other in others)
                yield OnConcept("compared", name, prose.fingerprint, [self.prose[n] for n in others], prose)

    def duplicates(self) -> Iterator[Doubt]:
        """Tables, joins and datasets are left out: each mirrors something in the source, however alike."""
        documents, by_title = self._workspace.concepts, defaultdict(list)
        written = {name for name in self.prose if not is_measured(documents[name])}
        pairs = set()
        for name in sorted(written):
            prose = self.prose[name]
            if documents[name].text("title"):
                by_title[prose.type, markup.one_line(prose.title).casefold()].append(name)
            if len(markdown.plain(prose.body).split()) >= _FEWEST_WORDS_OF_A_DUPLICATE:
                twins = (other for other, likeness in self._neighbours.of(name) if likeness >= _SAME)
                pairs |= {(min(name, other), max(name, other)) for other in twins if other in written}
        pairs |= {(names[0], other) for names in by_title.values() for other in names[1:]}
        return (Doubt("duplicate", pair) for pair in sorted(pairs))


def still_stands(doubt: Doubt, one: ConceptText | None, other: ConceptText | None) -> bool:
    """Whether both concepts are current, and still say what was quoted."""
    pairs = zip((one, other), doubt.quotes, strict=True)
    return all(prose and Quotable(prose.text).has(quote) for prose, quote in pairs)
