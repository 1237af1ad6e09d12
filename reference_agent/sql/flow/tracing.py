"""Record the `Flow` of a resolved query. `Resolution` has said what each name stands for.

What cannot be followed, such as a pivot, gives values that come from no column, of which no rule speaks.
"""

from dataclasses import dataclass, field, replace
from itertools import takewhile

from sqlglot import exp

from reference_agent.catalog import Table
from reference_agent.sql.flow.expressions import Expressions
from reference_agent.sql.flow.model import (
    Aggregate,
    Condition,
    Flow,
    Function,
    Grain,
    Read,
    ReadColumn,
    SelectBlock,
    Summary,
    Value,
    merged,
)
from reference_agent.sql.resolution import Relation, Resolution
from reference_agent.sql.trees import keys_in, union_chain

MAX_CTE_USES = 200  # each use is traced anew, and a chain of self-joins doubles them at each link


@dataclass
class _Rows:
    outputs: list[tuple[str, Value]] = field(default_factory=list)  # by name, as `Resolution.key` gives it
    grains: list[Grain] = field(default_factory=list)
    reads: list[Read] = field(default_factory=list)
    block: SelectBlock = field(default_factory=SelectBlock)
    starred: set[Value] = field(default_factory=set)  # the outputs that only a star chose
    rest: Value | None = None  # what a name stands for where the outputs cannot be told

    def __post_init__(self) -> None:
        self._places: dict[str, int] = {}  # of the outputs, whose names are only ever added to
        self._indexed = 0

    @property
    def values(self) -> list[Value]:
        return [value for _, value in self.outputs]

    def find(self, path: list[str]) -> Value | None:
        """A column, or the deepest field of a record that the path names."""
        for place in range(self._indexed, len(self.outputs)):
            self._places.setdefault(self.outputs[place][0], place)
        self._indexed = len(self.outputs)
        names = (".".join(path[:length]) for length in range(len(path), 0, -1))
        return next((self.outputs[self._places[name]][1] for name in names if name in self._places), None)


_Visible = dict[int, _Rows]  # by the `id` of a relation's node


def trace(names: Resolution) -> Flow:
    tracer = _Tracer(names)
    result, flow = tracer.query(names.tree, {}), tracer.flow
    flow.result, flow.listed, flow.grains = result.block, result.reads, result.grains
    flow.shown = merged(result.values).fields
    flow.named = merged(value for value in result.values if value not in result.starred).fields
    flow.used |= flow.named
    return flow


