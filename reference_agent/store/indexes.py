"""Indexes under ownership: an entry that a person reworded keeps their words."""

import posixpath
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass

from reference_agent.okf import index
from reference_agent.okf.bundle import Bundle
from reference_agent.okf.document import Document
from reference_agent.okf.errors import ChangedMeanwhile, DocumentError
from reference_agent.okf.index import Folder
from reference_agent.store import ownership
from reference_agent.store.ownership import Record, digest
from reference_agent.store.state import State


@dataclass(frozen=True)
class Sentence:
    """A model's sentence on a folder."""

    text: str  # markdown
    inputs: str  # the fingerprint of what the model saw


def folders_of(concepts: Mapping[str, Document]) -> dict[str, Folder]:
    return index.folders_of({name: index.Listing.of(name, document) for name, document in concepts.items()})


def sentence_inputs(bundle: Bundle, state: State, parent: Folder) -> dict[str, str]:
    """For each subfolder whose sentence is the tool's: what the model last saw of it, if anything."""
    try:
        record = _record(bundle, state, parent)
    except DocumentError:
        return {}
    lines = index.current_lines(bundle, parent)
    return {
        path: record.parts.get(f"inputs:{path}", "")
        for path in parent.subfolders
        if (line := lines.get(f"{path}/index.md")) is None
        or digest(line) == record.parts.get(f"{path}/index.md")
    }


def write_indexes(
    bundle: Bundle, state: State, concepts: Mapping[str, Document], sentences: Mapping[str, Sentence]
) -> None:
    folders = folders_of(concepts)
    for folder in folders.values():
        # An index that cannot be read, or is being edited right now, is left to its owner.
        with suppress(DocumentError, ChangedMeanwhile):
            _write_index(bundle, state, folder, folders, sentences)


def _write_index(
    bundle: Bundle, state: State, folder: Folder, folders: Mapping[str, Folder], new: Mapping[str, Sentence]
) -> None:
    old = _record(bundle, state, folder)
    record = old.copy()
    record.parts |= {f"inputs:{path}": new[path].inputs for path in folder.subfolders & new.keys()}
    sentences = {
        path: (path in new and new[path].text) or index.plain_sentence(folders[path])
        for path in folder.subfolders
    }
    by_model = {
        f"{path}/index.md" for path in folder.subfolders - new.keys() if f"inputs:{path}" in old.parts
    }

    def keep(path: str, line: str) -> bool:
        return path in by_model or digest(line) != old.parts.get(path)

    update = index.updated_index(bundle, folder, sentences, keep)
    record.parts |= {path: digest(line) for path, line in update.generated.items()}
    if update.new:
        ownership.commit(bundle, state, _key(folder), update.path, (update.old, update.new), (old, record))


def written_by_tool(state: State, folder: Folder, lines: Mapping[str, str]) -> set[str] | None:
    """The paths of the entries that the tool wrote and nobody has changed; None if there is no record."""
    if (record := state.load(_key(folder), Record)) is None:
        return None
    return {path for path, line in lines.items() if digest(line) == record.parts.get(path)}


def _record(bundle: Bundle, state: State, folder: Folder) -> Record:
    data = bundle.read_bytes(folder.index_path)
    return ownership.load_record(
        state, _key(folder), data, lambda: set(map(digest, index.current_lines(bundle, folder).values()))
    )


def _key(folder: Folder) -> str:
    return posixpath.join("concepts", folder.path, "index")
