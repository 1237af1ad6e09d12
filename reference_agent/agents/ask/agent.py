"""The agent that answers a question from a bundle, and the checks on its answer."""

import functools
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from pydantic import BaseModel, ConfigDict, Field

from reference_agent.agents.models import Judgement, Model, WriteTool, prompt
from reference_agent.agents.sql_runs import SqlRuns
from reference_agent.documents.reading.view import BundleView
from reference_agent.errors import UsageError
from reference_agent.evidence.review.code_blocks import queries_in
from reference_agent.findings import Finding
from reference_agent.guards.contributed_text import TextGuard
from reference_agent.guards.contributions import CitedQuote
from reference_agent.guards.problems import refused, within
from reference_agent.guards.quotes import Quotable
from reference_agent.okf import markup
from reference_agent.okf.markup import shortened
from reference_agent.querying.results import QueryResult
from reference_agent.retrieval.library import Library, as_id
from reference_agent.retrieval.ranking import MAX_QUERY_CHARACTERS
from reference_agent.sql.parsing import trimmed
from reference_agent.store.body import Body, blocks_of
from reference_agent.store.migrations import open_state

MAX_CALLS = 10
MAX_CITATIONS = 20
MAX_QUOTE_CHARACTERS = 600
MAX_ANSWER_CHARACTERS = 20_000

_CONTEXT_TOKENS = 3_000
_EARLIER_CHARACTERS = 3_000  # of each earlier answer
_STEPS = {
    "list_folder": "Listing the folder",
    "search": "Searching for",
    "read_concept": "Reading",
    "links": "Following the links of",
    "join_path": "Finding the joins between",
    "check_sql": "Checking",
    "metric_sql": "Writing the query for",
    "run_sql": "Running",
}
_READ_AHEAD = 3  # concepts in the first message, so that most questions cost one call


class _Arguments(BaseModel):
    # A model tends to skip what is optional, and then needs a second call.
    model_config = ConfigDict(json_schema_extra={"required": ["known", "text", "citations"]})

    known: bool = Field(description="False if the bundle does not hold the answer.")
    text: str = Field(description="The answer, in markdown.")
    citations: list[CitedQuote] = Field(
        default=[],
        description="Each is a concept's id and one of its sentences or table rows, word for word.",
        json_schema_extra={"maxItems": MAX_CITATIONS},
    )


@dataclass(frozen=True)
class CitedAnswer:
    known: bool
    text: str  # markdown; its links count from the bundle's root. Empty if nothing passed the checks.
    citations: list[CitedQuote]
    warnings: Sequence[str] = ()
    sql: str = ""  # the last query of the text, if it was run
    result: QueryResult | None = None  # of that query


@dataclass(frozen=True)
class Turn:
    question: str
    answer: str


@dataclass(frozen=True)
class ChatSetting:
    """A question in a chat. There, an answer's SQL must also pass `check`, which otherwise only warns."""

    earlier: Sequence[Turn]
    on_step: Callable[[str], None]
    runs: SqlRuns | None = None  # if the model may query. Then the answer's last query is run, not checked.


async def ask(
    model: Model, library: Library, question: str, chat: ChatSetting | None = None
) -> Judgement[CitedAnswer]:
    guard, earlier = _AnswerGuard(library, chat), chat.earlier if chat else ()
    runs = chat.runs if chat else None
    # A follow-up such as "and by month?" names nothing that a search could find.
    topic = shortened(
        " ".join([question, *(turn.question for turn in reversed(earlier))]), MAX_QUERY_CHARACTERS
    )
    guard.tell("Looking the question up")
    matches = [guard.told(guard.read_concept)(name) for name in library.best_matches(topic, _READ_AHEAD)]
    message = "\n\n".join(
        [
            f"Question: {question}",
            *(_earlier(turn) for turn in earlier),
            f"<context>\n{library.context(topic, _CONTEXT_TOKENS)}\n</context>",
            f"<index>\n{library.list_folder()}\n</index>",
            f"<search>\n{library.search(topic)}\n</search>",
            *(f"<concept>\n{text}\n</concept>" for text in matches),
        ]
    )
    write = WriteTool("answer", "Give the final answer, with its citations.", _Arguments, guard.judge)
    tools: tuple[Callable[..., str], ...] = (
        library.list_folder,
        library.search,
        guard.read_concept,
        library.links,
        library.join_path,
        library.check_sql,
        library.metric_sql,
        *([runs.run_sql] if runs else []),
    )
    guard.tell("Asking the model")
    return await model.converse(
        prompt("ask", bool(runs)), message, write, list(map(guard.told, tools)), MAX_CALLS
    )


def checked_question(typed: str) -> str:
    question = markup.one_line(typed)
    if not 0 < len(question) <= MAX_QUERY_CHARACTERS:
        raise UsageError(f"Ask a question of 1 to {MAX_QUERY_CHARACTERS:,} characters.")
    return question


def left_out(verdict: Judgement[CitedAnswer]) -> list[str]:
    return [f"Left out of the answer. {problem.text}" for problem in verdict.problems]


