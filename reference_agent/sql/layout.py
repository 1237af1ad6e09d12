"""Changing a statement's text in place, so that its author's layout and comments stay.

sqlglot knows where names and literals stand, but not where an expression begins and ends. So the tokens
around those are tried, until they parse to the same expression.
"""

import re
from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import pairwise

import sqlglot
from sqlglot import TokenType, exp

from reference_agent.catalog import Dialect
from reference_agent.engines.statements import PARSER_ERRORS, depths, tokens_of
from reference_agent.sql.trees import clause_of

_WIDEST = 12  # tokens that an expression has beyond its names and literals, as in `IS NOT NULL END`
_AFTER_WHERE = {
    *(TokenType.GROUP_BY, TokenType.HAVING, TokenType.QUALIFY, TokenType.WINDOW, TokenType.ORDER_BY),
    *(TokenType.LIMIT, TokenType.OFFSET, TokenType.FETCH, TokenType.SEMICOLON),
    *(TokenType.UNION, TokenType.EXCEPT, TokenType.INTERSECT),
}
_LINE_COMMENT = re.compile(r"[ \t]*--[^\n]*")


class NoRepair(Exception):
    """The place of a change cannot be told."""


@dataclass(frozen=True)
class TextEdit:
    start: int
    end: int
    text: str
    if_not_first: str = ""  # in place of `text`, where another edit has begun the same clause


Fix = Callable[["Layout"], Iterable[TextEdit]]