class _Tracer:
    def __init__(self, names: Resolution) -> None:
        self.flow, self._names = Flow(), names
        self._ctes: _Visible = {}  # as last traced
        self._ready: _Visible = {}  # traced for a use that is about to come
        self._cte_uses = 0

    def query(self, node: exp.Expr, outer: _Visible) -> _Rows:
        if isinstance(node, exp.Select):
            return self._select(node, outer)
        if isinstance(node, exp.SetOperation):
            chain = union_chain(node)
            rows = self.query(chain[0].this, outer)
            for link in chain:
                rows = _united(rows, self.query(link.expression, outer), link)
            return rows
        return self.query(node.this, outer) if isinstance(node, exp.Subquery) else _unknown(Value())

    def _select(self, node: exp.Select, outer: _Visible) -> _Rows:
        block = SelectBlock(outer=[grain for rows in outer.values() for grain in rows.grains])
        result, own = _Rows(block=block), _Visible()
        expressions = Expressions(
            self.flow,
            block,
            lambda column: self._value_of(column, outer | own | {id(node): result}, own),
            lambda query: next(iter(self.query(query, outer | own).values), Value()),
        )
        relations = self._names.relations_of(node)
        for each in relations:
            visible = outer | own if isinstance(each.node, exp.Lateral) else outer
            own[id(each.node)] = self._rows_of(each, visible, expressions)
        for each in (each for each in relations if each.join):
            self._join(each, own, expressions)
        block.grains = [grain for rows in own.values() for grain in rows.grains]
        block.reads = [read for rows in own.values() for read in rows.reads]
        for item in node.expressions:
            if item.is_star and not isinstance(item, exp.Subquery):
                self._expand_star(item, own, result, expressions)
            else:
                is_named = isinstance(item, exp.Alias | exp.Column)
                name = self._names.key(item.args.get("alias") or item.this) if is_named else item.name.lower()
                result.outputs.append((name, value := expressions.output(item)))
                result.starred.discard(value)
        for clause in ("where", "having", "qualify"):
            if node.args.get(clause):
                expressions.require(node.args[clause].this)
            if clause == "where":
                block.conditions_end = len(self.flow.conditions)
        self._shape_rows(node, result, expressions)
        return result

    def _shape_rows(self, node: exp.Select, result: _Rows, expressions: Expressions) -> None:
        """Apply GROUP BY, DISTINCT, ORDER BY and LIMIT."""
        block, outputs = result.block, result.values

        def key(item: exp.Expr) -> Value:
            item = item.this if isinstance(item, exp.Ordered) else item
            if item.is_int and 0 < int(item.name) <= len(outputs):
                return outputs[int(item.name) - 1]
            return expressions.value(item)

        if group := node.args.get("group"):
            everything = [value for value in outputs if not value.is_computed or value.fields]
            block.groups = everything if group.args.get("all") else [*map(key, keys_in(group))]
        ordered = node.args["order"].expressions if node.args.get("order") else []
        order = merged(ordering := [*map(key, ordered)])
        if ordered and node.args.get("limit"):
            # The first rows of an order are its extremes, across all groups.
            extreme = Function.MAX if ordered[0].args.get("desc") else Function.MIN
            self.flow.aggregates.append(Aggregate(ordered[0], extreme, ordering[0], block, partition=()))
        distinct = node.args.get("distinct")
        chosen = [*map(key, on.expressions)] if distinct and (on := distinct.args.get("on")) else []
        self.flow.used |= merged([*block.groups, *chosen, order]).fields
        result.grains, result.reads = block.grains, block.reads
        if chosen or (node.args.get("limit") and node.parent and not group):
            ranking = replace(merged([*chosen, order]), is_computed=True, is_ranked=True)
            self.flow.add(Condition(node, ranking))
        if group or block.aggregates or distinct:
            summary = Summary()
            result.grains, result.reads = [summary], []
            kept = [(value, replace(value, grains=frozenset([summary]))) for value in outputs]
            result.outputs = [(name, new) for (name, _), (_, new) in zip(result.outputs, kept, strict=True)]
            result.starred = {new for old, new in kept if old in result.starred}
            keys = block.groups if group or block.aggregates else chosen or outputs
            summary.of, summary.keys = block.grains, keys
            self.flow.dependencies.append((frozenset(value.identity for value in keys), summary))
            self.flow.dependencies += [(frozenset([summary]), value.identity) for value in outputs]

    def _join(self, relation: Relation, own: _Visible, values: Expressions) -> None:
        join, added = relation.join, own[id(relation.node)]
        assert join
        if join.side == "LEFT":
            for read in added.reads:
                read.is_optional = True
        first_condition, first_dependency = len(self.flow.conditions), len(self.flow.dependencies)
        if on := join.args.get("on"):
            values.require(on)
        shared = map(self._names.key, join.args.get("using") or ())
        for name in [name for name, _ in added.outputs] if join.method == "NATURAL" else shared:
            first = next((rows for rows in own.values() if rows.find([name])), added)
            if first is not added and (left := first.find([name])) and (right := added.find([name])):
                values.equate(join, left, right)
        if join.side:
            earlier = takewhile(lambda rows: rows is not added, own.values())
            left_reads = [read for rows in earlier for read in rows.reads] if join.side != "RIGHT" else []
            spared = frozenset([*left_reads, *(added.reads if join.side != "LEFT" else ())])
            for condition in self.flow.conditions[first_condition:]:
                condition.spares, condition.is_in_outer_join = spared, True
            self.flow.dependencies[first_dependency:] = [
                (left, right)
                for left, right in self.flow.dependencies[first_dependency:]
                if left or not (isinstance(right, ReadColumn) and right.read in spared)
            ]
        if match := join.args.get("match_condition") or (on if join.method == "ASOF" else None):
            self.flow.add(Condition(join, replace(values.use(match), is_ranked=True)))
        if join.kind in ("SEMI", "ANTI"):
            del own[id(relation.node)]

    def _rows_of(self, relation: Relation, outer: _Visible, values: Expressions) -> _Rows:
        node, behind = relation.node, relation.reads
        assert node
        if relation.join and relation.join.kind == "ARRAY":
            return _unknown(merged(values.use(each.unalias()) for each in (node, *relation.join.expressions)))
        if isinstance(behind, Table):
            self.flow.reads.append(read := Read(node, behind))
            outputs = [(self._names.key(name), _column_of(read, name)) for name in behind.by_name]
            rows = _Rows(outputs, [read], [read], starred={value for _, value in outputs})
        elif behind:
            rows = self._cte(behind) if isinstance(behind, exp.CTE) else self.query(behind, outer)
        else:
            rows = _unknown(merged(map(values.use, node.expressions if isinstance(node, exp.Unnest) else ())))
        if node.args.get("pivots"):
            self.flow.used |= merged(rows.values).fields
            return _unknown(Value())
        return self._renamed(rows, node)

    def _cte(self, cte: exp.CTE) -> _Rows:
        """A chain of CTEs, each from the one before, may be too long to recur through."""
        chain = [cte]
        while id(chain[-1]) not in self._ready and (source := self._first_source(chain[-1])):
            chain.append(source)
        for link in reversed(chain):
            self._ready[id(link)] = self._ready.get(id(link)) or self._traced(link)
        return self._ready.pop(id(cte))

    def _first_source(self, cte: exp.CTE) -> exp.CTE | None:
        is_traced = isinstance(cte.this, exp.Select) and not self._is_spent(cte)
        first = self._names.relations_of(cte.this)[:1] if is_traced else []
        return first[0].reads if first and isinstance(first[0].reads, exp.CTE) else None

    def _is_spent(self, cte: exp.CTE) -> bool:
        return id(cte) in self._ctes and self._cte_uses >= MAX_CTE_USES

    def _traced(self, cte: exp.CTE) -> _Rows:
        if self._is_spent(cte):
            return replace(self._ctes[id(cte)], grains=[Summary()], reads=[])
        self._cte_uses += 1
        self._ctes[id(cte)] = self._renamed(self.query(cte.this, {}), cte)
        return self._ctes[id(cte)]

    def _renamed(self, rows: _Rows, node: exp.Expr) -> _Rows:
        names = map(self._names.key, alias.columns if (alias := node.args.get("alias")) else ())
        renamed = list(zip(names, rows.values, strict=False))
        return replace(rows, outputs=renamed + rows.outputs[len(renamed) :])

    def _value_of(self, column: exp.Column, visible: _Visible, own: _Visible) -> Value:
        places = [(each, path) for each, path in self._names.places_of(column) if id(each.node) in visible]
        found = [(each, value) for each, path in places if (value := visible[id(each.node)].find(path))]
        if len({value for _, value in found}) > 1:
            clause = column.find_ancestor(exp.Order, exp.Having, exp.Select, exp.Window, exp.AggFunc)
            if isinstance(clause, exp.Order | exp.Having):  # there, an alias hides a column of its name
                found.sort(key=lambda place: not isinstance(place[0].node, exp.Select))
        if found:
            return found[0][1]
        name = column.name.lower()
        named = (visible[id(each.node)] for each, path in places if len(path) < len(column.parts))
        if rows := next(named, None):
            return _unlisted(rows, name)
        return merged(_unlisted(rows, name) for rows in own.values())

    def _expand_star(self, item: exp.Expr, own: _Visible, result: _Rows, expressions: Expressions) -> None:
        key, star, chosen = self._names.key, item, list(own)
        if isinstance(item, exp.Column):
            star = item.this
            chosen = [id(each.node) for each, path in self._names.places_of(item) if not path]
        dropped = {key(column.this) for column in star.args.get("except_") or ()}
        replaced = {key(one.args["alias"]): expressions.value(one) for one in star.args.get("replace") or ()}
        for rows in (own[node] for node in chosen if node in own):
            kept = [(name, replaced.get(name, value)) for name, value in rows.outputs if name not in dropped]
            result.outputs += kept
            result.starred |= {value for _, value in kept if value in rows.starred}
            result.rest = result.rest or rows.rest


