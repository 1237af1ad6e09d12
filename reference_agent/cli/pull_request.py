"""The findings of `check`, as a comment for a pull request and as annotations on GitHub Actions."""

from collections.abc import Iterator, Sequence

from reference_agent.cli.summary import within
from reference_agent.findings import Finding
from reference_agent.okf.markup import code, codes, count, literal, printable, shortened

_ROOM = 28_000  # for each severity, so that the text fits a comment's 65,536 characters


def comment(findings: Sequence[Finding], changed: Sequence[str] = (), removed: Sequence[str] = ()) -> str:
    return "\n\n".join(_blocks(findings, changed, removed)) + "\n"


def _blocks(findings: Sequence[Finding], changed: Sequence[str], removed: Sequence[str]) -> Iterator[str]:
    groups = {kind: [each for each in findings if each.severity == kind] for kind in ("error", "warning")}
    yield "## " + (", ".join(count(len(g), kind) for kind, g in groups.items() if g) or "No findings")
    for title, names in (("New or changed", changed), ("Removed", removed)):
        if names:
            yield f"{title}: {codes((shortened(name, 100) for name in names), 20)}."
    for kind, group in groups.items():
        if group:
            yield f"### {kind.title()}s"
            yield within([_line(each) for each in group], _ROOM)


def _line(finding: Finding) -> str:
    place = code(shortened(f"{finding.path}:{finding.line}", 300))
    return f"- {place}: {literal(shortened(finding.text, 600))} ({finding.rule})"


def annotation(finding: Finding) -> str:
    """A workflow command, which GitHub shows beside the line."""
    values = {"file": finding.path, "line": str(finding.line), "title": finding.rule}
    escaped = (f"{k}={_escaped(v).replace(':', '%3A').replace(',', '%2C')}" for k, v in values.items())
    return f"::{finding.severity} {','.join(escaped)}::{_escaped(finding.text)}"


def _escaped(text: str) -> str:
    return printable(text).replace("%", "%25").replace("\r", "%0D").replace("\n", "%0A")
