"""Aggregates that several people compute, and call by the same name."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import sqlglot
from sqlglot import exp

from reference_agent.catalog import Catalog, Join, Origin, TableRef
from reference_agent.catalog.claims import Metric
from reference_agent.catalog.definitions import Definition
from reference_agent.catalog.words import split_words
from reference_agent.evidence.origins.history.filters import NEARLY_ALL, Filter, FilterKey
from reference_agent.evidence.origins.history.habits import Habits, Support
from reference_agent.evidence.origins.history.queries import ParsedQuery
from reference_agent.evidence.origins.history.tally import Variant
from reference_agent.sql.trees import with_columns_as

MOST_A_TABLE = 5

_STILL_NEARLY_ALL = 0.5
# A name of these words alone, or with the name of its column, says no more than the expression does.
_EMPTY_WORDS = """
    all amount amt average avg cnt col count distinct first last max maximum mean min minimum num number res
    result row rows sum tmp tot total val value
"""


class _Formula(NamedTuple):
    table: TableRef
    expression: str


@dataclass
class _Usage:
    """The queries that compute one formula under one name, and what else they do."""

    support: Support = field(default_factory=Support)
    filters: dict[FilterKey, Support] = field(default_factory=lambda: defaultdict(Support))
    spellings: set[Filter] = field(default_factory=set)
    # By the columns that are compared with a literal that is not kept.
    hidden: dict[str, Support] = field(default_factory=lambda: defaultdict(Support))
    joins: set[Join] = field(default_factory=set)  # to the parents of its table


class Metrics:
    def __init__(self, habits: Habits, catalog: Catalog) -> None:
        self._habits, self._catalog = habits, catalog
        self._seen: dict[str, dict[_Formula, _Usage]] = defaultdict(lambda: defaultdict(_Usage))

    def see(self, query: ParsedQuery, filters: set[Filter], joins: set[Join], variant: Variant) -> None:
        for item in query.tree.find_all(exp.Alias):
            if not (item.this.find(exp.AggFunc) and (table := _table_of(query, item.this))):
                continue
            name = "_".join(split_words(item.alias))
            if _says_something(name, item.this) and self._habits.may_publish(name):
                uses = self._seen[name][_Formula(table, query.text(query.respelled(item.this)))]
                uses.support.add(variant)
                uses.joins |= {join for join in joins if join.table == table != join.to_table}
                uses.spellings |= filters
                for key in {each.key for each in filters}:
                    uses.filters[key].add(variant)
                for column in _filtered_by_hidden_values(query):
                    uses.hidden[column].add(variant)

    def statements(self, usual: Sequence[Filter]) -> Iterator[tuple[TableRef, Metric]]:
        chosen: dict[TableRef, list[tuple[str, _Formula]]] = defaultdict(list)
        for name, formulas in self._seen.items():
            shared = [
                m for m in formulas if self._earlier(name, m) or self._habits.is_shared(formulas[m].support)
            ]
            # Where one name has several formulas, that of the most accounts wins.
            most = max((len(formulas[formula].support.runs) for formula in shared), default=0)
            rivals = [formula for formula in shared if 2 * len(formulas[formula].support.runs) > most]
            if rivals:
                _, best = max((self._rank(name, formula), formula) for formula in rivals)
                chosen[best.table].append((name, best))
        for table, named in chosen.items():
            best_names: dict[tuple[_Formula, str], Metric] = {}
            for name, formula in sorted(named, key=lambda each: self._rank(*each), reverse=True):
                metric = self._metric(name, formula, usual)
                best_names.setdefault((formula, _filter_of(metric)), metric)
            yield from ((table, metric) for metric in list(best_names.values())[:MOST_A_TABLE])

    def _earlier(self, name: str, formula: _Formula) -> Metric | None:
        named = (each for each in self._habits.earlier(formula.table, Metric) if each.name == name)
        return next((m for m in named if m.defined_as and m.defined_as.measure == formula.expression), None)

    def _rank(self, name: str, formula: _Formula) -> tuple[bool, int, float, str]:
        support = self._seen[name][formula].support
        return bool(self._earlier(name, formula)), len(support.runs), self._habits.weight(support), name

    def _metric(self, name: str, formula: _Formula, usual: Sequence[Filter]) -> Metric:
        """With the filters that nearly all who compute it apply. Without them it is another number."""
        uses, earlier = self._seen[name][formula], self._earlier(name, formula)
        said = f"{_filter_of(earlier)} {earlier.definition}" if earlier else ""

        def is_common(support: Support, text: str) -> bool:
            share = _STILL_NEARLY_ALL if text in said else NEARLY_ALL
            return self._habits.weight(support, uses.support) >= share

        spelled = sorted(uses.spellings, key=lambda each: (each.text in said, each))
        common = {each.key: each for each in spelled if is_common(uses.filters[each.key], each.text)}
        common |= {each.key: each for each in usual if each.table == formula.table or each.key in common}
        conditions: dict[TableRef, list[str]] = {formula.table: []}
        for each in sorted(common.values()):
            conditions.setdefault(each.table, []).append(each.text)
        left_out = [
            f"`{column}`" for column, support in sorted(uses.hidden.items()) if is_common(support, column)
        ]
        where, others = conditions.pop(formula.table), []
        for ref, texts in conditions.items():
            joins = sorted(
                (j for j in uses.joins if j.to_table == ref and len(j.columns) == 1 and not j.on), key=repr
            )
            if joins:
                where += (self._of_parent(joins[0], text) for text in texts)
                others.append(ref)
            else:
                left_out.append(f"the table `{ref}`")
        condition = " AND ".join(where)
        definition = Definition(name, formula.table, formula.expression, condition, origin=Origin.HISTORY)
        note = f"Those who compute it also filter on {' and '.join(left_out)}, which this query leaves out."
        title = name.replace("_", " ").capitalize()
        return Metric(name, title, "", definition, note if left_out else "", tuple(others))

    def _of_parent(self, join: Join, condition: str) -> str:
        """With the column that joins in front of each of the parent's."""
        dialect = self._catalog.dialect
        tree, way = sqlglot.parse_one(condition, dialect=dialect.name), dialect.quote(join.columns[0])
        return with_columns_as(tree, lambda column: f"{way}.{column.sql(dialect.name)}").sql(dialect.name)


