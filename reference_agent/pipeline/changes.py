"""The step that says what has changed: what the last report stood on, against what there is now."""

import re
from collections import defaultdict
from collections.abc import Container, Iterable, Iterator, Mapping
from dataclasses import replace

from reference_agent import clock
from reference_agent.catalog import ColumnProfile, Join, Origin, Profile, Table, TableRef
from reference_agent.catalog.changes import ChangeKind
from reference_agent.catalog.claims import Claim, Example, Metric, Obstacle, Outcome
from reference_agent.catalog.traps import TrapKind, stated
from reference_agent.documents.joins.join_text import warning
from reference_agent.documents.traps.fields import traps_in
from reference_agent.evidence.claims import wording
from reference_agent.evidence.claims.causes import cause_of_weakening, causes_of, with_shared_causes
from reference_agent.evidence.privacy.columns import private_columns
from reference_agent.evidence.privacy.names import is_identifier
from reference_agent.evidence.profile.changes import (
    COMPARISONS,
    Found,
    Pair,
    categories,
    vanished_values,
)
from reference_agent.evidence.profile.readings import History, is_disturbed, oddities, stopped_growing
from reference_agent.evidence.review import unknown_names
from reference_agent.findings import Finding, grouped
from reference_agent.okf import markdown, markup
from reference_agent.okf.schema import schema_entries, shown_name
from reference_agent.pipeline.measuring.profiles import Evidence
from reference_agent.pipeline.privacy.memo import remembering
from reference_agent.pipeline.report import Totals
from reference_agent.pipeline.run import Run
from reference_agent.pipeline.scope.coverage import Coverage
from reference_agent.sql.joins import on_clause
from reference_agent.sql.parsing import tables_in
from reference_agent.store.baseline import Baseline, BrokenQuery, TableBaseline
from reference_agent.store.state import fingerprint

_FURTHER_FALL = 0.05  # of the match of a join that was weakened already


