"""Adding to a YAML file by inserting lines, so that its comments, quotes and layout stay byte for byte."""

import math
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from typing import Any

import yaml

MAX_DEPTH = 100

_CONTEXT = 3  # lines around an addition
# YAML's line breaks, which are fewer than Python's.
_BREAK = re.compile(r"\r\n|[\r\n\x85\u2028\u2029]")
_LINE = re.compile(rf".*?(?:{_BREAK.pattern})|.+")
_LOADER = getattr(yaml, "CSafeLoader", yaml.SafeLoader)


@dataclass(eq=False)
class YamlNode:
    """Unlike PyYAML's own, it keeps an alias apart from its anchor, and so knows where each stands."""

    line: int  # counted from 0
    column: int
    last_line: int  # that holds a part of it, comments aside
    text: str | None = None  # of a scalar
    items: list["YamlNode"] = field(default_factory=list)  # of a list
    pairs: dict[str, tuple["YamlNode", "YamlNode"]] = field(default_factory=dict)  # of a mapping, by key
    # Lines cannot be added in brackets, nor where an anchor would carry them to other places.
    is_fixed: bool = False
    is_blank: bool = False  # nothing at all is written for it

    def get(self, key: str) -> "YamlNode | None":
        return self.pairs[key][1] if key in self.pairs else None

    def text_of(self, *keys: str) -> str:
        node: YamlNode | None = self
        for key in keys:
            node = node and node.get(key)
        return (node and node.text) or ""

    def list_of(self, key: str) -> list["YamlNode"]:
        return found.items if (found := self.get(key)) else []


class YamlText:
    def __init__(self, text: str = "") -> None:
        """Raises `yaml.YAMLError`."""
        self.old = text
        self._bom = "\ufeff" if text.startswith("\ufeff") else ""
        self._lines: list[str] = _LINE.findall(text.removeprefix("\ufeff"))
        self._newline = "\r\n" if "\r\n" in text else "\n"
        self._added: list[tuple[int, int, Sequence[str]]] = []
        events = yaml.parse(text.removeprefix("\ufeff"), _LOADER)
        first = next((event for event in events if isinstance(event, yaml.NodeEvent)), None)
        self.root = _compose(first, events, False, 0) if first else YamlNode(0, 0, 0)

    def add_below(self, node: YamlNode, indent: int, lines: Sequence[str]) -> None:
        self._added.append((node.last_line, indent, lines))

    def dash_of(self, item: YamlNode) -> int:
        """The column of the `-` before an item of a list."""
        line = next(text for text in self._lines[item.line :: -1] if text.lstrip().startswith("-"))
        return len(line) - len(line.lstrip())

    def __str__(self) -> str:
        lines = [line for _, line in self._merged()]
        ended = (line if _BREAK.search(line) else line + self._newline for line in lines[:-1])
        return self._bom + "".join([*ended, *lines[-1:]])

    def hunks(self) -> Iterator[str]:
        """The lines of a unified diff. difflib's would show some lines as moved where many are alike."""
        lines = self._merged()
        near = {
            at + by for at, (is_new, _) in enumerate(lines) if is_new for by in range(-_CONTEXT, _CONTEXT + 1)
        }
        old_at = new_at = 1
        for is_shown, group in groupby(enumerate(lines), lambda each: each[0] in near):
            hunk = [line for _, line in group]
            kept = sum(not is_new for is_new, _ in hunk)
            if is_shown:
                yield f"@@ -{old_at},{kept} +{new_at},{len(hunk)} @@"
                yield from (("+" if is_new else " ") + _BREAK.sub("", line) for is_new, line in hunk)
            old_at, new_at = old_at + kept, new_at + len(hunk)

    def _merged(self) -> list[tuple[bool, str]]:
        """For each line of the new text: whether it was added, and the line."""
        below: dict[int, list[tuple[bool, str]]] = defaultdict(list)
        # Below one line, what belongs deeper must come first.
        for number, indent, added in sorted(self._added, key=lambda each: -each[1]):
            below[number] += [(True, " " * indent + line + self._newline) for line in added]
        return [each for number, line in enumerate(self._lines) for each in [(False, line), *below[number]]]

    def only_gains(self) -> bool:
        """Whether the new text parses, and still says all that the old one did."""
        try:
            return _is_within(yaml.load(self.old, _LOADER), yaml.load(str(self), _LOADER))
        except (yaml.YAMLError, ValueError, RecursionError):
            return False


def quoted(text: str) -> str:
    """A double-quoted scalar on one line."""
    return yaml.safe_dump(text, default_style='"', allow_unicode=True, width=math.inf).strip()


def _compose(event: Any, events: Iterator[Any], is_fixed: bool, depth: int) -> YamlNode:
    if depth > MAX_DEPTH:
        raise yaml.YAMLError(f"it is nested over {MAX_DEPTH} deep")
    start, end = event.start_mark, event.end_mark
    is_fixed = is_fixed or bool(event.anchor or getattr(event, "flow_style", False))
    # A block of text ends at the start of the next line.
    last_line = end.line - 1 if end.column == 0 and end.line > start.line else end.line
    node = YamlNode(start.line, start.column, last_line, is_fixed=is_fixed)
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
