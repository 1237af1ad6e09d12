"""The step that says what matters of a night: what the bundle held before, against what it holds now."""

import re
from collections.abc import Collection, Iterator

from reference_agent import clock
from reference_agent.catalog import Table, TableRef
from reference_agent.catalog.changes import Change, ChangeKind
from reference_agent.catalog.claims import Example, Metric, Obstacle, Outcome, Verdict
from reference_agent.catalog.traps import TrapKind
from reference_agent.documents.join_text import warning
from reference_agent.documents.trap_fields import BY_PERSON, traps_in
from reference_agent.evidence.changes import COMPARISONS, Found, Pair, stopped_growing, vanished_values
from reference_agent.evidence.claims import wording
from reference_agent.okf import markdown, markup
from reference_agent.okf.schema import schema_entries, shown_name
from reference_agent.pipeline.measuring.profiles import Evidence
from reference_agent.pipeline.report import Totals
from reference_agent.pipeline.run import Run
from reference_agent.pipeline.scope.coverage import Coverage
from reference_agent.sql.joins import on_clause
from reference_agent.sql.parsing import tables_in, unknown_names

_FURTHER_FALL = 0.05  # of the match of a join that was weakened already


class Night:
    """Make one before anything is measured."""

    def __init__(self, run: Run, coverage: Coverage, evidence: Evidence) -> None:
        self._run, self._coverage, self._evidence = run, coverage, evidence
        self._documents = dict(run.workspace.concepts)
        self._measurements = dict(evidence.stored)
        self._joins = {join.identity: join for join in run.joins}
        self._verdicts = {checked.claim: checked.verdict for checked in run.claims}

    def report(self, measured: Collection[TableRef]) -> None:
        """`measured` names the tables whose data was looked at again tonight."""
        run, coverage = self._run, self._coverage
        changes = [
            Change(kind, coverage.ids[table.ref], message)
            for table in coverage.covered
            for kind, message in (
                *self._figures(table, table.ref in measured),
                *self._joins_from(table),
                *self._rules(table),
                *self._traps(table),
            )
        ]
        changes += [*self._dropped(), *self._broken_examples()]
        run.report.changes = sorted(
            dict.fromkeys(changes), key=lambda change: (change.kind.rank, change.concept)
        )
        documents = filter(None, map(run.workspace.concepts.get, coverage.ids.values()))
        traps = [len(traps_in(document)) for document in documents]
        run.report.totals = Totals(len(traps), sum(1 for _ in run.joins), sum(traps))

    def _pair(self, table: Table) -> Pair | None:
        old, new = self._measurements.get(table.ref), self._evidence.current.get(table.ref)
        return Pair(table, old.profile, new.profile) if old and new and old is not new else None

    def _figures(self, table: Table, was_measured: bool) -> Found:
        if pair := self._pair(table):
            yield from (found for compare in COMPARISONS for found in compare(pair))
        current = self._evidence.current.get(table.ref)
        if current and (was_measured or (table.data_version and table.data_version == current.data_version)):
            yield from stopped_growing(current, clock.now())

    def _joins_from(self, table: Table) -> Found:
        for join in self._run.joins.touching(table.ref):
            old = self._joins.get(join.identity)
            if old and join.table == table.ref and join.is_weakened:
                has_fallen = join.match_has_fallen and (
                    not old.match_has_fallen or (old.match or 0) - (join.match or 0) >= _FURTHER_FALL
                )
                if has_fallen or (join.had_unique_parent and not old.had_unique_parent):
                    condition = markup.code(on_clause(join, self._coverage.catalog))
                    yield ChangeKind.WEAKENED_JOIN, f"{condition}: {warning(join)}"

    def _rules(self, table: Table) -> Found:
        for checked in self._run.claims.on(table.ref):
            before, now = self._verdicts.get(checked.claim, Verdict()), checked.verdict
            if now.outcome is Outcome.REFUTED and before.outcome is not Outcome.REFUTED:
                if checked.claim.origin.is_documentation:
                    yield ChangeKind.BROKEN_RULE, wording.disagreement(checked)
                elif before.outcome is Outcome.HOLDS:
                    yield ChangeKind.BROKEN_RULE, f"A rule no longer holds. {wording.refutation(checked)}"
            elif before.outcome is Outcome.HOLDS and now.obstacle is Obstacle.INVALID:
                is_query = isinstance(checked.claim.statement, Metric | Example)
                yield (
                    ChangeKind.BROKEN_EXAMPLE if is_query else ChangeKind.BROKEN_RULE,
                    wording.failure(checked),
                )

    def _traps(self, table: Table) -> Found:
        concept_id = self._coverage.ids[table.ref]
        old, new = self._documents.get(concept_id), self._run.workspace.concepts.get(concept_id)
        if old and new and old is not new:
            known = {trap.identity for trap in traps_in(old)}
            for trap in traps_in(new):
                if trap.identity not in known and trap.origin != BY_PERSON:
                    kind = ChangeKind.DUPLICATES if trap.kind is TrapKind.DUPLICATES else ChangeKind.NEW_TRAP
                    yield kind, f"A new trap, {markup.code(trap.kind)}. {trap.evidence}".strip()

    def _lost_columns(self, table: Table) -> list[str]:
        old = self._documents.get(self._coverage.ids[table.ref])
        if not (old and table.columns and (pair := self._pair(table))):
            return []
        present = set(map(shown_name, table.by_name))
        documented = {entry.name for entry in schema_entries(old.body)}
        return [name for name in pair.old.columns if shown_name(name) in documented - present]

    def _lost_tables(self) -> dict[TableRef, str]:
        """Those that were still measured when the night began."""
        gone = self._coverage.gone.items()
        return {ref: name for ref, name in gone if not self._documents[name].deprecated}

    def _dropped(self) -> Iterator[Change]:
        for concept_id in self._lost_tables().values():
            yield Change(
                ChangeKind.DROPPED, concept_id, "The table is no longer in the source under this name."
            )
        for table in self._coverage.covered:
            if names := self._lost_columns(table):
                message = f"The table no longer has {wording.codes(names)}."
                yield Change(ChangeKind.DROPPED, self._coverage.ids[table.ref], message)

    def _broken_examples(self) -> Iterator[Change]:
        """Anyone's queries, as they stood, that use a name or a value which went tonight."""
        catalog = self._coverage.catalog
        names = {ref.rpartition(".")[2] for ref in self._lost_tables()}
        literals: dict[str, set[TableRef]] = {}
        for table in self._coverage.covered:
            names.update(name.rpartition(".")[2] for name in self._lost_columns(table))
            if pair := self._pair(table):
                for value in (value for name, _, _ in pair.columns for value in vanished_values(pair, name)):
                    literals.setdefault(catalog.dialect.literal(value), set()).add(table.ref)
        if not (names or literals):
            return
        lost = re.compile(
            "|".join(rf"(?<!\w){re.escape(name)}(?!\w)" for name in names) or "(?!)", re.IGNORECASE
        )
        skipped = set(self._coverage.absent.values())
        for concept_id, document in self._documents.items():
            if document.deprecated or concept_id in skipped or "```sql" not in document.body:
                continue
            for sql in (block.text for block in markdown.code_blocks(document.body)):
                problems = (
                    [text for text in unknown_names(sql, catalog) if lost.search(text)]
                    if lost.search(sql)
                    else []
                )
                problems += [
                    f"It filters on {markup.code(value)}, which no longer occurs."
                    for value, refs in literals.items()
                    if value in sql and refs & tables_in(sql, catalog)
                ]
                if problems:
                    # Not the query itself: it may quote values of a column that has become private.
                    yield Change(
                        ChangeKind.BROKEN_EXAMPLE, concept_id, f"A query no longer works. {problems[0]}"
                    )
