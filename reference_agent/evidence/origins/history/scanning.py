"""Cut logged text into statements, and each into its shape and its literals, without parsing it.

This is for speed, as a log has many queries and few shapes. What may be published is decided later, on
the parsed tree, so a mistake here loses a query and leaks nothing.
"""

import re
from collections.abc import Iterator
from functools import cache

import sqlglot

from reference_agent.catalog import Dialect

SLOT = "\0"  # stands for a literal in a shape

_END = "\1"
_STOP = r";[ \t]*\r?\n"  # no quote reaches past this, so that one left open spoils only its own statement
_NUMBER = r"(?<![\w$.])(?:\$\d+|\d+(?:\.\d+)?(?![\w.]|-\w*[A-Za-z]))"


class Scanner:
    def __init__(self, dialect: Dialect) -> None:
        rules = sqlglot.Dialect.get_or_raise(dialect.name).tokenizer_class
        escape = r"\\.|" if "\\" in rules.STRING_ESCAPES else ""
        quotes = sorted((quote for quote in rules.QUOTES if isinstance(quote, str)), key=len, reverse=True)
        strings = [rf"{q}(?:[^{q[0]};\\]++|{escape}{q}{q}|(?!{q}|{_STOP}).)*+(?:{q})?" for q in quotes]
        strings.append(rf"\$\$(?:(?!\$\$|{_STOP}).)*+(?:\$\$)?")
        pairs = [(mark, mark) if isinstance(mark, str) else mark for mark in rules.IDENTIFIERS]
        names = [rf"{re.escape(start)}[^{re.escape(end)}\n]*+{re.escape(end)}?" for start, end in pairs]
        comments = [rf"{re.escape(mark)}[^\n]*+" for mark in rules.COMMENTS if isinstance(mark, str)]
        firsts = re.escape("".join({*(q[0] for q in quotes), *(start for start, _ in pairs), *"$-#/;"}))
        self._token = re.compile(
            rf"(?=[{firsts}\d])(?:(?P<literal>{'|'.join(strings)}|{_NUMBER})|(?P<name>{'|'.join(names)})"
            rf"|(?P<comment>{'|'.join(comments)}|/\*.*?\*/)|(?P<end>;))",
            re.DOTALL,
        )

    def split(self, script: str) -> Iterator[str]:
        """The statements, each with the comments before it."""
        script, start = _closed(script), 0
        for token in self._token.finditer(script):
            if token.lastgroup == "end":
                yield script[start : token.start()]
                start = token.end()
        yield script[start:]

    def shapes(self, text: str) -> Iterator[tuple[str, list[str]]]:
        """Each statement without comments, on one line and with `SLOT`s, and the literals as written."""
        literals: list[str] = []

        def replacement(token: re.Match[str]) -> str:
            kind = token.lastgroup
            if kind == "literal":
                literals.append(token[0])
                return SLOT
            return token[0] if kind == "name" else _END if kind == "end" else " "

        used = 0
        for statement in self._token.sub(replacement, _closed(text).replace(SLOT, " ")).split(_END):
            if shape := " ".join(statement.split()):
                start, used = used, used + shape.count(SLOT)
                yield shape, literals[start:used]


@cache
def scanner_for(dialect: Dialect) -> Scanner:
    return Scanner(dialect)


def _closed(text: str) -> str:
    """A comment that never ends would be searched for its end again and again."""
    head, end, tail = text.rpartition("*/")
    return head + end + tail.replace("/*", "/ *")