class ChangeTracker:
    """Make one before anything is measured. It takes over from a run that ended with no report."""

    def __init__(self, run: Run, coverage: Coverage, evidence: Evidence) -> None:
        self._run, self._coverage, self._evidence = run, coverage, evidence
        self._documents = dict(run.workspace.concepts)
        self._stored: Baseline | None = None
        self._screen_once = remembering(lambda table, *_: self._screen(table.ref))
        left = Baseline.load(run.workspace.bundle)
        self._before = dict(left.tables)
        for table in coverage.covered:
            self._before[table.ref] = self._baseline_of(table, left.tables.get(table.ref))
        for ref, concept_id in coverage.gone.items():
            if not self._documents[concept_id].deprecated:
                self._before[ref] = replace(self._before.get(ref, TableBaseline()), is_dropped=True)
        weakened = tuple(replace(join, on="", orphans=()) for join in self._weakened_joins())
        self._weakened = weakened if left.weakened_joins is None else left.weakened_joins
        self.keep()

    def begin_measuring(self) -> set[TableRef]:
        """The tables whose joins, claims and traps are due even if their figures stay the same."""
        evidence = self._evidence
        due = {table.ref for table in evidence.due()}
        for ref in (table.ref for table in self._coverage.covered):
            before, stored = self._before[ref], evidence.stored.get(ref)
            if stored and ref in due:
                self._before[ref] = replace(before, was_due=True, is_tested=False)
            elif stored and not before.is_tested and before.profile == self._compared(ref, stored.profile):
                due.add(ref)  # a run stopped halfway, and no new figure shows that
                evidence.measured_for_free.add(ref)
        if due:
            self.keep()
        return due

    def end_measuring(self) -> None:
        for table in self._coverage.covered:
            if not self._before[table.ref].is_tested:
                self._before[table.ref] = replace(self._before[table.ref], is_tested=True)
        self.keep()

    def keep(self) -> None:
        """Store the baseline. Call it whenever a column may have become private, before documents change."""
        if (baseline := self._current_baseline()) != self._stored:
            baseline.save(self._run.workspace.bundle)
            self._stored = baseline

    def report(self) -> None:
        run, coverage, baseline = self._run, self._coverage, self._current_baseline()
        changes = [
            Finding(kind, coverage.ids[table.ref], message)
            for table in coverage.covered
            for find in (self._figures, self._columns, self._traps)
            for kind, message in find(table)
        ]
        told_kinds = {(each.rule, each.subject) for each in changes}
        causes = causes_of(run.claims, run.knowledge)
        changes += (found for table in coverage.covered for found in self._rules(table, causes))
        changes += self._joins()
        for ref, concept_id in coverage.gone.items():
            if self._before.get(ref, TableBaseline()).is_dropped:
                message = "The table is no longer in the source under this name."
                changes.append(Finding(ChangeKind.DROPPED, concept_id, message))
        told = {*coverage.gone, *(table.ref for table in coverage.covered)}
        changes += [
            Finding(ChangeKind.BROKEN_EXAMPLE, query.concept, f"A query no longer works. {query.problem}")
            for ref, before in self._before.items()
            if ref in told
            for query in before.broken_queries
        ]
        changes.sort(key=lambda change: change.concept)
        changes += self._oddities(told_kinds)
        run.report.changes = grouped(
            sorted(
                dict.fromkeys(changes),
                key=lambda change: list(ChangeKind).index(ChangeKind(change.rule)),
            )
        )
        documents = filter(None, map(run.workspace.concepts.get, coverage.ids.values()))
        traps = [len(stated(traps_in(document))) for document in documents]
        run.report.totals = Totals(len(traps), sum(1 for _ in run.joins), sum(traps))
        waiting = {*coverage.ids, *coverage.absent} - told
        rest = Baseline({ref: before for ref, before in self._before.items() if ref in waiting})
        baseline.start_reporting(run.workspace.bundle, rest)

    def _baseline_of(self, table: Table, left: TableBaseline | None) -> TableBaseline:
        """What a stopped run has left goes before what the bundle holds now."""
        stored, document = self._evidence.stored.get(table.ref), self._documents.get(self._id(table))
        if left is None:
            claims = (c for c in self._run.claims.on(table.ref) if c.verdict.outcome is not Outcome.UNCHECKED)
            outcomes = {fingerprint(c.claim): c.verdict.outcome for c in claims}
            left = TableBaseline(outcomes=outcomes, reading=_mark(stored.history if stored else ()))
        if document and left.traps is None:
            left = replace(left, traps=tuple(trap.identity for trap in stated(traps_in(document))))
        names = _lacking(table, stored.profile.columns) if stored and document else []
        documented = {entry.name for entry in schema_entries(document.body)} if names and document else ()
        dropped = (*left.dropped_columns, *(name for name in names if shown_name(name) in documented))
        return replace(
            left,
            profile=left.profile or (stored.profile if stored else None),
            dropped_columns=tuple(dict.fromkeys(dropped)),
        )

    def _current_baseline(self) -> Baseline:
        """With the queries that are broken by now, and without the values that are private by now."""
        for ref in self._before:
            if table := self._coverage.catalog.by_ref.get(ref):
                self._screen_once(table, self._evidence.stored.get(ref), self._run.privacy)
            else:
                self._screen(ref)
        for ref, query in list(self._broken_queries()):
            before = self._before[ref]
            self._before[ref] = replace(before, broken_queries=(*before.broken_queries, query))
        for ref, before in self._before.items():
            if before.broken_queries:
                shown = {"", *(v for c in (before.profile or Profile()).columns.values() for v in c.values)}
                queries = dict.fromkeys(query for query in before.broken_queries if query.value in shown)
                self._before[ref] = replace(before, broken_queries=tuple(queries))
        return Baseline(dict(self._before), self._weakened)

    def _screen(self, ref: TableRef) -> None:
        if profile := self._before[ref].profile:
            self._before[ref] = replace(self._before[ref], profile=self._compared(ref, profile))

    def _compared(self, ref: TableRef, profile: Profile) -> Profile:
        """What `COMPARISONS` use. A value stays only if the column's list would still show it."""
        privacy, table = self._run.privacy, self._coverage.catalog.by_ref.get(ref)
        stored, lists = self._evidence.stored.get(ref), {}
        if table and stored and not privacy.no_samples:
            lists = {name: figures for name, figures in stored.profile.columns.items() if figures.values}
            public = table.by_name.keys() - private_columns(table, privacy).keys() if lists else ()
            lists = {name: figures for name, figures in lists.items() if name in public}

        def compared(name: str, old: ColumnProfile) -> ColumnProfile:
            now = lists.get(name, ColumnProfile())
            values = (
                old.values if now.values_are_complete else tuple(v for v in old.values if v in now.values)
            )
            is_complete = bool(values) and old.values_are_complete
            return ColumnProfile(old.null_share, values=values, values_are_complete=is_complete)

        columns = {name: compared(name, figures) for name, figures in profile.columns.items()}
        return Profile(profile.rows, profile.measured_rows, profile.scope, columns, profile.key)

    def _id(self, table: Table) -> str:
        return self._coverage.ids[table.ref]

    def _pair(self, table: Table) -> Pair | None:
        old, new = self._before[table.ref].profile, self._evidence.current.get(table.ref)
        return Pair(table, old, new.profile, self._joined(table.ref)) if old and new else None

    def _joined(self, ref: TableRef) -> set[str]:
        return {name for join in self._run.joins.touching(ref) if join.table == ref for name in join.columns}

    def _new_history(self, ref: TableRef) -> History:
        """Empty unless it has gained a reading since the last report."""
        history = current.history if (current := self._evidence.current.get(ref)) else ()
        return history if _mark(history) != self._before[ref].reading else ()

    def _oddities(self, told: Container[tuple[str, str]]) -> list[Finding]:
        """A table that is made from a faulty one has that one's cause, and stands after it."""
        found: dict[TableRef, list[Finding]] = defaultdict(list)
        for table in self._coverage.covered:
            history, concept_id = self._new_history(table.ref), self._id(table)
            for kind, name, message in oddities(history) if history else ():
                if kind is ChangeKind.GRAIN and (
                    any((other, concept_id) in told for other in (ChangeKind.LOST_KEY, ChangeKind.DUPLICATES))
                    or not (is_identifier(table, table.by_name[name]) or name in self._joined(table.ref))
                ):
                    continue
                found[table.ref].append(Finding(kind, concept_id, message))
        return with_shared_causes(found, self._run.lineage)

    def _figures(self, table: Table) -> Found:
        if pair := self._pair(table):
            # Values that go with a bad load, and return with its repair, are no news of their own.
            skipped = categories if is_disturbed(self._new_history(table.ref)) else None
            yield from (found for compare in COMPARISONS if compare is not skipped for found in compare(pair))
        current, was_due = self._evidence.current.get(table.ref), self._before[table.ref].was_due
        is_known = was_due or table.ref in self._evidence.looked_at
        if current and (is_known or (table.data_version and table.data_version == current.data_version)):
            yield from stopped_growing(current.history, clock.now())

    def _columns(self, table: Table) -> Found:
        if names := _lacking(table, self._before[table.ref].dropped_columns):
            yield ChangeKind.DROPPED, f"The table no longer has {wording.codes(names)}."

    def _weakened_joins(self) -> list[Join]:
        """Also those that are no longer shown, since no row finds a parent."""
        shown, store = list(self._run.joins), self._run.joins.store
        lost = (j for j in store if j.match == 0 and j.match_has_fallen and not store.rejects(j))
        hidden = {join.identity: join for join in lost if not any(map(join.is_same, shown))}
        return [*(join for join in shown if join.is_weakened), *hidden.values()]

    def _joins(self) -> Iterator[Finding]:
        """Of every table: a join also weakens by a change in its parent."""
        known, ids = {join.identity: join for join in self._weakened}, self._coverage.ids
        for join in (join for join in self._weakened_joins() if join.table in ids):
            if self._run.profiles.get(join.table, Profile()).rows == 0:
                continue  # that it is empty says it all
            old = known.get(join.identity, join.bare)
            has_fallen = join.match_has_fallen and (
                not old.match_has_fallen or (old.match or 0) - (join.match or 0) >= _FURTHER_FALL
            )
            if has_fallen or (join.had_unique_parent and not old.had_unique_parent):
                condition = markup.code(on_clause(join, self._coverage.catalog))
                message = f"{condition}: {warning(join)}"
                yield Finding(
                    ChangeKind.WEAKENED_JOIN, ids[join.table], message, cause=cause_of_weakening(join)
                )

    def _rules(self, table: Table, causes: Mapping[Claim, str]) -> Iterator[Finding]:
        concept_id = self._id(table)
        for checked in self._run.claims.on(table.ref):
            now = checked.verdict
            if now.outcome is not Outcome.REFUTED and now.obstacle is not Obstacle.INVALID:
                continue
            before = self._before[table.ref].outcomes.get(fingerprint(checked.claim))
            if now.outcome is Outcome.REFUTED and before is not Outcome.REFUTED:
                if checked.claim.origin.is_documentation:
                    cause = causes.get(checked.claim, "")
                    yield Finding(
                        ChangeKind.BROKEN_RULE, concept_id, wording.disagreement(checked), cause=cause
                    )
                elif before is Outcome.HOLDS:
                    message = f"A rule no longer holds. {wording.refutation(checked)}"
                    yield Finding(ChangeKind.BROKEN_RULE, concept_id, message)
            elif before is Outcome.HOLDS and now.obstacle is Obstacle.INVALID:
                is_query = isinstance(checked.claim.statement, Metric | Example)
                kind = ChangeKind.BROKEN_EXAMPLE if is_query else ChangeKind.BROKEN_RULE
                yield Finding(kind, concept_id, wording.failure(checked))

    def _traps(self, table: Table) -> Found:
        known, document = self._before[table.ref].traps, self._run.workspace.concepts.get(self._id(table))
        if document and known is not None:
            for trap in stated(traps_in(document)):
                if trap.identity not in known and trap.origin is not Origin.PERSON:
                    kind = ChangeKind.DUPLICATES if trap.kind is TrapKind.DUPLICATES else ChangeKind.NEW_TRAP
                    yield kind, f"A new trap, {markup.code(trap.kind)}. {trap.evidence}".strip()

    def _broken_queries(self) -> Iterator[tuple[TableRef, BrokenQuery]]:
        """Anyone's queries, as they stood, that use a name or a value which has gone; each with its table."""
        catalog, gone = self._coverage.catalog, self._coverage.gone
        names: dict[str, TableRef] = {
            ref: ref for ref, before in self._before.items() if before.is_dropped and ref in gone
        }
        values: list[tuple[TableRef, str, str]] = []
        for table in self._coverage.covered:
            names |= dict.fromkeys(_lacking(table, self._before[table.ref].dropped_columns), table.ref)
            if pair := self._pair(table):
                vanished = (
                    v for name, old, _ in pair.columns if old.values for v in vanished_values(pair, name)
                )
                values += [(table.ref, value, catalog.dialect.literal(value)) for value in vanished]
        if not (names or values):
            return
        lost = {
            re.compile(rf"(?<!\w){re.escape(name.rpartition('.')[2])}(?!\w)", re.IGNORECASE): ref
            for name, ref in names.items()
        }
        any_lost = re.compile("|".join(name.pattern for name in lost) or "(?!)", re.IGNORECASE)
        skipped = set(self._coverage.absent.values())
        for concept_id, document in self._documents.items():
            if document.deprecated or concept_id in skipped or "```sql" not in document.body:
                continue
            # No problem quotes the query itself: it may hold values of a column that has become private.
            for sql in (block.text for block in markdown.code_blocks(document.body)):
                unknown = unknown_names(sql, catalog) if any_lost.search(sql) else []
                problems = [
                    (ref, each.text, "")
                    for each in unknown
                    for name, ref in lost.items()
                    if name.search(each.text)
                ]
                problems += [
                    (ref, f"It filters on {markup.code(literal)}, which no longer occurs.", value)
                    for ref, value, literal in values
                    if literal in sql and ref in tables_in(sql, catalog)
                ]
                for ref, problem, value in problems[:1]:
                    yield ref, BrokenQuery(concept_id, problem, value)


def _mark(history: History) -> str:
    """It stays the same when a column's figures are withheld."""
    return fingerprint([(each.at, each.rows, each.odd) for each in history])


def _lacking(table: Table, names: Iterable[str]) -> list[str]:
    """Those of the names that the table has no column for. None if its columns cannot be read."""
    missing = [name for name in names if name not in table.by_name] if table.columns else []
    present = set(map(shown_name, table.by_name)) if missing else ()
    return [name for name in missing if shown_name(name) not in present]
