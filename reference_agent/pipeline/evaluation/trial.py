"""Each question is answered twice, and both answers are run against the gold query's result."""

import asyncio
from collections.abc import Sequence
from contextlib import AsyncExitStack, aclosing, closing
from dataclasses import dataclass, field

from reference_agent.agents.failures import NoUsableAnswer
from reference_agent.agents.models import Model, ModelFailure
from reference_agent.agents.task.agent import answer_with_sql
from reference_agent.engines import NotAffordable, Row
from reference_agent.errors import SourceLost
from reference_agent.findings import Finding
from reference_agent.okf.bundle import Bundle
from reference_agent.pipeline.arguments import Arguments
from reference_agent.pipeline.evaluation.questions import Question
from reference_agent.pipeline.evaluation.results import same_result
from reference_agent.pipeline.evaluation.runner import MAX_TABLES, Failed, Runner
from reference_agent.pipeline.run import Progress, no_progress
from reference_agent.pipeline.scope.coverage import source_of
from reference_agent.retrieval.checking import MAX_CHARACTERS
from reference_agent.retrieval.library import Library
from reference_agent.store.workspace import Workspace


@dataclass
class Score:
    right: int = 0
    wrong: int = 0
    input_tokens: int = 0
    output_tokens: int = 0

    @property
    def accuracy(self) -> float:
        return self.right / max(self.right + self.wrong, 1)


@dataclass(frozen=True)
class Attempt:
    sql: str
    right: bool
    problem: str = ""  # why it has no result


@dataclass(frozen=True)
class QuestionResult:
    question: str
    sql: str  # the gold query
    bundle: Attempt
    schema: Attempt


@dataclass
class Evaluation:
    """These fields are also the `--json` output. It holds no row of any result."""

    model: str
    questions: int  # in the file, those in `failed` too
    bundle: Score = field(default_factory=Score)
    schema: Score = field(default_factory=Score)
    results: list[QuestionResult] = field(default_factory=list)
    failed: list[Finding] = field(default_factory=list)  # questions that count for neither
    notices: list[str] = field(default_factory=list)
    model_calls: int = 0
    bytes_billed: int = 0
    slot_seconds: int = 0


async def evaluate(
    questions: Sequence[Question], options: Arguments, progress: Progress = no_progress
) -> Evaluation:
    async with AsyncExitStack() as stack:
        library = stack.enter_context(closing(Library(Bundle.nonempty(options.out))))
        model = await stack.enter_async_context(aclosing(Model(options.model_options())))
        workspace = Workspace(library.bundle.root)
        source = stack.enter_context(source_of(workspace, options))
        runner = await asyncio.to_thread(Runner, workspace, source, options.table_filter(), options.privacy())
        evaluation = Evaluation(model.name, len(questions))
        examiner = _Examiner(library, runner, model, evaluation)
        for start in range(0, len(questions), size := options.concurrency):
            progress("Answering questions", start, len(questions), "")
            try:
                await examiner.take(questions[start : start + size])
            except SourceLost as error:  # the answers so far are paid for, and the others are not wrong
                evaluation.failed += [Finding("failed", each.text, str(error)) for each in questions[start:]]
                break
        progress("Answering questions", len(questions), len(questions), "")
        evaluation.model_calls, evaluation.bytes_billed = model.calls, source.bytes_billed
        evaluation.slot_seconds = source.slot_seconds
        if runner.is_too_large:
            evaluation.notices.append(
                f"Of over {MAX_TABLES} tables, the schema shows those that `context` chose."
            )
    return evaluation


@dataclass
class _Examiner:
    library: Library
    runner: Runner
    model: Model
    evaluation: Evaluation

    async def take(self, questions: Sequence[Question]) -> None:
        """A few at a time, so that a run that stops early has both answers to the questions it took."""
        golds = [(question, await self._gold(question)) for question in questions]
        sound = [(question, rows) for question, rows in golds if rows is not None]
        contexts = [self.library.context_for(question.text) for question, _ in sound]
        schemas = [await asyncio.to_thread(self.runner.schema, context.concepts) for context in contexts]
        from_schema = await self._ask(self.evaluation.schema, sound, schemas, checks=False)
        from_bundle = await self._ask(self.evaluation.bundle, sound, [c.text for c in contexts], checks=True)
        for (question, _), schema, bundle in zip(sound, from_schema, from_bundle, strict=True):
            if isinstance(schema, str) or isinstance(bundle, str):
                cause = schema if isinstance(schema, str) else str(bundle)
                self.evaluation.failed.append(Finding("failed", question.text, cause))
                continue
            self.evaluation.results.append(QuestionResult(question.text, question.sql, bundle, schema))
            for score, answer in ((self.evaluation.schema, schema), (self.evaluation.bundle, bundle)):
                score.right += answer.right
                score.wrong += not answer.right

    async def _gold(self, question: Question) -> list[Row] | None:
        if not (cause := self.model.stopped):
            try:
                return await asyncio.to_thread(self.runner.run, question.sql)
            except (Failed, NotAffordable) as error:
                cause = f"The gold query failed: {error}"
        self.evaluation.failed.append(Finding("failed", question.text, cause))
        return None

    async def _ask(
        self, score: Score, questions: list[tuple[Question, list[Row]]], texts: list[str], checks: bool
    ) -> list[Attempt | str]:
        read, written = self.model.input_tokens, self.model.output_tokens
        answers = await asyncio.gather(
            *(self._answer(*question, text, checks) for question, text in zip(questions, texts, strict=True))
        )
        score.input_tokens += self.model.input_tokens - read
        score.output_tokens += self.model.output_tokens - written
        return answers

    async def _answer(
        self, question: Question, gold: list[Row], knowledge: str, checks: bool
    ) -> Attempt | str:
        """A sentence if the question cannot be scored, through no fault of the answer."""
        sql = ""
        try:
            sql = await answer_with_sql(
                self.model, question.text, knowledge, self._findings if checks else None
            )
            return Attempt(sql, same_result(gold, await asyncio.to_thread(self.runner.run, sql)))
        except NotAffordable as error:
            return f"An answer was not run: {error}"
        except Failed as error:
            return Attempt(sql, False, str(error))
        except ModelFailure as failure:
            return Attempt(sql, False, str(failure)) if isinstance(failure, NoUsableAnswer) else str(failure)

    def _findings(self, sql: str) -> list[Finding]:
        return self.library.findings(sql[:MAX_CHARACTERS])
