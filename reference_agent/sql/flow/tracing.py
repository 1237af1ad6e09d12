"""Walk a query from its outermost SELECT to its tables, and record its `Flow`.

Names are taken to be right, since `Resolution` reports those that are not. What cannot be followed, such as a
pivot, gives values that come from no column, of which no check says anything.
"""

from dataclasses import dataclass, field, replace

from sqlglot import exp

from reference_agent.catalog import Table
from reference_agent.sql.flow.expressions import Expressions
from reference_agent.sql.flow.model import (
    Aggregate,
    Condition,
    Field,
    Flow,
    Function,
    Grain,
    Read,
    SelectBlock,
    Summary,
    Value,
    merged,
)
from reference_agent.sql.resolution import Resolution

MAX_CTE_USES = 200  # each use is traced anew, and a chain of self-joins doubles them at each link


@dataclass
class _Relation:
    outputs: list[tuple[str, Value]] = field(default_factory=list)  # by name in lower case
    grains: list[Grain] = field(default_factory=list)
    reads: list[Read] = field(default_factory=list)
    block: SelectBlock = field(default_factory=SelectBlock)
    starred: set[Value] = field(default_factory=set)  # the outputs that only a star chose
    rest: Value | None = None  # what a name stands for where the outputs cannot be told

    def find(self, path: list[str]) -> Value | None:
        """A column, or the deepest field of a record that the path names."""
        names = (".".join(path[:length]) for length in range(len(path), 0, -1))
        return next((value for name in names for known, value in self.outputs if known == name), None)


@dataclass
class _Cte:
    node: exp.CTE
    visible: "dict[str, _Cte]"
    latest: _Relation | None = None
    is_open: bool = False  # it is being traced, so a use of it is recursive


_Frame = list[tuple[str, _Relation]]  # one FROM clause, by alias


def trace(tree: exp.Query, names: Resolution) -> Flow:
    tracer = _Tracer({id(node): table for node, table in names.tables})
    result, flow = tracer.query(tree, [], {}), tracer.flow
    flow.result, flow.listed = result.block, result.reads
    flow.shown = merged(value for _, value in result.outputs).fields
    flow.used |= merged(value for _, value in result.outputs if value not in result.starred).fields
    return flow


