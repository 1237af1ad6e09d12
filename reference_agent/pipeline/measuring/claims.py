"""The steps that read claims from their origins, and test them against the data."""

import asyncio
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace

from reference_agent.catalog import Origin, Table, TableRef
from reference_agent.catalog.claims import (
    QUOTING,
    BuiltFrom,
    CheckedClaim,
    Claim,
    Obstacle,
    Outcome,
    Personal,
    RowRule,
    Statement,
    Withheld,
)
from reference_agent.documents.descriptions.claimed import described, source_claims
from reference_agent.documents.tables.claims import ClaimWriter
from reference_agent.evidence.claims import wording
from reference_agent.evidence.claims.checking import check
from reference_agent.evidence.claims.screening import Screen
from reference_agent.evidence.lineage.tracing import TableSql
from reference_agent.evidence.origins import ORIGIN_READERS
from reference_agent.evidence.origins.protocol import OriginInput, OriginOptions, OriginReport
from reference_agent.guards.problems import refused
from reference_agent.pipeline.measuring.verdicts import (
    is_free_to_check,
    is_tested_here,
    keep_verdicts,
    on_other_figures,
    screen_page_claims,
    tables_of,
)
from reference_agent.pipeline.run import Run
from reference_agent.pipeline.scope.coverage import Coverage
from reference_agent.store.claims import ClaimStore
from reference_agent.store.draft import Draft
from reference_agent.store.exported import Exported
from reference_agent.store.lineage import keep_project


class ClaimReader:
    """Reads in two steps: a claim that may quote a value waits until the profiles tell what is private."""

    def __init__(self, run: Run, options: OriginOptions, coverage: Coverage) -> None:
        self._run, self._store, self._options = run, run.claims, options
        self._coverage = coverage
        self._readable = {table.ref for table in coverage.covered if not table.problem}
        self._tried: set[Claim] = set()  # in this run
        self._readings: dict[Origin, OriginReport] = {}
        self._originals: dict[Claim, Claim] = {}  # by the `Withheld` claim that is stored in its place
        self.model_sql: dict[TableRef, str] = {}  # as this run read it, so with any literal

    @property
    def models(self) -> Iterator[TableSql]:
        return (made for reading in self._readings.values() for made in reading.models)

    @property
    def said_by_dbt(self) -> list[Claim]:
        """As this run has read it, or else as it is stored. Tests are stored only after the profiles."""
        reading = self._readings.get(Origin.DBT)
        stored = self._store.made_by(Origin.DBT)
        if not reading:
            return stored
        kept = (claim for claim in stored if claim.table not in self._readable or reading.keeps(claim))
        return [*kept, *(claim for claim in reading.claims if claim.table in self._readable)]

    def read_early(self) -> Coverage:
        """Read the origins that need no profile. The run's tables gain their descriptions and marks."""
        run, store = self._run, self._store
        self._read(needs_profiles=False)
        for origin, reading in self._readings.items():
            self._keep(origin, reading, [c for c in reading.claims if not _may_quote(c)], quoting=False)
            if reading.project:
                keep_project(run.workspace.state, reading.project)
            self.model_sql |= {
                claim.table: claim.statement.sql
                for claim in reading.claims
                if isinstance(claim.statement, BuiltFrom)
            }
        own = [
            claim for table in self._coverage.covered for claim in source_claims(table, store.on(table.ref))
        ]
        self._keep(Origin.SOURCE, OriginReport(), own, quoting=False)
        coverage = self._coverage = self._coverage.with_tables(
            lambda table: described(table, store.on(table.ref))
        )
        marked = {
            (c.claim.table, c.claim.statement.column)
            for c in store
            if isinstance(c.claim.statement, Personal)
        }
        run.catalog = coverage.catalog
        run.privacy = replace(run.privacy, marked=frozenset(marked))
        return coverage

    async def read_rest(self) -> None:
        await asyncio.to_thread(self._read, needs_profiles=True)
        screen = Screen(self._run.knowledge)
        for origin, reading in self._readings.items():
            screened = [screen(claim) if _may_quote(claim) else claim for claim in reading.claims]
            self._originals |= {
                new: old for new, old in zip(screened, reading.claims, strict=True) if new is not old
            }
            self._keep(origin, reading, screened, quoting=True)

    async def check(self, measured: Collection[TableRef]) -> None:
        """Test what is due. `measured` names the tables whose data was measured again in this run."""
        run, coverage = self._run, self._coverage
        self._screen_stored()  # a column may have become private since they were stored
        for ref in coverage.gone.keys() & self._store.tables:
            with run.attempt(coverage.gone[ref]):
                self._forget(ref, coverage.gone[ref])
        due = {
            coverage.ids[table.ref]: (table, claims)
            for table in coverage.covered
            if table.ref in self._readable and (claims := list(self._due(table, measured)))
        }

        async def work(item: tuple[Table, list[Claim]]) -> None:
            table, claims = item
            originals = [self._originals.get(claim, claim) for claim in claims]
            verdicts = await asyncio.to_thread(
                check, originals, table, run.knowledge, run.source, run.rule_allowance
            )
            keep_verdicts(run, table, claims, verdicts)
            self._tried.update(claims)

        await run.each("Testing claims", due, work)

    def _read(self, needs_profiles: bool) -> None:
        run = self._run
        given = OriginInput(self._options, run.catalog, run.source, run.privacy)
        if needs_profiles:
            given = replace(given, profiles=run.profiles, claims=[checked.claim for checked in self._store])
        for reader in ORIGIN_READERS:
            if reader.needs_profiles == needs_profiles and (reading := reader.read(given)):
                sent = Exported(run.workspace.state, reader.origin)
                news = [claim for claim in reading.claims if not sent.is_echo(claim)]
                self._readings[reader.origin] = replace(reading, claims=news)
                for subject, message in reading.notices:
                    run.notice(run.catalog.ids.get(TableRef(subject), subject), message)

    def _keep(self, origin: Origin, reading: OriginReport, claims: list[Claim], quoting: bool) -> None:
        def was_read(claim: Claim) -> bool:
            is_covered = claim.table in self._readable and (quoting or not _may_quote(claim))
            return (is_covered or isinstance(claim.statement, Personal)) and not reading.keeps(claim)

        # A table that is left out of the bundle may still pass its private columns on to a view.
        wanted = (c for c in claims if c.table in self._readable or isinstance(c.statement, Personal))
        self._store.replace(origin, map(_without_sql, wanted), was_read)

    def _screen_stored(self) -> None:
        """Withhold stored claims that quote a private value, also of origins that this run did not read."""
        screen_page_claims(self._run)  # first, since a stand-in would lose what the page said
        screen = Screen(self._run.knowledge)
        stored = (checked.claim for checked in self._store if _may_quote(checked.claim))
        exposed = {claim: safe for claim in stored if (safe := screen(claim)) is not claim}
        self._originals |= {safe: claim for claim, safe in exposed.items()}
        for origin in {claim.origin for claim in exposed} - {Origin.MODEL}:
            stand_ins = (safe for safe in exposed.values() if safe.origin is origin)
            self._store.replace(origin, stand_ins, exposed.__contains__)
        self._store.replace(Origin.MODEL, [], exposed.__contains__)

    def _due(self, table: Table, measured: Collection[TableRef]) -> Iterator[Claim]:
        outdated = on_other_figures(self._run, table) - self._tried
        for claim in filter(is_tested_here, (checked.claim for checked in self._store.on(table.ref))):
            # A withheld rule whose origin was not read cannot be tested, so its verdict stands
            # for as long as the figures do.
            is_testable = claim in self._originals or not isinstance(claim.statement, Withheld)
            was_measured = any(ref in measured for ref in tables_of(self._originals.get(claim, claim)))
            if claim in outdated or is_free_to_check(claim) or (is_testable and was_measured):
                yield claim

    def _forget(self, ref: TableRef, concept_id: str) -> None:
        """Of a table that has left the source, only the marks of personal data stay."""
        store, run = self._store, self._run
        if all(isinstance(checked.claim.statement, Personal) for checked in store.on(ref)):
            return
        writer = ClaimWriter(ClaimStore(None), run.catalog)
        gone = Table(ref, "", "", ())

        def change(draft: Draft) -> None:
            writer.put(draft, gone)
            writer.put_lineage(draft, gone)
            writer.put_examples(draft, gone, lambda sql: False)

        run.workspace.edit(concept_id, change, why="claims on a dropped table")
        store.set_aside(ref, Origin.PAGE, lambda _: True)  # no page is read again if the table returns
        for origin in set(Origin) - {Origin.PAGE}:
            store.replace(origin, [], lambda c: c.table == ref and not isinstance(c.statement, Personal))


