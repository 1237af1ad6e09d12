"""The frontmatter that nearly every file has, read line by line: PyYAML's events cost twice as much.

It reads block mappings and lists whose values are words, simple quotes, or one-line flow collections of
those. Anything else, every error included, raises `NotSimple` and is left to the full parser.
"""

import re
from collections.abc import Callable
from typing import Any

_DEEPEST = 16
_KEY = r"[A-Za-z_][A-Za-z0-9_-]{0,99}"
_OPENER = r"""[^\s\-?:,\[\]{}#&*!|>'"%@`]"""
_QUOTED = r"""'[^'\n]*'|"[^"\\\n]*\""""
_LINE = re.compile(
    rf"^( *)(- )?(?:({_KEY}):(?: +|$))?"
    rf"(?:({_OPENER}[^:#\n]*(?:(?::(?! |$)|(?<! )#)[^:#\n]*)*)|({_QUOTED}) *|(.*))$",
    re.MULTILINE,
)
_IN_FLOW = rf"{_OPENER}[^,:#?\[\]{{}}]*(?::(?=\w|/)[^,:#?\[\]{{}}]*)*"
_FLOW_ITEM = re.compile(rf" *(?:({_KEY}): +)?(?:({_IN_FLOW})|({_QUOTED}) *)(?:,(?= *\S)|$)|(.)")
_UNUSUAL = re.compile("[\x00-\x09\x0b-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff\ufeff\ufffe\uffff]")
_NO_TEXT = frozenset(("null", "Null", "NULL", "true", "True", "TRUE", "false", "False", "FALSE"))


class NotSimple(Exception):
    pass


def load(text: str, scalar: Callable[[str], Any]) -> dict[str, Any]:
    """`scalar` gives the value of text that has no quotes."""
    if _UNUSUAL.search(text):
        raise NotSimple
    root: dict[str, Any] = {}
    outer: list[tuple[int, Any]] = []
    collection: Any = root  # the one that is open
    depth = 0  # the column at which its entries begin
    slot: Any = None  # the key or position of the last value
    awaits_block, words = False, ""  # `words` is the last value, if it may go on in the next line
    for indent, dash, key, plain, quoted, rest in _LINE.findall(text):
        column = len(indent)
        if not (key or dash):
            if plain and words and column > depth:
                words = collection[slot] = f"{words} {plain.rstrip(' ')}"
            elif plain or quoted or rest[:1] not in ("", "#"):
                raise NotSimple
            else:
                words = ""
            continue
        if awaits_block and (column > depth or (dash and column == depth)):
            outer.append((depth, collection))
            inner: Any = [] if dash else {}
            collection[slot], depth, collection = inner, column, inner
        while column < depth or (column == depth and not dash and type(collection) is list):
            depth, collection = outer.pop()
        if column != depth or len(outer) > _DEEPEST or (dash and type(collection) is not list):
            raise NotSimple
        if dash:
            slot = len(collection)
            collection.append({} if key else None)
            if key:
                outer.append((depth, collection))
                depth, collection = column + 2, collection[slot]
        if key:
            if key in collection or key in _NO_TEXT:
                raise NotSimple
            slot = key
        awaits_block, words = False, plain.rstrip(" ")
        if words:
            collection[slot] = scalar(words)
        elif quoted:
            collection[slot] = quoted[1:-1]
        elif rest or not key:
            collection[slot] = _flow(rest.rstrip(" "), scalar)
        else:
            collection[slot], awaits_block = None, True
    if not root:
        raise NotSimple
    return root


def _flow(text: str, scalar: Callable[[str], Any]) -> Any:
    if (brackets := text[:1] + text[-1:]) not in ("[]", "{}"):
        raise NotSimple
    keys, values = [], []
    for key, plain, quoted, other in _FLOW_ITEM.findall(text[1:-1]):
        if other or bool(key) != (brackets == "{}") or key in _NO_TEXT:
            raise NotSimple
        keys.append(key)
        values.append(scalar(plain.rstrip(" ")) if plain else quoted[1:-1])
    if brackets == "[]":
        return values
    if len(set(keys)) < len(keys):
        raise NotSimple
    return dict(zip(keys, values, strict=True))
