"""`--summary`: a run's report as markdown, for a pull request."""

from collections.abc import Callable, Iterator
from pathlib import Path

from reference_agent.cli.report import cost, totals
from reference_agent.errors import UsageError
from reference_agent.findings import MEMBERS_SHOWN, Finding
from reference_agent.okf.markup import code, count, literal, one_line, shortened
from reference_agent.pipeline.report import Report

# With these, the text fits a pull request's 65,536 characters.
MAX_CHANGES_TEXT = 36_000
MAX_REMARKS_TEXT = 8_000  # of each kind


def refuse_unwritable(path: Path, bundle: Path) -> None:
    """Call it before the run, so that a bad path costs nothing."""
    if path.is_dir():
        raise UsageError(f"--summary {path} is a folder. Name a file.")
    if path.suffix == ".md" and path.resolve().is_relative_to(bundle.resolve()):
        raise UsageError(f"--summary {path} lies in the bundle, where it could replace a document.")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.open("a").close()
    except OSError as error:
        raise UsageError(f"--summary {path} cannot be written: {error.strerror}.") from None


def write_summary(report: Report, path: Path) -> None:
    path.write_text("\n\n".join(_blocks(report)) + "\n", encoding="utf-8", errors="replace")


def _blocks(report: Report) -> Iterator[str]:
    if not report.changes:
        yield "## Nothing to look at" if report.totals else "## The run stopped early"
    else:
        yield f"## {count(len(report.changes), 'change')} to look at"
        lines = [
            f"- **{c.kind}** in {code(c.concept)}: {one_line(c.message)}{_members(c, one_line)}"
            for c in report.changes
        ]
        yield within(lines, MAX_CHANGES_TEXT)
    touched = {"created": report.created, "updated": report.updated, "deprecated": report.deprecated}
    counts = ", ".join(f"{len(names):,} {verb}" for verb, names in touched.items() if names) or "none changed"
    held = f"The bundle has {totals(report.totals)}. " if report.totals else ""
    yield f"{held}Concepts: {counts}. {cost(report)}"
    groups = {"Failed": report.failed, "Notices": report.notices, "Dropped": report.dropped}
    for title, remarks in groups.items():
        if remarks:
            yield f"### {title}"
            lines = [
                f"- {code(each.subject)}: {_plain(each.message)}{_members(each, _plain)}" for each in remarks
            ]
            yield within(lines, MAX_REMARKS_TEXT)


def _plain(message: str) -> str:
    return literal(shortened(message, 600))


def _members(group: Finding, shown: Callable[[str], str]) -> str:
    lines = [f"{code(each.subject)}: {shown(each.message)}" for each in group.members[:MEMBERS_SHOWN]]
    return "".join(f"\n  - {line}" for line in (*lines, *group.member_lines[MEMBERS_SHOWN:]))


def within(lines: list[str], room: int) -> str:
    for at, line in enumerate(lines):
        if (room := room - len(line) - 1) < 0:
            return "\n".join([*lines[:at], f"- and {len(lines) - at:,} more, which `--json` lists"])
    return "\n".join(lines)