async def keep_models_claims(
    run: Run, table: Table, rules: Sequence[RowRule], untested: Sequence[Statement]
) -> None:
    """Make these all that the model says of the table. A rule that fails is reported and dropped."""
    screen, subject = Screen(run.knowledge), run.catalog.ids[table.ref]
    claims = [Claim(table.ref, rule, Origin.MODEL) for rule in dict.fromkeys(rules)]
    for safe in (safe for claim in claims if (safe := screen(claim)) != claim):
        message = f"{wording.stated(safe.statement)}, is refused: it compares them with a literal."
        run.drop(subject, [refused("private", message)])
    claims = [claim for claim in claims if screen(claim) == claim]
    verdicts = await asyncio.to_thread(check, claims, table, run.knowledge, run.source, run.rule_allowance)
    sound = []
    for claim, verdict in zip(claims, verdicts, strict=True):
        if verdict.outcome is Outcome.HOLDS or verdict.obstacle is Obstacle.OVER_BUDGET:
            sound.append(CheckedClaim(claim, verdict))
        else:
            message = f"The rule is dropped. {wording.failure(CheckedClaim(claim, verdict))}"
            run.drop(subject, [refused("refuted", message)])
    others = [CheckedClaim(Claim(table.ref, said, Origin.MODEL)) for said in untested]
    run.claims.replace_on(table.ref, Origin.MODEL, [*sound, *others])
    keep_verdicts(run, table, [each.claim for each in sound], [each.verdict for each in sound])


def _without_sql(claim: Claim) -> Claim:
    """A model's SQL is stored once it is known which of its literals are private."""
    said = claim.statement
    return replace(claim, statement=replace(said, sql="")) if isinstance(said, BuiltFrom) else claim


def _may_quote(claim: Claim) -> bool:
    return isinstance(claim.statement, QUOTING)
