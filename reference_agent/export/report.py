"""What an export did. These fields are also its `--json` output."""

from dataclasses import dataclass, field

from reference_agent.findings import Finding


@dataclass
class ExportReport:
    out: str
    files: list[str] = field(default_factory=list)  # that changed, or would; by their path below `out`
    descriptions: int = 0
    applied: bool = True
    diff: str = ""
    notices: list[Finding] = field(default_factory=list)

    def notice(self, subject: str, message: str) -> None:
        self.notices.append(Finding("notice", subject, message))
