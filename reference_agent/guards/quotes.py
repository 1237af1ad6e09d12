"""Whether a quote stands in a page, whitespace and markup aside."""

import html
import re
import unicodedata
from functools import cached_property

from reference_agent.findings import Finding
from reference_agent.guards.problems import refused

# A shorter quote must be a whole sentence, line or cell, since any page holds `the`.
# In UTF-8 bytes of letters and digits, so that a script with few, dense characters is not held back.
SHORTEST_PHRASE = 7
SHORTEST_WORD = 12

_MARKUP = re.compile(
    r"(?<=\])\([^\s)\]]*(?: \"[^\"\n]*\")?\)|^[ \t]*(?:>[ \t]*)+"
    r"|(?<=\])\[[^\[\]\n]*\]|\[\^[^\s\[\]]+\]"
    r"|</?(?:a|b|i|u|p|br|em|strong|code|span|kbd|su[bp]|li|t[dhr]|d[dt])(?: [^<>\n]*)?/?>",
    re.MULTILINE,
)
_LIST_MARKER = re.compile(r"^[ \t]*(?:\d+[.)]|\+) ", re.MULTILINE)
_SENTENCE_END = re.compile(r"[.!?;:](?!\w)|[|。！？\n]")
# Signs that change a claim stay: `x < 5` is not `x > 5`, and 1.5 is neither 15 nor -1.5.
_MEANINGFUL = re.compile(r"[^\W_]+|[<>=%+/≠≤≥]|!(?==)|(?<=\d)[.,](?=\d)|(?<![\w-])-(?=\d)")


class Quotable:
    def __init__(self, text: str) -> None:
        self._text = text
        self._readings = {_essence(text), _essence(_LIST_MARKER.sub("", text))}

    def has(self, passage: str) -> bool:
        essence = _essence(passage)
        return any(essence in reading for reading in self._readings)

    def problems(self, quote: str) -> list[Finding]:
        if not self.has(quote):
            message = "its quote is not in the page; copy one unbroken passage word for word."
            return [refused("unsupported", message)]
        essence, is_phrase = _essence(quote), len(re.findall(r"\w+", quote)) > 1
        is_short = len(essence.encode()) < (SHORTEST_PHRASE if is_phrase else SHORTEST_WORD)
        if is_short and essence not in self._sentences:
            message = "its quote is too short to support it; copy the whole sentence or table row."
            return [refused("unsupported", message)]
        return []

    @cached_property
    def _sentences(self) -> set[str]:
        text = _MARKUP.sub("", _LIST_MARKER.sub("", self._text))
        return set(map(_essence, [*text.splitlines(), *_SENTENCE_END.split(text)])) - {""}


def _essence(text: str) -> str:
    text = unicodedata.normalize("NFKC", html.unescape(_MARKUP.sub("", text))).casefold()
    return "".join(_MEANINGFUL.findall(text.replace("−", "-")))
