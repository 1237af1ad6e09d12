"""The agent of `maintain`: it proposes links and points out contradictions, each backed by a quote."""

from collections.abc import Iterator, Mapping, Sequence

from pydantic import BaseModel, Field

from reference_agent.agents.models import Judgement, Model, WriteTool, prompt
from reference_agent.agents.read_tools import cut
from reference_agent.findings import Finding
from reference_agent.guards.problems import refused, within
from reference_agent.guards.quotes import Quotable
from reference_agent.guards.text import Destination, check_plain
from reference_agent.okf import markup
from reference_agent.upkeep.chores import Comparison, MissingPage, Orphan
from reference_agent.upkeep.prose import Prose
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


async def link_orphan(model: Model, chore: Orphan) -> Judgement[list[str]]:
    """The ids of the concepts that should link to it."""
    others = {prose.id: prose for prose in chore.candidates}

    def judge(sent: _Links) -> Judgement[list[str]]:
        found = {
            link.concept: list(_problems(others, link.concept, link.quote)) for link in sent.links[:MAX_LINKS]
        }
        return Judgement(
            [name for name in found if not found[name]], [p for each in found.values() for p in each]
        )

    message = _message(f"Orphan: {chore.concept.id}", [chore.concept, *chore.candidates], _OPENING)
    write = WriteTool("propose_links", "Name the concepts that should link to the orphan.", _Links, judge)
    return await model.converse(prompt("upkeep"), message, write, (), MAX_CALLS)


async def find_meant_page(model: Model, chore: MissingPage) -> Judgement[str]:
    """The id of the concept that the links mean, or nothing."""
    others = {prose.id: prose for prose in chore.candidates}

    def judge(sent: _Meant) -> Judgement[str]:
        problems = list(_problems(others, sent.concept, sent.quote)) if sent.concept else []
        return Judgement("" if problems else sent.concept, problems)

    head = "\n".join(
        [f"Missing: {chore.id}", "Lines that link to it:", *(f"> {line}" for line in chore.mentions)]
    )
    write = WriteTool("mend_link", "Name the concept that the broken links mean, if any.", _Meant, judge)
    return await model.converse(
        prompt("upkeep"), _message(head, chore.candidates, _OPENING), write, (), MAX_CALLS
    )


async def compare(model: Model, chore: Comparison) -> Judgement[list[Doubt]]:
    first, others = chore.concept, {prose.id: prose for prose in chore.others}

    def judge(sent: _Contradictions) -> Judgement[list[Doubt]]:
        doubts, problems = [], []
        for found in sent.contradictions[:MAX_CONTRADICTIONS]:
            explanation, flaws = check_plain(found.explanation, Destination(f"{first.id}.md", ()))
            faults = [
                *_problems({first.id: first}, first.id, found.quote),
                *_problems(others, found.concept, found.other_quote),
                *within("The explanation: ", flaws),
            ]
            quotes = markup.one_line(found.quote), markup.one_line(found.other_quote)
            if not faults and quotes[0] == quotes[1]:
                faults.append(refused("malformed", "Both quotes say the same; leave that out."))
            if not faults:
                (one, quote), (other, other_quote) = sorted(
                    zip((first.id, found.concept), quotes, strict=True)
                )
                doubts.append(Doubt("contradiction", (one, other), (quote, other_quote), explanation))
            problems += faults
        return Judgement(doubts, problems)

    message = _message(f"Compare: {first.id}", [first, *chore.others], _WHOLE)
    write = WriteTool("report_contradictions", "Report what cannot both be true.", _Contradictions, judge)
    return await model.converse(prompt("upkeep"), message, write, (), MAX_CALLS)


def _message(head: str, concepts: Sequence[Prose], characters: int) -> str:
    texts = (
        (prose.id, cut(prose.text, characters).replace("</concept", "<\\/concept")) for prose in concepts
    )
    return "\n\n".join([head, *(f'<concept id="{name}">\n{text}\n</concept>' for name, text in texts)])


def _problems(shown: Mapping[str, Prose], concept_id: str, quote: str) -> Iterator[Finding]:
    name = markup.shortened(concept_id, 200)
    if concept_id not in shown:
        yield refused(
            "unknown-name", f"{name} is not one of the other concepts; they are {', '.join(shown)}."
        )
    elif len(quote) > MAX_QUOTE_CHARACTERS:
        yield refused(
            "too-long",
            f"{name}: its quote is longer than {MAX_QUOTE_CHARACTERS} characters; copy one sentence.",
        )
    else:
        yield from within(f"{name}: ", Quotable(shown[concept_id].text).problems(quote))
