"""Answering one question from a bundle, and filing the answer."""

from contextlib import closing
from dataclasses import dataclass, field

from reference_agent.agents.ask.agent import CitedQuote, ask
from reference_agent.agents.models import Model, ModelFailure
from reference_agent.errors import UsageError
from reference_agent.guards.contributions import Refusal, save_synthesis
from reference_agent.okf.bundle import Bundle
from reference_agent.okf.errors import BundleError
from reference_agent.okf.markup import one_line
from reference_agent.pipeline.writing import transaction
from reference_agent.retrieval.library import Library
from reference_agent.retrieval.ranking import MAX_QUERY_CHARACTERS
from reference_agent.store.workspace import actor


@dataclass
class Reply:
    known: bool = False
    answer: str = ""  # empty if the model failed, or nothing that it said passed the checks
    citations: list[CitedQuote] = field(default_factory=list)
    saved: str | None = None  # the new concept's id
    warnings: list[str] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)
    model_calls: int = 0


async def answer_question(bundle: Bundle, question: str, model: Model, save: bool) -> Reply:
    question, reply = one_line(question), Reply()
    if not 0 < len(question) <= MAX_QUERY_CHARACTERS:
        raise UsageError(f"Ask a question of 1 to {MAX_QUERY_CHARACTERS:,} characters.")
    with closing(Library(bundle)) as library:
        reply.warnings += library.skipped()
        try:
            verdict = await ask(model, library, question)
        except ModelFailure as failure:
            reply.errors.append(str(failure))
            return reply
        finally:
            reply.model_calls = model.calls
            await model.close()
        reply.warnings += [f"In the answer's SQL: {each}" for each in library.warnings_on(verdict.sound.text)]
    answer = verdict.sound
    reply.known, reply.answer, reply.citations = (
        answer.known and bool(answer.text),
        answer.text,
        answer.citations,
    )
    reply.errors += [f"Left out of the answer. {problem.text}" for problem in verdict.problems]
    if answer.sql_unchecked:
        reply.warnings.append("The bundle lists no columns, so those in the SQL could not be checked.")
    if save and (reply.errors or not reply.known):
        reply.warnings.append("Nothing is saved: only an answer that passes every check is filed.")
    elif save:
        quotes = [(citation.id, citation.quote) for citation in answer.citations]
        try:
            with transaction(bundle.root) as workspace:
                reply.saved = save_synthesis(workspace, question, answer.text, quotes, by=actor(model.name))
        except (Refusal, BundleError, OSError) as error:  # the answer is paid for, so it is still shown
            reply.errors.append(f"The answer is not saved. {error}")
    return reply
