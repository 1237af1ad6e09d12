"""The one walk of a query's scopes, which resolves its names against a dataset's schemas.

sqlglot's own `qualify` misses struct fields and HAVING, and raises on much valid SQL. This finds less than
an engine does but is never wrong: where a relation's columns cannot be told, any name is accepted.
"""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from difflib import get_close_matches
from functools import cached_property, reduce

from sqlglot import exp

from reference_agent.catalog import Catalog, Table
from reference_agent.sql.shapes import Shape, descend, either, field_names, united
from reference_agent.sql.shown import shown_parts, unchanged_columns
from reference_agent.sql.trees import union_chain

_SYSTEM_TABLE = re.compile(r"information_schema\.|__TABLES__$|^(pg|sqlite)_", re.IGNORECASE)
_MOST_SUGGESTIONS = 20  # for one query, since each compares a name with all that are known


@dataclass(frozen=True)
class MissingName:
    node: exp.Table | exp.Column
    message: str
    remedy: str

    @property
    def is_table(self) -> bool:
        return isinstance(self.node, exp.Table)


@dataclass(eq=False)
class Relation:
    """Where a name may be found: an item of a FROM clause, or the aliases of a SELECT."""

    shape: Shape = field(default_factory=Shape)
    alias: str = ""
    node: exp.Expr | None = None  # that item or SELECT
    reads: Table | exp.Expr | None = None  # the table, CTE or subquery that the item stands for
    join: exp.Join | None = None  # that brings it in


FindTable = Callable[[exp.Table], Table | None]
Frame = list[Relation]  # of one FROM clause
Ctes = dict[str, Relation]


