"""The one type for whatever a check, a guard, a run or the queue has to tell."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Literal

Severity = Literal["error", "warning"]

IN_A_FILE = ("path", "line", "severity", "rule", "message", "remedy")  # the keys of `check --json`


@dataclass(frozen=True)
class Finding:
    rule: str
    subject: str  # a concept's id, a file's path, a table or a URL; empty where the caller knows it
    message: str
    remedy: str = ""
    severity: Severity = "warning"
    line: int = 1
    column: str = ""
    repair: str | None = None  # of SQL: the whole statement with this finding fixed

    def with_repair(self, repair: str | None) -> "Finding":
        return Finding(
            self.rule, self.subject, self.message, self.remedy, self.severity, self.line, self.column, repair
        )

    # Each command's `--json` has its own word for the subject and the rule, and Python has the same words.

    @property
    def path(self) -> str:
        return self.subject

    @property
    def concept(self) -> str:
        return self.subject

    @property
    def kind(self) -> str:
        return self.rule

    @property
    def text(self) -> str:
        """The message with its remedy."""
        return f"{self.message} {self.remedy}" if self.remedy else self.message

    def __str__(self) -> str:
        return f"{self.subject}:{self.line}: {self.severity}: {self.text} [{self.rule}]"

    def as_json(self, keys: Iterable[str] = IN_A_FILE) -> dict[str, Any]:
        return {key: getattr(self, key) for key in keys}


def in_file_order(findings: Iterable[Finding]) -> list[Finding]:
    return sorted(findings, key=lambda finding: tuple(finding.as_json().values()))
