"""YAML 1.2 core schema on PyYAML's parser, which by itself would read `no` and `12:30` as YAML 1.1 does."""

import pickle
import re
from functools import lru_cache
from typing import Any

import yaml

from reference_agent.errors import DocumentError

MAX_DEPTH = 64
MAX_VALUES = 200_000  # with aliases expanded; a long text counts once for each 50 characters

_WORDS = {
    **dict.fromkeys(("", "~", "null", "Null", "NULL")),
    **dict.fromkeys(("true", "True", "TRUE"), True),
    **dict.fromkeys(("false", "False", "FALSE"), False),
}
_PLAIN_NUMBER = re.compile(r"-?[0-9]{1,30}(\.[0-9]+)?")
_ANY_NUMBER = re.compile(r"([-+]?(\.[0-9]+|[0-9]+(\.[0-9]*)?)([eE][-+]?[0-9]+)?|0o[0-7]+)$")


def load(text: str) -> Any:
    """The value of one YAML document. Lines in errors count from the line before `text`."""
    try:
        return _Builder(text).document()
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 2 if error.problem_mark else 1
        raise DocumentError(f"the frontmatter is not valid YAML: {error.problem}", line) from None
    except yaml.YAMLError as error:
        raise DocumentError(f"the frontmatter is not valid YAML: {str(error).splitlines()[0]}") from None


def dump(value: Any) -> str:
    """Block style with short lists on one line, read alike by YAML 1.1 and 1.2."""
    return _dump(pickle.dumps(value))


@lru_cache(256)  # entries recur from page to page. libyaml's quicker writer would escape emoji.
def _dump(pickled: bytes) -> str:
    return yaml.dump(pickle.loads(pickled), Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=2**30)


class _Builder:
    def __init__(self, text: str) -> None:
        self._next = yaml.CBaseLoader(text).get_event
        self._anchors: dict[str, tuple[Any, int]] = {}
        self._count = 0

    def document(self) -> Any:
        self._next()
        if isinstance(self._next(), yaml.StreamEndEvent):
            return None
        value = self._value(self._next(), 0)
        self._next()
        if not isinstance(event := self._next(), yaml.StreamEndEvent):
            raise _refusal("holds a second YAML document", event)
        return value

    def _value(self, event: Any, depth: int) -> Any:
        kind, count_before = type(event), self._count
        self._count += 1
        if kind is yaml.ScalarEvent:
            self._count += len(event.value) // 50
            value = _scalar(event.value) if event.implicit[0] else event.value
        elif kind is yaml.AliasEvent:
            return self._alias(event)
        elif depth > MAX_DEPTH:
            raise _refusal(f"is nested more than {MAX_DEPTH} deep", event)
        elif kind is yaml.MappingStartEvent:
            value = self._mapping(depth + 1)
        else:
            value = []
            while type(item := self._next()) is not yaml.SequenceEndEvent:
                value.append(self._value(item, depth + 1))
        if event.anchor:
            self._anchors[event.anchor] = value, self._count - count_before
        return value

    def _mapping(self, depth: int) -> dict[Any, Any]:
        mapping = {}
        while type(event := self._next()) is not yaml.MappingEndEvent:
            key = self._value(event, depth)
            if isinstance(key, list | dict):
                raise _refusal("has a list or mapping as a key", event)
            if key in mapping:
                raise _refusal(f"has the key `{key}` twice", event)
            mapping[key] = self._value(self._next(), depth)
        return mapping

    def _alias(self, event: Any) -> Any:
        if event.anchor not in self._anchors:
            raise _refusal(f"uses the undefined alias *{event.anchor}", event)
        value, size = self._anchors[event.anchor]
        self._count += size
        if self._count > MAX_VALUES:
            raise _refusal(f"has aliases that expand to more than {MAX_VALUES:,} values", event)
        return value


def _scalar(text: str) -> Any:
    if text in _WORDS:
        return _WORDS[text]
    if text[0] <= "9" and (number := _PLAIN_NUMBER.fullmatch(text)):
        value = float(text) if number[1] else int(text)
        # `1.10` and `010` stay text, since a title or a tag must be shown as it was typed.
        if str(value) == text:
            return value
    return text


def _refusal(what: str, event: Any) -> DocumentError:
    return DocumentError(f"the frontmatter {what}", event.start_mark.line + 2)


class _Dumper(yaml.SafeDumper):
    def ignore_aliases(self, data: Any) -> bool:
        return True

    def represent_short_list(self, items: list[Any]) -> yaml.Node:
        flat = not any(isinstance(item, list | dict) for item in items)
        return self.represent_sequence("tag:yaml.org,2002:seq", items, flow_style=flat)

    def represent_one_line(self, text: str) -> yaml.Node:
        # Escaped line breaks keep a `---` in the text from ending the frontmatter.
        style = '"' if re.search("[\n\x85\u2028\u2029]", text) else None
        return self.represent_scalar("tag:yaml.org,2002:str", text, style=style)


_Dumper.add_representer(list, _Dumper.represent_short_list)
_Dumper.add_representer(str, _Dumper.represent_one_line)
_Dumper.add_implicit_resolver("tag:yaml.org,2002:float", _ANY_NUMBER, list("-+.0123456789"))
