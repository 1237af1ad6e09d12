"""Metrics by dimensions under conditions, as one query.

Totals over the same rows share a SELECT, which joins only towards parents, so that no row is repeated.
Several SELECTs meet in a UNION ALL, as engines refuse a full join on values that may be null.
Formulas are worked out last.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from sqlglot import exp

from reference_agent.catalog import Origin
from reference_agent.catalog.definitions import Definition, definition_name
from reference_agent.catalog.knowledge import Knowledge
from reference_agent.catalog.traps import TrapKind
from reference_agent.errors import UsageError
from reference_agent.sql.checks import SAFETY, WARNINGS, apply_rules
from reference_agent.sql.checks.query import Query
from reference_agent.sql.metrics.dimensions import dimension
from reference_agent.sql.metrics.expansion import Expander, Total, columns_in, named, total_of, totals_in
from reference_agent.sql.metrics.formulas import formula_sql
from reference_agent.sql.metrics.parts import Part, places, select
from reference_agent.sql.metrics.rows import subquery
from reference_agent.sql.metrics.treatment import asked_for, function_of, treatment
from reference_agent.sql.parsing import UnreadableSql, resolve
from reference_agent.sql.trees import conjuncts

MOST_ASKED = 30  # metrics, dimensions or conditions


@dataclass(frozen=True)
class MetricSql:
    sql: str
    notes: list[str]  # what was applied, and the routes taken

    @property
    def text(self) -> str:
        """With the notes as comments, so that it can be run as it is."""
        return "\n".join([*(f"-- {' '.join(note.split())}" for note in self.notes), self.sql])


class MixedUnits(UsageError):
    def __init__(self, message: str, units: Sequence[str]) -> None:
        super().__init__(message)
        self.units = units  # the dimensions that keep them apart


def compile_metrics(
    knowledge: Knowledge, names: Sequence[str], by: Sequence[str] = (), where: Sequence[str] = ()
) -> MetricSql:
    """The columns are the dimensions, then the metrics. Raises `UsageError`, which says what would work."""
    if not names or max(map(len, (names, by, where))) > MOST_ASKED:
        raise UsageError(f"Ask for 1 to {MOST_ASKED} metrics, and at most as many dimensions and conditions.")
    return _Compiler(knowledge).compile([named(name, knowledge) for name in names], by, where)


def query_for(definition: Definition, knowledge: Knowledge) -> MetricSql:
    """Its total, in each unit if there are several. For a segment, the number of its rows."""
    try:
        return _Compiler(knowledge).compile([definition], (), ())
    except MixedUnits as error:
        return _Compiler(knowledge).compile([definition], error.units, ())


class _Compiler:
    def __init__(self, knowledge: Knowledge) -> None:
        self._knowledge, self._dialect = knowledge, knowledge.catalog.dialect
        self._expander, self._notes, self._taken = Expander(knowledge), list[str](), set[str]()

    def compile(self, metrics: Sequence[Definition], by: Sequence[str], where: Sequence[str]) -> MetricSql:
        trees = [(self._expanded(each), self._name(each.name)) for each in metrics]
        totals = [total for tree, _ in trees for total in totals_in(tree)]
        asked = [dimension(written, totals, self._expander) for written in by]
        dimensions = [(each, self._name(*each.names)) for each in asked]
        parts: dict[object, Part] = {}
        tests = {
            t: [*t.conditions, *(c for text in where for c in self._conditions(text, t))] for t in totals
        }
        wanted = {total: list(asked_for(total, tests[total], self._knowledge)) for total in totals}
        for total, conditions in tests.items():
            # The totals of one measure are over the same rows, as in a share of cancelled orders.
            alike = (
                t for t in totals if (t.definition, t.conditions) == (total.definition, total.conditions)
            )
            waived = frozenset(each for other in alike for each in wanted[other])
            how = treatment(total, waived, self._knowledge)
            cuts = tuple(each.trees[total] for each in asked)
            key = total.table.ref, frozenset(conditions), cuts, how, how.repeated and total.node
            part = Part(self._knowledge, self._notes.append, dimensions, conditions, how)
            parts.setdefault(key, part).totals.append(total)
        cut_names = [name for _, name in dimensions]
        if len(parts) == 1:
            [part] = parts.values()
            sql = part.sql(
                lambda texts: [(formula_sql(tree, texts, self._dialect), name) for tree, name in trees]
            )
        else:
            sql = self._combined(list(parts.values()), trees, cut_names)
        sql += f"\nORDER BY {places(len(asked))}" if asked else ""
        merged = (t.merging for t in self._knowledge.catalog.tables if t.merging and t.sql_name in sql)
        sql = self._dialect.with_standard_meaning(sql, sorted({each.setting for each in merged} - {""}))
        silenced = sorted({trap.kind.value for each in wanted.values() for _, trap in each})
        for total, traps in wanted.items():
            for route, trap in traps:
                name, table = total.definition.name, route.table.ref
                self._notes.append(
                    f"`{name}` asks for rows that `{table}` leaves out ({trap.kind}), and has them."
                )
        if any(each.grain for each in asked) and any(d.origin is Origin.DBT for d in self._expander.used):
            self._notes.append("Periods with no rows are not listed, even where dbt joins a time spine.")
        notes = [*self._on_definitions(), *self._notes, *self._warnings(sql, totals, silenced)]
        sql = f"-- check: ignore {', '.join(silenced)}\n{sql}" if silenced else sql
        return MetricSql(sql, list(dict.fromkeys(notes)))

    def _expanded(self, definition: Definition) -> exp.Expr:
        if definition.is_segment:
            self._notes.append(f"`{definition.name}` is a segment, so its rows are counted.")
        return self._expander.metric(definition)

    def _name(self, *wanted: str) -> str:
        names = (*wanted, *(f"{wanted[0]}_{n}" for n in range(2, len(self._taken) + 2)))
        name = next(each for each in names if each.casefold() not in self._taken)
        self._taken.add(name.casefold())
        return self._dialect.quote(name)

    def _conditions(self, text: str, total: Total) -> Iterator[exp.Expr]:
        expander, found = self._expander, self._knowledge.definitions.get(definition_name(text))
        if found and not found[0].is_segment and not found[0].problem:
            raise UsageError(f"`{text}` is a metric. A condition is a segment, or SQL on one row.")
        if found:
            return conjuncts(expander.segment(found[0], total.routes))
        return conjuncts(expander.condition(expander.parsed(text, f"`{text[:200]}`"), total.routes))

    def _combined(self, parts: list[Part], trees: Sequence[tuple[exp.Expr, str]], cuts: list[str]) -> str:
        names = {total: name for tree, name in trees if (total := total_of(tree))}
        columns: dict[Total, str] = {}
        homes: dict[str, Part] = {}
        self._taken |= {table.name.casefold() for table in self._knowledge.catalog.tables}
        for part in parts:
            homes[self._name(f"{part.totals[0].definition.name}_totals")] = part
            by_node = {total.node: names[total] for total in part.totals if total in names}
            for total in part.totals:
                if total.node not in by_node:
                    by_node[total.node] = self._name(f"{total.definition.name}_part")
                columns[total] = by_node[total.node]
        queries = {
            name: part.sql(lambda texts: list(dict.fromkeys((texts[t], columns[t]) for t in texts)))
            for name, part in homes.items()
        }
        if cuts:
            rows = "\nUNION ALL\n".join(self._padded(name, homes, columns, cuts) for name in homes)
            queries[origin := self._name("all_totals")] = rows
            texts = {total: _merged(total, name) for total, name in columns.items()}
        else:
            origin, texts = "\nCROSS JOIN ".join(homes), columns
        outputs = [
            *((name, name) for name in cuts),
            *((formula_sql(t, texts, self._dialect), name) for t, name in trees),
        ]
        named_queries = ",\n".join(f"{name} AS {subquery(sql)}" for name, sql in queries.items())
        return f"WITH {named_queries}\n{select(outputs, f'FROM {origin}', len(cuts))}"

    def _padded(
        self, own: str, homes: Mapping[str, Part], columns: Mapping[Total, str], cuts: list[str]
    ) -> str:
        cells = list(cuts)
        for place, (home, part) in enumerate(homes.items()):
            needs_type = self._dialect.types_unions_in_pairs and place > 1 and own == next(iter(homes))
            for name in dict.fromkeys(columns[total] for total in part.totals):
                null = f"(SELECT {name} FROM {home} LIMIT 0)" if needs_type else "NULL"
                cells.append(name if home == own else f"{null} AS {name}")
        return f"SELECT {', '.join(cells)} FROM {own}"

    def _on_definitions(self) -> Iterator[str]:
        for each in self._expander.used:
            if each.unreviewed:
                yield f"`{each.name}` is unreviewed: an agent suggested it, and no person has accepted it."
            elif not each.binds:
                yield f"`{each.name}` comes from {each.origin.speaker}, and nobody has agreed on it."
            if len(rivals := self._knowledge.definitions.get(each.name, ())) > 1:
                yield f"`{each.name}` has {len(rivals)} definitions. This is the one in {each.concept}.md."
        for copy, original in self._expander.originals.items():
            yield f"`{original}` is read in place of its copy `{copy}`."

    def _warnings(self, sql: str, totals: Sequence[Total], silenced: Sequence[str]) -> Iterator[str]:
        """What `check` still finds lies in a definition or a condition."""
        try:
            findings = apply_rules(
                (*SAFETY, *WARNINGS), Query(resolve(sql, self._knowledge.catalog), self._knowledge)
            )
        except UnreadableSql as error:
            findings = [error.finding]
        files = ", ".join(dict.fromkeys(f"{each.concept}.md" for each in self._expander.used if each.concept))
        for finding in findings:
            if finding.severity == "error":
                raise UsageError(f"{finding.text} It lies in a condition, or in {files or 'the definition'}.")
            if finding.rule == TrapKind.MIXED_UNITS:
                raise self._mixed_units(finding.message, totals)
            if finding.rule not in silenced:
                yield f"Warning: {finding.text} [{finding.rule}]"

    def _mixed_units(self, message: str, totals: Sequence[Total]) -> MixedUnits:
        units, examples = list[str](), list[str]()
        for each in columns_in(*(total.node for total in totals)):
            table = each.route.table
            for trap in self._knowledge.traps.get(table.ref, ()):
                if trap.kind is TrapKind.MIXED_UNITS and each.column.name in trap.amounts_in(table):
                    names = [n for n in trap.columns if n not in trap.amounts_in(table)]
                    units += (f"{table.name}.{name}" if each.route.steps else name for name in names)
                    examples += map(self._dialect.literal, trap.values[:1])
        units = list(dict.fromkeys(units))
        unit, sentence = next(iter(units), "its unit"), re.split(r"(?<=`\.) ", message)[0]
        one = f", as in `{unit} = {examples[0]}`" if examples else ""
        return MixedUnits(f"{sentence} Ask for it by `{unit}`, or where there is one unit{one}.", units)


def _merged(total: Total, name: str) -> str:
    """A group in which a count has no rows counts 0."""
    is_count = isinstance(function_of(total), exp.Count | exp.CountIf)
    return f"COALESCE(MAX({name}), 0)" if is_count else f"MAX({name})"
