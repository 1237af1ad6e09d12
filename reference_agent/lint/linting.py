"""A bundle's health, and the repairs that are safe to make unasked."""

import os
from collections import defaultdict
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import replace

from reference_agent.errors import ChangedMeanwhile, DocumentError, UsageError
from reference_agent.findings import Finding
from reference_agent.lint.index_gaps import index_gaps
from reference_agent.lint.inventory import Inventory
from reference_agent.lint.rules import ERRORS, RULES, LintRule
from reference_agent.okf import links
from reference_agent.okf.bundle import Bundle
from reference_agent.okf.document import Document
from reference_agent.store.indexes import save_repair
from reference_agent.store.workspace import Workspace


def lint(bundle: str | os.PathLike[str], disabled: Collection[str] = ()) -> list[Finding]:
    """The findings, rule by rule."""
    rules, inventory = _enabled(disabled), Inventory(Bundle.nonempty(bundle))
    return [
        replace(finding, rule=name, severity="error" if rule in ERRORS else "warning")
        for name, rule in rules.items()
        for finding in rule(inventory)
    ]


def fix(workspace: Workspace, disabled: Collection[str] = ()) -> list[str]:
    """Fix links that have one evident target, then indexes. Returns the paths of the changed files."""
    rules, fixed = _enabled(disabled), set[str]()
    workspace.follow_moves()
    if "broken-link" in rules:
        fixed.update(_fix_links(workspace, moved_entries=False))
    if "outdated-index" in rules:
        fixed.update(_fix_indexes(workspace))
        if "broken-link" in rules:
            fixed.update(_fix_links(workspace, moved_entries=True))
    return sorted(fixed)


def _enabled(disabled: Collection[str]) -> dict[str, LintRule]:
    rules = {rule.__name__.replace("_", "-"): rule for rule in RULES}
    if unknown := sorted(set(disabled) - rules.keys()):
        raise UsageError(f"There is no rule {unknown[0]!r}. The rules are: {', '.join(rules)}.")
    return {name: rule for name, rule in rules.items() if name not in disabled}


def _fix_indexes(workspace: Workspace) -> Iterator[str]:
    for gap in index_gaps(Inventory(workspace.bundle)):
        # The index of a folder that has lost its last concept still needs a heading to conform.
        index = Document.parse(gap.repair.new)
        index.body = index.body if index.body.strip() else "# Index\n"
        with suppress(DocumentError, ChangedMeanwhile):  # left alone, and reported again
            save_repair(workspace.state, gap.folder, replace(gap.repair, new=index.to_bytes()))
            yield gap.repair.path


def _fix_links(workspace: Workspace, moved_entries: bool) -> Iterator[str]:
    """Fix either the index entries whose file has moved to another folder, or all other links.

    Such entries come last: the tool's own are first moved to the right index, and only a person's remain.
    """
    inventory = Inventory(workspace.bundle)
    fixed: dict[str, dict[str, str]] = defaultdict(dict)
    for link in inventory.broken_links:
        if not link.meant:
            continue
        if moved_entries == (link.path in inventory.indexes and _has_moved(link.missing, link.meant)):
            fixed[link.path][link.target] = links.redirected(link.path, link.target, link.meant)
    for path, targets in fixed.items():
        with suppress(DocumentError, ChangedMeanwhile):
            if workspace.retarget(path, targets):
                yield path


def _has_moved(old: str | None, new: str) -> bool:
    return (old or "").rpartition("/")[0].casefold() != new.rpartition("/")[0].casefold()