class Layout:
    """Every method may raise `NoRepair`. Nodes must come from parsing this very text."""

    def __init__(self, sql: str, dialect: Dialect) -> None:
        self.sql, self.dialect = sql, dialect
        self.tokens = tokens_of(sql, dialect)
        self._starts = [token.start for token in self.tokens]
        self._depths = depths(self.tokens)
        first = next((t.text for t in self.tokens if t.token_type is TokenType.SELECT), "")
        self._is_lower = first.islower()

    def keyword(self, text: str) -> str:
        """In the case that the author writes keywords in."""
        return text.lower() if self._is_lower else text

    def text(self, node: exp.Expr) -> str:
        """As the author wrote it."""
        start, end = self._span(node)
        return self.sql[start:end]

    def replace(self, node: exp.Expr, text: str) -> list[TextEdit]:
        """An expression, or a table with its alias."""
        return [TextEdit(*self._span(node), text)]

    def replace_with(self, column: exp.Expr, expression: str) -> list[TextEdit]:
        """By an expression over one column, such as a trap's, which gets this column in its place."""
        return self.replace(column, self.with_columns(expression, lambda _: self.text(column)))

    def around(self, node: exp.Expr, before: str, after: str) -> list[TextEdit]:
        start, end = self._span(node)
        return [TextEdit(start, start, before), TextEdit(end, end, after)]

    def read_instead(self, table: exp.Expr, relation: str) -> list[TextEdit]:
        """Another table, or a subquery in parentheses, under the name by which the query knows this one."""
        first, last = self._name_of(table)
        if isinstance(table.parent, exp.Final) and relation.startswith("("):  # which would lose its FINAL
            raise NoRepair
        alias = "" if table.alias else f" {self.keyword('AS')} {self.name_in_query(table)}"
        return [TextEdit(self.tokens[first].start, self.tokens[last].end + 1, relation + alias)]

    def as_merged(self, table: exp.Expr) -> list[TextEdit]:
        last = self._known([table.args["alias"]])[1] if table.alias else self._name_of(table)[1]
        end = self.tokens[last].end + 1
        return [TextEdit(end, end, f" {self.keyword('FINAL')}")]

    def as_left_join(self, table: exp.Expr) -> list[TextEdit]:
        """For the table of an inner join."""
        last = self._name_of(table)[0] - 1
        if self.tokens[last].token_type is not TokenType.JOIN:
            raise NoRepair
        first = last - (self.tokens[last - 1].token_type is TokenType.INNER)
        edit = TextEdit(self.tokens[first].start, self.tokens[last].end + 1, self.keyword("LEFT JOIN"))
        return [edit, *self.with_setting(self.dialect.outer_join_setting)]

    def with_setting(self, name: str) -> list[TextEdit]:
        """Switched on for the whole query. No edit if the name is empty or the query sets it."""
        if not name or self.sets(name):
            return []
        tokens = [
            (token, depth)
            for token, depth in zip(self.tokens, self._depths, strict=True)
            if token.token_type is not TokenType.SEMICOLON
        ]
        has_some = any(token.token_type is TokenType.SETTINGS and not depth for token, depth in tokens)
        gap, end = "\n" if "\n" in self.sql.strip() else " ", tokens[-1][0].end + 1
        return [TextEdit(end, end, f"{',' if has_some else gap + self.keyword('SETTINGS')} {name} = 1")]

    def hiding_aliases(self) -> set[str]:
        """Those that are named like something before them, as in `TRIM(x) AS x`."""
        names, found = set[str](), set[str]()
        for token, after in pairwise(self.tokens):
            if token.token_type is TokenType.ALIAS and after.text in names:
                found.add(after.text)
            elif after.token_type is not TokenType.DOT:
                names.add(token.text)
        return found

    def sets(self, name: str) -> bool:
        return any(a.text == name and b.token_type is TokenType.EQ for a, b in pairwise(self.tokens))

    def table_name(self, table: exp.Expr) -> str:
        first, last = self._name_of(table)
        return self.sql[self.tokens[first].start : self.tokens[last].end + 1]

    def name_in_query(self, table: exp.Expr) -> str:
        """Its alias, or the last part of its name."""
        if table.alias:
            return self.text(table.args["alias"].this)
        return self.dialect.quote(table.name) if table.this.args.get("quoted") else table.name

    def add_filter(self, table: exp.Expr, condition: str) -> list[TextEdit]:
        """Leave rows of one table out, and no others. `condition` names the table's columns bare."""
        select, join = table.parent_select, clause_of(table)
        if not select or not isinstance(join, exp.From | exp.Join) or join.parent is not select:
            return self._filtered(table, condition)
        joins = select.args.get("joins") or []
        if table.args.get("pivots") or any(each.side in ("RIGHT", "FULL") or each.method for each in joins):
            return self._filtered(table, condition)
        aliases = (each.alias for each in select.expressions if each.alias)
        may_be_hidden = self.dialect.has_global_aliases and any(alias in condition for alias in aliases)
        own = self.qualified(condition, table) if joins or may_be_hidden else condition
        if isinstance(join, exp.Join) and (join.side or join.kind in ("SEMI", "ANTI")):
            on = join.args.get("on")
            return self.and_also(on, own) if on else self._filtered(table, condition)
        return self.add_to_where(table, own)

    def add_to_where(self, table: exp.Expr, condition: str) -> list[TextEdit]:
        """Of the SELECT whose FROM has this table."""
        if (select := table.parent_select) and (where := select.args.get("where")):
            return self.and_also(where.this, condition)
        place = self._name_of(table)[1]
        depth, first = self._depths[place], place
        while place + 1 < len(self.tokens) and not self._ends_from(place + 1, depth):
            place += 1
        while first and (self.tokens[first].token_type, self._depths[first]) != (TokenType.FROM, depth):
            first -= 1
        at, gap = self._next_line(first, place)
        texts = (f"{gap}{self.keyword(word)} {bracketed(condition)}" for word in ("WHERE", "AND"))
        return [TextEdit(at, at, *texts)]

    def and_also(self, test: exp.Expr, condition: str) -> list[TextEdit]:
        """For the whole condition of a WHERE, an ON or a HAVING."""
        first, last = self._places(test)
        edits = self.around(test, "(", ")") if isinstance(test, exp.Or | exp.Xor) else []
        at, gap = self._next_line(first - 1, last, "  ")
        return [*edits, TextEdit(at, at, f"{gap}{self.keyword('AND')} {bracketed(condition)}")]

    def qualified(self, expression: str, table: exp.Expr) -> str:
        """With the table's name in the query before each of its bare columns."""
        return self.with_columns(expression, lambda name: f"{self.name_in_query(table)}.{name}")

    def with_columns(self, expression: str, spelled: Callable[[str], str]) -> str:
        """With each column spelled anew, except those of a subquery."""
        inner = Layout(expression, self.dialect)
        if not (tree := inner._parsed(expression)):
            raise NoRepair
        columns = (node for node in tree.find_all(exp.Column) if not node.find_ancestor(exp.Select))
        return inner.applied(edit for c in columns for edit in inner.replace(c, spelled(inner.text(c))))

    def applied(self, edits: Iterable[TextEdit]) -> str:
        parts, done, begun = [], 0, set()
        for edit in sorted(dict.fromkeys(edits), key=lambda edit: (edit.start, edit.end)):
            if edit.start < done:
                raise NoRepair
            is_later = bool(edit.if_not_first) and edit.start in begun
            parts += [self.sql[done : edit.start], edit.if_not_first if is_later else edit.text]
            begun |= {edit.start} if edit.if_not_first else set()
            done = edit.end
        return "".join([*parts, self.sql[done:]])

    def _filtered(self, table: exp.Expr, condition: str) -> list[TextEdit]:
        select, where = self.keyword("SELECT * FROM"), self.keyword("WHERE")
        return self.read_instead(table, f"({select} {self.table_name(table)} {where} {condition})")

    def _ends_from(self, place: int, depth: int) -> bool:
        is_next_clause = self.tokens[place].token_type in _AFTER_WHERE and self._depths[place] == depth
        return is_next_clause or self._depths[place] < depth

    def _next_line(self, keyword: int, last: int, more: str = "") -> tuple[int, str]:
        """Where to go on after a clause, and the space to put first: a new line if the clause has its own."""
        start, end = self.tokens[keyword].start, self.tokens[last].end + 1
        indent = self.sql[self.sql.rfind("\n", 0, start) + 1 : start]
        if indent.strip() or not start:
            return end, " "
        comment = _LINE_COMMENT.match(self.sql, end)
        return comment.end() if comment else end, f"\n{indent}{more}"

    def _name_of(self, table: exp.Expr) -> tuple[int, int]:
        if not isinstance(table, exp.Table):
            raise NoRepair
        return self._known(table.parts)

    def _known(self, nodes: Iterable[exp.Expr]) -> tuple[int, int]:
        """The first and the last token that sqlglot has a place for."""
        metas = [part.meta for node in nodes for part in node.walk() if "start" in part.meta]
        if not metas:
            raise NoRepair
        first = bisect_left(self._starts, min(meta["start"] for meta in metas))
        return first, bisect_left(self._starts, max(meta["end"] for meta in metas) + 1) - 1

    def _span(self, node: exp.Expr) -> tuple[int, int]:
        first, last = self._places(node)
        return self.tokens[first].start, self.tokens[last].end + 1

    def _places(self, node: exp.Expr) -> tuple[int, int]:
        known = self._known([node])
        if isinstance(node, exp.Identifier | exp.Column | exp.Table):
            return known
        for first, last in self._balanced(*known):
            if self._parsed(self.sql[self.tokens[first].start : self.tokens[last].end + 1]) == node:
                return first, last
        raise NoRepair

    def _balanced(self, first: int, last: int) -> Iterator[tuple[int, int]]:
        """The stretches of tokens around these whose parentheses pair up, the shortest first."""
        lowest = min(self._depths[first : last + 1])
        for more in range(2 * _WIDEST):
            for start in range(first, max(first - more, 0) - 1, -1):
                end, outside = last + more - (first - start), self._depths[start - 1] if start else 0
                if end < len(self.tokens) and self._depths[end] == outside <= lowest:
                    yield start, end

    def _parsed(self, text: str) -> exp.Expr | None:
        reader = sqlglot.Dialect.get_or_raise(self.dialect.name)
        try:  # in parentheses, no text is taken for a command
            tree = reader.parse(f"SELECT ({text}\n)")[0]
        except PARSER_ERRORS:
            return None
        items = tree.expressions if isinstance(tree, exp.Select) else []
        if len(items) != 1 or not isinstance(items[0], exp.Paren | exp.Subquery):
            return None
        inner: exp.Expr = items[0].this
        for part in inner.walk():
            if "start" in part.meta:
                part.meta["start"] -= len("SELECT (")
                part.meta["end"] -= len("SELECT (")
        inner.parent = None
        return inner


def bracketed(condition: str) -> str:
    outside = condition
    while (shorter := re.sub(r"'[^']*'|\([^()']*\)", "", outside)) != outside:
        outside = shorter
    return f"({condition})" if re.search(r"\bOR\b", outside, re.IGNORECASE) else condition
