"""The tables that have left the source. Their documents still hold values, so privacy still applies."""

from dataclasses import dataclass, replace

from reference_agent.catalog import Join
from reference_agent.pipeline.run import Run
from reference_agent.pipeline.scope.coverage import Coverage


@dataclass(frozen=True)
class _FormerJoins:
    joins: tuple[Join, ...] = ()  # that the table had, without their figures


class DroppedTables:
    """Constructing one only reads. It must come before the joins of a newly dropped table are removed."""

    def __init__(self, run: Run, coverage: Coverage) -> None:
        self._state = run.workspace.state
        self._records = {}
        for ref, concept_id in coverage.absent.items():
            key = f"dropped/{concept_id}"
            earlier = (self._state.load(key, _FormerJoins) or _FormerJoins()).joins
            standing = (replace(join.bare, on="") for join in run.joins.touching(ref))
            self._records[key] = _FormerJoins(tuple(dict.fromkeys((*earlier, *standing))))

    @property
    def joins(self) -> list[Join]:
        return [join for record in self._records.values() for join in record.joins]

    def remember_joins(self) -> None:
        for key, record in self._records.items():
            if record.joins:
                self._state.save(key, record)
