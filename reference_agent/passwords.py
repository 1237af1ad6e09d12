"""Passwords in URLs and connection strings, which no message may quote."""

import os
import re
from collections.abc import Mapping

from reference_agent.errors import UsageError

# A password may hold any character, so each of these takes all that could be a part of it.
_LOGIN = re.compile(r"(?:(\w\w:/+)|(?<![^\s'\"=])[\w.-]+:(?![\s/\\])).*@", re.DOTALL)
_NAMED = re.compile(
    r"((?:(?:^password|[\s?&;'\"][\w-]*(?:passw(?:or)?d|pwd|pass|token|secret|key))\s*=|--password\s)).*",
    re.DOTALL | re.IGNORECASE,
)

# The arguments that are meant to hold one, and those that hold a person's own words.
_MAY_HOLD_ONE = {"dataset", "model_url", "question", "query", "text", "condition", "sql", "by", "name"}
_MAY_BE_PAGES = {"web_seeds", "web_allowed_hosts", "paths"}


def without_password(text: str) -> str:
    return _NAMED.sub(r"\1…", _LOGIN.sub(r"\1…@", text))


def holds_password(text: str) -> bool:
    """Whether it looks so, and is not the name of a file."""
    return without_password(text) != text and not os.path.lexists(text)


def refuse_misplaced(arguments: Mapping[str, object]) -> None:
    """Any other argument may be quoted in a message, or become the name of a file."""
    for name, given in arguments.items():
        for value in () if name in _MAY_HOLD_ONE else given if isinstance(given, list | tuple) else [given]:
            text = os.fspath(value) if isinstance(value, str | os.PathLike) else ""
            if holds_password(text) and not (name in _MAY_BE_PAGES and text.lower().startswith("http")):
                raise UsageError(
                    f"{without_password(text)!r} seems to hold a password, and is in the wrong place. "
                    "Give a database's URL to --dataset."
                )
