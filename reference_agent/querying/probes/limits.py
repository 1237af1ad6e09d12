"""A LIMIT that cuts between equal rows, or whose rows are those with no value."""

from collections.abc import Iterator

from sqlglot import exp

from reference_agent.findings import Finding
from reference_agent.okf.markup import count
from reference_agent.querying.privacy import WITHHELD
from reference_agent.querying.probes.parts import Probing, seen, spelt_out, visible_ctes

_LONGEST = 10  # rows. The probe runs the query again, and in a longer list the last row seldom matters.
_MOST_TIED = 50


def limit_edge(probing: Probing) -> Iterator[Finding]:
    if probing.is_empty:
        return
    for select in list(probing.query.names.tree.find_all(exp.Select))[:_LONGEST]:
        limit, order = select.args.get("limit"), select.args.get("order")
        size = limit.expression if limit else None
        is_short = size is not None and size.is_int and 0 < int(size.name) <= _LONGEST
        if size is not None and is_short and order and not select.args.get("offset"):
            yield from _edge(probing, select, order, int(size.name))


def _edge(probing: Probing, select: exp.Select, order: exp.Order, size: int) -> Iterator[Finding]:
    keys = [spelt_out(select, each.this) for each in order.expressions]
    result = probing.answered.result
    is_whole = select is probing.query.names.tree and len(result.rows or []) < size and not result.truncated
    if is_whole or any(key.find(exp.Rand) for key in keys) or select.args.get("distinct"):
        return
    longer = select.copy()
    longer.set(
        "expressions",
        [*longer.expressions, *(exp.alias_(key.copy(), f"_k{n}") for n, key in enumerate(keys))],
    )
    longer.limit(size + _MOST_TIED, copy=False)
    longer.set("with_", visible_ctes(select))
    found = probing.answered.run(probing.text(longer))
    rows = [(row[: -len(keys)], row[-len(keys) :]) for row in found.rows or ()]
    if len(rows) <= size or WITHHELD in rows[size - 1][1]:
        return
    edge, said = rows[size - 1], probing.query.sql(order.expressions[0])
    if rows[0][1][0] is None:
        nulls = sum(key[0] is None for _, key in rows[:size])
        effect = f"{nulls:,} of its {count(size, 'row')} {'has' if nulls == 1 else 'have'} none."
        if not probing.has("nulls-first"):
            yield seen(
                "nulls-first",
                order,
                f"Rows with no value come first under {said}.",
                "Leave them out.",
                effect,
            )
        return
    # Rows that look the same to the reader may stand for each other.
    tied = [shown for shown, key in rows[size:] if key == edge[1] and shown != edge[0]]
    if tied:
        more = (
            f"{len(tied):,}{' or more' if rows[-1][1] == edge[1] and len(rows) >= size + _MOST_TIED else ''}"
        )
        message = f"LIMIT {size} cuts between rows that tie on {said}, so which of them it keeps is chance."
        effect = f"It leaves out {more} that {'tie' if tied[1:] else 'ties'} with its last row."
        yield seen("limit-tie", order, message, "Keep all that tie, with RANK(), or order by more.", effect)
