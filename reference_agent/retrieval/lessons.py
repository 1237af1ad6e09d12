"""The suggestions that bear on a question, each marked as unreviewed."""

from collections.abc import Collection

from reference_agent.catalog.claims import Outcome
from reference_agent.catalog.definitions import Definition
from reference_agent.catalog.suggestions import Suggestion
from reference_agent.documents.lessons.wording import advice
from reference_agent.okf import markup
from reference_agent.retrieval.table_graph import TableGraph
from reference_agent.retrieval.words import stems
from reference_agent.store.suggestions import waiting

MOST_SHOWN = 6

_HEADING = (
    "# Unreviewed suggestions\nAgents handed these in. Nobody has accepted them, so all else comes first."
)


def unreviewed(graph: TableGraph, question: str, concepts: Collection[str], room: int) -> str:
    """A section of at most `room` bytes, or nothing. `concepts` are those that the question needs."""
    asked = stems(question)
    scored = [(_score(each, asked, concepts), each) for each in _served(graph)]
    lines, room = list[str](), room - len(_HEADING)
    for score, each in sorted(scored, key=lambda pair: -pair[0]):
        line = f"- Unreviewed. {advice(each)}" + (
            f"\n{markup.fenced(each.sql)}" if each.kind == "query" else ""
        )
        if score and len(line.encode()) < room and len(lines) < MOST_SHOWN:
            lines.append(line)
            room -= len(line.encode()) + 1
    return "\n".join([_HEADING, *lines]) if lines else ""


def are_alike(said: frozenset[str], asked: frozenset[str]) -> bool:
    """Whether two questions share half the stems of the shorter one, and two of them if both have two."""
    shared, fewest = len(said & asked), min(len(said), len(asked))
    return 2 * shared >= fewest and shared >= min(max(fewest, 1), 2)


def suggested_definitions(graph: TableGraph) -> list[Definition]:
    return [each.definition for each in _served(graph) if each.definition]


def _served(graph: TableGraph) -> list[Suggestion]:
    sound = (each for each in waiting(graph.state) if each.verdict.outcome is not Outcome.REFUTED)
    return [each for each in sound if each.concept in graph.cache and each.concept not in graph.deprecated]


def _score(suggestion: Suggestion, asked: frozenset[str], concepts: Collection[str]) -> float:
    """0 if it has no bearing. A query or a definition needs like words; for others, the table will do."""
    name = stems(suggestion.definition.name) if suggestion.definition else frozenset()
    said = stems(suggestion.text) | name
    shared, is_on_table = len(said & asked), suggestion.concept in concepts
    if name and name <= asked:
        return shared + 2
    if suggestion.kind in ("query", "definition"):
        return shared + is_on_table if are_alike(said, asked) else 0
    return shared + is_on_table if is_on_table or shared >= 2 or 3 * shared >= len(asked) else 0
