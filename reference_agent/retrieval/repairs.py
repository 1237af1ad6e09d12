"""Repairs as a person or an agent reads them: each statement once, with all its repairs made."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from difflib import SequenceMatcher
from typing import NamedTuple

from reference_agent.findings import Finding, FullRepair


class ShownRepair(NamedTuple):
    repair: FullRepair
    fixed: list[Finding]
    heading: str
    text: str
    is_diff: bool


def shown_repairs(
    findings: Iterable[Finding], fits: Callable[[str], bool] = lambda sql: True
) -> Iterator[ShownRepair]:
    """For the findings of one text. Of a statement that does not fit, only the changed lines are shown."""
    statements = defaultdict(list)
    for finding in findings:
        if finding.full_repair:
            statements[finding.full_repair].append(finding)
    for repair, fixed in statements.items():
        rules, is_diff = ", ".join(dict.fromkeys(each.rule for each in fixed)), not fits(repair.new)
        heading = f"Repaired for {rules}{' (changed lines only)' if is_diff else ''}:"
        yield ShownRepair(
            repair, fixed, heading, "\n".join(_diff(repair)) if is_diff else repair.new, is_diff
        )


def _diff(repair: FullRepair) -> Iterator[str]:
    old, new = repair.old.split("\n"), repair.new.split("\n")
    for group in SequenceMatcher(None, old, new).get_grouped_opcodes(1):
        yield f"@@ line {repair.line + group[0][1]}"
        for kind, start, end, new_start, new_end in group:
            yield from (f"{' ' if kind == 'equal' else '-'} {line}" for line in old[start:end])
            yield from (f"+ {line}" for line in new[new_start:new_end] if kind != "equal")
