"""The rules by which `review` judges a query. A rule is a function, named as its findings are.

A false finding costs more than a missed one. So a rule speaks only with evidence, and keeps silent where the
query does something with a trap that it does not understand.
"""

from collections.abc import Callable, Collection, Iterator
from dataclasses import replace

from sqlglot import exp

from reference_agent.catalog.traps import TrapKind
from reference_agent.findings import Finding, Severity
from reference_agent.sql.checks import (
    aggregates,
    arithmetic,
    counts,
    decimals,
    definitions,
    examples,
    fan_out,
    filters,
    joins,
    literals,
    logic,
    merging,
    names,
    nulls,
    placeholders,
    reach,
    refusals,
    safety,
    stored_text,
    times,
    values,
)
from reference_agent.sql.checks.query import Fixable, Query, found_at
from reference_agent.sql.parsing import ONE_QUERY, UNREADABLE, UnreadableSql, too_deep

Rule = Callable[[Query], Iterator[Finding]]

NAMES = (names.unknown_table, names.unknown_column)
# With these, it is one read-only query over the dataset's own tables.
SAFETY = (
    safety.side_effect,
    *NAMES,
    safety.system_table,
    safety.no_table,
    safety.reserved_word,
    reach.untraced,
)
# With these, the engine may be given it.
RUNNABLE = (*SAFETY, examples.left_out_table, examples.private_literal)
ERRORS = (*RUNNABLE, filters.partition_filter, examples.wrong_shards, examples.empty_period)
# A query that breaks one of these runs, and its answer is wrong.
WARNINGS = (
    names.deprecated_table,
    names.copy,
    merging.unmerged,
    values.unknown_value,
    literals.variants,
    literals.encoded_time,
    stored_text.padded,
    stored_text.number_as_text,
    times.time_of_day,
    times.date_format,
    times.open_end,
    nulls.null_comparison,
    nulls.nulls_first,
    nulls.always_null,
    nulls.undone_outer_join,
    nulls.zero_for_null,
    logic.and_or,
    logic.constant_condition,
    arithmetic.integer_division,
    decimals.rounded_quotient,
    arithmetic.average_of_averages,
    counts.counted_condition,
    counts.grouped_count,
    joins.rejected_join,
    joins.join_condition,
    joins.unknown_join,
    joins.empty_join,
    fan_out.fan_out,
    filters.soft_delete,
    filters.usual_filter,
    filters.inherited_filter,
    filters.versions,
    aggregates.repeated_amount,
    aggregates.rollup,
    aggregates.duplicates,
    placeholders.placeholder,
    aggregates.mixed_units,
    aggregates.snapshot,
    definitions.definition,
)
RULES: tuple[Rule, ...] = (*ERRORS, *WARNINGS)
# People's own SQL may have parameters, private values and days that are yet to come.
_REFUSED = (*NAMES, refusals.ambiguous_column, refusals.misplaced_alias, filters.partition_filter)
_DOUBTS = (names.outside_table, names.quoted_text)  # for a guard, these names are unknown
OF_CHECK = (*_REFUSED, *_DOUBTS, *WARNINGS)

MISNAMED = (UNREADABLE, "unknown-table", "outside-table", "unknown-column", "quoted-text")


def name_of(rule: Rule) -> str:
    return rule.__name__.replace("_", "-")


RULE_OF_TRAP = {TrapKind(name): rule for rule in WARNINGS if (name := name_of(rule)) in list(TrapKind)}


def apply_rules(rules: Collection[Rule], query: Query) -> list[Finding]:
    """The findings by line. Raises `UnreadableSql`."""
    if change := query.names.tree.find(exp.DML):
        finding = found_at(change, f"{change.key.upper()} is not allowed.", ONE_QUERY)
        raise UnreadableSql(finding.message, finding.remedy, finding.line)
    findings: list[Finding] = []
    try:
        for rule in rules:
            severity: Severity = "warning" if rule in WARNINGS or rule in _DOUBTS else "error"
            findings += (replace(each, rule=name_of(rule), severity=severity) for each in rule(query))
    except RecursionError:
        raise too_deep() from None
    first: dict[tuple[str, str], Finding] = {}  # an aggregate that HAVING repeats is reported once
    for each in sorted(findings, key=lambda each: (each.line, each.rule, each.text)):
        known = first.setdefault((each.rule, each.message), each)
        if known is not each and isinstance(known, Fixable) and isinstance(each, Fixable):
            first[each.rule, each.message] = replace(known, fixes=known.fixes + each.fixes)
    return list(first.values())
