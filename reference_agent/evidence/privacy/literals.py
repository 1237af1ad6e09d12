"""The SQL of a view or a model as it may be shown: without the literals that may be private values."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from sqlglot import exp

from reference_agent.catalog import TableRef
from reference_agent.evidence.lineage.tracing import TableSql, Tracer
from reference_agent.evidence.privacy.people import is_a_full_name
from reference_agent.evidence.privacy.values import holds_private_value
from reference_agent.sql.resolution import Resolution
from reference_agent.sql.shapes import Shape

MASK = "'?'"  # for a literal that is unknown, or must not be kept

_UNITS = "year|isoyear|quarter|month|week|isoweek|day|dow|doy|hour|minute|second|epoch"
# What functions take as a format, a unit, an interval or a separator.
SETTING = re.compile(
    rf"(?:[+-]?\d{{1,3}} ?|start of )?(?:{_UNITS})s?|now|utc|unixepoch|localtime"
    r"|(?:%0?\d{0,2}[a-z]|yyyy|mm|dd|hh24|[-/:_ .,]){1,16}",
    re.IGNORECASE,
)
_TOKEN = re.compile(
    r"(?P<comment>--[^\n]*|/\*.*?(?:\*/|\Z))"
    r"|(?P<text>'''.*?'''|'(?:[^'\\]|\\[^']|\\(?='(?:[\s,)]|\Z))|\\'|'')*(?:'|\Z)|\$(\w*)\$.*?\$\3\$)"
    r"|(?P<quoted>\"(?:[^\"]|\"\")*\")|`[^`]*`|(?P<number>(?<![\w.$])\d+(?:\.\d+)?(?:[eE][-+]?\d+)?\b)",
    re.DOTALL,
)
_NEUTRAL = ("", "?", "0", "1", "%")
_MAY_QUOTE = re.compile(r"['\"$]|--|/\*|(?<!\w)\d")

IsPrivate = Callable[[TableRef, str], bool]


@dataclass(frozen=True)
class Masked:
    sql: str
    hidden: frozenset[str] = frozenset()  # the values that were taken out


def masked(
    made: TableSql, tracer: Tracer, is_private: IsPrivate, meets_private: bool, no_samples: bool
) -> Masked:
    """`meets_private` says whether the table or an input has a private column.

    If so, a literal stays only where the query shows it to be about other columns.
    """
    if not _MAY_QUOTE.search(made.sql):
        return Masked(made.sql)
    is_strict = meets_private or no_samples
    found = tracer.read(made) if is_strict else None
    harmless, names = set[int](), set[str]()
    if found:
        harmless = set(_harmless(made, tracer, *found, is_private, no_samples))
        names = {each.name for each in found[0].find_all(exp.Identifier) if _is_a_name(each, found[1])}
    else:
        tables = [tracer.table(ref) for ref in (made.table, *made.inputs)]
        names = {name for t in tables for name in (*t.by_name, *t.sql_name.replace('"', "").split("."))}
    hidden, comments = set[str](), []

    def shown(token: re.Match[str]) -> str:
        if token["comment"]:
            comments.append(token[0])
        if not (kind := token.lastgroup) or kind == "comment":
            return token[0]
        value = token[0] if kind == "number" else token[0].strip("'\"$").replace("''", "'")
        if value in _NEUTRAL or SETTING.fullmatch(value) or (kind == "quoted" and value in names):
            return token[0]
        is_personal = kind != "number" and _looks_personal(value)
        is_small = kind == "number" and not found and len(value) < 3
        if not is_personal and (not is_strict or is_small or token.start() in harmless):
            return token[0]
        hidden.add(value.strip("%"))
        return MASK

    sql = _TOKEN.sub(shown, made.sql)

    def without_comment(token: re.Match[str]) -> str:
        """Beside private data, a comment may be about a person, or be a filter that was switched off."""
        return "" if token["comment"] and (is_strict or _looks_personal(token[0])) else token[0]

    return Masked(_TOKEN.sub(without_comment, sql).strip() if comments else sql, frozenset(hidden))


def _looks_personal(text: str) -> bool:
    return holds_private_value([text.strip("%")]) or is_a_full_name(text)


def _is_a_name(identifier: exp.Identifier, names: Resolution) -> bool:
    """SQLite takes a name in double quotes for a text if there is no such column."""
    return all(missing.node is not identifier.parent or missing.is_table for missing in names.missing)


def _harmless(
    made: TableSql,
    tracer: Tracer,
    tree: exp.Query,
    names: Resolution,
    is_private: IsPrivate,
    no_samples: bool,
) -> Iterator[int]:
    """Where each literal starts that is compared with visible columns, or is a visible column's value."""
    outputs = {name.casefold(): name for name in tracer.table(made.table).by_name}
    shapes_in: dict[int, list[Shape]] = {}
    for literal in tree.find_all(exp.Literal):
        if (start := literal.meta.get("start")) is None:
            continue
        context = _context(literal)
        if id(context) not in shapes_in:  # a list may have thousands of literals
            shapes_in[id(context)] = [names.shape_of(column) for column in context.find_all(exp.Column)]
        shapes = shapes_in[id(context)]
        is_open = all(
            shape.is_traced and not any(is_private(*origin) for origin in shape.origins) for shape in shapes
        )
        if isinstance(context, exp.Predicate):
            is_harmless = is_open and not no_samples and any(shape.origins for shape in shapes)
        elif isinstance(context, exp.Alias) and _is_in_first_branch(context):
            name = outputs.get(context.alias.casefold())
            is_shown = name is not None and not (is_private(made.table, name) or no_samples)
            # A constant that stands alone in a subquery may be compared with anything.
            is_harmless = is_open and is_shown and (bool(shapes) or context.parent is tree)
        else:
            is_harmless = False
        if is_harmless or (literal.is_number and _is_a_setting(literal, is_open and bool(shapes))):
            yield start


def _context(literal: exp.Literal) -> exp.Expr:
    """The test that it is a part of, or else its whole item of a select list or a clause."""
    node: exp.Expr = literal
    while node.parent and not isinstance(node, exp.Predicate) and not isinstance(node.parent, exp.Select):
        node = node.parent
    return node


def _is_in_first_branch(item: exp.Expr) -> bool:
    """The names in a union's later branches do not count."""
    select = item.parent
    return not (select and select.arg_key == "expression" and isinstance(select.parent, exp.SetOperation))


def _is_a_setting(number: exp.Literal, is_beside_visible_columns: bool) -> bool:
    """A place, a length or a factor, as in `GROUP BY 2`, `ROUND(x, 2)` and `cents / 100`."""
    parent = number.parent
    if isinstance(
        parent, exp.Group | exp.Ordered | exp.Limit | exp.Offset | exp.DataTypeParam | exp.Interval
    ):
        return True
    if isinstance(parent, exp.Round | exp.Substring | exp.Left | exp.Right | exp.Ntile | exp.SplitPart):
        return True
    return isinstance(parent, exp.Mul | exp.Div | exp.Mod) and (
        is_beside_visible_columns or len(number.name) < 4
    )