def _earlier(turn: Turn) -> str:
    question, answer = shortened(turn.question, MAX_QUERY_CHARACTERS), turn.answer[:_EARLIER_CHARACTERS]
    return f"<earlier>\nThey asked: {question}\nYou answered: {answer}\n</earlier>"


class _AnswerGuard:
    """Remembers what the model was shown, since only that can be cited."""

    def __init__(self, library: Library, chat: ChatSetting | None) -> None:
        self._library, self._chat = library, chat
        self._shown: dict[str, list[str]] = defaultdict(list)

    def tell(self, step: str) -> None:
        if self._chat:
            self._chat.on_step(step)

    def told(self, tool: Callable[..., str]) -> Callable[..., str]:
        """The tool, with each use as a step of the chat."""

        @functools.wraps(tool)
        def use(*given: object, **named: object) -> str:
            texts = [value for value in (*given, *named.values()) if value and isinstance(value, str)]
            self.tell(shortened(f"{_STEPS[tool.__name__]} {', '.join(texts)}", 120))
            return tool(*given, **named)

        return use

    def read_concept(self, id: str, section: str = "", page: int = 1) -> str:
        """Read a concept by its id, such as tables/orders, or only the section with the given heading."""
        reply = self._library.read_concept(id, section, page)
        self._shown[as_id(id)].append(reply.partition("\n\n")[2])
        return reply

    @functools.cached_property
    def _guard(self) -> TextGuard:
        bundle = self._library.bundle
        concepts = bundle.scan().concepts
        return TextGuard(BundleView(concepts, open_state(bundle, concepts)), "index.md")

    def judge(self, sent: _Arguments) -> Judgement[CitedAnswer]:
        if not 0 < len(sent.text.strip()) <= MAX_ANSWER_CHARACTERS:
            problem = refused("malformed", f"Write an answer of 1 to {MAX_ANSWER_CHARACTERS:,} characters.")
            return Judgement(CitedAnswer(sent.known, "", []), [problem])
        written = self._with_its_query("\n".join(sent.text.strip().splitlines()), sent.known)
        checked = list(map(self._guard.check, blocks_of(written)))
        blocks = [block for block, found in checked if not found]
        problems = [problem for _, found in checked for problem in found]
        sql, result = "", None
        if self._chat:
            self.tell("Checking the answer")
            findings = [self._library.warnings_on(block.text) for block in blocks]
            last = max((at for at, block in enumerate(blocks) if queries_in(block.text)), default=None)
            if self._chat.runs and last is not None:
                sql = trimmed(queries_in(blocks[last].text)[-1].text)
                result, findings[last] = self._run(self._chat.runs, sql)
            problems += [refused("bad-sql", f"Its SQL: {each}") for found in findings for each in found]
            blocks = [block for block, found in zip(blocks, findings, strict=True) if not found]
        quotes = []
        for citation in sent.citations[:MAX_CITATIONS]:
            concept_id = as_id(citation.id)
            if found := self._citation_problems(concept_id, citation.quote):
                problems += within(f"The citation of {shortened(concept_id, 200)}: ", found)
            else:
                quotes.append(CitedQuote(concept_id, shortened(citation.quote, MAX_QUOTE_CHARACTERS)))
        if sent.known and not quotes:
            blocks = []
            message = "No citation supports the answer. Cite what you read, or set `known` to false."
            problems.append(refused("unsupported", message))
        body = Body("")
        body.sections[0].insert(0, blocks)
        text = markup.printable(str(body)).strip()
        warnings = []
        if "```sql" in text and not any(t.columns for c in self._guard.view.catalogs for t in c.tables):
            warnings.append("The bundle lists no columns, so those in the SQL could not be checked.")
        answer = CitedAnswer(sent.known, text, list(dict.fromkeys(quotes)), warnings)
        return Judgement(replace(answer, sql=sql, result=result) if text and result else answer, problems)

    def _with_its_query(self, text: str, is_known: bool) -> str:
        """The reader must see where the figures come from."""
        results = self._chat.runs.results if self._chat and self._chat.runs else {}
        ran = [sql for sql, result in results.items() if result.rows is not None]
        return f"{text}\n\n{markup.fenced(ran[-1])}" if ran and is_known and not queries_in(text) else text

    def _run(self, runs: SqlRuns, sql: str) -> tuple[QueryResult | None, list[str]]:
        """Its result, or what the model must hear. A finding that the model has seen may remain."""
        is_new = sql not in runs.results
        result = runs.result_of(sql)
        if result.rows is None or (is_new and result.findings):
            return None, [f"{each.text} {each.effect or ''}".strip() for each in result.findings]
        return result, []

    def _citation_problems(self, concept_id: str, quote: str) -> list[Finding]:
        if concept_id not in self._shown:
            return [refused("unsupported", "that concept was not read; call read_concept first.")]
        return Quotable("\n".join(self._shown[concept_id])).problems(quote)
