"""An amount whose currency or unit stands in another column."""

from collections.abc import Iterator, Sequence

from reference_agent.catalog import Kind
from reference_agent.catalog.traps import Trap, TrapKind
from reference_agent.evidence.traps import vocabulary
from reference_agent.evidence.traps.checks import Check, Reading
from reference_agent.evidence.traps.subject import Field, Subject, names, spelled_out
from reference_agent.okf.markup import code

_MOST_AMOUNTS = 8
_MOST_KINDS = 6
_MOST_UNITS = 200
_SHOWN_UNITS = 25
_FEWEST_ROWS_OF_A_MEAN = 5
_OTHER_SCALE = 5
_VALUES = vocabulary.VALUE | {"amount", "amt"}
_RATES = {"rate", "rt", "fx", "tx", "kurs", "tasa", "taxa", "taux", "pct", "factor", "cambio"}


def suspect(subject: Subject) -> Iterator[Check]:
    currencies = [f for f in subject.contents if f.kind in (Kind.TEXT, Kind.INTEGER) and _is_currency(f)]
    for unit in subject.contents:
        is_category = 1 < unit.distinct <= min(_MOST_UNITS, unit.filled / 2)
        if unit.kind not in (Kind.TEXT, Kind.INTEGER) or not is_category:
            continue
        money = _money(unit) if unit in currencies and len(_spellings(unit)) != 1 else []
        money = [amount for amount in money if _currency_of(amount, currencies) is unit]
        if amounts := money or (_is_unit(unit) and _measures(unit)):
            yield _check(unit, amounts[:_MOST_AMOUNTS])


def _spellings(unit: Field) -> set[str]:
    return {value.strip().lower() for value in unit.figures.values} - {""}


def _is_currency(unit: Field) -> bool:
    values = _spellings(unit)
    if unit.kind is Kind.TEXT and values:
        known = len(values & vocabulary.CURRENCIES)
        return known >= len(values) * (0.3 if unit.says(vocabulary.CURRENCY) else 0.75)
    rest = [word for word in unit.words if word not in vocabulary.IDENTIFIER.whole]
    return bool(rest) and vocabulary.CURRENCY.has(rest[-1]) and (unit.kind is Kind.TEXT or unit.is_identifier)


def _currency_of(amount: Field, currencies: Sequence[Field]) -> Field:
    """Of several: the one that is named after it, or else after nothing, or else the nearest."""

    def misfit(unit: Field) -> tuple[int, int, bool, float]:
        stem = {w for w in unit.words if not (vocabulary.CURRENCY.has(w) or w in vocabulary.IDENTIFIER.whole)}
        others, shared = stem - {*amount.words}, stem & {*amount.words}
        return len(others), -len(shared), unit.distinct == 1, abs(unit.place - amount.place - 0.5)

    return min(currencies, key=misfit)


def _is_unit(unit: Field) -> bool:
    values = {value.partition("/")[0] for value in _spellings(unit)}
    if unit.says(vocabulary.UNIT) or vocabulary.UNIT.has("".join(unit.words)):
        return True
    known = len(values & (vocabulary.UNITS | vocabulary.SHORT_UNITS))
    if len(_spellings(unit)) < 2:
        return False
    if unit.says(vocabulary.UNIT_AMONG_OTHERS):
        return known >= 0.3 * len(values)
    # Under any other name, capital letters are likelier to be regions or grades: `S`, `W` and `MW`.
    capitals = {value.lower() for value in unit.figures.values if len(value) == 1 and value.isupper()}
    doubtful = len(capitals & vocabulary.SHORT_UNITS) if len(capitals) > 1 else 0
    return bool(values & vocabulary.UNITS) and known - doubtful >= 0.75 * len(values)


def _open_figures(unit: Field) -> list[Field]:
    """The figures whose names do not settle their unit, the nearest first."""
    settled = vocabulary.CURRENCIES - {"cent", "cents"} | vocabulary.UNITS | _RATES
    figures = [field for field in unit.subject.fields if field.is_figure and settled.isdisjoint(field.words)]
    if any(field.says(vocabulary.MONEY) and not field.says(vocabulary.CONVERTED) for field in figures):
        figures = [field for field in figures if not field.says(vocabulary.CONVERTED)]
    return sorted(figures, key=lambda field: (abs(field.place - unit.place), field.place))


