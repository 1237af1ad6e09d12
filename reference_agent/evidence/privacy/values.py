"""Tell personal data and secrets by their form."""

import ipaddress
import re
from collections.abc import Iterable

from reference_agent.evidence.privacy.names import is_private_name

# These keep to the syntax that Python, RE2 and PostgreSQL share, with no backslash or single quote.
_BEFORE, _AFTER = "(?:^|[^0-9A-Za-z._/+-])", "(?:$|[^0-9A-Za-z._-]|[.](?:$|[^0-9]))"
_EMAIL = "[^ @/](?:@|%40)[^ @/:]+[.][A-Za-z][A-Za-z]"
_TOKEN = (
    "eyJ[A-Za-z0-9_-]{8,}[.]|PRIVATE KEY-----|Bearer [A-Za-z0-9._-]{16}|://[^ /:@]+:[^ /@]+@"
    "|[$](?:2[aby]|argon2i?d?)[$]|(?:^|[^A-Za-z])"
    "(?:[sr]k_live_|[sr]k_test_|sk-|gh[pousr]_|github_pat_|glpat-|xox[abps]-|AKIA|AIza|ya29[.])[A-Za-z0-9_-]{12}"
)
_PHONE = (
    "[+][1-9][0-9]{0,2}[ (-]{0,2}[0-9](?:[ ().-]{0,2}[0-9]){6,12}"
    "|[(][0-9]{2,4}[)] ?[0-9]{3,4}[ .-]?[0-9]{4}"
    "|(?:1-)?[0-9]{3}[ .-][0-9]{3}[ .-][0-9]{4}|0[1-9][0-9]{0,2}[ -][0-9]{3,4}[ -][0-9]{4}"
    "|[0-9]{3}-[0-9]{2}-[0-9]{4}"  # a US social security number
    "|[2-6][0-9]{3}(?:[ -][0-9]{4}){3}|3[0-9]{3}[ -][0-9]{6}[ -][0-9]{5}"  # a card, as printed
)
_MAC = "[0-9A-Fa-f]{2}(?::[0-9A-Fa-f]{2}){5}"
_CARD = "(?:2[2-7]|3[0-8]|4[0-9]|5[1-5]|6[0-5])[0-9]{12,14}"
_IP = "[0-9]{1,3}(?:[.][0-9]{1,3}){3}|[0-9A-Fa-f]{4}:(?:[0-9A-Fa-f]{0,4}:){1,6}[0-9A-Fa-f]{1,4}"

# What an engine looks for in every row. `holds_private_value` then judges what it found.
SUSPECT_PATTERN = f"{_EMAIL}|{_TOKEN}|{_BEFORE}(?:{_PHONE}|{_MAC}|{_CARD}|{_IP}){_AFTER}"
SUSPECT_GLOBS = (  # looser, for SQLite, which has no regular expressions
    "*?@?*.??*",
    "*%40*",
    "*[0-9][0-9][ .-][0-9][0-9][0-9][0-9]*",
    "*" + "[0-9]" * 7 + "*",
    "*+[1-9]*[0-9][ .-][0-9]*",
    "*.[0-9]*.[0-9]*.[0-9]*",
    "*:*:*:*",
    "*://*@*",
    "$[2a]*$*",
    "*_pat_*",
    "*glpat-*",
    "*ya29.*",
    "*eyJ*",
    "*[sr]k[_-]*",
    "*gh[pousr]_*",
    "*xox?-*",
    "*A[KI][Iz][Aa]*",
    "*Bearer *",
    "*KEY-----*",
)

# `logo@2x.png` is no e-mail address.
_CERTAIN = re.compile(f"(?!.@[0-9]x[.]){_EMAIL}|{_TOKEN}|{_BEFORE}(?:{_PHONE}|{_MAC}){_AFTER}")
_CARDS = re.compile(f"{_BEFORE}({_CARD})(?={_AFTER})")
_ADDRESSES = re.compile(f"{_BEFORE}({_IP})(?={_AFTER})")
_RANDOM_KEY = re.compile(r"(?=.*[a-z])(?=.*[A-Z])(?=(?:.*?[0-9][A-Za-z]){3})[A-Za-z0-9+/=]{32,256}")
_JSON_KEY = re.compile(r'"([^"]{2,40})"\s*:\s*["0-9]|[?&]([a-zA-Z_]{2,40})=[^&\s]')
_VERSION = re.compile(r"version|(?<![a-z])ver(?![a-z])|build|release|firmware", re.IGNORECASE)
_SHORTEST = 6


def holds_private_value(values: Iterable[str], column: str = "") -> bool:
    """Whether any of these values of one column is, or embeds, something private."""
    cards: set[str] = set()
    for value in values:
        if len(value) < _SHORTEST:
            continue
        if _CERTAIN.search(value) or (len(value) <= 256 and _RANDOM_KEY.fullmatch(value)):
            return True
        if any(map(_is_ip_address, _ADDRESSES.findall(value))) and not _VERSION.search(column):
            return True
        if any(is_private_name(key or parameter) for key, parameter in _JSON_KEY.findall(value)):
            return True
        cards.update(_CARDS.findall(value))
    # One long number in ten passes the check by chance, so most of them must.
    return 2 * sum(map(_passes_luhn, cards)) > len(cards)


def _is_ip_address(text: str) -> bool:
    try:
        address = ipaddress.ip_address(text)
    except ValueError:
        return False
    return not (address.is_loopback or address.is_unspecified or address.is_reserved)  # nobody's, or a mask


def _passes_luhn(number: str) -> bool:
    weighted = (int(digit) * (1 + place % 2) for place, digit in enumerate(reversed(number)))
    return sum(sum(divmod(term, 10)) for term in weighted) % 10 == 0
