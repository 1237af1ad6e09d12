"""Setting one value in a JSON or TOML file, so that every other byte stays, comments included."""

import json
import re
import tomllib
from collections.abc import Callable, Iterator, Sequence
from copy import deepcopy
from typing import Any, NamedTuple

_STRING = r'"(?:[^"\\\n]|\\.)*"'
_COMMENT = r"//[^\n]*|/\*.*?\*/"
_JSON_TOKEN = re.compile(rf'{_STRING}|{_COMMENT}|[{{}}\[\],:]|[^\s{{}}\[\],:"/]+|\S', re.DOTALL)
_TOML_STRING = re.compile(rf"{_STRING}|'[^'\n]*'")

Keys = Sequence[str | int]


class Format(NamedTuple):
    read: Callable[[str], Any]  # raises `ValueError`
    edits: Callable[[str, Keys, Any], Iterator[str]]  # texts that may have the value under the keys

    def with_value(self, text: str, keys: Keys, value: Any) -> str:
        """Raises `ValueError` unless an edit reads as the old settings with just that change."""
        wanted = place = deepcopy(self.read(text))
        for key in keys[:-1]:
            place = place.setdefault(key, {})
        place[keys[-1]] = value
        for edited in self.edits(text, keys, value):
            try:
                if self.read(edited) == wanted:
                    return edited
            except ValueError:
                continue
        raise ValueError("its layout leaves no place for the server")


def _tokens(text: str) -> list[re.Match[str]]:
    return [each for each in _JSON_TOKEN.finditer(text) if not each[0].startswith(("//", "/*"))]


def _read_json(text: str) -> Any:
    """Clients allow comments and a last comma. Blanks take their place, so that an error names its line."""
    plain, tokens = list(re.sub(r"[^\n]", " ", text)), _tokens(text)
    for token, after in zip(tokens, [*tokens[1:], None], strict=False):
        if not (token[0] == "," and after and after[0] in ("}", "]")):
            plain[token.start() : token.end()] = token[0]
    return json.loads("".join(plain)) if tokens else {}


def _json_edits(text: str, keys: Keys, value: Any) -> Iterator[str]:
    if not (tokens := _tokens(text)):
        text = f"{text.rstrip()}\n{{}}\n".lstrip()
        tokens = _tokens(text)
    at = 0
    for depth, key in enumerate(keys):
        if (inner := dict(_members(tokens, at)).get(key)) is None:
            for name in reversed(keys[depth:]):
                value = {name: value}
            yield _with_member(text, tokens[at], tokens[at + 1], value)
            return
        at = inner
    yield text[: tokens[at].start()] + json.dumps(value, ensure_ascii=False) + text[tokens[at].end() :]


def _members(tokens: Sequence[re.Match[str]], start: int) -> Iterator[tuple[str | int, int]]:
    """The keys of an object or a list, each with its value's first token."""
    depth = place = 0
    for at in range(start, len(tokens)):
        word = tokens[at][0]
        if not (depth := depth + (word in ("{", "[")) - (word in ("}", "]"))):
            return
        if depth == 1 and word == ":":
            yield json.loads(tokens[at - 1][0]), at + 1
        elif depth == 1 and word in ("[", ",") and tokens[start][0] == "[":
            yield place, at + 1
            place += 1


def _with_member(text: str, brace: re.Match[str], after: re.Match[str], member: Any) -> str:
    """It comes first, so that no other line needs a comma."""
    step = found[1] if (found := re.search(r'^([ \t]+)"', text, re.MULTILINE)) else "  "
    line = text[text.rfind("\n", 0, brace.start()) + 1 : brace.start()]
    margin = line[: len(line) - len(line.lstrip())]
    lines = json.dumps(member, indent=step, ensure_ascii=False).split("\n")[1:-1]
    added = "".join(f"\n{margin}{each}" for each in lines)
    remark = re.compile(r"[ \t]*//[^\r\n]*").match(text, brace.end())
    end = remark.end() if remark else brace.end()
    ending = "," if after[0] != "}" else f"\n{margin}" if after.start() == end else ""
    return text[:end] + _with_its_line_ends(added + ending, text) + text[end:]


def _toml_edits(text: str, keys: Keys, value: Any) -> Iterator[str]:
    if isinstance(value, str):
        for each in _TOML_STRING.finditer(text):
            yield text[: each.start()] + json.dumps(value, ensure_ascii=False) + text[each.end() :]
        return
    lines = (f"{name} = {json.dumps(each, ensure_ascii=False)}\n" for name, each in value.items())
    gap = "\n" * (bool(text) + (text[-1:] not in ("", "\n")))
    yield text + _with_its_line_ends(f"{gap}[{'.'.join(map(str, keys))}]\n{''.join(lines)}", text)


def _with_its_line_ends(added: str, text: str) -> str:
    return added.replace("\n", "\r\n") if "\r\n" in text else added


JSON, TOML = Format(_read_json, _json_edits), Format(tomllib.loads, _toml_edits)
