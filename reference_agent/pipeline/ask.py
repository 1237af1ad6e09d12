"""Answering one question from a bundle, and filing the answer."""

from contextlib import aclosing, closing
from dataclasses import dataclass, field

from reference_agent.agents.ask.agent import ask, checked_question, left_out
from reference_agent.agents.models import Model, ModelFailure
from reference_agent.errors import BundleError
from reference_agent.guards.contributions import CitedQuote, Refusal, save_synthesis
from reference_agent.okf.bundle import Bundle
from reference_agent.pipeline.writing import transaction
from reference_agent.retrieval.library import Library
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
    question, reply = checked_question(question), Reply()
    with closing(Library(bundle)) as library:
        reply.warnings += library.skipped()
        try:
            async with aclosing(model):
                verdict = await ask(model, library, question)
        except ModelFailure as failure:
            reply.errors.append(str(failure))
            return reply
        finally:
            reply.model_calls = model.calls
        reply.warnings += [f"In the answer's SQL: {each}" for each in library.warnings_on(verdict.sound.text)]
    answer = verdict.sound
    reply.known = answer.known and bool(answer.text)
    reply.answer, reply.citations = answer.text, answer.citations
    reply.errors += left_out(verdict)
    reply.warnings += answer.warnings
    if save and (reply.errors or not reply.known):
        reply.warnings.append("Nothing is saved: only an answer that passes every check is filed.")
    elif save:
        by = actor(model.name)
        try:
            with transaction(bundle.root) as workspace:
                reply.saved = save_synthesis(workspace, question, answer.text, answer.citations, by=by)
        except (Refusal, BundleError, OSError) as error:  # the answer is paid for, so it is still shown
            reply.errors.append(f"The answer is not saved. {error}")
    return reply
