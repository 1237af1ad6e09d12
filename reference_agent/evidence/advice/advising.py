"""One table's advice, from its measured traps and from what is settled for its inputs and parents."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from reference_agent.catalog import Table
from reference_agent.catalog.claims import FilteredThrough, Key, UsualFilter
from reference_agent.catalog.traps import Trap, TrapKind
from reference_agent.evidence.advice.carrying import follow_inputs, in_reader, quotes_private
from reference_agent.evidence.advice.counts import Counts
from reference_agent.evidence.advice.inheriting import excluding_parents, inherited_filters
from reference_agent.evidence.advice.team_sql import TeamSql
from reference_agent.evidence.advice.usual import usual_filters, with_usual_filters
from reference_agent.evidence.advice.whole import tested_together
from reference_agent.evidence.advice.witnesses import judged


@dataclass(frozen=True)
class Adviser:
    table: Table
    measured: Sequence[Trap]
    decided: Sequence[Trap]  # that people have added
    of_inputs: Sequence[tuple[Table, Trap]]  # stated, suspected, or as suspected if a person dismissed it
    team: TeamSql

    def inputs(self) -> list[object]:
        """All that the advice rests on, found without parsing. Empty if there is nothing to weigh."""
        table, knowledge = self.table, self.team.knowledge
        parents = list(excluding_parents(table, knowledge))
        claims = knowledge.claims.get(table.ref, ())
        if not (self.measured or self.of_inputs or parents or self._usual()):
            return []
        return [
            self.measured,
            self.decided,
            [(source.ref, trap) for source, trap in self.of_inputs],
            parents,
            [knowledge.profiles[j.to_table].figures for j, _ in parents if j.to_table in knowledge.profiles],
            [c for c in claims if isinstance(c.claim.statement, Key | UsualFilter | FilteredThrough)],
            [self.team.building(table.ref), *self.team.downstream(table.ref)],
        ]

    def advice(self, counts: Counts) -> tuple[Trap, ...]:
        """Without the usual filters that stand as claimed, since a page may bring or withdraw one."""
        table, team, usual = self.table, self.team, self._usual()
        upstream = list(self._upstream())
        inherited = [trap for trap in upstream if trap.kind is TrapKind.INHERITED_FILTER]
        traps = follow_inputs(self.measured, [trap for trap in upstream if trap not in inherited], counts)
        traps = [trap if trap.witness else judged(trap, table, team) for trap in traps]
        traps = with_usual_filters(traps, usual)
        traps += inherited_filters(table, [*traps, *self.decided], team, counts)
        traps = follow_inputs(
            traps, inherited, counts
        )  # last, since its own parent is the better one to name
        traps = tested_together(table, traps, self.decided, team.knowledge, counts)
        places = {trap.identity: place for place, trap in enumerate(self.measured)}
        traps.sort(key=lambda trap: (trap.kind.rank, places.get(trap.identity, len(places))))
        return tuple(trap for trap in traps if trap not in usual)

    def _usual(self) -> list[Trap]:
        knowledge = self.team.knowledge
        return list(
            usual_filters(self.table, knowledge.claims.get(self.table.ref, ()), knowledge.catalog.dialect)
        )

    def _upstream(self) -> Iterator[Trap]:
        """A looked-up table's traps do not come along: a deleted customer's orders are no deleted rows."""
        written, own = self.team.building(self.table.ref), {trap.identity for trap in self._usual()}
        for source, trap in self.of_inputs:
            here = in_reader(trap, source, self.table, self.team.knowledge)
            is_new = here is not None and here.identity not in own and trap.kind is not TrapKind.COPY
            if here and is_new and written and self.team.passes_on(written, source.ref):
                filter_ = "" if quotes_private(trap.filter, source, self.team.knowledge) else here.filter
                yield replace(here, filter=filter_, carried_from=source.ref)
