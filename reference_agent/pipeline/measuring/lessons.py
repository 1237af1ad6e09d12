"""The steps that screen and test agents' suggestions, and that test the accepted queries."""

import asyncio
from collections.abc import Collection
from dataclasses import replace
from functools import partial

from reference_agent.catalog import TableRef
from reference_agent.catalog.claims import Outcome
from reference_agent.catalog.suggestions import Suggestion
from reference_agent.documents.lessons.queries import BROKEN_KEY, AcceptedQuery, accepted_queries, mark_broken
from reference_agent.documents.privacy.prose_removal import finder
from reference_agent.documents.reading.view import BundleView
from reference_agent.engines.protocol import QUERY_SECONDS, NotAffordable, OverLimit, QueryError, Row
from reference_agent.evidence.claims.suggestions import NotRun, Refuted, quotes_private, tested
from reference_agent.evidence.review import engine_refusal, privacy_test, review
from reference_agent.okf import markup
from reference_agent.pipeline.run import Run
from reference_agent.sql.checks import SAFETY
from reference_agent.sql.checks.query import Query
from reference_agent.sql.parsing import resolve, tables_in
from reference_agent.store import suggestions
from reference_agent.store.cached import Cached


def screen_suggestions(run: Run) -> None:
    """One that quotes a value which has become private goes. The decision on it stands without it."""
    state, secrets = run.workspace.state, finder(run.withdrawn)
    for each in suggestions.all_suggestions(state):
        if (secrets and secrets.search(f"{each.text} {each.sql} {each.verdict.detail}")) or quotes_private(
            each, run.knowledge
        ):
            suggestions.forget(state, each)
            run.notice(each.concept, "A value became private, so an agent's suggestion was removed.")


async def try_lessons(run: Run, covered: Collection[TableRef]) -> None:
    workspace = run.workspace
    waiting, accepted = suggestions.waiting(workspace.state), accepted_queries(workspace.concepts)
    if not (waiting or accepted):
        return
    tester = _Tester(run, covered)
    await run.each("Testing suggestions", {each.id: each for each in waiting}, tester.suggestion)
    await run.each("Testing accepted queries", {each.concept: each for each in accepted}, tester.query)


class _Tester:
    def __init__(self, run: Run, covered: Collection[TableRef]) -> None:
        assert run.source
        self._run, self._source, self._covered = run, run.source, covered
        self._view = BundleView(run.workspace.live_concepts, run.workspace.state)
        self._knowledge = replace(self._view.knowledge[0], privacy=run.privacy)

    async def suggestion(self, suggestion: Suggestion) -> None:
        """The engine sees it once. Its names are looked at in each run."""
        knowledge, state = self._knowledge, self._run.workspace.state
        table = state.decisions.ref_now(suggestion.table)
        if table in knowledge.catalog.ids:
            suggestion = replace(suggestion, table=table, concept=knowledge.catalog.ids[table])
        verdict, sql = suggestion.verdict, suggestion.sql
        is_new = verdict.outcome is Outcome.UNCHECKED and not verdict.obstacle
        is_stale = sql and not suggestion.join and review(sql, knowledge, rules=SAFETY)
        if sql and (is_stale or (is_new and table in self._covered)):
            suggestion = await asyncio.to_thread(tested, suggestion, knowledge, self._source, self._first_row)
        suggestions.keep(state, suggestion)

    async def query(self, query: AcceptedQuery) -> None:
        """The engine sees it when it is new or changed, or one of its tables was measured."""
        run, knowledge = self._run, self._knowledge
        if found := review(query.sql, knowledge, rules=SAFETY):
            return self._mark(query, found[0].text)
        tables = [knowledge.catalog.by_ref[ref] for ref in sorted(tables_in(query.sql, knowledge.catalog))]
        measured = [self._view.measurement(knowledge.catalog.ids[table.ref]) for table in tables]
        if not (all(measured) and any(table.ref in self._covered for table in tables)):
            return None
        inputs = query.sql, [(each.profile, each.at, each.remeasured_at) for each in measured if each]
        problem, task = query.problem, f"query {query.concept}"
        if run.stamps(tables[0].ref).is_due(Cached(task, problem, inputs)):
            try:
                await asyncio.to_thread(self._first_row, query.sql)
                problem = ""
            except Refuted as error:
                problem = markup.one_line(str(error))
            except NotRun as error:
                problem = ""
                run.notice(query.concept, f"Its query was not run. {error}")
            run.stamps(tables[0].ref).keep(Cached(task, problem, inputs))
        return self._mark(query, problem)

    def _mark(self, query: AcceptedQuery, problem: str) -> None:
        problem = markup.one_line(problem)
        change = partial(mark_broken, sql=query.sql, problem=problem)
        why = "its query fails" if problem else "its query runs again"
        if problem or BROKEN_KEY in self._run.workspace.concepts[query.concept].fields:
            self._run.edit(query.concept, lambda draft: change(draft.document), why)
        if problem:
            self._run.notice(query.concept, f"Its query fails. {problem}")

    def _first_row(self, sql: str) -> Row | None:
        knowledge, allowance = self._knowledge, self._run.rule_allowance
        try:
            if allowance and not allowance.affords(sql):
                raise NotRun("It would cost more than its share of the budget.")
            return next(iter(self._source.run_untrusted(sql, 1, QUERY_SECONDS).rows), None)
        except (NotAffordable, OverLimit):
            raise NotRun("It is over the budget, or takes too long.") from None
        except QueryError as error:
            query = Query(resolve(sql, knowledge.catalog), knowledge, privacy_test(knowledge))
            raise Refuted(engine_refusal(error, sql, query).text) from None
