"""Aggregates that a table's traps make wrong."""

from collections.abc import Iterator

from sqlglot import exp

from reference_agent.catalog import Kind
from reference_agent.catalog.traps import Trap, TrapKind
from reference_agent.findings import Finding
from reference_agent.sql.checks.excluded import Effect, excluded_by
from reference_agent.sql.checks.filters import filter_fix
from reference_agent.sql.checks.narrowing import is_narrowed
from reference_agent.sql.checks.once import once_for_each
from reference_agent.sql.checks.query import Query, alias_words, found_at, listed, named, with_evidence
from reference_agent.sql.checks.samples import Sample, stored
from reference_agent.sql.checks.snapshots import is_one_date
from reference_agent.sql.flow.model import Aggregate, Fields, Function, Read, Summary, merged


def rollup(query: Query) -> Iterator[Finding]:
    for read, trap in query.trapped(TrapKind.ROLLUP):
        amounts, labels = _amounts_and_marks(read, trap)
        totals = next(excluded_by(query, read, trap))
        samples = [Sample(query, row) for row in totals.bad]
        if totals.effect() is Effect.ALONE or (not samples and query.conditions_on(labels)):
            continue
        for each in query.flow.aggregates:
            if samples and not any(sample.passes() and sample.counts_in(each) for sample in samples):
                continue
            is_measured = each.value.amounts & amounts and each.function not in (Function.MIN, Function.OTHER)
            if each.function is Function.COUNT and each.value.amounts & labels:
                is_measured = bool(trap.values)  # a NULL label is not counted
            is_of_totals = totals.good and all(Sample(query, r).counts_in(each) is False for r in totals.good)
            is_apart = _groups_apart(query, each, labels) if samples else _tells_apart(query, each, labels)
            if is_apart or is_of_totals or _is_a_plain_ratio(each):
                continue
            if is_measured or _counts_rows_of(each, read):
                message = f"{query.sql(each.node)} takes in the total rows of `{read.table.name}`."
                remedy = f"Add `{trap.filter}`." if trap.filter else f"Filter on {_columns(labels)}."
                yield found_at(each.node, with_evidence(message, trap), remedy, fix=filter_fix(read, trap))


def duplicates(query: Query) -> Iterator[Finding]:
    for read, trap in query.trapped(TrapKind.DUPLICATES):
        if query.is_thinned(read):
            continue
        key = read.fields(trap.key or trap.columns)
        for each in query.flow.aggregates:
            if read not in each.reads or not each.counts_repeats or each.value.is_share:
                continue
            # Counting by the key, or beside its distinct values, is how one looks for duplicates.
            by_key = key and key <= query.fixed_in_a_group(each) and not each.block.grains[1:]
            is_compared = any(o.is_distinct and o.value.fields & key for o in each.block.aggregates)
            if each.function is Function.COUNT and (by_key or is_compared or _says_rows(each)):
                continue
            if each.function is not Function.AVERAGE or not by_key:
                message = (
                    f"{query.sql(each.node)} takes the repeated rows of `{read.table.name}` more than once."
                )
                remedy = f"Keep one row for each {_columns(key)} first." if key else "SELECT DISTINCT first."
                yield found_at(each.node, with_evidence(message, trap), remedy)


def repeated_amount(query: Query) -> Iterator[Finding]:
    for read, trap in query.trapped(TrapKind.REPEATED_AMOUNT):
        amounts, parent = _amounts_and_marks(read, trap)
        for each in query.flow.aggregates:
            value, repeated = each.value, (each.value.amounts & amounts) - each.value.factors
            is_added = each.function in (Function.SUM, Function.AVERAGE)
            # Also after a DISTINCT or a grouping that keeps several rows of one parent.
            thinned = (g for g in each.block.grains if isinstance(g, Summary) and read in g.of)
            is_finer = repeated <= value.fields and any(
                g not in query.fixed_in_a_group(each, *parent, *repeated) for g in thinned
            )
            if not (repeated and (read in each.reads or is_finer) and is_added):
                continue
            is_average = each.function is Function.AVERAGE or each.is_distinct or _is_averaged(each)
            if is_average and parent <= query.fixed_in_a_group(each):
                continue  # the average of one parent's amount is that amount
            fixed = query.fixed_in_a_group(each, *parent)
            if (
                value.is_ranked
                or read in fixed
                or is_narrowed(query, read, {p.column for p in parent}, fixed)
            ):
                continue
            if not any(one.read is read for one in value.guards - amounts):
                message = f"{query.sql(each.node)} takes {named(min(repeated, key=named))} once for each row."
                source = f"Take it from `{trap.of}`, or keep" if trap.of else "Keep"
                remedy = f"{source} one row for each {_columns(parent) or 'parent'} first."
                fix = None
                if each.argument and each.value.amounts <= amounts and parent:
                    fix = once_for_each(
                        query, read, {one.column for one in parent}, [(each, each.argument.node)]
                    )
                yield found_at(each.node, with_evidence(message, trap), remedy, fix=fix)


