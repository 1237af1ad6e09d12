"""Which names in a query may stand for a private column.

`Resolution` takes the likeliest reading of a name, and engines differ in theirs. Here every reading counts.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

from sqlglot import exp

from reference_agent.catalog import Kind, Table
from reference_agent.catalog.words import without_accents
from reference_agent.evidence.privacy.columns import released_columns
from reference_agent.sql.checks.query import Query
from reference_agent.sql.resolution import Relation
from reference_agent.sql.trees import union_chain

_ROW_IDS = ("rowid", "oid", "_rowid_", "_rowid")  # SQLite's and MySQL's other names for an integer key
_BESIDE = "beside"  # the clause of a subquery in FROM that is not LATERAL
_OWN_NAMES_FIRST = ("expressions", "where", "group", "order")  # clauses in which no outer name can win


@dataclass(frozen=True)
class Held:
    """What a column of a table or of a result holds."""

    name: exp.Expr | str = ""  # empty if the engine names it
    private: Mapping[tuple[str, ...], str] = field(default_factory=dict)  # as `table.column`, by field
    is_certain: bool = True  # it holds just that, and nothing that the query chose
    is_record: bool = False

    @property
    def is_private_column(self) -> bool:
        return self.is_certain and () in self.private


@dataclass(frozen=True)
class Columns:
    held: Sequence[Held] = ()
    has_more: bool = False  # or these in another order; those that are unknown are not private
    is_listed: bool = False  # one by one in the query, so that their places are known

    @property
    def private(self) -> list[str]:
        return [name for each in self.held for name in each.private.values()]


def folded(name: exp.Expr | str) -> str:
    """The same for all spellings that some engine takes for one name. PostgreSQL cuts at 63 bytes."""
    text = name if isinstance(name, str) else name.name
    return without_accents(text.encode(errors="replace")[:63].decode(errors="ignore")).casefold()


def one_of(readings: Sequence[Held]) -> Held:
    private = {path: name for each in readings for path, name in each.private.items()}
    is_alike = all(each.is_certain and each.private.keys() == private.keys() for each in readings)
    return Held("", private, is_alike, any(each.is_record for each in readings))


def unknown_part_of(private: Sequence[str]) -> Held:
    return Held("", {(): private[0]} if private else {}, is_certain=False)


class Tracing:
    def __init__(self, query: Query) -> None:
        self._query, self._names, self._dialect = query, query.names, query.knowledge.catalog.dialect
        self._columns: dict[int, Columns] = {}
        self._readings: dict[int, list[Held]] = {}
        self.unplaced: list[exp.Column] = []  # names that no relation around them is known to have
        # As in `WITH 5 AS n`. None may be private.
        self._named_values = {
            cte.alias for cte in query.names.tree.find_all(exp.CTE) if cte.args.get("scalar")
        }

    def of_table(self, table: Table) -> Columns:
        if id(table) not in self._columns:
            private: dict[str, dict[tuple[str, ...], str]] = {c.path[0]: {} for c in table.columns}
            for column in table.columns:
                if self._is_private(table, column.name):
                    private[column.path[0]][tuple(map(folded, column.path[1:]))] = (
                        f"{table.name}.{column.name}"
                    )
            records = {column.path[0] for column in table.columns if column.path[1:]}
            held = [Held(name, fields, is_record=name in records) for name, fields in private.items()]
            self._columns[id(table)] = Columns(held, has_more=not held)
        return self._columns[id(table)]

    def of_relation(self, relation: Relation) -> Columns:
        reads = relation.reads
        if isinstance(reads, Table):
            columns = self.of_table(reads)
        elif isinstance(reads, exp.CTE):
            columns = _renamed(self.of_query(reads.this), reads)
        else:
            columns = self.of_query(reads) if reads else Columns(has_more=True)
        if not relation.node:
            return columns
        columns = _renamed(columns, relation.node)
        return replace(columns, has_more=True) if relation.node.args.get("pivots") else columns

    def of_query(self, node: exp.Expr) -> Columns:
        if id(node) not in self._columns:
            if isinstance(node, exp.Select):
                found = self._selected(node)
            elif isinstance(node, exp.SetOperation):
                chain = union_chain(node)
                found = self.of_query(chain[0].this)
                for link in chain:
                    found = self._columns[id(link)] = _united(found, self.of_query(link.expression))
            else:
                found = self.of_query(node.this) if isinstance(node, exp.Subquery) else Columns(has_more=True)
            self._columns[id(node)] = found
        return self._columns[id(node)]

    def held_by(self, column: exp.Column) -> Held:
        return one_of(self._readings_of(column))

    def starred(self, node: exp.Expr) -> list[tuple[Relation, Columns]]:
        """What `*` or `t.*` may stand for."""
        alias = folded(node.table) if isinstance(node, exp.Column) else None
        found = []
        for _, relations, _ in self._scopes(node):
            found += [(r, self.of_relation(r)) for r in relations if alias in (None, folded(r.alias))]
            if alias is None or any(self._is_called(each, node.args["table"]) for each in relations):
                break
        return found

    def around(self, node: exp.Expr) -> list[str]:
        """The private columns that a name in this place could reach."""
        relations = (relation for _, some, _ in self._scopes(node) for relation in some)
        return [name for relation in relations for name in self.of_relation(relation).private]

    def _is_private(self, table: Table, column: str) -> bool:
        """A view that `enrich` has not looked at may show anything."""
        knowledge = self._query.knowledge
        if table.view_sql and table.ref not in knowledge.profiles:
            return column not in released_columns(table, knowledge.privacy)
        return self._query.is_private(table.ref, column)

    def _selected(self, select: exp.Select) -> Columns:
        held: list[Held] = []
        has_more, is_listed = bool(select.args.get("kind")), bool(select.expressions)
        joins = (each.join for each in self._names.relations_of(select) if each.join)
        merges = any(join.args.get("using") or join.method for join in joins)
        for item in select.expressions:
            if is_star(item):
                found = self._of_star(item)
                held += found.held
                has_more, is_listed = has_more or merges or found.has_more, False
            else:
                held.append(self._of_item(item))
                has_more |= not held[-1].name or _may_be_several(item)
                is_listed &= not _may_be_several(item)
        return Columns(held, has_more or not held, is_listed)

    def _of_item(self, item: exp.Expr) -> Held:
        if not isinstance(item, exp.Alias | exp.Column):
            return Held()
        value = item.unalias()
        held = self.held_by(value) if isinstance(value, exp.Column) and not is_star(value) else Held()
        return replace(held, name=item.args.get("alias") or item.this)

    def _of_star(self, item: exp.Expr) -> Columns:
        star, key = item.this if isinstance(item, exp.Column) else item, self._names.key
        dropped = [each for each in star.args.get("except_") or () if isinstance(each, exp.Column)]
        replaced = {folded(each.alias) for each in star.args.get("replace") or ()}
        parts, held = self.starred(item), []
        for relation, columns in parts:
            gone = {key(c.this) for c in dropped if not c.table or key(c.args["table"]) == relation.alias}
            kept = (each for each in columns.held if key(each.name) not in gone)
            held += [replace(h, is_certain=False) if folded(h.name) in replaced else h for h in kept]
        has_more = not parts or bool(star.args.get("rename")) or any(c.has_more for _, c in parts)
        if isinstance(item, exp.Column) and (record := self.held_by(item)).private:
            held.append(unknown_part_of(list(record.private.values())))
        return Columns(held, has_more)

    def _readings_of(self, column: exp.Column) -> list[Held]:
        if id(column) not in self._readings:
            self._readings[id(column)] = self._as_output(column) or self._looked_up(column)
        return self._readings[id(column)]

    def _as_output(self, column: exp.Column) -> list[Held]:
        """A bare name in ORDER BY means the output of that alias, on every engine."""
        order = column.parent.parent if isinstance(column.parent, exp.Ordered) else None
        if column.table or not order or order.arg_key != "order" or not isinstance(order.parent, exp.Query):
            return []
        owner = order.parent.unnest()
        outputs = self.of_query(owner).held
        is_select = isinstance(owner, exp.Select)
        names = [each.args["alias"] for each in _aliases(owner)] if is_select else [e.name for e in outputs]
        is_output = any(self._is_same(name, column.this) for name in names)
        return list(_matches(outputs, [column.this])) if is_output else []

    def _looked_up(self, column: exp.Column) -> list[Held]:
        path: list[exp.Expr] = [part for part in column.parts if not isinstance(part, exp.Star)]
        found: list[Held] = []
        is_placed = is_a_column = False
        for clause, relations, aliases in self._scopes(column):
            sure = [relation for relation in relations if self._surely_has(relation, path)]
            found += _matches([self._of_item(each) for each in aliases], path)
            for relation in relations:
                found += self._in_relation(relation, column, path, bool(sure))
            # Where SQLite cannot see these, it looks on around the place where the CTE is used.
            if clause != _BESIDE or not column.find_ancestor(exp.CTE):
                is_a_column |= bool(sure) or any(self._has_inside(relation, path) for relation in relations)
            if not path[1:] and (clause != "expressions" or self._dialect.sees_earlier_aliases):
                is_placed |= any(self._is_same(each.args["alias"], path[0]) for each in aliases)
            if sure and clause in _OWN_NAMES_FIRST:
                break
        if self._dialect.has_global_aliases and self._may_mean_a_later_alias(column):
            found.append(unknown_part_of(self.around(column)))
        if folded(column.name) in _ROW_IDS and not is_a_column:
            found.append(unknown_part_of(self._private_keys()))
        if not (is_placed or is_a_column or is_star(column)):
            self.unplaced.append(column)
            is_explained = found or folded(column.name) in self._dialect.implicit_columns
            is_explained = is_explained or column.sql() in self._named_values
            found.append(unknown_part_of([] if is_explained else self.around(column)))
        return found

    def _may_mean_a_later_alias(self, column: exp.Column) -> bool:
        """Of another column. No other expression may hand on a private value."""
        select = column.parent_select
        if not select or column.find_ancestor(exp.Select, exp.Where, exp.Group, exp.Order) is not select:
            return False
        return any(
            isinstance(each.this, exp.Column) and each.this.name != each.alias == column.parts[0].name
            for each in _aliases(select)
        )

    def _private_keys(self) -> list[str]:
        return [
            f"{table.name}.{name}"
            for _, table in self._names.tables
            for name in table.primary_key
            if name in table.by_name
            and table.by_name[name].kind is Kind.INTEGER
            and self._is_private(table, name)
        ]

    def _is_same(self, one: exp.Expr | str, other: exp.Expr) -> bool:
        """SQLite ignores the case of ASCII letters only."""
        text = one if isinstance(one, str) else one.name
        is_alike = text == other.name or (text + other.name).isascii()
        return is_alike and self._names.key(one) == self._names.key(other)

    def _is_called(self, relation: Relation, name: exp.Expr) -> bool:
        """MySQL tells aliases apart by their case."""
        is_exact = self._dialect.has_exact_table_names or not name.name.isascii()
        written = relation.node.alias_or_name if relation.node else ""
        return relation.alias == self._names.key(name) and (written == name.name or not is_exact)

    def _surely_has(self, relation: Relation, path: Sequence[exp.Expr]) -> bool:
        if (relation.node and relation.node.args.get("pivots")) or path[2:]:
            return False
        has_name = any(self._is_same(each.name, path[-1]) for each in self.of_relation(relation).held)
        return has_name and (not path[1:] or self._is_called(relation, path[0]))

    def _has_inside(self, relation: Relation, path: Sequence[exp.Expr]) -> bool:
        """A field of one of its records, or a column after its table's full name."""
        starts = [0, *(at + 1 for at, part in enumerate(path[:-1]) if self._is_called(relation, part))]
        return any(
            (each.is_record or (at > 1 and isinstance(relation.reads, Table)))
            and self._is_same(each.name, path[at])
            for each in self.of_relation(relation).held
            for at in starts
        )

    def _in_relation(
        self, relation: Relation, column: exp.Column, path: Sequence[exp.Expr], is_a_column: bool
    ) -> Iterator[Held]:
        columns, has_rows = self.of_relation(relation), self._dialect.has_value_tables
        yield from _matches(columns.held, path)
        for at in (at for at, part in enumerate(path) if folded(part) == folded(relation.alias)):
            if found := list(_matches(columns.held, path[at + 1 :])):
                yield from found
            elif path[at + 1 :] or (not is_star(column) and (has_rows or not is_a_column)):
                yield unknown_part_of(columns.private)  # the row, or a function of it as in `row.to_json`
        if columns.has_more and not (is_a_column and path[1:]):
            yield Held()

    def _scopes(self, node: exp.Expr) -> Iterator[tuple[str | None, list[Relation], list[exp.Alias]]]:
        """Innermost first: the clause that it stands in, and the relations and aliases that it may see."""
        below = set()
        while parent := node.parent:
            below.add(id(node))
            if isinstance(parent, exp.Select) and node.arg_key != "with_":
                relations, aliases = self._names.relations_of(parent), _aliases(parent)
                own = next((at for at, each in enumerate(relations) if id(each.reads) in below), None)
                clause = node.arg_key
                if own is not None:
                    clause = clause if isinstance(relations[own].node, exp.Lateral) else _BESIDE
                    relations, aliases = relations[:own], []
                elif node.arg_key == "expressions":
                    aliases = [each for each in aliases if (each.index or 0) < (node.index or 0)]
                yield clause, relations, aliases
            elif isinstance(node, exp.Order) and isinstance(inner := parent.unnest(), exp.Select):
                yield None, self._names.relations_of(inner), _aliases(inner)  # it sorts a SELECT in brackets
            node = parent