def _unlisted(rows: _Rows, name: str) -> Value:
    """A column that no schema lists, such as `rowid` or `_PARTITIONTIME`, or an unnested field."""
    return rows.rest or merged(_column_of(read, name) for read in rows.reads)


def _column_of(read: Read, name: str) -> Value:
    fields = frozenset([origin := ReadColumn(read, name)])
    return Value(fields, amounts=fields, grains=frozenset([read]), origin=origin)


def _unknown(made_of: Value) -> _Rows:
    summary = Summary()
    return _Rows(grains=[summary], rest=Value(made_of.fields, grains=frozenset([summary])))


def _united(left: _Rows, right: _Rows, node: exp.SetOperation) -> _Rows:
    summary, outputs = Summary(), []
    for place, (name, value) in enumerate(left.outputs):
        twins = [right.find([name])] if node.args.get("by_name") else right.values[place:][:1]
        outputs.append((name, replace(merged([value, *filter(None, twins)]), grains=frozenset([summary]))))
    keeps_repeats = isinstance(node, exp.Union) and not node.args.get("distinct")
    starred = {new for (_, new), old in zip(outputs, left.values, strict=True) if old in left.starred}
    return _Rows(outputs, [summary], left.reads + right.reads if keeps_repeats else [], starred=starred)