def _filter_of(metric: Metric) -> str:
    return metric.defined_as.filter if metric.defined_as else ""


def _table_of(query: ParsedQuery, expression: exp.Expr) -> TableRef | None:
    """Over a subquery's groups, or beside a grouped column, an aggregate would mean something else."""
    inner = (each for each in query.tree.find_all(exp.Select) if each is not expression.parent_select)
    if any(each.args.get(clause) for each in inner for clause in ("group", "distinct", "qualify")):
        return None
    if len(query.names.tables) > len(query.tables) or query.tree.find(exp.Exists, exp.SetOperation):
        return None  # it is unclear which of the filters are its own
    if not all(node.find_ancestor(exp.AggFunc, exp.Filter) for node in expression.find_all(exp.Column)):
        return None
    table = query.table_of(expression)
    return table.ref if table else None


def _filtered_by_hidden_values(query: ParsedQuery) -> set[str]:
    """Times aside, since every question has its own period."""
    tests = (test for _, test in query.tests() if not query.literals.are_harmless(test, query.names))
    origins = filter(None, (query.origin(node) for test in tests for node in test.find_all(exp.Column)))
    return {column.name for _, column in origins if not column.kind.has_day}


def _says_something(name: str, expression: exp.Expr) -> bool:
    if isinstance(expression, exp.Count) and isinstance(expression.this, exp.Column):
        return False  # it counts rows, and their name comes from the rest of the query
    empty = set(_EMPTY_WORDS.split())
    if isinstance(expression.this, exp.Column) and not isinstance(expression, exp.Sum):
        empty.update(split_words(expression.this.name))
    return any(len(word) > 2 and word not in empty for word in name.split("_"))