class _Tracer:
    def __init__(self, tables: dict[int, Table]) -> None:
        self.flow = Flow()
        self._tables, self._cte_uses = tables, 0

    def query(self, node: exp.Expr, outer: list[_Frame], ctes: dict[str, _Cte]) -> _Relation:
        if with_ := node.args.get("with_"):
            ctes = dict(ctes)
            for cte in with_.expressions:
                ctes[cte.alias.lower()] = _Cte(cte, dict(ctes))
        if isinstance(node, exp.Select):
            return self._select(node, outer, ctes)
        if isinstance(node, exp.SetOperation):
            return _united(self.query(node.this, outer, ctes), self.query(node.expression, outer, ctes), node)
        return self.query(node.this, outer, ctes) if isinstance(node, exp.Subquery) else _unknown(Value())

    def _select(self, node: exp.Select, outer: list[_Frame], ctes: dict[str, _Cte]) -> _Relation:
        block = SelectBlock(outer=[grain for frame in outer for _, each in frame for grain in each.grains])
        frames, result = [*outer, []], _Relation(block=block)
        expressions = Expressions(
            self.flow,
            block,
            lambda column: _look_up(column, frames, result),
            lambda query: next((value for _, value in self.query(query, frames, ctes).outputs), Value()),
        )
        if from_ := node.args.get("from_"):
            self._add(from_.this, frames, ctes, expressions)
        self._join(node, frames, ctes, expressions)
        block.grains = [grain for _, each in frames[-1] for grain in each.grains]
        block.reads = [read for _, each in frames[-1] for read in each.reads]
        for item in node.expressions:
            if item.is_star and not isinstance(item, exp.Subquery):
                _expand_star(item, frames[-1], result, expressions)
            else:
                result.outputs.append((item.alias_or_name.lower(), expressions.value(item)))
                result.starred.discard(result.outputs[-1][1])
        for clause in ("where", "having", "qualify"):
            if node.args.get(clause):
                expressions.require(node.args[clause].this)
        self._shape_rows(node, result, expressions)
        return result

    def _shape_rows(self, node: exp.Select, result: _Relation, expressions: Expressions) -> None:
        """Apply GROUP BY, DISTINCT, ORDER BY and LIMIT."""
        block, outputs = result.block, [value for _, value in result.outputs]

        def key(item: exp.Expr) -> Value:
            item = item.this if isinstance(item, exp.Ordered) else item
            if item.is_int and 0 < int(item.name) <= len(outputs):
                return outputs[int(item.name) - 1]
            return expressions.value(item)

        if group := node.args.get("group"):
            everything = [value for value in outputs if not value.is_computed or value.fields]
            block.groups = everything if group.args.get("all") else [*map(key, _keys_of(group))]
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
            self.flow.conditions.append(Condition(node, ranking))
        if group or block.aggregates or distinct:
            summary = Summary()
            result.grains, result.reads = [summary], []
            kept = [(value, replace(value, grains=frozenset([summary]))) for value in outputs]
            result.outputs = [(name, new) for (name, _), (_, new) in zip(result.outputs, kept, strict=True)]
            result.starred = {new for old, new in kept if old in result.starred}
            keys = block.groups if group or block.aggregates else chosen or outputs
            self.flow.dependencies.append((frozenset(value.identity for value in keys), summary))
            self.flow.dependencies += [(frozenset([summary]), value.identity) for value in outputs]

    def _join(self, node: exp.Expr, frames: list[_Frame], ctes: dict[str, _Cte], values: Expressions) -> None:
        for join in node.args.get("joins") or ():
            earlier = [relation for _, relation in frames[-1]]
            added = self._add(join.this, frames, ctes, values)
            if join.side == "LEFT":
                for read in added.reads:
                    read.is_optional = True
            if on := join.args.get("on"):
                values.require(on)
            shared = [name.name.lower() for name in join.args.get("using") or ()]
            for name in [name for name, _ in added.outputs] if join.method == "NATURAL" else shared:
                left = next(filter(None, (relation.find([name]) for relation in earlier)), None)
                if left and (right := added.find([name])):
                    values.equate(join, left, right)
            if match := join.args.get("match_condition") or (on if join.method == "ASOF" else None):
                self.flow.conditions.append(Condition(join, replace(values.use(match), is_ranked=True)))
            if join.kind in ("SEMI", "ANTI"):
                frames[-1].pop()

    def _add(
        self, node: exp.Expr, frames: list[_Frame], ctes: dict[str, _Cte], values: Expressions
    ) -> _Relation:
        """Put one item of a FROM clause into the innermost frame."""
        name, alias = node.alias_or_name, node.args.get("alias")
        if table := self._tables.get(id(node)):
            relation = self._read(node, table)
        elif isinstance(node, exp.Table) and not node.db and node.name.lower() in ctes:
            relation = self._cte(ctes[node.name.lower()])
        elif isinstance(node, exp.Subquery) and not isinstance(node.unnest(), exp.Query):
            return self._add(node.this, frames, ctes, values)  # joins in parentheses
        elif isinstance(node.this, exp.Query):
            relation = self.query(node.this, frames if isinstance(node, exp.Lateral) else frames[:-1], ctes)
        else:
            relation = _unknown(
                merged(map(values.use, node.expressions if isinstance(node, exp.Unnest) else ()))
            )
            name = name or next(iter(node.alias_column_names), "")
        if node.args.get("pivots"):
            self.flow.used |= merged(value for _, value in relation.outputs).fields
            relation = _unknown(Value())
        elif isinstance(alias, exp.TableAlias) and not isinstance(node, exp.Unnest):
            relation = _renamed(relation, node.alias_column_names)
        frames[-1].append((name.lower(), relation))
        self._join(node, frames, ctes, values)
        return relation

    def _read(self, node: exp.Expr, table: Table) -> _Relation:
        assert isinstance(node, exp.Table)
        self.flow.reads.append(read := Read(node, table))
        outputs = [(column.name.lower(), _column_of(read, column.name)) for column in table.columns]
        return _Relation(outputs, [read], [read])

    def _cte(self, cte: _Cte) -> _Relation:
        self._cte_uses += 1
        if cte.is_open:
            return _unknown(Value())
        if cte.latest is None or self._cte_uses <= MAX_CTE_USES:
            cte.is_open = True
            cte.latest = _renamed(self.query(cte.node.this, [], cte.visible), cte.node.alias_column_names)
            cte.is_open = False
            return cte.latest
        return replace(cte.latest, grains=[Summary()], reads=[])


