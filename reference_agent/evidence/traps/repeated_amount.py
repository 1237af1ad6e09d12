"""A parent's amount on each of its rows, as an order's total stands on each of its lines.

A product's price is the same on all of its lines too. But those lie scattered, and do not add up to it.
"""

from collections.abc import Iterator, Sequence
from itertools import combinations, islice
from math import ceil

from reference_agent.catalog import Kind
from reference_agent.catalog.traps import Trap, TrapKind
from reference_agent.evidence.traps import vocabulary
from reference_agent.evidence.traps.checks import Check, Reading, count_if, differ
from reference_agent.evidence.traps.subject import Field, Subject, names, spelled_out
from reference_agent.okf.markup import code

_MOST_PARENTS = 2
_MOST_AMOUNTS = 4
_MOST_PARTS = 6
_ROWS_A_PARENT = (1.15, 25)
_ROWS_A_DOCUMENT = 6
_FEWEST_GROUPS = 8
_NEARLY_ALL = 0.9
_CONSTANT = 0.99  # the share of the parents within which an amount must not vary


def suspect(subject: Subject) -> Iterator[Check]:
    parents = [
        field
        for field in subject.fields
        if (field.is_identifier or (field.place < 2 and field.kind is Kind.TEXT))
        and not field.is_time
        and _ROWS_A_PARENT[0] <= field.filled / field.distinct <= _ROWS_A_PARENT[1]
        and field.distinct >= _FEWEST_GROUPS
    ]
    parents.sort(key=lambda field: -field.distinct)
    for parent in parents[: 1 if subject.is_large else _MOST_PARENTS]:
        slack = 1.1 if parent.figures.distinct_is_estimate else 1
        amounts = [field for field in subject.amounts if field.distinct <= slack * parent.distinct]
        amounts.sort(key=lambda field: (not field.says(vocabulary.MONEY), -field.distinct))
        if amounts:
            yield _check(parent, amounts[:_MOST_AMOUNTS], parent is parents[0])


def _parts(subject: Subject) -> list[str]:
    """SQL for what may add up to a parent's amount: a figure, or a quantity times a price."""
    figures = [field for field in subject.fields if field.is_figure]
    figures.sort(key=lambda field: -field.distinct)
    products = (f"{a.real} * {b.real}" for a, b in combinations(figures[:5], 2) if b.kind is Kind.INTEGER)
    return [*(field.real for field in figures[:4]), *islice(products, _MOST_PARTS - 2)]


def _togetherness(parent: Field) -> list[str]:
    """Aggregates that are true of a group whose rows were written as one document."""
    tests = []
    for field in parent.subject.fields:
        if field is parent or field.null_share:
            continue
        counts_lines = (
            field.span is not None and field.span[0] <= 1 and field.span[1] <= 100 and not field.parent
        )
        if field.kind is Kind.INTEGER and ((field.is_unique and field.is_identifier) or counts_lines):
            tests.append(f"MAX({field.real}) - MIN({field.real}) + 1 = COUNT(*)")
        elif field.is_time and field.distinct >= _FEWEST_GROUPS and len(tests) < 2:
            tests.append(f"MIN({field.sql}) = MAX({field.sql})")
    return tests[:4]


def _is_named_after(amount: Field, parent: Field) -> bool:
    """As `order_fee` is after `order_id`. A total is named after any parent."""
    return amount.says(vocabulary.TOTAL) or not {*amount.words}.isdisjoint(parent.words[:-1])


