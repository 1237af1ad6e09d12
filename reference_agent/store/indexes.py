"""Indexes under ownership: an entry that a person reworded keeps their words."""

import posixpath
from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass

from reference_agent.errors import ChangedMeanwhile, DocumentError
from reference_agent.okf import index, links, markdown
from reference_agent.okf.document import Document
from reference_agent.okf.index import Folder, IndexUpdate, folders_of
from reference_agent.store import ownership
from reference_agent.store.ownership import Record, digest, record_key, stored_record
from reference_agent.store.retired import retire, retired_hashes
from reference_agent.store.state import State


@dataclass(frozen=True)
class Sentence:
    """A model's sentence on a folder."""

    text: str  # markdown
    inputs: str  # the fingerprint of what the model saw


def sentence_inputs(state: State, parent: Folder) -> dict[str, str]:
    """For each subfolder whose sentence is the tool's: the fingerprint of what the model last saw, or ""."""
    try:
        record = _record(state, parent)
    except DocumentError:
        return {}
    lines = index.current_lines(state.bundle, parent)
    return {
        path: record.parts.get(f"inputs:{path}", "")
        for path in parent.subfolders
        if (line := lines.get(f"{path}/index.md")) is None
        or digest(line) == record.parts.get(f"{path}/index.md")
    }


def retire_entries(
    state: State, concepts: Mapping[str, Document], exposed: Collection[str], quotes: Callable[[str], object]
) -> None:
    """Those of the `exposed` concepts, and the model's sentences on folders for which `quotes` is true.

    Those sentences give way to plain ones when the indexes are next written.
    """
    for folder in folders_of(concepts).values():
        lines = index.current_lines(state.bundle, folder) if folder.subfolders else {}
        paths = [path for path in folder.subfolders if quotes(lines.get(f"{path}/index.md", ""))]
        if paths or any(name in exposed for name in folder.concepts):
            retire(state, folder.index_id)
        if paths and (record := stored_record(state, folder.index_id)):
            for path in paths:
                record.parts.pop(f"inputs:{path}", None)
            state.save(record_key(folder.index_id), record)


def write_indexes(
    state: State, concepts: Mapping[str, Document], sentences: Mapping[str, Sentence]
) -> dict[str, DocumentError]:
    """Gives the indexes that had to be left as they are, by path."""
    left, folders = {}, folders_of(concepts)
    for folder in folders.values():
        try:
            with suppress(ChangedMeanwhile):  # it is being edited right now
                _write_index(state, folder, folders, sentences)
        except DocumentError as error:
            left[folder.index_path] = error
    return left


def remove_emptied_indexes(state: State, concepts: Collection[str], gone: str) -> None:
    """Those of the folders that the concept `gone` was the last in, unless a person has written there."""
    while (gone := gone.rpartition("/")[0]) and not any(name.startswith(f"{gone}/") for name in concepts):
        document, record = state.bundle.try_read(f"{gone}/index.md"), stored_record(state, f"{gone}/index")
        lines = (line for line in (document.body.splitlines() if document else ()) if line[:1] not in "#")
        if document and record and all(digest(line) in record.parts.values() for line in lines):
            state.bundle.locate(f"{gone}/index.md").unlink()
            state.bundle.written.add(f"{gone}/index.md")
            state.delete(record_key(f"{gone}/index"))
            with suppress(OSError):
                state.bundle.locate(gone).rmdir()


def _write_index(
    state: State, folder: Folder, folders: Mapping[str, Folder], new: Mapping[str, Sentence]
) -> None:
    old = _record(state, folder)
    sentences = {
        path: (new[path].text if path in new else "") or index.plain_sentence(folders[path])
        for path in folder.subfolders
    }
    by_model = {
        f"{path}/index.md" for path in folder.subfolders - new.keys() if f"inputs:{path}" in old.parts
    }

    retired = retired_hashes(state, folder.index_id)
    ours = {*old.parts.values(), *retired}

    def keep(path: str, line: str) -> bool:
        has_returned = digest(line) in retired and digest(line) != old.parts.get(path)
        return (path in by_model and not has_returned) or digest(line) not in ours

    inputs = {f"inputs:{path}": new[path].inputs for path in folder.subfolders & new.keys()}
    _save(state, folder, index.updated_index(state.bundle, folder, sentences, keep), old, inputs)


def save_repair(state: State, folder: Folder, repair: IndexUpdate) -> None:
    """Write a repaired index. Its new entries are recorded only where the tool keeps the bundle."""
    if state.exists:
        _save(state, folder, repair, _record(state, folder), {})
    else:
        state.bundle.write(repair.path, repair.new, replacing=repair.old)


def authorship(state: State, folder: Folder) -> Callable[[str], bool] | None:
    """A test of whether a line of the index is the tool's, unchanged. None if there is no record."""
    if (record := stored_record(state, folder.index_id)) is None:
        return None
    hashes = set(record.parts.values())
    return lambda line: digest(line) in hashes


def reworded_targets(state: State, old_id: str, new_id: str) -> dict[str, str]:
    """For a document that has moved: the new target of its index entry, if a person reworded that."""
    folder = Folder(posixpath.dirname(old_id))
    is_ours = authorship(state, folder)
    line = index.current_lines(state.bundle, folder).get(f"{old_id}.md", "")
    targets = [] if is_ours and is_ours(line) else markdown.link_targets(line)[:1]
    return {target: links.redirected(folder.index_path, target, f"{new_id}.md") for target in targets}


def _save(state: State, folder: Folder, update: IndexUpdate, old: Record, inputs: Mapping[str, str]) -> None:
    record = old.copy()
    record.parts |= {**inputs, **{path: digest(line) for path, line in update.generated.items()}}
    if update.new:
        ownership.commit(state, folder.index_id, (update.old, update.new), (old, record))


def _record(state: State, folder: Folder) -> Record:
    def present() -> set[str]:
        return set(map(digest, index.current_lines(state.bundle, folder).values()))

    return ownership.load_record(state, folder.index_id, state.bundle.read_bytes(folder.index_path), present)
