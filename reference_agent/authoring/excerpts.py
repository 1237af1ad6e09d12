"""Text cut to size. `textwrap.shorten` would drop the whole of a sentence that has no spaces."""

from reference_agent.okf.markup import one_line


def shortened(text: str, most: int) -> str:
    """One line of at most this many characters."""
    line = one_line(text)
    return line if len(line) <= most else line[: most - 1].rstrip() + "…"
