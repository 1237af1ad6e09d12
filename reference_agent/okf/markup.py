"""Writing markdown in which text stays text."""

import re
from collections.abc import Iterable

_CONTROL = re.compile(r"[\x00-\x08\x0e-\x1b\x7f\ud800-\udfff]")
_SPECIAL = re.compile(
    r"(?P<span>(?<!`)`[^`]+`(?!`))|[\\`*\[\]<~]|&(?=#?\w+;)|(?<![^\W_])_+|_+(?![^\W_])"
    r"|^[#>+=-]|(?P<number>^\d+)[.)](?= |$)"
)
_ENTITIES = {"<": "&lt;", "&": "&amp;"}


def one_line(text: str) -> str:
    return " ".join(printable(text).split())


def shortened(text: str, most: int) -> str:
    """One line of at most this many characters. `textwrap.shorten` drops a text with no spaces."""
    line = one_line(text)
    return line if len(line) <= most else line[: most - 1].rstrip() + "…"


def printable(text: str) -> str:
    return _CONTROL.sub("", text)


def literal(text: str) -> str:
    """One line that shows `text` as it is. Only `code spans` keep their meaning."""
    return _SPECIAL.sub(_escaped, one_line(text))


def code(text: str) -> str:
    text = re.sub(r"[^\S ]", " ", printable(text))
    if not text.strip():
        return f"`'{text}'`"
    ticks = "`" * (_longest_run_of_backticks(text) + 1)
    pad = " " if "`" in text or text[0] == text[-1] == " " else ""
    return f"{ticks}{pad}{text}{pad}{ticks}"


def fenced(text: str, language: str = "sql") -> str:
    ticks = "`" * max(3, _longest_run_of_backticks(text) + 1)
    lines = "\n".join(line.rstrip() for line in printable(text).strip().splitlines())
    return f"{ticks}{language}\n{lines}\n{ticks}"


def cell(markdown: str) -> str:
    """Inline markdown made safe between the bars of a table row."""
    return markdown.replace("\n", " ").replace("|", r"\|")


def link(title: str, target: str) -> str:
    target = re.sub(r"[\s()<>\\`|]", lambda match: f"%{ord(match[0]):02X}", target)
    return f"[{literal(title)}]({target})"


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def some(items: list[str], most: int) -> str:
    return ", ".join(items[:most]) + (f" and {len(items) - most:,} more" if len(items) > most else "")


def codes(texts: Iterable[str], most: int | None = None) -> str:
    """A list of code spans, with at most so many shown."""
    spans = [code(text) for text in texts]
    return some(spans, most or len(spans))


def percent(share: float) -> str:
    """Never 0% or 100% unless it is exactly so."""
    if 0 < share < 0.001:
        return "under 0.1%"
    if 0.999 < share < 1:
        return "over 99.9%"
    return f"{share * 100:.1f}".removesuffix(".0") + "%"


def size(byte_count: int) -> str:
    units = ("bytes", "KiB", "MiB", "GiB", "TiB", "PiB")
    power = min(max(byte_count.bit_length() - 1, 0) // 10, len(units) - 1)
    return f"{byte_count / 1024**power:.1f}".removesuffix(".0") + f" {units[power]}"


def _escaped(match: re.Match[str]) -> str:
    if match["span"]:
        return match[0]
    if match["number"]:
        return f"{match['number']}\\{match[0][-1]}"
    return _ENTITIES.get(match[0]) or "".join(f"\\{character}" for character in match[0])


def _longest_run_of_backticks(text: str) -> int:
    return max(map(len, re.findall("`+", text)), default=0)
