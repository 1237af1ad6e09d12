"""One spelling for each URL, and the form of it that may be shown."""

import re
from hashlib import sha256
from urllib.parse import quote, unquote, urljoin, urlsplit

MAX_URL_LENGTH = 2000

_DEFAULT_PORTS = {"http": 80, "https": 443}
_HOST = re.compile(r"[a-z0-9_.-]+|[0-9a-f:.]+")
_TRACKING = re.compile(r"(utm_\w+|gclid|fbclid)=")
_SECRET = re.compile(
    r"[^=]*(token|secret|passw(or)?d|signature|credential|(api|access)[_-]?key(id)?)="
    r"|(sig|auth|pwd|pass|jwt|hmac|access_?code)=|(key|code)=.{16}",
    re.IGNORECASE,
)
_HEX_ID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}|[0-9a-f]{32,}", re.IGNORECASE)
_WORD = re.compile(r"(?:^|[-_+.]|%20)[A-Za-z][a-z]{2,}(?:$|[-_+.]|%20)|[a-z]{8}")
_COMMIT_DIGITS = 40
_IN_TEXT = re.compile(r"https?://[^\s<>\"'`)\]]*[^\s<>\"'`)\].,;:!?*]")


def absolute(target: str, base: str = "") -> str | None:
    """What a browser would fetch, less any user name, password and tracking; None unless it is http(s)."""
    path, mark, query = target.strip().partition("#")[0].partition("?")
    try:
        parts = urlsplit(urljoin(base, path.replace("\\", "/") + mark + query))
        host, port = (parts.hostname or "").encode("idna").decode(), parts.port
        path, query = normal_path(parts.path), quote(parts.query, safe="%/?:@!$&'()*+,;=[]")
    except ValueError:
        return None
    if parts.scheme not in _DEFAULT_PORTS or not _HOST.fullmatch(host):
        return None
    site = f"[{host}]" if ":" in host else host
    if port not in (None, _DEFAULT_PORTS[parts.scheme]):
        site += f":{port}"
    url = _without(_TRACKING, f"{parts.scheme}://{site}{path}?{query}")
    return url if len(url) <= MAX_URL_LENGTH else None


def normal_path(path: str) -> str:
    """A path with no dot segments, escaped where it must be and nowhere else."""

    def plainest(escape: re.Match[str]) -> str:
        return quote(bytes.fromhex(escape[1]), safe="")

    escaped = re.sub(r"%([0-9a-fA-F]{2})", plainest, quote(path, safe="%/:@!$&'()*+,;="))
    kept: list[str] = []
    for segment in escaped.removeprefix("/").split("/"):
        if segment == "..":
            del kept[-1:]
        elif segment != ".":
            kept.append(segment)
    if escaped.endswith(("/.", "/..")):
        kept.append("")
    return "/" + "/".join(kept)


def shown(url: str) -> str:
    """An absolute URL without the parameters that hold a token or a signature."""
    return _without(_SECRET, url)


def stand_ins(url: str) -> dict[str, str]:
    """For each part of the path or query that looks random, as in a link to share: a text as long."""
    parts = urlsplit(url)
    found = filter(_looks_random, re.split("[/&=;]", f"{parts.path}/{parts.query}"))
    return {part: f"hidden-{sha256(part.encode()).hexdigest()[:8]}".ljust(len(part), "x") for part in found}


def origin(url: str) -> str:
    parts = urlsplit(url)
    return f"{parts.scheme}://{parts.netloc}"


def login(url: str) -> tuple[str, str] | None:
    parts = urlsplit(url)
    return None if parts.username is None else (unquote(parts.username), unquote(parts.password or ""))


def in_text(text: str) -> list[str]:
    return _IN_TEXT.findall(text)


def _without(unwanted: re.Pattern[str], url: str) -> str:
    address, _, query = url.partition("?")
    kept = "&".join(pair for pair in query.split("&") if not unwanted.match(pair))
    return f"{address}?{kept}" if kept else address


def _looks_random(part: str) -> bool:
    if _HEX_ID.fullmatch(part):
        return len(part) != _COMMIT_DIGITS
    is_mixed = len(part) >= 20 and part not in (part.lower(), part.upper())
    has_noise = len(re.findall(r"\d[A-Za-z]", part)) > 1 or not re.search("[a-z]{5}", part)
    return is_mixed and has_noise and not _WORD.search(part)
