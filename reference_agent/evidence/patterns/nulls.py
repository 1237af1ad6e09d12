"""A column that is null exactly when another has some value, as `shipped_at` is while `status` is open."""

from collections.abc import Iterator, Sequence

from reference_agent.catalog.detection import NullWhen
from reference_agent.evidence.traps.checks import Check, Reading
from reference_agent.evidence.traps.subject import Field, Subject

_MOST_STATES = 12
_MOST_DECIDERS = 6
_MOST_GAPPED = 30
_FEWEST_ROWS = 5  # on each side, or it may be chance


def suspect(subject: Subject) -> Iterator[Check]:
    gapped = [
        field
        for field in subject.fields
        if _FEWEST_ROWS <= field.filled <= subject.rows - _FEWEST_ROWS and not field.figures.private
    ]
    states = [
        field
        for field in subject.fields
        if field.figures.values_are_complete and 1 < field.distinct <= min(_MOST_STATES, field.filled / 4)
    ]
    for state in sorted(states, key=lambda field: (field.null_share > 0, field.is_number))[:_MOST_DECIDERS]:
        if others := [field for field in gapped if field is not state and _may_decide(state, field)]:
            yield _check(state, others[:_MOST_GAPPED])


def _may_decide(state: Field, field: Field) -> bool:
    """Whether some of the state's values cover about as many rows as are null."""
    shares = state.figures.shares
    if len(shares) > 4 or not shares:
        return True
    sums = {0.0, state.null_share}
    for share in shares:
        sums |= {total + share for total in sums}
    return any(abs(total - field.null_share) <= 0.03 * len(shares) for total in sums - {0.0})


def _check(state: Field, gapped: Sequence[Field]) -> Check:
    def judge(readings: list[Reading]) -> list[NullWhen]:
        readings = sorted(readings, key=lambda reading: (reading.label is None, reading.label))
        found = []
        for place, field in enumerate(gapped, 1):
            null = tuple(reading.label for reading in readings if not reading.figures[place])
            filled = tuple(
                reading.label for reading in readings if reading.figures[place] == reading.figures[0]
            )
            if null and filled and len(null) + len(filled) == len(readings):
                is_filled = len(filled) < len(null)
                found.append(NullWhen(field.name, state.name, filled if is_filled else null, is_filled))
        return found if len(readings) <= state.distinct + 1 else []

    figures = ["COUNT(*)", *(f"COUNT({field.sql})" for field in gapped)]
    rest = f"{state.subject.origin} GROUP BY 2 LIMIT {_MOST_STATES + 2}"
    return Check(figures, rest, judge, state.text, _mixed(state, gapped))


def _mixed(state: Field, gapped: Sequence[Field]) -> str:
    """Gives a row if each of the fields is both null and filled under some one state."""
    cells = (f"COUNT({field.sql}) * (COUNT(*) - COUNT({field.sql}))" for field in gapped)
    named = ", ".join(f"{cell} AS _m{i}" for i, cell in enumerate(cells))
    groups = f"SELECT {named} {state.subject.first_rows([state, *gapped])} GROUP BY {state.text}"
    each = " AND ".join(f"MAX(_m{i}) > 0" for i in range(len(gapped)))
    return f"SELECT COUNT(*) AS _n FROM ({groups}) AS _g HAVING {each}"