def mixed_units(query: Query) -> Iterator[Finding]:
    for read, trap in query.trapped(TrapKind.MIXED_UNITS):
        amounts, units = _amounts_and_marks(read, trap)
        # A parent's column of the same name most likely gives the same unit.
        units |= {one for one in query.flow.used if read.fields([one.column]) & units}
        for each in query.flow.aggregates:
            mixed = each.value.amounts & amounts
            if not mixed or each.function in (Function.COUNT, Function.OTHER) or _is_converted(each, mixed):
                continue
            fixed = query.fixed_in_a_group(each)
            is_fixed = _groups_apart(query, each, units) or read in fixed or read.fields(trap.key) & fixed
            if not is_fixed and _meets_several_units(query, each, read, units, trap):
                message = f"{query.sql(each.node)} mixes amounts in different units of {_columns(units)}."
                remedy = f"Group by {_columns(units)}, keep to one, or convert first."
                yield found_at(each.node, with_evidence(message, trap), remedy)


def snapshot(query: Query) -> Iterator[Finding]:
    for read, trap in query.trapped(TrapKind.SNAPSHOT):
        stocks, marks = _amounts_and_marks(read, trap)
        entity = read.fields(trap.key)
        dates = marks - entity
        for each in query.flow.aggregates:
            is_summed = (
                each.function is Function.SUM and each.value.amounts & stocks and not _is_averaged(each)
            )
            # Counting one entity's rows counts days, which is a fair question.
            is_counted = _counts_rows_of(each, read) and not dates & query.flow.used
            says_days = alias_words(each) & {"day", "snapshot"}
            if is_counted and (says_days or entity <= query.fixed_in_a_group(each)):
                continue
            if (is_summed or is_counted) and dates and not any(is_one_date(query, each, d) for d in dates):
                message = f"{query.sql(each.node)} adds up several dates of the snapshot `{read.table.name}`."
                one_date = f"Add `{trap.filter}`" if trap.filter else "Keep to one date"
                remedy = f"{one_date}, or group by {_columns(dates)}."
                # Where it chooses or groups by dates, which of them it means is a decision.
                fix = None if dates & query.flow.used else filter_fix(read, trap)
                yield found_at(each.node, with_evidence(message, trap), remedy, fix=fix)


def _amounts_and_marks(read: Read, trap: Trap) -> tuple[Fields, Fields]:
    amounts = read.fields(trap.amounts_in(read.table))
    return amounts, read.fields(trap.columns) - amounts


def _columns(fields: Fields) -> str:
    return listed(sorted({one.column for one in fields}))


def _tells_apart(query: Query, aggregate: Aggregate, marks: Fields) -> bool:
    """Whether the aggregate keeps rows with different marks apart, by its groups or by a CASE."""
    told = merged([aggregate.value, *aggregate.groups]).guards | merged(aggregate.groups).fields
    return bool(marks & told or marks & query.fixed_in_a_group(aggregate))


def _groups_apart(query: Query, aggregate: Aggregate, marks: Fields) -> bool:
    groups = merged(aggregate.groups)
    return bool(marks & (groups.guards | groups.fields) or marks & query.fixed_in_a_group(aggregate))


def _meets_several_units(query: Query, aggregate: Aggregate, read: Read, units: Fields, trap: Trap) -> bool:
    """Amounts that it takes as they are. A CASE that computes anything is taken for a conversion."""
    if units & aggregate.value.guards and (
        aggregate.value.is_computed or aggregate.node.find(exp.Mul, exp.Div)
    ):
        return False
    known = (query.figures(unit) for unit in units if unit.read is read)
    texts = next((each.values for each in known if each.values_are_complete), trap.values)
    if len(texts) < 2:
        return not (units & aggregate.value.guards or query.conditions_on(units))
    samples = {text.strip().casefold(): Sample(query, {u: stored(u, text) for u in units}) for text in texts}
    return sum(bool(each.passes() and each.counts_in(aggregate)) for each in samples.values()) > 1


def _counts_rows_of(aggregate: Aggregate, read: Read) -> bool:
    is_plain = (
        aggregate.function is Function.COUNT and not aggregate.is_distinct and not aggregate.value.amounts
    )
    return (
        is_plain and aggregate.reads == [read] and aggregate.partition is None and not _says_rows(aggregate)
    )


def _says_rows(aggregate: Aggregate) -> bool:
    """`COUNT(*) AS row_count` is right whatever the rows are."""
    return bool(alias_words(aggregate) & {"row", "rowcount", "nrow"})


def _division_around(aggregate: Aggregate) -> exp.Expr | None:
    found = aggregate.node.find_ancestor(exp.Div, exp.SafeDivide, exp.Select)
    return None if isinstance(found, exp.Select) else found


def _is_averaged(aggregate: Aggregate) -> bool:
    """Whether it is divided by another aggregate, or by a number that is no change of unit."""
    if not (division := _division_around(aggregate)):
        return False
    divisor = division.expression
    return bool(divisor.find(exp.AggFunc)) or (divisor.is_int and not divisor.name.endswith("00"))


def _is_a_plain_ratio(aggregate: Aggregate) -> bool:
    """Total rows double both sums of a ratio alike."""
    division = _division_around(aggregate)
    parts = [each for each in aggregate.block.aggregates if division and _division_around(each) is division]
    return len(parts) == 2 and all(each.function is Function.SUM and not each.value.guards for each in parts)


def _is_converted(aggregate: Aggregate, amounts: Fields) -> bool:
    """Whether the amount is multiplied or divided by what may be a rate. A whole number is a quantity."""
    if not amounts <= aggregate.value.factors:
        return False
    others = aggregate.value.factors - amounts
    return not others or any(one.kind is not Kind.INTEGER for one in others)
