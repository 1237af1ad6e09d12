"""Markdown without the choices that a formatter makes.

Every bundle's state holds hashes of this form, so a change here needs a new state version. For the
same reason it uses no markdown library, whose output could change with an upgrade.
"""

import html
import re
from urllib.parse import unquote

_SPELLING = re.compile(
    r"""
    (?:(?=[`\\&%_\n])|^)(?:  # where any can begin, which spares trying each at every character
      (?P<fence>(?<!`)(?P<rail>`{3,})[^`\n]*\n.*?\n[ ]*(?P=rail))
    | (?P<span>(?<!`)(?P<ticks>`+)(?!`).+?(?<!`)(?P=ticks)(?!`))
    | (?P<bullet>^[ \t]*[*+-][ ])
    | (?P<number>^[ \t]*\d+[.)][ ])
    | (?P<paragraph>\n[ \t\r]*\n(?=[^\W\d_]))
    | (?P<escape>\\(?:[^\w ]|_))
    | (?P<encoded>&\#?\w+;|(?:%[0-9A-F]{2})+|_))
    """,
    re.VERBOSE | re.DOTALL | re.MULTILINE,
)
_TABLE_RULE = re.compile(r"(?<=\|)\s*:?-+:?\s*(?=\|)")


def normal_form(text: str) -> str:
    """Blind to wrapping, line ends, table alignment, list markers, escapes and the sign for emphasis."""
    text = _SPELLING.sub(_respelled, text.strip())
    if "|" in text:
        text = _TABLE_RULE.sub("-", text).replace("|", " | ")
    return " ".join(text.split())


def _respelled(match: re.Match[str]) -> str:
    text = match[0]
    match match.lastgroup:
        case "fence":  # the layout of code is its author's
            return "¶".join(line.rstrip().replace(" ", "·") for line in text.strip("`").split("\n"))
        case "span":
            return f"`{text.strip('`').strip()}`"
        case "bullet":
            return "- "
        case "number":
            return "1. "
        case "paragraph":
            return " ¶ "
        case "escape":
            return text[1].replace("_", "*")
        case _:
            return unquote(html.unescape(text)).replace("_", "*")