def _check(parent: Field, amounts: Sequence[Field], is_finest: bool) -> Check:
    subject = parent.subject
    parts, together = _parts(subject), _togetherness(parent)

    def judge(readings: list[Reading]) -> Trap | None:
        groups, rows, *figures = readings[0].figures
        if groups < _FEWEST_GROUPS:
            return None
        is_document = any(count >= _NEARLY_ALL * groups for count in figures[3 * len(amounts) :])
        repeated: list[Field] = []
        unsure: list[Field] = []
        sums = []
        for i, field in enumerate(amounts):
            filled, constant, summed = figures[3 * i : 3 * i + 3]
            if filled < _FEWEST_GROUPS or constant < _CONSTANT * filled:
                continue
            is_named = field.says(vocabulary.MONEY) or field.says(vocabulary.TOTAL)
            low, high = field.span or (0, 0)
            is_large = field.kind is Kind.NUMBER or max(10 * low, 2_500) < high < 500_000  # as cents are
            is_money = is_named or (is_large and field.distinct >= _FEWEST_GROUPS)
            if summed >= 0.8 * filled:
                sums.append(field)
            is_small = is_finest and rows / groups <= _ROWS_A_DOCUMENT
            if field in sums or (is_money and is_document):
                repeated.append(field)
            elif is_named and is_small:
                (repeated if _is_named_after(field, parent) else unsure).append(field)
        is_plain, repeated = bool(repeated), repeated or unsure
        if not repeated:
            return None
        adds_up = f", and {spelled_out(sums)} is already the sum over them" if sums else ""
        trap = Trap(
            TrapKind.REPEATED_AMOUNT,
            names([*repeated, parent]),
            of=join.to_table if (join := parent.parent) and len(join.columns) == 1 else "",
            key=(parent.name,),
            amounts=names(repeated),
            evidence=f"All rows of one {code(parent.name)} have the same {spelled_out(repeated)}{adds_up}.",
        )
        return trap if is_plain else trap.doubted("It may be a fixed charge, which is due on each row.")

    cells = ["COUNT(*) AS _rows", *(f"SUM({part}) AS _p{i}" for i, part in enumerate(parts))]
    figures = ["COUNT(*)", "SUM(_rows)"]
    for i, field in enumerate(amounts):
        cells += [
            f"MIN({field.real}) AS _low{i}",
            f"MAX({field.real}) AS _high{i}",
            f"COUNT({field.sql}) AS _n{i}",
        ]
        is_sum = " OR ".join(f"NOT ({differ(f'_high{i}', f'_p{n}')})" for n in range(len(parts)))
        # An amount that is mostly zero is constant in most groups, and repeats nothing.
        is_filled = f"_n{i} > 1 AND (_low{i} <> 0 OR _high{i} <> 0)"
        figures += [
            count_if(f"{is_filled}{test}") for test in ("", f" AND _low{i} = _high{i}", f" AND ({is_sum})")
        ]
    cells += [f"CASE WHEN {test} THEN 1 END AS _together{i}" for i, test in enumerate(together)]
    figures += [f"COUNT(_together{i})" for i in range(len(together))]
    groups = (
        f"SELECT {', '.join(cells)} {subject.origin} WHERE {parent.sql} IS NOT NULL"
        f" GROUP BY {parent.sql} HAVING COUNT(*) > 1"
    )
    return Check(figures, f"FROM ({groups}) AS _g", judge, refutation=_varying(parent, amounts))


def _varying(parent: Field, amounts: Sequence[Field]) -> str:
    """Gives a row if, in the first rows alone, each amount varies within too many parents."""
    cells = (f"CASE WHEN MIN({field.real}) < MAX({field.real}) THEN 1 END" for field in amounts)
    named = ", ".join(f"{cell} AS _v{i}" for i, cell in enumerate(cells))
    rows = f"{parent.subject.first_rows([parent, *amounts])} WHERE {parent.sql} IS NOT NULL"
    most = (1 - _CONSTANT) * parent.distinct * (2 if parent.figures.distinct_is_estimate else 1)
    each = " AND ".join(f"COUNT(_v{i}) > {ceil(most)}" for i in range(len(amounts)))
    return f"SELECT COUNT(*) AS _n FROM (SELECT {named} {rows} GROUP BY {parent.sql}) AS _g HAVING {each}"
