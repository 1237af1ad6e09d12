"""The agent of `maintain`: it proposes links and points out contradictions, each backed by a quote."""

from collections.abc import Sequence

from pydantic import BaseModel, Field

from reference_agent.agents.arguments import T
from reference_agent.agents.models import Judgement, Model, WriteTool, prompt
from reference_agent.agents.read_tools import cut
from reference_agent.findings import Finding
from reference_agent.guards.problems import refused, within
from reference_agent.guards.quotes import Quotable
from reference_agent.guards.text import Destination, check_plain
from reference_agent.okf import markup
from reference_agent.upkeep.chores import MissingPage, OnConcept
from reference_agent.upkeep.prose import ConceptText
from reference_agent.upkeep.records import Doubt

MAX_CALLS = 3
MAX_LINKS = 3
MAX_CONTRADICTIONS = 10
MAX_QUOTE_CHARACTERS = 600

_WHOLE, _OPENING = 6_000, 1_500  # characters shown of a concept that is compared, and of a candidate


class _Source(BaseModel):
    concept: str = Field(description="The id of one of the other concepts.")
    quote: str = Field(description="A sentence of that concept, word for word.")


class _Links(BaseModel):
    links: list[_Source] = Field([], json_schema_extra={"maxItems": MAX_LINKS})


class _Meant(BaseModel):
    concept: str = Field("", description="The id of the concept that the links mean; empty if none.")
    quote: str = Field("", description="A sentence of that concept, word for word.")


class _Contradiction(BaseModel):
    quote: str = Field(description="A sentence of the first concept, word for word.")
    concept: str = Field(description="The id of the concept that contradicts it.")
    other_quote: str = Field(description="The sentence of that concept, word for word.")
    explanation: str = Field(description="What differs, in one plain sentence.")


class _Contradictions(BaseModel):
    contradictions: list[_Contradiction] = Field([], json_schema_extra={"maxItems": MAX_CONTRADICTIONS})


async def link_orphan(model: Model, chore: OnConcept) -> Judgement[list[str]]:
    """The ids of the concepts that should link to it."""

    def judge(sent: _Links) -> Judgement[list[str]]:
        links = sent.links[:MAX_LINKS]
        found = {link.concept: _problems(chore.others, link.concept, link.quote) for link in links}
        sound = [name for name, problems in found.items() if not problems]
        return Judgement(sound, [problem for problems in found.values() for problem in problems])

    write = WriteTool("propose_links", "Name the concepts that should link to the orphan.", _Links, judge)
    return await _converse(model, write, f"Orphan: {chore.subject}", [chore.concept, *chore.others], _OPENING)


async def find_meant_page(model: Model, chore: MissingPage) -> Judgement[str]:
    """The id of the concept that the links mean, or nothing."""

    def judge(sent: _Meant) -> Judgement[str]:
        problems = _problems(chore.others, sent.concept, sent.quote) if sent.concept else []
        return Judgement("" if problems else sent.concept, problems)

    head = [f"Missing: {chore.subject}", "Lines that link to it:", *(f"> {line}" for line in chore.mentions)]
    write = WriteTool("mend_link", "Name the concept that the broken links mean, if any.", _Meant, judge)
    return await _converse(model, write, "\n".join(head), chore.others, _OPENING)


async def compare(model: Model, chore: OnConcept) -> Judgement[list[Doubt]]:
    first = chore.concept

    def judge(sent: _Contradictions) -> Judgement[list[Doubt]]:
        doubts, problems = [], []
        for found in sent.contradictions[:MAX_CONTRADICTIONS]:
            explanation, flaws = check_plain(found.explanation, Destination(f"{first.id}.md", ()))
            faults = [
                *_problems([first], first.id, found.quote),
                *_problems(chore.others, found.concept, found.other_quote),
                *within("The explanation: ", flaws),
            ]
            quotes = markup.one_line(found.quote), markup.one_line(found.other_quote)
            if not faults and quotes[0] == quotes[1]:
                faults.append(refused("malformed", "Both quotes say the same; leave that out."))
            if not faults:
                sides = sorted([(first.id, quotes[0]), (found.concept, quotes[1])])
                (one, quote), (other, other_quote) = sides
                doubts.append(Doubt("contradiction", (one, other), (quote, other_quote), explanation))
            problems += faults
        return Judgement(doubts, problems)

    write = WriteTool("report_contradictions", "Report what cannot both be true.", _Contradictions, judge)
    return await _converse(model, write, f"Compare: {first.id}", [first, *chore.others], _WHOLE)


async def _converse(
    model: Model, write: WriteTool[T], head: str, concepts: Sequence[ConceptText], characters: int
) -> Judgement[T]:
    parts = [head]
    for prose in concepts:
        text = cut(prose.text, characters).replace("</concept", "<\\/concept")
        parts.append(f'<concept id="{prose.id}">\n{text}\n</concept>')
    return await model.converse(prompt("upkeep"), "\n\n".join(parts), write, (), MAX_CALLS)


def _problems(shown: Sequence[ConceptText], concept_id: str, quote: str) -> list[Finding]:
    name, texts = markup.shortened(concept_id, 200), {prose.id: prose.text for prose in shown}
    if concept_id not in texts:
        message = f"{name} is not one of the other concepts; they are {', '.join(texts)}."
        return [refused("unknown-name", message)]
    if len(quote) > MAX_QUOTE_CHARACTERS:
        message = f"{name}: its quote is longer than {MAX_QUOTE_CHARACTERS} characters; copy one sentence."
        return [refused("too-long", message)]
    return within(f"{name}: ", Quotable(texts[concept_id]).problems(quote))
