"""`log.md`: what changed, by day, newest first."""

import re
from collections.abc import Sequence
from datetime import date

from reference_agent.okf import markdown

_DAY = re.compile(r"\d{4}-\d\d-\d\d")


def with_entries(body: str, day: date, entries: Sequence[str]) -> str:
    """The log with these lines at the top of their day. A line that the day already has is not repeated."""
    body = body if body.strip() else "# Log\n"
    today = day.isoformat()
    days = _days(body)
    same = next((heading for heading in days if heading.title == today), None)
    if same:
        present = set((markdown.section(body, today) or "").split("\n"))
        lines = "".join(f"{entry}\n" for entry in entries if entry not in present)
        rest = body[same.end :].lstrip("\n")
        return body[: same.end].rstrip("\n") + "\n\n" + lines + rest if lines else body
    at = next((heading.start for heading in days if heading.title < today), len(body))
    group = f"## {today}\n\n" + "".join(f"{entry}\n" for entry in entries)
    return body[:at].rstrip("\n") + "\n\n" + group + ("\n" + body[at:] if body[at:] else "")


def in_order(body: str) -> str:
    """Each day once, newest first, as a merge of two logs may not leave them."""
    days = _days(body)
    titles = [heading.title for heading in days]
    if titles == sorted(set(titles), reverse=True):
        return body
    texts: dict[str, list[str]] = {}
    for heading, end in zip(days, [*(later.start for later in days[1:]), len(body)], strict=True):
        texts.setdefault(heading.title, []).append(body[heading.end : end].strip("\n"))
    groups = (
        f"## {title}\n\n" + "\n".join(filter(None, texts[title])) for title in sorted(texts, reverse=True)
    )
    return body[: days[0].start] + "\n\n".join(groups) + "\n"


def entries_by_day(body: str) -> list[tuple[str, str]]:
    """Each entry's day and markdown, in the log's order."""
    starts = {heading.start: heading.title[:10] for heading in _days(body)}
    entries, day = [], ""
    for node in markdown.nodes(body):
        if node.kind == "Heading":
            day = starts.get(node.start, day)
        elif day and node.kind == "Item" and node.depth == 1:
            entries.append((day, " ".join(body[node.start : node.end].split()[1:])))
    return entries


def _days(body: str) -> list[markdown.Heading]:
    return [
        heading for heading in markdown.headings(body) if heading.level == 2 and _DAY.match(heading.title)
    ]
