"""How far a concept can be relied on: who checked it, and whether that still counts."""

import re
from datetime import UTC, datetime
from typing import Any, Literal

from reference_agent.okf.document import Document, as_text

Trust = Literal["unverified", "machine-confirmed", "human-reviewed"]

_RFC_3339 = re.compile(r"\d{4}-\d\d-\d\d([T ]\d\d:\d\d:\d\d(\.\d+)?(Z|[+-]\d\d:\d\d))?")
_BY_CODE = re.compile(r"reference_agent/\d+\.\d+\S*")  # a version, where a model's name would be


def parse_time(value: Any) -> datetime | None:
    """A date-time with an offset, or a date, which means midnight UTC."""
    text = as_text(value).upper()
    try:
        moment = datetime.fromisoformat(text) if _RFC_3339.fullmatch(text) else None
    except ValueError:
        return None
    return moment.replace(tzinfo=UTC) if moment and not moment.tzinfo else moment


def format_time(moment: datetime) -> str:
    return moment.astimezone(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def generated_at(document: Document) -> datetime | None:
    """When the meaning last changed, by `generated.at` or version 0.1's `timestamp`."""
    generated = document.fields.get("generated")
    return parse_time(generated.get("at") if isinstance(generated, dict) else document.text("timestamp"))


def is_by_a_person(document: Document) -> bool:
    """A tool says that it generated a concept, so one that names nobody is a person's."""
    author = _author(document)
    return author.startswith("human:") or not (author or generated_at(document))


def is_by_code(document: Document) -> bool:
    """Whether this tool wrote it last, and with no model."""
    return bool(_BY_CODE.fullmatch(_author(document)))


def _author(document: Document) -> str:
    generated = document.fields.get("generated")
    return as_text(generated.get("by")) if isinstance(generated, dict) else ""


def reviews(document: Document) -> list[tuple[str, datetime]]:
    """Every complete `verified` event, as actor and time."""
    events = (event for event in document.items("verified") if isinstance(event, dict))
    pairs = ((as_text(event.get("by")), parse_time(event.get("at"))) for event in events)
    return [(actor, moment) for actor, moment in pairs if actor and moment]


def trust_of(document: Document) -> Trust:
    since = generated_at(document)
    actors = [actor for actor, moment in reviews(document) if since is None or moment >= since]
    if any(actor.startswith("human:") for actor in actors):
        return "human-reviewed"
    return "machine-confirmed" if actors else "unverified"


def outdated_review(document: Document) -> tuple[str, datetime, datetime] | None:
    """The last reviewer, a person if there is one, and when they reviewed and the meaning changed after."""
    events, changed = reviews(document), generated_at(document)
    weightiest = [review for review in events if review[0].startswith("human:")] or events
    if weightiest and changed and all(moment < changed for _, moment in weightiest):
        return *max(weightiest, key=lambda review: review[1]), changed
    return None


def is_stale(document: Document, now: datetime) -> bool:
    if not document.items("stale_after"):
        return False
    moment = parse_time(document.fields["stale_after"])
    return moment is None or now >= moment
