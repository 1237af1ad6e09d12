"""Which literals of a logged query may be published: listed values, and harmless numbers and dates."""

import re
from collections.abc import Mapping

from sqlglot import exp

from reference_agent.catalog import ColumnProfile, Profile, TableRef
from reference_agent.catalog.privacy import Privacy
from reference_agent.evidence.privacy.literals import MASK, SETTING
from reference_agent.sql.resolution import Resolution

_DATE = re.compile(r"\d{4}-\d\d-\d\d(?:[ T]\d\d:\d\d(?::\d\d)?(?:Z|\+00(?::00)?)?)?")
_NEUTRAL = ("", "0", "1")
_SMALL_OR_ROUND = re.compile(r"-?(?:\d{1,3}(?:\.\d{1,2})?|0\.\d{1,4}|(?:19|20)\d\d|\d\d0{1,9}(?:\.0)?|86400)")
_OTHER_LITERALS = (
    exp.RawString,
    exp.ByteString,
    exp.National,
    exp.Heredoc,
    exp.HexString,
    exp.BitString,
    exp.UnicodeString,
    exp.JSONPath,
    exp.Placeholder,
    exp.Parameter,
)
_EQUALITIES = (exp.EQ, exp.NEQ, exp.NullSafeEQ, exp.NullSafeNEQ, exp.In, exp.Like, exp.ILike)


class Literals:
    def __init__(self, profiles: Mapping[TableRef, Profile], privacy: Privacy) -> None:
        self._profiles, self._no_samples = profiles, privacy.no_samples
        columns = (figures for profile in profiles.values() for figures in profile.columns.values())
        self._listed = {*_NEUTRAL, *(value for figures in columns for value in figures.values)}

    def is_listed(self, written: str) -> bool:
        """Whether some column lists this literal, as a query spells it."""
        return _value(written) in self._listed

    def masked(self, written: str) -> str:
        """A first sieve, before it is known what the literal is compared with."""
        value = _value(written)
        if value == written and written[0] in "'\"":
            return "'"  # it was never closed, and the query must not parse
        return written if value in self._listed or _has_a_harmless_form(value) else MASK

    def are_harmless(self, tree: exp.Expr, names: Resolution) -> bool:
        """Whether every literal in this part of a query may be published."""
        return not tree.find(*_OTHER_LITERALS) and all(
            self._is_harmless(literal, names) for literal in tree.find_all(exp.Literal)
        )

    def _is_harmless(self, literal: exp.Literal, names: Resolution) -> bool:
        test = literal.find_ancestor(exp.Predicate, exp.Case, exp.Select)
        is_compared = isinstance(test, exp.Predicate) or (isinstance(test, exp.Case) and bool(test.this))
        context = test if test and is_compared else literal.parent or literal
        columns = list(context.find_all(exp.Column)) if not isinstance(context, exp.Query) else []
        shapes = [names.shape_of(column) for column in columns]
        figures = [self.figures(*origin) for shape in shapes for origin in shape.origins]
        if is_compared and (self._no_samples or not all(shape.is_traced for shape in shapes)):
            return False
        if any(each is None or each.private for each in figures):
            return False
        value = f"-{literal.name}" if isinstance(literal.parent, exp.Neg) else literal.name
        if value in _NEUTRAL or any(value in each.values for each in figures if each):
            return True
        if isinstance(literal.parent, _EQUALITIES):  # such as the id of one customer
            return value == "-1" or bool(_DATE.fullmatch(value))
        return _has_a_harmless_form(value)

    def figures(self, table: TableRef, column: str) -> ColumnProfile | None:
        return self._profiles.get(table, Profile()).columns.get(column)


def _value(written: str) -> str:
    is_quoted = written[0] in "'\"" and len(written) > 1 and written[-1] == written[0]
    return written[1:-1].replace("''", "'").replace("\\'", "'") if is_quoted else written


def _has_a_harmless_form(value: str) -> bool:
    return bool(_SMALL_OR_ROUND.fullmatch(value) or _DATE.fullmatch(value) or SETTING.fullmatch(value))
