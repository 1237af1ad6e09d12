"""The step that looks for traps, in the tables whose figures or joins have changed."""

import asyncio
from collections.abc import Collection
from contextlib import suppress
from dataclasses import replace
from typing import Any

from reference_agent.catalog import Measurement, Profile, Table, TableRef
from reference_agent.catalog.claims import Deprecated
from reference_agent.catalog.detection import Detected, Patterns
from reference_agent.catalog.knowledge import Knowledge, OnDemand
from reference_agent.catalog.traps import TrapKind
from reference_agent.engines import Source
from reference_agent.engines.protocol import NotAffordable, QueryError, budget_flag, has_no_budget
from reference_agent.evidence.profile.planning import in_budget_order, plan_profiles
from reference_agent.evidence.profile.profiler import profile_table
from reference_agent.evidence.profile.scope import scope_named
from reference_agent.evidence.traps.allowance import Allowance
from reference_agent.evidence.traps.copies import Originals
from reference_agent.evidence.traps.detection import detect
from reference_agent.evidence.traps.subject import Subject
from reference_agent.evidence.traps.unmerged import unmerged_traps
from reference_agent.okf.markup import count
from reference_agent.pipeline.measuring.profiles import Evidence
from reference_agent.pipeline.run import Run
from reference_agent.pipeline.scope.coverage import Coverage
from reference_agent.store.cached import Cached
from reference_agent.store.state import fingerprint

TRAPS = "traps"  # the task of their `Cached`
DETECTORS_VERSION = 2  # raise it when a detector changes, so that stored bundles are looked at again


async def find_traps(
    run: Run, coverage: Coverage, evidence: Evidence, measured: Collection[TableRef]
) -> None:
    """Bring `run.detected` up to date. `measured` names the tables that were profiled in this run."""
    search = _TrapSearch(run, coverage, evidence, measured)
    due = [table for table in in_budget_order(coverage.covered) if search.is_due(table)]
    allowance = await asyncio.to_thread(search.allowance, due)

    async def look(table: Table) -> None:
        detected = await asyncio.to_thread(search.look, table, allowance)
        keep_detected(run, table, detected, search.cached(table, detected))

    await run.each("Looking for traps", {coverage.ids[table.ref]: table for table in due}, look)
    if run.rule_allowance:
        allowance.pass_on(run.rule_allowance)
    is_timed = run.source and run.source.time_budget
    share = "" if is_timed else ", and add at most half to the cost of profiles and joins"
    for table in coverage.covered:
        detected = run.detected.get(table.ref, Detected())
        if detected.unaffordable:
            run.notice(
                coverage.ids[table.ref],
                f"The budget left out {count(detected.unaffordable, 'possible trap')}: traps get what"
                f" {budget_flag(run.source)} leaves{share}.",
            )
        if detected.error:
            run.notice(coverage.ids[table.ref], f"A possible trap could not be confirmed: {detected.error}")
    for concept_id in coverage.gone.values():
        run.workspace.state.delete(_key(concept_id))


def keep_detected(run: Run, table: Table, detected: Detected, cached: Cached[Any]) -> None:
    run.workspace.state.save(_key(run.catalog.ids[table.ref]), detected)
    run.stamps(table.ref).keep(cached)
    run.detected[table.ref] = detected


def forget_outdated_traps(run: Run, ref: TableRef, measured: Measurement) -> None:
    """Those that were found under other privacy, in a table that this run does not look at."""
    key = _key(run.catalog.ids[ref])
    if (stored := run.workspace.state.load(key, Detected)) and stored.withheld != _withheld(measured):
        run.workspace.state.delete(key)


def forget_advice(run: Run, ref: TableRef, concept_id: str, identities: Collection[str]) -> None:
    """These traps, which came from another table, and the starter query that follows them."""
    if identities and (stored := run.workspace.state.load(_key(concept_id), Detected)):
        advice = tuple(trap for trap in stored.advised if trap.identity not in identities)
        run.workspace.state.save(_key(concept_id), replace(stored, advice=advice, starter=None))
        if ref in run.detected:  # which needs the old starter to find it in the document
            run.detected[ref] = replace(run.detected[ref], advice=advice)


def _load_detected(run: Run, ref: TableRef) -> Detected:
    return run.workspace.state.load(_key(run.catalog.ids[ref]), Detected) or Detected()