def _look_up(column: exp.Column, frames: list[_Frame], aliases: _Relation) -> Value:
    path = [part.name.lower() for part in column.parts]
    for frame in reversed(frames):
        for alias, relation in frame:
            if alias in path[:-1]:
                rest = path[path.index(alias) + 1 :]
                return relation.find(rest) or _unlisted(relation, rest[-1])
        own = [aliases] if frame is frames[-1] else []
        relations = [relation for _, relation in frame]
        clause = column.find_ancestor(exp.Order, exp.Having, exp.Select, exp.Window, exp.AggFunc)
        prefers_alias = isinstance(clause, exp.Order | exp.Having)
        for relation in [*own, *relations] if prefers_alias else [*relations, *own]:
            if value := relation.find(path):
                return value
    return merged(_unlisted(relation, path[-1]) for _, relation in frames[-1])


def _unlisted(relation: _Relation, name: str) -> Value:
    """A column that no schema lists, such as `rowid` or `_PARTITIONTIME`, or an unnested field."""
    return relation.rest or merged(_column_of(read, name) for read in relation.reads)


def _column_of(read: Read, name: str) -> Value:
    fields = frozenset([origin := Field(read, name)])
    return Value(fields, amounts=fields, grains=frozenset([read]), origin=origin)


def _unknown(made_of: Value) -> _Relation:
    summary = Summary()
    return _Relation(grains=[summary], rest=Value(made_of.fields, grains=frozenset([summary])))


def _renamed(relation: _Relation, names: list[str]) -> _Relation:
    renamed = [(name.lower(), value) for name, (_, value) in zip(names, relation.outputs, strict=False)]
    return replace(relation, outputs=renamed + relation.outputs[len(renamed) :])


def _expand_star(item: exp.Expr, frame: _Frame, result: _Relation, expressions: Expressions) -> None:
    star = item.this if isinstance(item, exp.Column) else item
    dropped = {column.name.lower() for column in star.args.get("except_") or ()}
    replaced = {one.alias.lower(): expressions.value(one) for one in star.args.get("replace") or ()}
    for alias, relation in frame:
        if not isinstance(item, exp.Column) or item.table.lower() == alias:
            kept = [
                (name, replaced.get(name, value)) for name, value in relation.outputs if name not in dropped
            ]
            result.outputs += kept
            result.starred |= {value for _, value in kept}
            result.rest = result.rest or relation.rest


def _keys_of(group: exp.Expr) -> list[exp.Expr]:
    nested = (exp.Rollup, exp.Cube, exp.GroupingSets, exp.Tuple)
    return [
        key
        for item in group.iter_expressions()
        for key in (_keys_of(item) if isinstance(item, nested) else [item])
    ]


def _united(left: _Relation, right: _Relation, node: exp.SetOperation) -> _Relation:
    summary, outputs = Summary(), []
    for place, (name, value) in enumerate(left.outputs):
        twins = (
            [right.find([name])] if node.args.get("by_name") else [v for _, v in right.outputs[place:][:1]]
        )
        outputs.append((name, replace(merged([value, *filter(None, twins)]), grains=frozenset([summary]))))
    keeps_repeats = isinstance(node, exp.Union) and not node.args.get("distinct")
    starred = {new for (_, new), (_, old) in zip(outputs, left.outputs, strict=True) if old in left.starred}
    return _Relation(outputs, [summary], left.reads + right.reads if keeps_repeats else [], starred=starred)