def is_star(node: exp.Expr) -> bool:
    return isinstance(node.this if isinstance(node, exp.Column) else node, exp.Star)


def _may_be_several(item: exp.Expr) -> bool:
    stars = (star for star in item.find_all(exp.Star) if not isinstance(star.parent, exp.Count))
    return any(stars) or bool(item.find(exp.Columns, exp.Explode, exp.Unnest))


def _aliases(node: exp.Expr) -> list[exp.Alias]:
    items = node.expressions if isinstance(node, exp.Select) else ()
    return [each for each in items if isinstance(each, exp.Alias)]


def _matches(columns: Sequence[Held], path: Sequence[exp.Expr]) -> Iterator[Held]:
    if not path:
        return
    first, *rest = map(folded, path)
    names = [folded(each.name) for each in columns]
    repeated = (
        {name for name in names if name and names.count(name) > 1} if len(set(names)) < len(names) else ()
    )
    for name, each in zip(names, columns, strict=True):
        if name == first:
            yield _field(each, tuple(rest))
        elif each.private and any(first.startswith(one) and name.startswith(one) for one in repeated):
            yield unknown_part_of(list(each.private.values()))  # engines number those, as in `name_1`


def _field(held: Held, path: tuple[str, ...]) -> Held:
    inside = {own[len(path) :]: name for own, name in held.private.items() if own[: len(path)] == path}
    if inside or not held.private:
        return Held("", inside, held.is_certain)
    return unknown_part_of([name for own, name in held.private.items() if path[: len(own)] == own])