class _TrapSearch:
    def __init__(
        self, run: Run, coverage: Coverage, evidence: Evidence, measured: Collection[TableRef]
    ) -> None:
        assert run.source
        self._run, self._evidence, self._measured = run, evidence, measured
        self._source: Source = run.source
        self._catalog, self._privacy = run.catalog, run.privacy
        self._left_out = coverage.ids.keys() - {table.ref for table in coverage.admitted}
        self._withheld = {ref: _withheld(current) for ref, current in evidence.current.items()}
        self._stored: dict[TableRef, Detected] = {}
        self._subjects: dict[TableRef, Subject] = {}
        for ref, current in evidence.current.items():
            table = self._catalog.by_ref[ref]
            stored = self._stored[ref] = _load_detected(run, ref)
            if stored.withheld == self._withheld[ref]:
                run.detected[ref] = stored
            joins = run.joins.touching(ref)
            self._subjects[ref] = Subject(
                table, current.profile, self._catalog.dialect, "", joins, (), stored.key
            )
        for ref in self._left_out:
            self._recall_labels(self._catalog.by_ref[ref])
        self._originals = Originals(list(self._subjects.values()), _with_claimed_deprecations(run))

    def _recall_labels(self, table: Table) -> None:
        """Load the labels of a lookup table that this run leaves out, unless they are private by now."""
        run, privacy = self._run, self._privacy
        if not run.joins.touching(table.ref) or privacy.no_samples or self._evidence.private.of(table):
            return
        if any((table.ref, name) in privacy.of_people for name in table.by_name):
            return
        if lookup := _load_detected(run, table.ref).patterns.lookup:
            run.detected[table.ref] = Detected(patterns=Patterns(lookup=lookup))

    def is_due(self, table: Table) -> bool:
        if table.ref not in self._subjects:
            return False
        subject, stored = self._subjects[table.ref], self._stored[table.ref]
        return (
            any(each.table.ref in self._measured for each in (subject, *self._originals.of(subject)))
            or stored.withheld != self._withheld[table.ref]
            or (bool(stored.error) and has_no_budget(self._source))
            or self._run.stamps(table.ref).is_due(self.cached(table, stored))
        )

    def cached(self, table: Table, detected: Detected) -> Cached[Detected]:
        """It rests on the figures and joins that suggested what to ask, and on a budget that cut it short."""
        subject = self._subjects[table.ref]
        joins = sorted((join.identity, join.match == 1) for join in subject.joins)
        profiles = [
            (each.table.ref, each.profile.figures) for each in (subject, *self._originals.of(subject))
        ]
        budget = self._evidence.budget if detected.unaffordable else ""
        unmerged = (trap.evidence for trap in unmerged_traps(table, self._catalog))
        inputs = fingerprint(DETECTORS_VERSION, profiles, joins, *unmerged), budget
        return Cached(TRAPS, replace(detected, advice=None, starter=None), inputs)

    def allowance(self, due: list[Table]) -> Allowance:
        """The bytes for traps: a share of the profiles' cost, estimated for those of an earlier run."""
        earlier = [table for table in due if table.ref not in self._measured or self._source.in_reservation]
        estimate = plan_profiles(self._source, self._catalog, earlier, self._privacy, spend=False).bytes
        return Allowance(self._source, self._source.bytes_billed + estimate)

    def look(self, table: Table, allowance: Allowance) -> Detected:
        subject, found = self._subjects[table.ref], Detected()
        try:
            if subject.rows:
                originals = [self._with_rows(other) for other in self._originals.of(subject)]
                subject = replace(
                    self._with_rows(subject), profile=self._with_values(subject), originals=originals
                )
                found = detect(subject, self._source, allowance, self._privacy)
        except NotAffordable:
            found = Detected(unaffordable=1)
        traps = [*unmerged_traps(table, self._catalog), *found.traps]
        earlier = self._run.detected.get(table.ref, Detected())
        # What held before stays until it can be tested again.
        is_partial, new = found.unaffordable or found.error, {trap.identity for trap in traps}
        for trap in (trap for trap in earlier.traps if trap.identity not in new):
            if is_partial or (trap.kind is TrapKind.COPY and trap.of in self._left_out):
                traps.append(trap)
        return replace(
            found,
            withheld=self._withheld[table.ref],
            traps=tuple(traps),
            key=subject.profile.key or subject.former_key,
            advice=earlier.advice,
            starter=earlier.starter,
        )

    def _with_rows(self, subject: Subject) -> Subject:
        if scope := scope_named(self._source, self._catalog, subject.table, subject.profile.scope):
            return replace(subject, relation=scope.relation, is_sample=scope.is_sample)
        raise NotAffordable("the rows that were measured can no longer be named")

    def _with_values(self, subject: Subject) -> Profile:
        """Under `--no-samples` a profile has no values to suspect, so take one with them if that is free."""
        if self._privacy.no_samples and has_no_budget(self._source):
            with suppress(QueryError):
                privacy = replace(self._privacy, no_samples=False)
                profile = profile_table(self._source, self._catalog, subject.table, privacy)
                if profile.scope == subject.profile.scope and not profile.missing:
                    return profile
        return subject.profile


def _with_claimed_deprecations(run: Run) -> Knowledge:
    """A document says that its table is deprecated only once this run has written it."""
    known = run.knowledge

    def is_deprecated(ref: TableRef) -> bool:
        return bool(known.deprecated.get(ref) or run.claims.said(ref, Deprecated))

    return replace(known, deprecated=OnDemand(run.catalog.by_ref, is_deprecated))


def _withheld(measured: Measurement) -> str:
    columns = measured.profile.columns.items()
    hidden = [name for name, figures in columns if figures.private]
    hidden += (f"{name} {figures.values}" for name, figures in columns if figures.hides_rare_values)
    return fingerprint(measured.inputs, sorted(hidden))


def _key(concept_id: str) -> str:
    return f"traps/{concept_id}"
