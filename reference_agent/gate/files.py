"""Where a finding points: the file that a person edits, and the line in it."""

import csv
import re
from contextlib import suppress
from difflib import SequenceMatcher
from pathlib import Path

from reference_agent.evidence.origins.dbt.manifest import DbtNode, Manifest
from reference_agent.evidence.origins.dbt.semantic_layer import Dependent

_LONGEST_HEADER = 200_000
_MOST_COMPARED = 5_000  # lines


class ProjectFiles:
    """A path counts from the working folder if the file is below it, and else from its project or bundle."""

    def __init__(self, path: Path, manifest: Manifest, bundle: Path) -> None:
        self._own_package, self._bundle = manifest.metadata.get("project_name"), bundle
        above = path.resolve().parents
        self._project = next((f for f in above if (f / "dbt_project.yml").is_file()), above[0].parent)

    def of(self, node: DbtNode | Dependent) -> str:
        return _shown(self._project, self._in_project(node) or node.name)

    def of_concept(self, concept_id: str) -> str:
        return _shown(self._bundle, f"{concept_id}.md")

    def line_of(self, node: DbtNode | Dependent, *names: str) -> int:
        """In a file of YAML: the first line that has the last name, after those that have the others."""
        lines, at = self._start_of(node, 5_000_000).split("\n"), 0
        for name in filter(None, names):
            named = re.compile(rf"\bname:\s*['\"]?{re.escape(name)}(?!\w)")
            at = next((n for n in range(at, len(lines)) if named.search(lines[n])), at)
        return at + 1

    def first_line(self, node: DbtNode) -> int:
        """dbt leaves out the blank lines before a model, and all that stands before a snapshot's block."""
        text = self._start_of(node, 1_000_000)
        return text.count("\n", 0, max(text.find((node.raw_code or "").replace("\r", "")), 0)) + 1

    def header_of(self, seed: DbtNode) -> list[str]:
        """Empty if its file is not at hand."""
        lines = self._start_of(seed, _LONGEST_HEADER).split("\n")
        with suppress(csv.Error, TypeError):
            return next(csv.reader(lines, delimiter=seed.settings.delimiter or ","), [])
        return []

    def _in_project(self, node: DbtNode | Dependent) -> str:
        path = (node.original_file_path or "").replace("\\", "/")
        is_own = not self._own_package or node.package_name in (None, self._own_package)
        return path if is_own or not path else f"dbt_packages/{node.package_name}/{path}"

    def _start_of(self, node: DbtNode | Dependent, characters: int) -> str:
        with suppress(OSError, ValueError):
            file = (self._project / self._in_project(node)).resolve()
            is_of_dbt = file.suffix.lower() in (".sql", ".yml", ".yaml", ".csv")
            if is_of_dbt and file.is_relative_to(self._project) and file.is_file():
                with file.open(encoding="utf-8-sig", errors="replace") as stream:
                    return stream.read(characters)
        return ""


def line_in_template(template: str, sql: str, line: int) -> int:
    """The line that a line of the compiled SQL came from. For what a macro wrote, the line that calls it."""
    theirs = [(at, text.strip()) for at, text in enumerate(template.split("\n"), 1) if text.strip()]
    ours = [(at, text.strip()) for at, text in enumerate(sql.split("\n"), 1) if text.strip()]
    place = sum(at < line for at, _ in ours)
    a, b = ([text for _, text in lines[:_MOST_COMPARED]] for lines in (ours, theirs))
    for _, start, end, first, last in SequenceMatcher(None, a, b).get_opcodes() if theirs else ():
        if start <= place < end:
            alike = theirs[first:last] or [theirs[min(first, len(theirs) - 1)]]
            if last - first == end - start:
                return alike[place - start][0]
            return max(
                alike[:50], key=lambda each: SequenceMatcher(None, each[1], ours[place][1]).quick_ratio()
            )[0]
    return 1


def _shown(root: Path, path: str) -> str:
    here = Path.cwd().resolve()
    return (root.relative_to(here) / path).as_posix() if root.is_relative_to(here) else path