def _renamed(columns: Columns, node: exp.Expr) -> Columns:
    alias = node.args.get("alias")
    if not (names := alias.columns if isinstance(alias, exp.TableAlias) else None):
        return columns
    if columns.is_listed:
        held = [replace(each, name=name) for each, name in zip(columns.held, names, strict=False)]
        return replace(columns, held=[*held, *columns.held[len(names) :]])
    # The engine's order of a table's columns may not be the bundle's.
    any_one = unknown_part_of(columns.private)
    others = [replace(each, is_certain=False) for each in columns.held if each.private]
    return Columns([*(replace(any_one, name=name) for name in names), *others], has_more=True)


def is_aligned(one: Columns, other: Columns) -> bool:
    """Whether each private column meets a private one, where the two are put below each other."""
    if len(one.held) != len(other.held):
        return False
    pairs = list(zip(one.held, other.held, strict=True))
    have_names = not (one.has_more or other.has_more) and all(
        folded(a.name) == folded(b.name) for a, b in pairs
    )
    have_places = have_names or (one.is_listed and other.is_listed)
    return have_places and all(a.private.keys() == b.private.keys() for a, b in pairs)


def _united(one: Columns, other: Columns) -> Columns:
    """Others are refused, if they have a private column."""
    if not is_aligned(one, other):
        return one
    held = [replace(one_of(pair), name=pair[0].name) for pair in zip(one.held, other.held, strict=True)]
    return Columns(held, one.has_more or other.has_more, one.is_listed and other.is_listed)
