"""Keeping a tool's reply within bounds."""

from reference_agent.errors import UsageError
from reference_agent.okf.markup import shortened

PAGE_CHARACTERS = 16_000


def quoted(text: str) -> str:
    """What the caller wrote, for a refusal."""
    return repr(shortened(text, 200))


def checked_page(page: int) -> int:
    if not 1 <= page <= 100_000:
        raise UsageError("Pages count from 1.")
    return page


def page_of(text: str, page: int) -> str:
    """One page of a long text, counted from 1. Pages end at a line's end where they can."""
    bounds = [0]
    while len(text) - (start := bounds[-1]) > PAGE_CHARACTERS:
        bounds.append(
            text.rfind("\n", start + PAGE_CHARACTERS // 2, start + PAGE_CHARACTERS) + 1
            or start + PAGE_CHARACTERS
        )
    if checked_page(page) > len(bounds):
        raise UsageError(f"The last page is {len(bounds)}.")
    if page == len(bounds):
        return text[bounds[-1] :]
    return (
        f"{text[bounds[page - 1] : bounds[page]]}\n[Page {page} of {len(bounds)}. Ask for page {page + 1}.]"
    )
