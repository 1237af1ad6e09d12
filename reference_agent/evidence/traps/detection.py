"""Look for the traps and the patterns of one table."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, TypeVar

from reference_agent.catalog.detection import Detected, Labels, NullWhen, Pattern, Patterns, TextShape
from reference_agent.catalog.privacy import Privacy
from reference_agent.catalog.traps import Trap, TrapKind
from reference_agent.engines.protocol import NotAffordable, QueryError, Source
from reference_agent.evidence.patterns import labels, lookup, nulls, shapes
from reference_agent.evidence.privacy.columns import screened_rows
from reference_agent.evidence.privacy.scrubbing import scrubbed
from reference_agent.evidence.traps import (
    copies,
    duplicates,
    encoded_time,
    mixed_units,
    number_as_text,
    padded,
    placeholder,
    repeated_amount,
    rollup,
    snapshot,
    soft_delete,
    summary_rows,
    variants,
    versions,
)
from reference_agent.evidence.traps.allowance import Allowance
from reference_agent.evidence.traps.checks import Check, batches, confirmed, statement, unrefuted
from reference_agent.evidence.traps.subject import Subject
from reference_agent.evidence.traps.withholding import screened
from reference_agent.okf.markup import literal

Found = TypeVar("Found")

# Each yields a check for what the profile suggests, or a trap where the profile is proof enough.
# Where the budget is short, the last ones are left out first.
DETECTORS: tuple[Callable[[Subject], Iterable[Check | Trap]], ...] = (
    soft_delete.suspect,
    versions.suspect,
    snapshot.suspect,
    summary_rows.suspect,
    rollup.suspect,
    mixed_units.suspect,
    placeholder.suspect,
    encoded_time.suspect,
    duplicates.suspect,
    repeated_amount.suspect,
    number_as_text.suspect,
    variants.suspect,
    padded.suspect,
    copies.suspect,
)

_ONE_A_TABLE = (
    TrapKind.SOFT_DELETE,
    TrapKind.VERSIONS,
    TrapKind.SNAPSHOT,
    TrapKind.DUPLICATES,
    TrapKind.COPY,
)


def detect(subject: Subject, source: Source, allowance: Allowance, privacy: Privacy) -> Detected:
    rows = _some_rows(subject, source, privacy)
    subject = replace(subject, some_rows=rows)
    suspicions = [suspicion for suspect in DETECTORS for suspicion in suspect(subject)]
    wanted = [check for check in suspicions if isinstance(check, Check)]
    chosen = allowance.choose(wanted, subject)
    extras: list[Check] = []
    if not privacy.no_samples:
        extras = [*labels.suspect(subject), *nulls.suspect(subject), *shapes.suspect(subject, rows)]
    confirmation = _Confirmation(subject, source, [trap for trap in suspicions if isinstance(trap, Trap)])
    for batch in batches(unrefuted(allowance.add_cheap(chosen, extras, subject), subject, source), subject):
        confirmation.ask(batch)
    traps = _without_implied(_merged(confirmation.of_kind(Trap)))
    if scope := subject.profile.scope:
        traps = [replace(trap, evidence=f"{trap.evidence} Measured on {literal(scope)}.") for trap in traps]
    traps.sort(key=lambda trap: trap.kind.rank)
    return Detected(
        traps=tuple(screened(trap, subject, privacy) for trap in traps),
        patterns=Patterns(
            labels=tuple(confirmation.of_kind(Labels)),
            nulls=tuple({null.column: null for null in reversed(confirmation.of_kind(NullWhen))}.values()),
            shapes=tuple(confirmation.of_kind(TextShape)),
            lookup=lookup.read_lookup(subject, rows),
        ),
        unaffordable=sum(check not in chosen or check in confirmation.unaffordable for check in wanted),
        error=scrubbed(confirmation.errors[0], [subject.table]) if confirmation.errors else "",
    )


def _some_rows(subject: Subject, source: Source, privacy: Privacy) -> list[dict[str, Any]]:
    """They cost nothing, and are all that a lookup table has."""
    wanted = {field.column for field in (*lookup.lookup_columns(subject), *shapes.unlisted(subject))}
    columns = [column for column in subject.table.columns if column in wanted]
    if not columns:
        return []
    return screened_rows(source, subject.table, columns, subject.profile, privacy, lookup.MOST_ROWS)


@dataclass
class _Confirmation:
    subject: Subject
    source: Source
    found: list[Trap | Pattern]
    unaffordable: list[Check] = field(default_factory=list)
    errors: list[QueryError] = field(default_factory=list)

    def ask(self, checks: Sequence[Check]) -> None:
        """A batch that fails is halved until a check at fault is found, which then spoils no other."""
        try:
            self.found += confirmed(checks, self.source.query(statement(checks, self.subject.dialect)))
        except NotAffordable:
            self.unaffordable += checks
        except QueryError as error:
            if len(checks) > 1 and not self.errors:
                self.ask(checks[: len(checks) // 2])
                self.ask(checks[len(checks) // 2 :])
            else:
                self.errors.append(error)

    def of_kind(self, kind: type[Found]) -> list[Found]:
        return [each for each in self.found if isinstance(each, kind)]


def _merged(traps: list[Trap]) -> list[Trap]:
    """Several checks may show one trap. The first that is stated is the likeliest."""
    kept: dict[str, Trap] = {}
    for trap in sorted(traps, key=lambda trap: trap.suspected):
        name = trap.kind if trap.kind in _ONE_A_TABLE else trap.identity
        first = kept.setdefault(name, trap)
        if first is trap or first.suspected != trap.suspected:
            continue
        if trap.kind is TrapKind.PLACEHOLDER:
            kept[name] = placeholder.at_both_ends(first, trap)
        elif trap.kind is TrapKind.SOFT_DELETE:  # a flag and its time
            kept[name] = replace(first, columns=first.columns + trap.columns)
    return list(kept.values())


def _without_implied(traps: list[Trap]) -> list[Trap]:
    return [trap for trap in traps if not any(_implies(other, trap) for other in traps if other is not trap)]


def _implies(one: Trap, other: Trap) -> bool:
    """Whether the other would only say the same again, or the opposite."""
    is_on_its_column = bool(other.columns) and other.columns[0] in one.columns
    match one.kind, other.kind:
        case TrapKind.VERSIONS, TrapKind.DUPLICATES | TrapKind.SNAPSHOT | TrapKind.REPEATED_AMOUNT:
            return not one.suspected or other.key == one.key  # versions repeat their entity's key and amounts
        case TrapKind.SNAPSHOT, TrapKind.REPEATED_AMOUNT:
            return True
        case TrapKind.DUPLICATES, TrapKind.REPEATED_AMOUNT:
            return other.key == one.key and not one.suspected
        case (TrapKind.SOFT_DELETE, TrapKind.PLACEHOLDER) | (TrapKind.VARIANTS, TrapKind.PADDED):
            return is_on_its_column
        case (TrapKind.NUMBER_AS_TEXT, TrapKind.PLACEHOLDER) | (TrapKind.ROLLUP, TrapKind.NUMBER_AS_TEXT):
            return is_on_its_column and not one.suspected and {*other.values} <= {*one.values}
        case (TrapKind.ENCODED_TIME, TrapKind.NUMBER_AS_TEXT) | (TrapKind.NUMBER_AS_TEXT, TrapKind.PADDED):
            return is_on_its_column
    return False
