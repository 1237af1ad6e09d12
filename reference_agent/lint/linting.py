"""A bundle's health, and the repairs that are safe to make unasked."""

import os
import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress

from reference_agent.errors import UsageError
from reference_agent.guards.contributed_text import ATTESTED
from reference_agent.lint.diagnostics import Finding, open_bundle
from reference_agent.lint.index_gaps import index_gaps
from reference_agent.lint.inventory import Inventory
from reference_agent.lint.rules import RULES, Rule
from reference_agent.okf import links, markdown
from reference_agent.okf.bundle import Bundle
from reference_agent.okf.document import Document
from reference_agent.okf.errors import ChangedMeanwhile, DocumentError
from reference_agent.store.workspace import Workspace


def lint(bundle: str | os.PathLike[str], disabled: Collection[str] = ()) -> list[Finding]:
    """The findings, rule by rule."""
    rules, inventory = _enabled(disabled), Inventory(open_bundle(bundle))
    return [
        Finding(flaw.path, flaw.line, rule.severity, name, flaw.message, flaw.remedy)
        for name, rule in rules.items()
        for flaw in rule.check(inventory)
    ]


def fix(workspace: Workspace, disabled: Collection[str] = ()) -> list[str]:
    """Mend links that have one evident target, then indexes. Returns the paths of the changed files."""
    rules, fixed = _enabled(disabled), set[str]()
    if "broken-link" in rules:
        fixed.update(_fix_links(workspace.bundle))
    if "outdated-index" in rules:
        fixed.update(_fix_indexes(workspace.bundle))
    return sorted(fixed)


def _enabled(disabled: Collection[str]) -> dict[str, Rule]:
    rules = {rule.name: rule for rule in RULES}
    if unknown := sorted(set(disabled) - rules.keys()):
        raise UsageError(f"There is no rule {unknown[0]!r}. The rules are: {', '.join(rules)}.")
    return {name: rule for name, rule in rules.items() if name not in disabled}


def _fix_indexes(bundle: Bundle) -> Iterator[str]:
    for gap in index_gaps(Inventory(bundle)):
        # The index of a folder that has lost its last concept still needs a heading to conform.
        repair = gap.repair
        index = Document.parse(repair.new)
        index.body = index.body if index.body.strip() else "# Index\n"
        with suppress(DocumentError, ChangedMeanwhile):  # left alone, and reported again
            bundle.write(repair.path, index.to_bytes(), replacing=repair.old)
            yield repair.path


def _fix_links(bundle: Bundle) -> Iterator[str]:
    inventory = Inventory(bundle)
    mended: dict[str, dict[str, str]] = defaultdict(dict)
    for link in inventory.broken_links:
        # An index entry whose file has moved away is dropped, and listed where the file now is.
        if link.meant and not (link.path in inventory.indexes and _has_moved(link.missing, link.meant)):
            from_root = link.target.startswith("/")
            target = (
                "/" + links.relative("", link.meant) if from_root else links.relative(link.path, link.meant)
            )
            mended[link.path][link.target] = target + "".join(link.target.partition("#")[1:])
    for path, targets in mended.items():
        with suppress(DocumentError, ChangedMeanwhile):
            old = bundle.read_bytes(path)
            document = Document.parse(old or b"")
            body = _with_targets(document.body, targets)
            if body != document.body and document.text("type") != ATTESTED:
                document.body = body
                bundle.write(path, document.to_bytes(), replacing=old)
                yield path


def _has_moved(old: str | None, new: str) -> bool:
    return (old or "").rpartition("/")[0].casefold() != new.rpartition("/")[0].casefold()


def _with_targets(body: str, targets: Mapping[str, str]) -> str:
    """The body with link targets replaced. The same characters in code or in a link's text stay."""
    written = "|".join(map(re.escape, targets))
    text = [node for node in markdown.nodes(body) if node.kind in ("Text", "Code", "Html", "InlineHtml")]

    def replace(match: re.Match[str]) -> str:
        is_text = any(node.start <= match.start(2) < node.end for node in text)
        return match[0] if is_text else match[1] + targets[match[2]]

    return re.sub(rf"(\][(:]\s*<?)({written})(?=[\s>)]|$)", replace, body)
