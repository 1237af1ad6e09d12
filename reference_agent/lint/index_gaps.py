"""Where indexes have fallen behind. People arrange and reword them, and that is no fault."""

import posixpath
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass

from reference_agent.errors import DocumentError
from reference_agent.lint.inventory import Inventory
from reference_agent.okf import index, links, markdown
from reference_agent.okf.index import Folder, IndexUpdate, folders_of
from reference_agent.store.indexes import authorship


@dataclass(frozen=True)
class Gap:
    """Each list holds paths: of concepts, and of subfolders' indexes."""

    folder: Folder
    missing: list[str]
    dead: list[str]
    changed: list[str]  # the concept's title or description is no longer what its entry copied
    repair: IndexUpdate


def index_gaps(inventory: Inventory) -> Iterator[Gap]:
    folders = folders_of(inventory.concepts)
    for path in inventory.indexes:  # a folder whose last concept has gone still has an index to fix
        folders.setdefault(posixpath.dirname(path), Folder(posixpath.dirname(path)))
    listed = _listed(inventory)
    for folder in folders.values():
        with suppress(DocumentError):  # no repair is safe; `enrich` says why
            if gap := _gap(inventory, folders, folder, listed):
                yield gap


def _gap(inventory: Inventory, folders: dict[str, Folder], folder: Folder, listed: set[str]) -> Gap | None:
    if folder.index_path in inventory.unreadable:
        return None
    lines = index.current_lines(inventory.bundle, folder)
    sentences = {path: index.plain_sentence(folders[path]) for path in folder.subfolders}
    is_ours = authorship(inventory.state, folder)
    files = {f"{name}.md" for name in folder.concepts}
    wanted = files | {f"{path}/index.md" for path in folder.subfolders}

    def may_go(path: str, line: str) -> bool:
        """Whether an entry for a lost file, or an emptied heading, is removed. With no record, all are."""
        return path not in wanted and (is_ours is None or is_ours(line))

    def updated(paths: set[str], rewritten: set[str]) -> IndexUpdate:
        concepts = {name: listing for name, listing in folder.concepts.items() if f"{name}.md" in paths}
        part = Folder(folder.path, concepts, {path for path in sentences if f"{path}/index.md" in paths})
        return index.updated_index(
            inventory.bundle,
            part,
            sentences,
            lambda path, line: path not in rewritten and not may_go(path, line),
        )

    missing = wanted - listed
    dead = {path for path, line in lines.items() if path not in inventory.paths and may_go(path, line)}
    # The entries that repeat their concept's title and description, and those that say something else.
    copies = updated(wanted, set()).generated.keys() & files & lines.keys()
    differing = (updated(wanted, files).generated.keys() & files & lines.keys()) - copies
    if is_ours:
        changed = {path for path in differing if is_ours(lines[path])}
    else:  # with no record of who wrote a line, only an index that mostly copies can be out of date
        changed = differing if len(copies) >= len(differing) else set()
    if not (missing or dead or changed):
        return None
    # An index of copies is sorted again. In any other, no line moves.
    in_place = lines.keys() if copies else set()
    repair = updated({*missing, *changed, *in_place}, changed)
    return Gap(folder, sorted(missing), sorted(dead), sorted(changed), repair)


def _listed(inventory: Inventory) -> set[str]:
    """What indexes link to in and below their folders. A link into a folder counts as listing it."""
    listed = set()
    for path, document in inventory.indexes.items():
        folder = posixpath.join(posixpath.dirname(path), "")
        for target in markdown.link_targets(document.body):
            below = links.resolve(path, target) or ""
            below = links.as_spelled_in(inventory.paths, below)
            if below.startswith(folder) and below != path:
                listed.add(below)
                while len(below) > len(folder):
                    listed.add(f"{below}/index.md")
                    below = posixpath.dirname(below)
    return listed