def _money(unit: Field) -> list[Field]:
    grids = unit.subject.grids[:1]
    is_list_of_rates = any(unit in grid and len(grid) == 2 for grid in grids) and not unit.subject.amounts
    figures = [] if is_list_of_rates else _open_figures(unit)
    figures = [f for f in figures if not f.says(vocabulary.COUNT) and vocabulary.NO_MONEY.isdisjoint(f.words)]
    named = [field for field in figures if field.says(vocabulary.MONEY)]
    fractions = [field for field in figures if field.is_additive and field.kind is Kind.NUMBER]
    beside = [field for field in figures if field.is_additive and abs(field.place - unit.place) == 1]
    return named or fractions[:3] or beside


def _measures(unit: Field) -> list[Field]:
    """`weight` for `weight_unit`, or else a quantity nearby, or else the figure beside the unit."""
    figures = [field for field in _open_figures(unit) if field.words]
    namesakes = [field for field in figures if "".join(unit.words).startswith("".join(field.words))]
    quantities = [
        field for field in figures if field.says(vocabulary.COUNT) or not _VALUES.isdisjoint(field.words)
    ]
    others = [
        field for field in figures if abs(field.place - unit.place) <= 2 and not field.says(vocabulary.MONEY)
    ]
    before = [field for field in others if field.place == unit.place - 1 and field.is_additive]
    return (namesakes or before or quantities or others)[:1]


def _may_fix(unit: Field) -> list[Field]:
    """The columns that may fix the unit: what was measured, or whose it is. Parents and the nearest first."""
    kinds = (
        field
        for field in unit.subject.contents
        if field.is_identifier or not _is_currency(unit)
        if field is not unit and field.kind in (Kind.TEXT, Kind.INTEGER)
        if not (field.is_figure or field.is_time) and unit.distinct <= field.distinct < field.filled
    )
    return sorted(kinds, key=lambda f: (not f.parent, abs(f.place - unit.place)))[:_MOST_KINDS]


def _check(unit: Field, amounts: Sequence[Field]) -> Check:
    kinds = _may_fix(unit)

    def judge(readings: list[Reading]) -> Trap | None:
        spreads = {}
        for i, field in enumerate(amounts):
            pairs = [reading.figures[2 * i : 2 * i + 2] for reading in readings]
            means = [mean for count, mean in pairs if count >= _FEWEST_ROWS_OF_A_MEAN and mean]
            if sum(count > 0 for count, _ in pairs) > 1:
                spreads[field] = max(means) / min(means) if means else 1
        # Beside an amount that follows the unit's scale, one that does not has been converted.
        scaled = [field for field, spread in spreads.items() if spread >= _OTHER_SCALE]
        named = [field for field in spreads if field.says(vocabulary.MONEY)]
        mixed = sorted(scaled or named or list(spreads)[:1], key=lambda field: field.place)
        if not mixed:
            return None
        values = sorted(reading.label for reading in readings if reading.label)
        is_listed = unit.kind is Kind.TEXT and len(values) <= _SHOWN_UNITS
        verb = "comes" if len(mixed) == 1 else "come"
        evidence = f"{spelled_out(mixed)} {verb} with {len(readings)} different values of {code(unit.name)}"
        evidence += ", on very different scales." if scaled else "."
        # A code that is counted under one unit only has no other.
        counted = (sum(r.figures[2 * len(amounts) + i] for r in readings) for i in range(len(kinds)))
        fixing = [kind for kind, count in zip(kinds, counted, strict=True) if count <= kind.distinct]
        return Trap(
            TrapKind.MIXED_UNITS,
            names([*mixed, unit]),
            amounts=names(mixed),
            values=tuple(values) if is_listed else (),
            key=names(fixing),
            evidence=evidence + (f" Each {code(fixing[0].name)} has only one." if fixing else ""),
        )

    figures = [sql for field in amounts for sql in (f"COUNT({field.sql})", f"AVG(ABS({field.real}))")]
    figures += [f"COUNT(DISTINCT {kind.sql})" for kind in kinds]
    rest = f"{unit.subject.origin} WHERE {unit.sql} IS NOT NULL GROUP BY {unit.sql}"
    return Check(figures, rest, judge, "''" if unit.figures.private else f"MIN({unit.text})")
