"""What an export did. These fields are also its `--json` output."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Notice:
    subject: str  # a concept id or a path
    message: str


@dataclass
class ExportReport:
    out: str
    files: list[str] = field(default_factory=list)  # that changed, or would; by their path below `out`
    descriptions: int = 0
    applied: bool = True
    diff: str = ""
    notices: list[Notice] = field(default_factory=list)

    def notice(self, subject: str, message: str) -> None:
        self.notices.append(Notice(subject, message))
