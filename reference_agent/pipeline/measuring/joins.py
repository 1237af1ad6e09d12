"""The step that brings the store of joins up to date, measuring only what a change bears on."""

import asyncio
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property, partial
from secrets import token_hex

from reference_agent.catalog import Join, Measurement, Origin, TableRef
from reference_agent.documents.joins import join_text
from reference_agent.engines.protocol import budget_flag
from reference_agent.evidence.joins import stated
from reference_agent.evidence.joins.discovery import Discovery, ParentResult
from reference_agent.evidence.joins.families import Families
from reference_agent.evidence.joins.meter import FAILED, Meter, Question, has_private_column, was_skipped
from reference_agent.evidence.joins.modelled import ModelledJoins
from reference_agent.evidence.joins.succession import inferred_joins, still_holds, succeeding
from reference_agent.evidence.privacy.columns import private_columns
from reference_agent.pipeline.arguments import Arguments
from reference_agent.pipeline.measuring.join_notes import SavedNotes
from reference_agent.pipeline.measuring.profiles import Evidence
from reference_agent.pipeline.run import Run
from reference_agent.pipeline.scope.coverage import Coverage
from reference_agent.sql.conditions import BadCondition, condition_tree
from reference_agent.sql.joins import on_clause
from reference_agent.store.cached import Cached
from reference_agent.store.joins import (
    AWAITS_ENGINE,
    AWAITS_RUN,
    ENDS_ARE_GONE,
    Pair,
    Search,
    is_deletion,
    is_restated,
    pair_of,
)
from reference_agent.store.state import fingerprint


