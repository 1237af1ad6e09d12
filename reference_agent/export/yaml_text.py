"""Adding to a YAML file by inserting lines, so that its comments, quotes and layout stay byte for byte."""

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import yaml

MAX_DEPTH = 100

_LOADER = getattr(yaml, "CSafeLoader", yaml.SafeLoader)


@dataclass(eq=False)
class Node:
    """Unlike PyYAML's own, it keeps an alias apart from its anchor, and so knows where each stands."""

    line: int  # counted from 0
    column: int
    last_line: int  # that holds a part of it, comments aside
    text: str | None = None  # of a scalar
    items: list["Node"] = field(default_factory=list)  # of a list
    pairs: dict[str, tuple["Node", "Node"]] = field(default_factory=dict)  # of a mapping: key and value
    # Lines cannot be added in brackets, nor where an anchor would carry them to other places.
    is_fixed: bool = False
    is_blank: bool = False  # nothing at all is written for it

    def get(self, key: str) -> "Node | None":
        return self.pairs[key][1] if key in self.pairs else None

    def text_of(self, *keys: str) -> str:
        node: Node | None = self
        for key in keys:
            node = node and node.get(key)
        return (node and node.text) or ""

    def list_of(self, key: str) -> list["Node"]:
        return found.items if (found := self.get(key)) else []


class YamlText:
    def __init__(self, text: str = "") -> None:
        """Raises `yaml.YAMLError`."""
        self.old = text
        self._bom = "\ufeff" if text.startswith("\ufeff") else ""
        # YAML's line breaks, which are fewer than Python's.
        self._lines = _split(text.removeprefix("\ufeff"))
        self._newline = "\r\n" if "\r\n" in text else "\n"
        self._added: list[tuple[int, int, Sequence[str]]] = []
        events = yaml.parse(text.removeprefix("\ufeff"), _LOADER)
        first = next((event for event in events if isinstance(event, yaml.NodeEvent)), None)
        self.root = _compose(first, events, False, 0) if first else Node(0, 0, 0)

    def add_below(self, node: Node, indent: int, lines: Sequence[str]) -> None:
        self._added.append((node.last_line, indent, lines))

    def dash_of(self, item: Node) -> int:
        """The column of the `-` before an item of a list."""
        line = next(text for text in self._lines[item.line :: -1] if text.lstrip().startswith("-"))
        return len(line) - len(line.lstrip())

    def __str__(self) -> str:
        lines = list(self._lines)
        # Below one line, what belongs deeper must come first.
        for number, indent, added in sorted(self._added, key=lambda each: (each[0], -each[1])):
            if not lines[number].endswith(("\n", "\r")):
                lines[number] += self._newline
            lines[number] += "".join(" " * indent + line + self._newline for line in added)
        return self._bom + "".join(lines)

    def only_gains(self) -> bool:
        """Whether the new text parses, and still says all that the old one did."""
        try:
            return _is_within(yaml.load(self.old, _LOADER), yaml.load(str(self), _LOADER))
        except (yaml.YAMLError, ValueError, RecursionError):
            return False


def quoted(text: str) -> str:
    """On one line."""
    return yaml.safe_dump(text, default_style='"', allow_unicode=True, width=math.inf).strip()


def _split(text: str) -> list[str]:
    return re.findall(r"[^\r\n\x85\u2028\u2029]*(?:\r\n|[\r\n\x85\u2028\u2029])|.+", text)


def _compose(event: Any, events: Iterator[Any], is_fixed: bool, depth: int) -> Node:
    if depth > MAX_DEPTH:
        raise yaml.YAMLError(f"it is nested over {MAX_DEPTH} deep")
    start, end = event.start_mark, event.end_mark
    is_fixed = is_fixed or bool(event.anchor or getattr(event, "flow_style", False))
    # A block of text ends at the start of the next line.
    last_line = end.line - 1 if end.column == 0 and end.line > start.line else end.line
    node = Node(start.line, start.column, last_line, is_fixed=is_fixed)
    if isinstance(event, yaml.ScalarEvent):
        node.text, node.is_blank = event.value, start.index == end.index
    elif isinstance(event, yaml.CollectionStartEvent):
        children = []
        while not isinstance(inner := next(events), yaml.CollectionEndEvent):
            children.append(_compose(inner, events, is_fixed, depth + 1))
        is_bracketed = getattr(event, "flow_style", False)
        node.last_line = inner.end_mark.line if is_bracketed else children[-1].last_line  # type: ignore[union-attr]
        if isinstance(event, yaml.SequenceStartEvent):
            node.items = children
        else:
            node.pairs = {
                key.text or "": (key, value) for key, value in zip(children[::2], children[1::2], strict=True)
            }
            node.is_fixed |= "<<" in node.pairs
    return node


def _is_within(old: Any, new: Any) -> bool:
    if isinstance(old, dict):
        return isinstance(new, dict) and all(key in new and _is_within(old[key], new[key]) for key in old)
    if isinstance(old, list):
        return isinstance(new, list) and len(new) >= len(old) and all(map(_is_within, old, new))
    return old is None or repr(old) == repr(new)
