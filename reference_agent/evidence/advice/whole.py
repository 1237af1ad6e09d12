"""A table's advice, tested as a whole: it leaves rows, its pieces agree, and it loses no tested thing."""

from collections.abc import Iterator, Sequence

from reference_agent.catalog import Origin, Table
from reference_agent.catalog.claims import Key, Outcome
from reference_agent.catalog.knowledge import Knowledge
from reference_agent.catalog.traps import Trap, TrapKind, row_filter
from reference_agent.catalog.words import singular, words
from reference_agent.evidence.advice.counts import Counts
from reference_agent.okf.markup import codes

_NO_ROWS = "Together with the table's other filters, its own would leave no row."


def tested_together(
    table: Table, traps: Sequence[Trap], decided: Sequence[Trap], knowledge: Knowledge, counts: Counts
) -> list[Trap]:
    """`decided` has the traps that people have added, which yield to nothing."""
    kept, result = [trap for trap in decided if _is_a_filter(trap)], []
    for trap in sorted(traps, key=_weakness):
        if key := next(_keys_losing_things(trap, table, knowledge), None):
            trap = trap.doubted(f"Each row has its own {codes(key)}, which is tested as the table's key.")
        elif _is_a_filter(trap) and all(trap.identity != each.identity for each in kept):
            if kept and counts.share_failing(row_filter("", [*kept, trap])) == 1:
                trap = trap.doubted(_NO_ROWS)
            else:
                kept.append(trap)
        result.append(trap)
    return result


def _is_a_filter(trap: Trap) -> bool:
    return trap.kind.hides_rows and bool(trap.filter) and not trap.suspected


def _weakness(trap: Trap) -> tuple[bool, bool, int, int]:
    """Of two that contradict each other, the later yields."""
    is_plain = trap.kind in (TrapKind.SOFT_DELETE, TrapKind.ROLLUP)
    return not is_plain, trap.rests_on_data_alone, (trap.witness or trap.origin).rank, trap.kind.rank


def _keys_losing_things(trap: Trap, table: Table, knowledge: Knowledge) -> Iterator[tuple[str, ...]]:
    """Keys by which the team says that each row is a thing, where the advice keeps one row of several.

    A database's own key does not say so: every load gets new ids. Nor does a key of versions.
    """
    if trap.suspected or not trap.rests_on_data_alone:
        return
    if trap.kind is TrapKind.DUPLICATES or (trap.kind is TrapKind.VERSIONS and not _is_about(table, trap)):
        for checked in knowledge.claims.get(table.ref, ()):
            key, origin = checked.claim.statement, checked.claim.origin
            if isinstance(key, Key) and origin.is_documentation and origin is not Origin.SOURCE:
                is_its_own = {*key.columns}.isdisjoint((*trap.marks, *trap.key)) and not key.where
                if is_its_own and checked.verdict.outcome is Outcome.HOLDS:
                    yield key.columns


def _is_about(table: Table, trap: Trap) -> bool:
    """As `customer_history` is about `customer_id`, and `prescriptions` is not about `patient_id`."""
    entity = {singular(word) for name in trap.key for word in words(name)}
    return entity <= {"id", "key"} or not entity.isdisjoint(map(singular, words(table.name)))