class JoinFinder:
    def __init__(self, run: Run, coverage: Coverage, evidence: Evidence, options: Arguments) -> None:
        self._run, self._coverage, self._evidence = run, coverage, evidence
        self._store, self._catalog, self._force = run.joins.store, run.catalog, options.force

    async def recheck_weakened(self) -> None:
        """Measure the weakened joins whose tables have changed. A recovery makes its tables due."""
        # A stored row count of 0 would make the meter skip the query, though rows may have returned.
        profiles = {ref: replace(profile, rows=None) for ref, profile in self._run.profiles.items()}
        meter = Meter.of(replace(self._run.knowledge, profiles=profiles), self._run.source)
        for pair, record in list(self._store.records.items()):
            weak = [
                join for join in self._store.between(pair) if join.is_weakened and self._can_measure(join)
            ]
            if not weak or (record.versions and record.versions == self._versions(pair)):
                continue
            for old in filter(self._ends_exist, weak):
                new = succeeding(old, await asyncio.to_thread(meter.measure, old))
                if new.match is not None and not still_holds(old, new):
                    self._store.keep(new)
                if not new.is_weakened:
                    self._evidence.also_due.update(pair)

    async def measure(self) -> None:
        """Stated joins go first, so that guesses do not spend their share of the byte budget."""
        if self._force:  # it brings back the join documents that a person deleted
            for claim in filter(is_deletion, self._store.decisions.history()):
                self._store.decisions.take_back(claim)
            self._store.follow_decisions()
            self._run.workspace.journal.forget_counts()
        changed = {ref for ref, measured in self._evidence.current.items() if self._is_due(ref, measured)}
        meter = Meter.of(self._run.knowledge, self._run.source)
        meter.notes = SavedNotes(self._run.workspace.journal, self._version)
        meter.progress = partial(self._run.progress, "Measuring joins")
        earlier = [join for join in self._store if self._ends_exist(join)]
        joins, skipped = await asyncio.to_thread(self._stated, earlier, changed, meter)
        found, answers = await asyncio.to_thread(self._inferred, earlier, changed, meter)
        # A person's join is kept, unshown, while its table or column is missing, in case that returns.
        dormant = (
            join for join in self._store if join.origin is Origin.PERSON and not self._ends_exist(join)
        )
        self._replace_all([*joins, *found, *(replace(j.bare, unmeasured=ENDS_ARE_GONE) for j in dormant)])
        answers += (ParentResult(join.table, join.columns, skipped=join) for join in skipped)
        searches = self._updated_searches(answers, changed)
        await self._evidence.choose_keys()
        await self._evidence.follow_privacy()
        self._settle(searches)
        if not (meter.source.time_budget and meter.source.time_budget.is_used_up):
            self._run.workspace.journal.forget_counts()

    def _version(self, ref: TableRef) -> str:
        measured = self._evidence.current.get(ref)
        if measured is None:
            return token_hex(8)
        return fingerprint(
            _figures(measured), measured.at, measured.remeasured_at, self._evidence.checksum(ref)
        )

    def _settle(self, searches: list[Search]) -> None:
        """Once privacy has followed the joins: withhold values, mark the searches as done, and report."""
        measured = [join for record in self._store.records.values() for join in record.joins]
        for join in (join for join in measured if join.orphans and not self._may_show_values(join)):
            self._store.keep(replace(join, orphans=()))
        for search in searches:
            self._keep_search(search)
        for ref in self._coverage.gone.keys() & self._store.searches.keys():
            self._store.forget_search(ref)
        for ref in self._evidence.current:
            self._report(ref)

    def _keep_search(self, search: Search) -> None:
        self._store.save_search(search)
        if measured := self._evidence.current.get(search.table):
            self._run.stamps(search.table).keep(self._cached(search, measured))

    def _cached(self, search: Search, measured: Measurement) -> Cached[Search]:
        budget = self._evidence.budget if search.skipped else ""
        lineage, ref = self._run.lineage, search.table
        place = [(self._run.layers[ref], sorted(lineage.inputs(ref)))] if ref in self._run.layers else []
        return Cached("joins", search, (_figures(measured), budget, *place))

    @cached_property
    def _claimed(self) -> list[Join]:
        claims = (checked.claim for checked in self._run.claims)
        declared = stated.declared_joins(self._catalog, self._evidence.current.keys())
        return [*declared, *stated.claimed_joins(claims, self._catalog)]

    @cached_property
    def _modelled(self) -> ModelledJoins:
        sure = [join for join in self._claimed if join.origin.is_documentation]
        return ModelledJoins(Families(self._run.knowledge, self._evidence.key_hints), sure)

    def _stated(
        self, earlier: list[Join], changed: set[TableRef], meter: Meter
    ) -> tuple[list[Join], list[Join]]:
        """All joins but the inferred ones, measured where due; and those that could not be measured.

        One from a foreign key or a claim is dropped once its origin no longer states it.
        """
        current, made = self._evidence.current.keys(), [*self._claimed, *self._modelled.joins]
        known = defaultdict(list)
        for join in earlier:
            known[pair_of(join)].append(join)
        joins = [
            next(
                (old for old in known[pair_of(join)] if is_restated(old, join)),
                replace(join, unmeasured=AWAITS_RUN),
            )
            for join in made
            if self._ends_exist(join) and self._catalog.ids.keys() >= set(pair_of(join))
        ]
        for join in earlier:
            is_unseen = join.origin.names_only_columns and not current >= set(pair_of(join))
            if is_unseen or join.origin in (Origin.PERSON, Origin.PAGE, Origin.MODEL):
                joins.append(join)

        def is_due(old: Join) -> bool:
            is_new = old.unmeasured in (AWAITS_RUN, AWAITS_ENGINE, ENDS_ARE_GONE)
            return self._can_measure(old) and (is_new or not changed.isdisjoint(pair_of(old)))

        due = list(filter(is_due, dict.fromkeys(joins)))
        questions = [Question(j.table, pair_of(j), partial(stated.measure_stated, j, meter)) for j in due]
        new = dict(zip(due, meter.answer(questions), strict=True))
        now = [succeeding(old, new[old]) if old in new else old for old in dict.fromkeys(joins)]
        return now, list(filter(was_skipped, new.values()))

    def _inferred(
        self, earlier: list[Join], changed: set[TableRef], meter: Meter
    ) -> tuple[list[Join], list[ParentResult]]:
        searches, rejects = self._store.searches, self._store.rejects
        may_guess = self._modelled.may_guess
        inferred = [j for j in earlier if j.origin is Origin.DATA and not rejects(j) and may_guess(j)]
        # These wait, unmeasured and unshown, in case the decision is taken back.
        rejected = [join for join in earlier if join.origin is Origin.DATA and rejects(join)]
        # Only a document vouches for a join whose search is lost. It stays if it is inferred again.
        unconfirmed = [join for join in inferred if join.table not in searches and self._can_measure(join)]
        held = [join for join in inferred if join.table in searches or not self._can_measure(join)]
        tied = [join for search in searches.values() for tie in search.ties for join in tie]
        answers = Discovery(meter, changed, [*held, *tied], rejects, may_guess, self._run.layers).answers()
        untested = {(answer.table, answer.columns[0]) for answer in answers if answer.skipped}
        held += (join for join in unconfirmed if (join.table, join.columns[0]) in untested)
        found = [answer.join for answer in answers if answer.join]
        return [*inferred_joins(held, found, meter, changed), *rejected], answers

    def _replace_all(self, joins: Iterable[Join]) -> None:
        by_pair = defaultdict(list)
        for join in joins:
            before = () if self._force else self._store.record(pair_of(join)).joins
            by_pair[pair_of(join)].append(next((old for old in before if still_holds(old, join)), join))
        for pair in sorted(by_pair.keys() | self._store.records.keys()):
            is_weakened = any(join.is_weakened for join in by_pair[pair])
            versions = self._versions(pair) if is_weakened else ""
            self._store.save(replace(self._store.record(pair), joins=tuple(by_pair[pair]), versions=versions))

    def _updated_searches(self, answers: Iterable[ParentResult], changed: set[TableRef]) -> list[Search]:
        """The searches that this run's answers concern, with those answers in place of the earlier ones."""
        by_table: dict[TableRef, list[ParentResult]] = {ref: [] for ref in changed}
        for answer in answers:
            by_table.setdefault(answer.table, []).append(answer)
        searches = []
        for ref, found in by_table.items():
            old = Search(ref, among=self._among) if ref in changed else self._store.searches[ref]
            asked = {answer.columns[0] for answer in found}
            ties = [tie for tie in old.ties if tie[0].columns[0] not in asked]
            ties += (answer.tied for answer in found if answer.tied)
            left = [join for join in old.skipped if join.columns[0] not in asked]
            left += sorted({a.skipped for a in found if a.skipped}, key=lambda join: join.identity)
            searches.append(replace(old, ties=tuple(ties), skipped=tuple(left)))
        return searches

    def _report(self, ref: TableRef) -> None:
        run, concept_id = self._run, self._coverage.ids[ref]
        for join in filter(self._ends_exist, self._store.searches.get(ref, Search(ref)).skipped):
            problem = f"{on_clause(join, self._catalog)} was not measured: {join.unmeasured}."
            if join.unmeasured == FAILED:
                run.fail(concept_id, f"{problem} The next run tries again.")
            else:
                run.notice(concept_id, f"{problem} Raise {budget_flag(run.source)}.")
        for tie in self._store.ties(ref):
            clause = on_clause(tie[0], self._catalog, [join.to_table for join in tie])
            command = f'reference-agent join add "{clause}"'
            run.notice(concept_id, f"{join_text.tie_text(tie)} Choose one, as in: {command}")
        for join in (join for join in self._store.touching(ref) if join.table == ref and join.is_weakened):
            run.notice(
                concept_id, f"{on_clause(join, self._catalog)} has weakened. {join_text.warning(join)}"
            )

    def _is_due(self, ref: TableRef, measured: Measurement) -> bool:
        search = self._store.searches.get(ref)
        if self._force or search is None or self._run.stamps(ref).is_due(self._cached(search, measured)):
            return True
        if ref in self._evidence.measured_for_free:
            return True  # values may change where no figure does, and looking is free
        if any(j.origin is Origin.DATA and j.unmeasured == AWAITS_RUN for j in self._store.touching(ref)):
            return True  # its rejection was taken back
        if search.among not in ("", self._among):
            return True  # its last search ran with other tables left out
        if any(
            self._store.rejects(join) or not self._ends_exist(join) for tie in search.ties for join in tie
        ):
            return True
        return any(join.unmeasured == FAILED for join in search.skipped)

    @cached_property
    def _among(self) -> str:
        """A fingerprint of the tables that have a profile in this run; empty if all have."""
        current = self._evidence.current.keys()
        return "" if current >= self._catalog.ids.keys() else fingerprint(sorted(current))

    def _may_show_values(self, join: Join) -> bool:
        """Whether its orphans may be shown. This run's privacy flags also apply to a left-out table."""
        run = self._run
        for ref, columns in join.ends:
            table = self._catalog.by_ref.get(ref)
            if table and not private_columns(table, run.privacy).keys().isdisjoint(columns):
                return False
        is_measured = run.profiles.keys() >= set(pair_of(join))
        return not (run.privacy.no_samples or (is_measured and has_private_column(join, run.profiles)))

    def _can_measure(self, join: Join) -> bool:
        return self._evidence.current.keys() >= set(pair_of(join)) and not self._store.rejects(join)

    def _ends_exist(self, join: Join) -> bool:
        is_readable = True
        for ref, columns in join.ends:
            table = self._catalog.by_ref.get(ref)
            if ref in self._coverage.gone or (
                table and table.columns and set(columns) - table.by_name.keys()
            ):
                return False
            is_readable &= bool(table and table.columns)
        try:
            return not (join.on and is_readable) or bool(condition_tree(join, self._catalog))
        except BadCondition:
            return False

    def _versions(self, pair: Pair) -> str:
        """A fingerprint of both tables' data. Empty if the source cannot tell whether they have changed."""
        versions = [table.data_version if (table := self._catalog.by_ref.get(ref)) else None for ref in pair]
        return fingerprint(versions) if all(versions) else ""


def _figures(measured: Measurement) -> str:
    """A fingerprint of all the figures that the search for a table's parents uses."""
    profile = measured.profile
    columns = {
        name: (c.distinct, c.null_share, c.low, c.high, c.values) for name, c in profile.columns.items()
    }
    return fingerprint(
        measured.inputs, measured.data_version, profile.rows, profile.scope, profile.key, columns
    )
