"""Run the detectors on one table."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace

from reference_agent.catalog.traps import Trap, TrapKind
from reference_agent.engines.protocol import NotAffordable, QueryError, Source
from reference_agent.evidence.traps import (
    copies,
    duplicates,
    encoded_time,
    mixed_units,
    placeholder,
    repeated_amount,
    rollup,
    snapshot,
    soft_delete,
    variants,
    versions,
)
from reference_agent.evidence.traps.allowance import Allowance
from reference_agent.evidence.traps.checks import Check, confirmed, statement
from reference_agent.evidence.traps.subject import Subject
from reference_agent.okf.markup import literal

# Each yields a check for what the profile suggests, or a trap where the profile is proof enough.
# Where the budget is short, the last ones are left out first.
DETECTORS: tuple[Callable[[Subject], Iterable[Check | Trap]], ...] = (
    soft_delete.suspect,
    versions.suspect,
    snapshot.suspect,
    rollup.suspect,
    mixed_units.suspect,
    placeholder.suspect,
    encoded_time.suspect,
    duplicates.suspect,
    repeated_amount.suspect,
    variants.suspect,
    copies.suspect,
)

_CHECKS_A_QUERY = 60
_ONE_A_TABLE = (TrapKind.SOFT_DELETE, TrapKind.VERSIONS, TrapKind.SNAPSHOT, TrapKind.DUPLICATES)


@dataclass
class Detection:
    traps: list[Trap] = field(default_factory=list)
    unaffordable: int = 0  # checks that the budget left out
    errors: list[str] = field(default_factory=list)  # by the engine, so they may quote data


def detect(subject: Subject, source: Source, allowance: Allowance) -> Detection:
    suspicions = [suspicion for suspect in DETECTORS for suspicion in suspect(subject)]
    found = Detection([trap for trap in suspicions if isinstance(trap, Trap)])
    wanted = [check for check in suspicions if isinstance(check, Check)]
    checks = allowance.choose(wanted, subject.dialect, subject.is_sample)
    found.unaffordable = len(wanted) - len(checks)
    size = 1 if subject.is_sample else _CHECKS_A_QUERY  # BigQuery lets a statement name a sample once
    for start in range(0, len(checks), size):
        _ask(subject, checks[start : start + size], source, found)
    traps = _without_echoes(_merged(found.traps))
    if scope := subject.profile.scope:
        traps = [replace(trap, evidence=f"{trap.evidence} Measured on {literal(scope)}.") for trap in traps]
    return replace(found, traps=sorted(traps, key=lambda trap: list(TrapKind).index(trap.kind)))


def _ask(subject: Subject, checks: Sequence[Check], source: Source, found: Detection) -> None:
    """Halves a batch that fails until one check at fault is found, so that it does not spoil the rest."""
    try:
        found.traps += confirmed(checks, source.query(statement(checks, subject.dialect)))
    except QueryError as error:
        if isinstance(error, NotAffordable):
            found.unaffordable += len(checks)
        elif len(checks) > 1 and not found.errors:
            _ask(subject, checks[: len(checks) // 2], source, found)
            _ask(subject, checks[len(checks) // 2 :], source, found)
        else:
            found.errors.append(str(error))


def _merged(traps: list[Trap]) -> list[Trap]:
    """Several checks may show one trap. The first is the likeliest."""
    kept: dict[str, Trap] = {}
    for trap in traps:
        name = trap.kind if trap.kind in _ONE_A_TABLE else trap.identity
        if (first := kept.get(name)) and trap.kind is TrapKind.PLACEHOLDER:
            kept[name] = placeholder.at_both_ends(first, trap)
        elif first and trap.kind is TrapKind.SOFT_DELETE:  # a flag and its time
            kept[name] = replace(first, columns=first.columns + trap.columns)
        kept.setdefault(name, trap)
    return list(kept.values())


def _without_echoes(traps: list[Trap]) -> list[Trap]:
    """Versions repeat their entity's key and amounts, and that needs no second warning."""
    kinds = {trap.kind for trap in traps}
    echoes: set[TrapKind] = set()
    if TrapKind.VERSIONS in kinds:
        echoes |= {TrapKind.DUPLICATES, TrapKind.SNAPSHOT, TrapKind.REPEATED_AMOUNT}
    if TrapKind.SNAPSHOT in kinds:
        echoes.add(TrapKind.REPEATED_AMOUNT)
    keys = {trap.key for trap in traps if trap.kind is TrapKind.DUPLICATES}
    return [
        trap
        for trap in traps
        if trap.kind not in echoes and not (trap.kind is TrapKind.REPEATED_AMOUNT and trap.key in keys)
    ]