class Resolution:
    """What each name in a query stands for.

    `find` is asked for a table before the catalog is. A column `*` in its answer stands for unknown ones.
    """

    def __init__(self, tree: exp.Query, catalog: Catalog, find: FindTable | None = None) -> None:
        self.tree, self._find = tree, find
        self.tables: list[tuple[exp.Table, Table]] = []
        self.missing: list[MissingName] = []
        self.system: list[MissingName] = []  # tables that the engine has, but that are not the dataset's
        self._catalog, self._dialect = catalog, catalog.dialect
        self._qualifiers = {"main"} | {self.key(part) for d in catalog.datasets for part in d.qualifier}
        self._databases = {self.key(self._dialect.database_name(d.resource)) for d in catalog.datasets} - {""}
        self._qualifiers |= self._databases
        self._shapes: dict[int, Shape] = {}
        self._frames: dict[int, Frame] = {}  # by SELECT
        self._scopes: dict[int, list[Frame]] = {}  # by column
        self._schemas: dict[int, Shape] = {}  # by table
        self.output = self._query(tree, [], {})

    def shape_of(self, node: exp.Expr) -> Shape:
        return self._shapes.get(id(node), Shape())

    def relations_of(self, select: exp.Select) -> list[Relation]:
        """The items of its FROM clause in order, also those in parentheses."""
        return [relation for relation in self._frames.get(id(select), ()) if relation.node]

    def places_of(self, column: exp.Column) -> Iterator[tuple[Relation, list[str]]]:
        """Each relation in which the name is looked for, innermost first, with the path inside it."""
        for frame in reversed(self._scopes.get(id(column), [])):
            yield from self._places(self._path(column), frame)

    def frames_of(self, column: exp.Column) -> list[Frame]:
        """In which the name is looked for, innermost first."""
        return self._scopes.get(id(column), [])[::-1]

    def is_run(self, node: exp.Expr) -> bool:
        """Whether the engine looks at it. Some pass over a CTE that nothing reads."""
        cte = node.find_ancestor(exp.CTE) if self._dialect.skips_unused_ctes else None
        return not cte or cte.alias.lower() in self._names_read

    @cached_property
    def _names_read(self) -> set[str]:
        return {table.name.lower() for table in self.tree.find_all(exp.Table)}

    @cached_property
    def _global_aliases(self) -> set[str]:
        nodes = self.tree.find_all(exp.Alias, exp.CTE) if self._dialect.has_global_aliases else ()
        return {
            self.key(each.alias) for each in nodes if each.args.get("scalar", isinstance(each, exp.Alias))
        }

    @cached_property
    def _aliases_come_first(self) -> bool:
        names = (each.name for each in self.tree.find_all(exp.Var))
        return self._dialect.has_global_aliases and self._dialect.column_first_setting not in names

    def key(self, name: exp.Expr | str) -> str:
        """A name as the engine compares it. A plain string is a name from the catalog."""
        if isinstance(name, str):
            return self._dialect.folded(name, is_exact=True)
        return self._dialect.folded(name.name, is_exact=bool(name.args.get("quoted")))

    def _query(self, node: exp.Expr, outer: list[Frame], ctes: Ctes) -> Shape:
        if with_ := node.args.get("with_"):
            ctes = dict(ctes)
            if with_.args.get("recursive") or self._dialect.has_implicit_recursion:
                tables = (cte for cte in with_.expressions if not cte.args.get("scalar"))
                ctes |= {self.key(cte.args["alias"].this): Relation() for cte in tables}
            for cte in with_.expressions:
                if cte.args.get("scalar"):  # `WITH 5 AS n` names a value, and no table
                    self._visit([cte.this], [*outer, [Relation()]], ctes)
                    continue
                shape = self._query(cte.this, outer, ctes)
                ctes[self.key(cte.args["alias"].this)] = Relation(self._renamed(shape, cte), reads=cte)
        if isinstance(node, exp.Select):
            return self._select(node, outer, ctes)
        if isinstance(node, exp.Pivot):
            self._pivot(node, outer, ctes)
            return Shape()
        if isinstance(node, exp.SetOperation):
            chain = union_chain(node)
            shape = self._query(chain[0].this, outer, ctes)
            for link in chain:
                shape = united(shape, self._query(link.expression, outer, ctes), link)
                self._visit(_children(link, ["with_", "this", "expression"]), [*outer, [Relation()]], ctes)
            return shape
        is_bracket = isinstance(node, exp.Subquery)
        shape = self._query(node.this, outer, ctes) if is_bracket else Shape()
        self._visit(
            _children(node, ["with_", "this"] if is_bracket else ["with_"]), [*outer, [Relation()]], ctes
        )
        return shape

    def _pivot(self, node: exp.Pivot, outer: list[Frame], ctes: Ctes) -> None:
        self._visit(_children(node, ["with_"]), [*outer, [Relation()]], ctes)

    def _select(self, node: exp.Select, outer: list[Frame], ctes: Ctes) -> Shape:
        frame = self._frames[id(node)] = []
        frames = [*outer, frame]
        if from_ := node.args.get("from_"):
            self._add_relation(from_.this, frames, ctes)
        for join in node.args.get("joins") or ():
            self._add_join(join, frames, ctes)
        outputs: dict[str, Shape] = {}
        with_aliases = [*outer, [Relation(Shape(outputs), node=node)], frame]
        is_known = node.args.get("kind") != "VALUE"
        for position, item in enumerate(node.expressions):
            self._visit([item], with_aliases if self._dialect.sees_earlier_aliases else frames, ctes)
            if item.is_star and not isinstance(item, exp.Subquery):
                stars = (
                    [each.shape for each in frame] if isinstance(item, exp.Star) else [self.shape_of(item)]
                )
                star = item.find(exp.Star)
                assert star
                is_known &= all(s.fields is not None for s in stars) and not star.args.get("rename")
                dropped = {self.key(column.this) for column in star.args.get("except_") or ()}
                for name, value in (pair for shape in stars for pair in (shape.fields or {}).items()):
                    if name == "*" and name in outputs:
                        outputs[name] = either(outputs[name], value)
                    elif name not in dropped:  # of two columns with one name, engines keep it for the first
                        outputs.setdefault(name, Shape() if star.args.get("rename") else value)
                for alias in star.args.get("replace") or ():
                    outputs[self.key(alias.args["alias"])] = self._value(alias.this)
            elif isinstance(item, exp.Alias | exp.Column):
                name, value = self.key(item.args.get("alias") or item.this), self._value(item.unalias())
                outputs[name] = value if outputs.get(name, value) == value else either(value, outputs[name])
                is_known &= not item.find(exp.Columns, exp.Explode)
            else:
                outputs[f"#{position}"] = self._value(item)
                is_known = False  # each engine names such a column in its own way
        joins = node.args.get("joins") or ()
        rest = [child for join in joins for child in _children(join, ["this", "expressions"])]
        for child in rest + _children(node, ["with_", "from_", "joins", "expressions", "into"]):
            # `ORDER BY count` finds an unnamed `count(*)`.
            is_open = self._dialect.names_columns_by_function and child.arg_key in (
                "order",
                "group",
                "distinct",
            )
            is_open = is_open and any(name.startswith("#") for name in outputs)
            seen = [[Relation()], *with_aliases] if is_open else with_aliases
            if self._aliases_come_first and child.parent is node:
                seen = [*outer, frame, with_aliases[-2]]
            self._visit([child], seen, ctes)
        return Shape(outputs if is_known else outputs | {"*": Shape(None, outputs.get("*", Shape()).origins)})

    def _add_join(self, join: exp.Join, frames: list[Frame], ctes: Ctes) -> None:
        if join.kind == "ARRAY":
            self._add_elements(join, frames, ctes)
            return
        self._add_relation(join.this, frames, ctes, join)
        if join.side in ("FULL", "RIGHT"):
            frames[-1].insert(0, Relation(self._merged_columns(join, frames[-1])))

    def _add_elements(self, join: exp.Join, frames: list[Frame], ctes: Ctes) -> None:
        """Of the arrays in an ARRAY JOIN. Those of one without an alias go by the array's name."""
        arrays = [join.this, *join.expressions]
        self._visit(arrays, frames, ctes)
        named = {self.key(each.args["alias"]): self._value(each.this) for each in arrays if each.alias}
        frames[-1].append(Relation(Shape(named), node=join.this, join=join))

    def _merged_columns(self, join: exp.Join, frame: Frame) -> Shape:
        """The bare name of a USING column, in a join that keeps the right side's rows, shows both sides."""
        *left, right = (each.shape.fields or {} for each in frame)
        using = {self.key(name) for name in join.args.get("using") or ()}
        shared = using | set(right if join.method == "NATURAL" else ())
        return Shape(
            {k: either(side[k], right.get(k, Shape())) for side in left for k in side if k in shared}
        )

    def _add_relation(
        self, node: exp.Expr, frames: list[Frame], ctes: Ctes, join: exp.Join | None = None
    ) -> None:
        node = node.this if isinstance(node, exp.Final) else node
        alias = node.args.get("alias")
        name = alias and alias.this
        shape, reads, done = Shape(), None, ["joins", "pivots"]
        is_bracket = isinstance(node, exp.Subquery) and not isinstance(node.unnest(), exp.Query)
        if isinstance(node, exp.Table) and isinstance(node.this, exp.Identifier | exp.Dot):
            found = self._table(node, frames, ctes)
            shape, reads, name = found.shape, found.reads, name or node.parts[-1]
        elif is_bracket:
            self._add_relation(node.this, frames, ctes, join)  # joins in parentheses
            done.append("this")
        elif isinstance(node.this, exp.Query):
            shape, reads = self._query(node.this, frames, ctes), node.this
            done.append("this")
        elif isinstance(node, exp.Table) and (columns := self._dialect.table_function_columns):
            shape, name = Shape(dict.fromkeys(columns, Shape())), name or node.this.name
        is_open = isinstance(node, exp.MatchRecognize)  # it has names of its own
        self._visit(_children(node, done), [*frames, [Relation()]] if is_open else frames, ctes)
        if isinstance(node, exp.Unnest):
            element = self._value(node.expressions[0])
            if self._dialect.has_value_tables:
                shape, name = element, alias and alias.columns[0]
                if offset := node.args.get("offset"):
                    key = "offset" if offset is True else self.key(offset)
                    frames[-1].append(Relation(Shape({key: Shape()})))
            elif alias and len(alias.columns) == 1:
                shape = Shape({self.key(alias.columns[0]): element, "*": Shape()})
        else:
            shape = self._renamed(shape, node)
        if pivots := node.args.get("pivots"):
            shape, name = Shape(), pivots[-1].alias or name
            self._visit(pivots, [*frames, [Relation(shape)]], ctes)
        item = None if is_bracket else node
        frames[-1].append(Relation(shape, self.key(name) if name else "", item, reads, join))
        for inner in node.args.get("joins") or ():
            self._add_join(inner, frames, ctes)
            self._visit(_children(inner, ["this"]), frames, ctes)

    def _table(self, node: exp.Table, frames: list[Frame], ctes: Ctes) -> Relation:
        path = [self.key(part) for part in node.parts]
        if len(path) == 1 and path[0] in ctes:
            return ctes[path[0]]
        is_alias = any(each.alias == path[0] for frame in frames for each in frame)
        is_array = self._dialect.has_value_tables and len(path) > 1 and is_alias
        given = self._find(node) if self._find and not is_array else None
        if found := [given] if given else self._tables_named(node):
            if len(found) > 1 and len(path) == 1 and len(self._catalog.datasets) > 1:
                names = " or ".join(table.sql_name for table in found[:5])
                message = f"Several datasets have a table `{node.name}`."
                self.missing.append(MissingName(node, message, f"Write {names}."))
                return Relation()
            self.tables.append((node, found[0]))
            if id(found[0]) not in self._schemas:
                self._schemas[id(found[0])] = self._schema(found[0])
            return Relation(self._schemas[id(found[0])], reads=found[0])
        if is_array:
            return Relation(self._lookup(path, frames) or Shape())  # an array, unnested implicitly
        written = ".".join(part.name for part in node.parts)
        by_name = {table.name.lower(): table for table in self._catalog.tables}
        near = get_close_matches(
            node.name.lower(), by_name if len(self.missing) < _MOST_SUGGESTIONS else (), 1
        )
        advice = f"Did you mean {by_name[near[0]].sql_name}?" if near else "Use only its tables."
        missing = MissingName(node, f"The dataset has no table `{written}`.", advice)
        if _SYSTEM_TABLE.search(written):
            self.system.append(missing)
        else:
            self.missing.append(missing)
        return Relation()

    def _tables_named(self, node: exp.Table) -> list[Table]:
        is_exact = self._dialect.has_exact_table_names
        parts = [part.name if is_exact else self.key(part) for part in node.parts]
        return self._catalog.in_sql(parts, str if is_exact else self.key)

    def _schema(self, table: Table, parent: tuple[str, ...] = ()) -> Shape:
        depth = len(parent)
        names = [c.path[depth] for c in table.columns if len(c.path) > depth and c.path[:depth] == parent]
        records = {c.path[depth] for c in table.columns if len(c.path) > depth + 1}
        fields = {}
        for name in dict.fromkeys(names):
            inner = self._schema(table, (*parent, name)).fields if name in records else None
            origins = frozenset({(table.ref, ".".join((*parent, name)))})
            fields[self.key(name)] = Shape(inner, origins, is_copy=True, is_traced=True, same=origins)
        return Shape(fields or None)

    def _renamed(self, shape: Shape, node: exp.Expr) -> Shape:
        alias = node.args.get("alias")
        if not alias or not alias.columns:
            return shape
        names = [self.key(name) for name in alias.columns]
        old = list((shape.fields or {"*": Shape()}).items())
        if "*" in dict(old[: len(names)]):  # the places are unknown, and so is what the other names now mean
            return Shape(dict.fromkeys([*names, "*"], Shape()))
        kept = {name: value for i, (name, value) in enumerate(old) if i >= len(names) or name == "*"}
        return Shape(
            dict.fromkeys(names, Shape()) | dict(zip(names, (v for _, v in old), strict=False)) | kept
        )

    def _visit(self, nodes: Iterable[exp.Expr], frames: list[Frame], ctes: Ctes) -> None:
        pending = list(nodes)[::-1]
        while pending:
            node = pending.pop()
            if isinstance(node, exp.Query):
                self._query(node, frames, ctes)
            elif isinstance(node, exp.Table):
                self._add_relation(node, [*frames, []], ctes)
            elif isinstance(node, exp.Column):
                self._column(node, frames, ctes)
            elif isinstance(node, exp.Comprehension):
                self._visit(node.iter_expressions(), [*frames, [Relation()]], ctes)
            else:
                pending.extend(node.iter_expressions(reverse=True))

    def _column(self, node: exp.Column, frames: list[Frame], ctes: Ctes) -> None:
        path, self._scopes[id(node)] = self._path(node), frames
        if isinstance(node.this, exp.Star):
            self._visit([node.this], frames, ctes)
        is_after_in = node.arg_key == "field" and isinstance(node.parent, exp.In)  # as in `x IN table`
        is_a_value = self._dialect.has_global_aliases and (
            path[0] in self._global_aliases or (is_after_in and self._lookup(path, frames))
        )
        if is_after_in and not is_a_value:
            self._table(
                exp.Table(this=node.this.copy(), db=node.table and node.args["table"].copy()), [], ctes
            )
        elif shape := self._lookup(path, frames):
            self._shapes[id(node)] = shape
        elif path[-1].lower() in self._dialect.implicit_columns or is_a_value:
            return
        elif name := self._unknown_column(node, frames):
            self.missing.append(name)

    def _unknown_column(self, node: exp.Column, frames: list[Frame]) -> MissingName | None:
        path, searched = self._path(node), frames if len(self.missing) < _MOST_SUGGESTIONS else []
        known = [name for frame in searched for each in frame for name in field_names(each.shape)]
        near = [name for name in known if name.lower() == path[-1].lower()]
        near = (
            near or get_close_matches(".".join(path), known, n=1) or get_close_matches(path[-1], known, n=1)
        )
        advice = f"Did you mean `{near[0]}`?" if near else "Use a name from the schema."
        if not near and len(path) == 1 and node.this.args.get("quoted"):
            advice += " A string needs single quotes."
        written = ".".join(part.name for part in node.parts)
        return MissingName(node, f"There is no column or field `{written}` in the tables read.", advice)

    def _path(self, column: exp.Column) -> list[str]:
        return [self.key(part) for part in column.parts if not isinstance(part, exp.Star)]

    def _places(self, path: list[str], frame: Frame) -> Iterator[tuple[Relation, list[str]]]:
        aliases = {each.alias for each in frame}
        for each in frame:
            if each.alias in path[:3] and self._qualifiers.issuperset(path[: path.index(each.alias)]):
                yield each, path[path.index(each.alias) + 1 :]
            if path[0] in (each.shape.fields or ()) or path[0] not in aliases:
                yield each, path

    def _lookup(self, path: list[str], frames: list[Frame]) -> Shape | None:
        """Of all readings of the path, the first that holds. A guess comes last."""
        found: list[Shape] = []
        assumed: list[Shape] = []
        for frame in reversed(frames):
            readings = [descend(relation.shape, rest) for relation, rest in self._places(path, frame)]
            found += (shape for shape in readings if shape and not shape.is_assumed)
            if sure := next((shape for shape in found if shape.origins), None):
                return reduce(either, assumed, sure)
            assumed = assumed or [shape for shape in readings if shape and shape.is_assumed]
        return reduce(either, [*assumed, *found]) if assumed else next(iter(found), None)

    def _value(self, node: exp.Expr) -> Shape:
        if isinstance(node, exp.Column):
            shape = self.shape_of(node)
            return replace(shape, is_assumed=False) if shape.is_assumed else shape
        parts = list(shown_parts(node))
        origins = frozenset(origin for part in parts for origin in self.shape_of(part).origins)
        same = frozenset(origin for part in unchanged_columns(node) for origin in self.shape_of(part).same)
        return Shape(None, origins, is_traced=all(map(self._is_traced, parts)), same=same)

    def _is_traced(self, part: exp.Expr) -> bool:
        if isinstance(part, exp.Column):
            return self.shape_of(part).is_traced
        is_receiver = isinstance(part, exp.Dot) and isinstance(part.this, exp.Identifier)  # `pay.round()`
        return not (
            is_receiver or isinstance(part, exp.Star | exp.Columns | exp.PositionalColumn | exp.Pivot)
        )


def _children(node: exp.Expr, without: list[str]) -> list[exp.Expr]:
    return [child for child in node.iter_expressions() if child.arg_key not in without]
