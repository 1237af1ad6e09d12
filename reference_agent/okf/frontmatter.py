"""Edits to frontmatter text that leave every other key, comment and spelling as it was."""

import re
import textwrap
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import yaml

from reference_agent.errors import DocumentError
from reference_agent.okf import yaml12

KEY_ORDER = (
    "type",
    "resource",
    "title",
    "description",
    "tags",
    "status",
    "generated",
    "timestamp",
    "verified",
    "stale_after",
    "sources",
)

Parsed = tuple[str, dict[str, Any]]  # a text with its fields


@dataclass
class _Span:
    """Where a top-level key and its value lie."""

    start: int
    end: int
    comments: list[str] = field(default_factory=list)


def parse(text: str) -> dict[str, Any]:
    value = yaml12.load(text)
    if value is None:
        return {}
    if not isinstance(value, dict):
        raise DocumentError("the frontmatter is not a mapping of keys to values", 2)
    return value


def line_of(text: str, key: str) -> int:
    """The line of the file on which a top-level key stands, or 1."""
    span = _spans(text).get(key)
    return text.count("\n", 0, span.start) + 2 if span else 1


def with_value(text: str, fields: dict[str, Any], key: str, value: Any) -> Parsed:
    """`text`, which parses to `fields`, with one key set, or removed if `value` is None."""
    wanted = {name: old for name, old in fields.items() if name != key}
    entry = ""
    if value is not None:
        wanted[key] = value
        entry = yaml12.dump({key: value})
    spans = _spans(text)
    if span := spans.get(key):
        comments = "".join(f"{comment}\n" for comment in span.comments)
        rest = text[span.end :] if entry else text[span.end :].lstrip(" ").removeprefix("\n")
        return _checked(text[: span.start] + comments + entry.rstrip("\n") + rest, wanted, text)
    earlier = KEY_ORDER[: KEY_ORDER.index(key)] if key in KEY_ORDER else spans
    ends = [_line_end(text, spans[name].end) for name in earlier if name in spans]
    at = max(ends, default=0 if spans else len(text))
    return _checked(text[:at] + entry + text[at:], wanted, text)


def with_item(text: str, fields: dict[str, Any], key: str, item: Any) -> Parsed:
    """`text` with one more item in the list under `key`."""
    items = [*as_list(fields.get(key)), item]
    span = _spans(text).get(key)
    dash = span and re.match(r".*\n(?:\s*#.*\n|\s*\n)*( *)- ", text[span.start : span.end])
    if not (span and dash):
        return with_value(text, fields, key, items)
    at = _line_end(text, span.end)
    entry = yaml12.dump([item]) if isinstance(item, dict) else f"- {yaml12.dump([item])[1:-2]}\n"
    return _checked(text[:at] + textwrap.indent(entry, dash[1]) + text[at:], {**fields, key: items}, text)


def as_list(value: Any) -> list[Any]:
    """Null and the empty string are no items; one item stands for a list of one."""
    if value is None or value == "":
        return []
    return value if isinstance(value, list) else [value]


def _checked(edited: str, wanted: dict[str, Any], original: str) -> Parsed:
    with suppress(DocumentError):
        if (fields := parse(edited)) == wanted:
            return edited, fields
    # Flow style or an anchor defeats editing in place. The values and comments still survive.
    text = "".join(f"{comment}\n" for comment in _comments(original)) + yaml12.dump(wanted)
    return text, parse(text)


def _line_end(text: str, offset: int) -> int:
    return text.find("\n", offset) + 1 or len(text)


def _comments(text: str) -> list[str]:
    gaps, end = [], 0
    for token in yaml.scan(text, yaml.CBaseLoader):
        assert token.start_mark and token.end_mark
        gaps.append(text[end : token.start_mark.index])
        end = max(end, token.end_mark.index)
    return re.findall(r"#.*", "\n".join(gaps))


def _spans(text: str) -> dict[str, _Span]:
    spans: dict[str, _Span] = {}
    span, depth, key_is_next = _Span(0, 0), 0, True
    events: Any = yaml.parse(text, yaml.CBaseLoader)
    for event in events:
        start, end = event.start_mark.index, event.end_mark.index
        if isinstance(event, yaml.CollectionEndEvent):
            depth -= 1
        elif depth == 1 and isinstance(event, yaml.NodeEvent):
            if key_is_next:
                span = spans[getattr(event, "value", "")] = _Span(start, start)
            key_is_next = not key_is_next
        # A block collection's own events take no room, and lie beyond the comments that follow it.
        if depth >= 1 and (end > start or isinstance(event, yaml.ScalarEvent)):
            span.comments += re.findall(r"#.*", text[span.end : start])
            span.end = start + len(text[start:end].rstrip())
        if isinstance(event, yaml.CollectionStartEvent):
            depth += 1
    return spans
