"""The one filter or join that left a query no row."""

from collections.abc import Iterator
from contextlib import suppress

from sqlglot import exp

from reference_agent.engines.protocol import NotAffordable, OverLimit, QueryError
from reference_agent.findings import Finding
from reference_agent.okf.markup import count
from reference_agent.querying.probes.parts import Probing, own_query, seen
from reference_agent.sql.trees import conjuncts

_MOST_SELECTS = 5
_MOST_TESTS = 20
_RULE = "emptied"


def emptied(probing: Probing) -> Iterator[Finding]:
    """The innermost SELECT comes first, since it empties those around it."""
    if not probing.is_empty or probing.findings:
        return
    selects = [each for each in probing.query.names.tree.find_all(exp.Select) if _must_have_rows(each)]
    for select in sorted(selects, key=lambda each: -each.depth)[-_MOST_SELECTS:]:
        try:
            if finding := _cause(probing, select):
                yield finding
                return
        except (NotAffordable, OverLimit):
            raise
        except QueryError:
            continue  # it names a column of the query around it


def _must_have_rows(select: exp.Select) -> bool:
    return bool(select.args.get("from_")) and not select.find_ancestor(exp.Not, exp.Exists, exp.SetOperation)


def _cause(probing: Probing, select: exp.Select) -> Finding | None:
    query, where = probing.query, select.args.get("where")
    joining = {id(each.node) for each in query.flow.conditions if each.sides and each.is_join}
    tests = list(conjuncts(where.this)) if where else []
    links = [test for test in tests if id(test) in joining]
    filters = [test for test in tests if id(test) not in joining][:_MOST_TESTS]
    texts = [f"({probing.text(test)})" for test in filters]

    def passing(conditions: list[str]) -> str:
        return f"COUNT(CASE WHEN {' AND '.join(conditions)} THEN 1 END)" if conditions else "COUNT(*)"

    outputs = [passing([]), passing(texts), *(passing([text]) for text in texts)]
    outputs += [passing(texts[:at] + texts[at + 1 :]) for at in range(len(texts))]
    outputs = [f"{sql} AS _n{at}" for at, sql in enumerate(outputs)]
    [(rows, kept, *counts)] = probing.answered.count(own_query(probing, select, outputs, where=links))
    if not rows:
        return _join(probing, select, links)
    if kept:
        is_last = select is query.names.tree and not probing.answered.result.rows
        if is_last and (having := select.args.get("having")):
            effect = f"{probing.emptiness} {count(kept, 'row')} reach it."
            return seen(
                _RULE, having, f"No group passes {query.sql(having.this)}.", "Check its bound.", effect
            )
        return None
    alone, without = counts[: len(filters)], counts[len(filters) :]
    at = max(range(len(filters)), key=lambda at: (not alone[at], without[at] > 0, -alone[at]))
    message = f"No row passes {query.sql(filters[at])}{' and the other filters' if alone[at] else ''}."
    effect = f"{probing.emptiness} Without that filter, {count(without[at], 'row')} would pass."
    return seen(_RULE, filters[at], message, "Check its column and its values.", effect)


def _join(probing: Probing, select: exp.Select, links: list[exp.Expr]) -> Finding | None:
    joins = select.args.get("joins") or []
    remedy = "Check its columns against the known joins."
    if links:  # they stand in WHERE, and without one the tables would multiply
        said = " and ".join(probing.query.sql(link) for link in links[:3])
        return seen(_RULE, links[0], f"No rows meet on {said}.", remedy, probing.emptiness)
    prefixes = (
        own_query(probing, select, ["1 AS _one"], where=[], joins=joins[:n]) for n in range(len(joins))
    )
    has_rows = [f"(SELECT COUNT(*) FROM ({sql} LIMIT 1) AS _p)" for sql in prefixes]
    found = probing.answered.count(f"SELECT {', '.join(has_rows)}")[0] if joins else ()
    with suppress(ValueError):
        join = joins[max(at for at, n in enumerate(found) if n)]
        condition = probing.query.sql(join.args.get("on") or join)
        return seen(
            _RULE, join, f"The join on {condition} finds no partner for any row.", remedy, probing.emptiness
        )
    return None
