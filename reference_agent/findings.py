"""The one type for whatever a check, a guard, a run or the queue has to tell."""

from collections.abc import Iterable
from dataclasses import dataclass, field, fields, replace
from typing import Any, Literal, TypeVar

Severity = Literal["error", "warning"]

IN_A_FILE = ("path", "line", "severity", "rule", "message", "remedy", "repair")  # the keys of `check --json`


@dataclass(frozen=True)
class FullRepair:
    """One statement with the repairs of several findings made together."""

    line: int  # where it starts
    old: str
    new: str


MEMBERS_SHOWN = 5  # of a group, to a reader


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
    effect: str = ""  # under `query`: a sentence with the figures before and after
    cause: str = ""  # a sentence that it shares with the findings that belong in its group
    members: tuple["Finding", ...] = ()  # of a group
    full_repair: FullRepair | None = field(default=None, repr=False)  # shared by the findings that it fixes

    def with_repair(self, repair: str | None, full: FullRepair | None = None) -> "Finding":
        own: dict[str, Any] = {each.name: getattr(self, each.name) for each in fields(Finding)}
        return replace(Finding(**own), repair=repair, full_repair=full)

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

    @property
    def member_lines(self) -> list[str]:
        """The first members of a group, and how many more there are."""
        lines = [f"{each.subject}: {each.message}" for each in self.members[:MEMBERS_SHOWN]]
        more = len(self.members) - len(lines)
        return [*lines, f"and {more:,} more, which --json lists"] if more else lines

    def __str__(self) -> str:
        return f"{self.subject}:{self.line}: {self.severity}: {self.text} [{self.rule}]"

    def as_json(self, keys: Iterable[str] = IN_A_FILE) -> dict[str, Any]:
        members = {"members": [each.as_json(keys) for each in self.members]} if self.members else {}
        return {key: getattr(self, key) for key in keys} | members


F = TypeVar("F", bound=Finding)


def grouped(findings: Iterable[F], fewest: int = 2) -> list[F]:
    """Those of one rule and cause become one finding, in the place of the first and on its subject."""
    groups: dict[object, list[F]] = {}
    for place, each in enumerate(findings):
        groups.setdefault((each.rule, each.cause) if each.cause else place, []).append(each)
    return [each for same in groups.values() for each in ([_group(same)] if len(same) >= fewest else same)]


def _group(members: list[F]) -> F:
    subjects = len({each.subject for each in members})
    message = f"{members[0].cause} {len(members):,} findings" + (
        f" in {subjects:,} places." if subjects > 1 else "."
    )
    return replace(members[0], message=message, members=tuple(members))


def in_file_order(findings: Iterable[Finding]) -> list[Finding]:
    return sorted(findings, key=lambda finding: tuple(finding.as_json(IN_A_FILE[:-1]).values()))
