"""A private column may be counted, tested for null, or joined by equality to another. All else is refused.

A subquery may hand one on unchanged, and the same then holds for it under its new name.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property

from sqlglot import TokenType, exp
from sqlglot.tokenizer_core import Token

from reference_agent.catalog import Table
from reference_agent.engines.statements import tokens_of, with_neighbours
from reference_agent.findings import Finding
from reference_agent.querying.privacy.tracing import Columns, Tracing, folded, is_aligned, is_star, one_of
from reference_agent.sql.checks.query import Query, found_at, listed
from reference_agent.sql.resolution import Relation
from reference_agent.sql.trees import keys_in

_ALLOWED = (
    "A private column may only stand alone in COUNT(x), COUNT(DISTINCT x) or x IS NULL, or be joined by = "
    "to another private column. To tell rows apart, use a column that is not private."
)
_BY_NAME = "Name the columns that you need, and no private one."
_MOST_FINDINGS = 5
_MOST_NAMED = 40
_PLAIN_PARTS = {"this", "expression", "alias", "with_", "joins", "limit", "offset"}  # of a bracket or a union


def private_uses(query: Query, sql: str) -> list[Finding]:
    """Errors that refuse the query."""
    tracing = Tracing(query)
    if not any(tracing.of_table(table).private for _, table in query.names.tables):
        return []
    uses = _Uses(query, tracing)
    found = [*uses.in_tree(), *uses.unplaced()] or list(
        uses.in_words(tokens_of(sql, query.knowledge.catalog.dialect))
    )
    unique = {each.message: replace(each, rule="private-column", severity="error") for each in found}
    return sorted(unique.values(), key=lambda each: each.line)[:_MOST_FINDINGS]


class _Uses:
    def __init__(self, query: Query, tracing: Tracing) -> None:
        self._query, self._tracing, self._tree = query, tracing, query.names.tree
        self._selects = list(self._tree.find_all(exp.Select))
        self._relations = [each for select in self._selects for each in query.names.relations_of(select)]
        self._items = {id(each.node): each for each in self._relations}
        self._read = {id(each.reads) for each in self._relations}

    def in_tree(self) -> Iterator[Finding]:
        for cte in self._tree.find_all(exp.CTE):  # in order, or a long chain would be too deep
            self._tracing.of_query(cte.this)
        for node in self._tree.walk():
            if is_star(node):
                yield from self._star(node)
            elif isinstance(node, exp.Column):
                yield from self._column(node)
            elif isinstance(node, exp.Select | exp.SetOperation | exp.Subquery):
                yield from self._result(node)
            elif isinstance(node, exp.Table):
                yield from self._table(node)
            elif isinstance(node, exp.Join):
                yield from self._join(node)
            elif isinstance(node, exp.Columns | exp.PositionalColumn | exp.Pivot | exp.MatchRecognize):
                yield from self._untraced(node, self._below(node) + self._tracing.around(node))

    def unplaced(self) -> Iterator[Finding]:
        """SQLite looks such a name up where its CTE is used, and MySQL among later aliases."""
        for column in self._tracing.unplaced:
            if private := self._named.get(folded(column.name)):
                yield from self._untraced(column, private)

    def in_words(self, tokens: Sequence[Token]) -> Iterator[Finding]:
        """sqlglot takes some names for something else, as in `email.lower()`, and drops others."""
        traced = {name.meta.get("start") for name in self._tree.find_all(exp.Identifier) if _is_traced(name)}
        for before, token, after in with_neighbours(tokens):
            kind, word = token.token_type, folded(token.text)
            is_escaped = (kind is TokenType.IDENTIFIER and "\\" in word) or (
                word == "u" and after is TokenType.AMP
            )
            is_text = kind is TokenType.STRING and TokenType.DOT not in (before, after)
            is_no_value = before in (TokenType.ALIAS, TokenType.DCOLON) or after is TokenType.L_PAREN
            is_no_value |= kind is not TokenType.VAR and after is TokenType.STRING  # as in DATE '2020-01-01'
            is_name = word in self._named and not (is_text or is_no_value or token.start in traced)
            if is_name or is_escaped or kind is TokenType.PIPE_GT:
                message = f"`{token.text[:80]}` cannot be traced here, and may use a private column."
                yield Finding(
                    "", "", message, "Write it as a plain column or function call.", line=token.line
                )

    @cached_property
    def _named(self) -> dict[str, list[str]]:
        """Each name that stands for something private anywhere in the query."""
        parts = [("", self._tracing.of_query(select)) for select in self._selects]
        parts += [(each.alias, self._tracing.of_relation(each)) for each in self._relations]
        found = {folded(alias): columns.private for alias, columns in parts if alias and columns.private}
        held = (each for _, columns in parts for each in columns.held if each.private and each.name)
        return found | {folded(each.name): list(each.private.values()) for each in held}

    def _column(self, node: exp.Column) -> Iterator[Finding]:
        if node.arg_key == "except_" or not (held := self._tracing.held_by(node)).private:
            return
        outer = _with_brackets(node)
        item = node.parent if isinstance(node.parent, exp.Alias) else node
        is_whole = held.is_certain or not node.table  # that a field of JSON is null tells of its content
        if is_whole and (_is_selected(item) or _is_counted_or_tested(outer)):
            return
        if held.is_private_column and self._is_joined(node, outer):
            return
        name = next(iter(held.private.values()))
        if held.is_certain:
            use = outer.parent if outer.parent and not isinstance(outer.parent, exp.Query) else node
            yield found_at(node, f"{self._query.sql(use)} uses the private column `{name}`.", _ALLOWED)
        else:
            message = f"{self._query.sql(node)} may hold the private column `{name}`."
            remedy = "If you mean another column, write its table before it, or give it another alias."
            yield found_at(node, message, f"{remedy} {_ALLOWED}")

    def _is_joined(self, node: exp.Column, outer: exp.Expr) -> bool:
        test = outer.parent
        if isinstance(test, exp.In) and outer.arg_key == "this" and (inner := test.args.get("query")):
            return self._is_semi_join(inner)
        if not isinstance(test, exp.EQ | exp.NullSafeEQ) or not _is_a_condition(test):
            return False
        other = (test.expression if outer.arg_key == "this" else test.this).unnest()
        if not (isinstance(other, exp.Column) and self._tracing.held_by(other).is_private_column):
            return False
        return not node.table or folded(node.table) != folded(other.table)

    def _is_semi_join(self, inner: exp.Expr) -> bool:
        test, held = inner.parent, self._tracing.of_query(inner).held
        if not (isinstance(test, exp.In) and inner.arg_key == "query" and _is_a_condition(test)):
            return False
        left = test.this.unnest()
        sides = [self._tracing.held_by(left), *held] if isinstance(left, exp.Column) else []
        return len(sides) == 2 and all(each.is_private_column for each in sides)

    def _star(self, node: exp.Expr) -> Iterator[Finding]:
        if isinstance(node.parent, exp.Column):
            return
        star = node.this if isinstance(node, exp.Column) else node
        is_plain = not (star.args.get("rename") or star.args.get("ilike"))
        if is_plain and (_is_selected(node) or (node is star and _is_counted_or_tested(node))):
            return
        private = [name for _, columns in self._tracing.starred(node) for name in columns.private]
        if isinstance(node, exp.Column):
            private += self._tracing.held_by(node).private.values()
        elif isinstance(node.parent, exp.Dot):
            return  # the fields of a value, which is judged itself
        yield from self._untraced(node.parent or node, private)

    def _result(self, node: exp.Query) -> Iterator[Finding]:
        """What becomes of the private columns that it selects."""
        if isinstance(node, exp.Subquery) and not isinstance(node.unnest(), exp.Query):  # joins in brackets
            if node.args.get("alias") or node.args.get("pivots"):
                yield from self._untraced(node, self._below(node))
            return
        if isinstance(node, exp.Select) and not node.expressions:
            yield from self._untraced(node, self._below(node))
        columns = self._tracing.of_query(node)
        if isinstance(node, exp.SetOperation):
            sides = [self._tracing.of_query(side) for side in (node.this, node.expression)]
            is_stacked = isinstance(node, exp.Union) and not _other_parts(node) and is_aligned(*sides)
            if (private := sides[0].private + sides[1].private) and not is_stacked:
                message = f"{node.key.upper()} compares or mixes {_the(private)}."
                yield found_at(node, message, _BY_NAME)
                return
        if not columns.private:
            return
        if not self._is_handed_on(node):
            yield found_at(node, f"The result would show {_the(columns.private)}.", self._instead(columns))
        elif _compares_rows(node, columns):
            yield found_at(node, f"The query may sort or group by {_the(columns.private)}.", _BY_NAME)

    def _instead(self, columns: Columns) -> str:
        if columns.is_listed:
            return _ALLOWED
        names = (each.name for each in columns.held if each.name and not each.private)
        public = list(dict.fromkeys(name if isinstance(name, str) else name.name for name in names))
        more = ", …" if public[_MOST_NAMED:] else "."
        return (
            f"Name the columns that you need, of {listed(public[:_MOST_NAMED])}{more}" if public else _ALLOWED
        )

    def _is_handed_on(self, node: exp.Expr) -> bool:
        """To something that is traced in its turn, or that looks at no value."""
        parent = node.parent
        if isinstance(node, exp.Subquery) and id(node) in self._items:
            return True
        if isinstance(parent, exp.CTE | exp.Subquery | exp.Exists | exp.SetOperation):
            return node.arg_key in ("this", "expression") and not parent.args.get("scalar")
        return id(node) in self._read or self._is_semi_join(node)

    def _table(self, node: exp.Table) -> Iterator[Finding]:
        relation = self._items.get(id(node))
        if relation and relation.reads:
            return
        # A recursive CTE, an array of an earlier table, or a table where no table is expected.
        private, parts = self._below(node), [folded(part) for part in node.parts]
        for cte in self._tree.find_all(exp.CTE):
            private += self._tracing.of_query(cte.this).private if [folded(cte.alias)] == parts else []
        private += [name for part in parts[1:] for name in self._named.get(part, ())]
        yield from self._untraced(node, private)

    def _join(self, join: exp.Join) -> Iterator[Finding]:
        using = [folded(name) for name in join.args.get("using") or ()]
        if not (using or join.method == "NATURAL") or not (select := join.parent_select):
            return
        relations = self._query.names.relations_of(select)
        below = {id(each) for each in join.walk()}
        last = max(
            (at for at, each in enumerate(relations) if id(each.node) in below), default=len(relations)
        )
        sides = [self._tracing.of_relation(each) for each in relations[: last + 1]]
        held = [each for side in sides for each in side.held]
        for name in using or {folded(each.name) for each in held if each.private}:
            met = [each for each in held if folded(each.name) == name]
            is_open = any(s.has_more and not any(each in met for each in s.held) for s in sides)
            is_equal = join.method in ("", "NATURAL") and one_of(met).is_private_column and not is_open
            if (
                (private := list(one_of(met).private.values()))
                and not is_equal
                and (using or is_open or met[1:])
            ):
                message = f"The join compares {_the(private)} with something that may not be private."
                yield found_at(join, message, _ALLOWED)

    def _below(self, node: exp.Expr) -> list[str]:
        """The private columns of the tables and CTEs that it names."""
        tables = {id(named): table for named, table in self._query.names.tables}
        found = []
        for named in node.find_all(exp.Table):
            table: Table | None = tables.get(id(named))
            found += self._tracing.of_relation(self._items.get(id(named)) or Relation(reads=table)).private
        return found

    def _untraced(self, node: exp.Expr, private: Sequence[str]) -> Iterator[Finding]:
        if private:
            message = f"{self._query.sql(node)} cannot be traced, and may use {_the(private)}."
            yield found_at(
                node, message, "Select the columns that you need in a subquery, and use it on that."
            )


def _the(private: Sequence[str]) -> str:
    names = list(dict.fromkeys(private))
    return f"the private column{'s' if names[1:] else ''} {listed(names[:5])}{', …' if names[5:] else ''}"


def _with_brackets(node: exp.Expr) -> exp.Expr:
    while isinstance(node.parent, exp.Paren):
        node = node.parent
    return node


def _is_selected(item: exp.Expr) -> bool:
    return isinstance(item.parent, exp.Select) and item.arg_key == "expressions"


def _is_counted_or_tested(node: exp.Expr) -> bool:
    user = node.parent
    if isinstance(user, exp.Is):
        return isinstance(user.expression, exp.Null) and _stands_apart(user)
    if isinstance(user, exp.Distinct):
        node, user = user, user.parent
    is_count = isinstance(user, exp.Count | exp.ApproxDistinct) and node.arg_key == "this"
    return is_count and not isinstance(user and user.parent, exp.Dot)  # that may be anyone's function


def _stands_apart(test: exp.Expr) -> bool:
    """Whether no operator beside it could take its column, on an engine that binds them in another order."""
    while isinstance(test.parent, exp.Not):
        test = test.parent
    user = test.parent
    return isinstance(user, exp.Connector) or not isinstance(user, exp.Binary | exp.Between | exp.In)


def _is_a_condition(test: exp.Expr) -> bool:
    while isinstance(test.parent, exp.Paren | exp.And | exp.Or | exp.Not):
        test = test.parent
    is_filter = isinstance(test.parent, exp.Where) and isinstance(test.parent.parent, exp.Select)
    return is_filter or (isinstance(test.parent, exp.Join) and not test.parent.method)


def _other_parts(node: exp.Expr) -> bool:
    return any(value for key, value in node.args.items() if key not in _PLAIN_PARTS)


def _compares_rows(node: exp.Expr, columns: Columns) -> bool:
    """By all of the result's columns, or by their places. One that is named is judged as any use."""
    if not isinstance(node, exp.Select):
        return _other_parts(node)
    distinct, group, order = (node.args.get(key) for key in ("distinct", "group", "order"))
    if (
        node.args.get("kind")
        or (distinct and not distinct.args.get("on"))
        or (group and group.args.get("all"))
    ):
        return True
    keys = [each.this for each in order.expressions] if order else []
    keys += keys_in(distinct.args["on"]) if distinct else ()
    keys += keys_in(group) if group else ()
    return not all(_is_harmless_key(key, columns) for key in keys)


def _is_harmless_key(key: exp.Expr, columns: Columns) -> bool:
    if isinstance(key, exp.Literal) and key.is_int:
        place = int(key.name) - 1
        return columns.is_listed and 0 <= place < len(columns.held) and not columns.held[place].private
    names = [each for each in key.find_all(exp.Column) if each.name.lower() != "all"]
    return bool(names or key.find(exp.Rand, exp.Count))


def _is_traced(name: exp.Identifier) -> bool:
    """Whether the other rules have looked at it, or it names no value."""
    parent = name.parent
    if isinstance(parent, exp.Alias):
        return name.arg_key == "alias"
    if isinstance(parent, exp.PropertyEQ | exp.Kwarg):
        return name.arg_key == "this"
    return isinstance(parent, exp.Column | exp.Table | exp.TableAlias | exp.Join)
