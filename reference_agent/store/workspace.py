"""A bundle held for writing: every save respects ownership, is atomic, and is logged if it matters."""

import hashlib
import posixpath
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from os import PathLike

from reference_agent import __version__
from reference_agent.errors import ChangedMeanwhile, DocumentError
from reference_agent.okf import trust
from reference_agent.okf.bundle import Bundle
from reference_agent.okf.document import Document
from reference_agent.okf.index import Listing
from reference_agent.store import ownership
from reference_agent.store.citations import cite, listed_citations
from reference_agent.store.draft import ATTESTED, Draft, apply, load_draft, retrying
from reference_agent.store.indexes import Sentence, remove_emptied_indexes, reworded_targets, write_indexes
from reference_agent.store.journal import Event, Journal, Logged
from reference_agent.store.migrations import open_state
from reference_agent.store.moves import find_moves, move_state
from reference_agent.store.newer_figures import has_only_newer_figures
from reference_agent.store.quoting import safe_to_quote, without_values
from reference_agent.store.recall import Recall

Change = Callable[[Draft], object]

BY_CODE = f"reference_agent/{__version__}"


def actor(model_name: str) -> str:
    return f"reference_agent/{model_name}"


class Workspace:
    """Constructing one only reads. To write, use `transaction`."""

    def __init__(self, root: str | PathLike[str], version: str | None = None) -> None:
        self.bundle = Bundle(root)
        contents = self.bundle.scan()
        self.state = open_state(self.bundle, contents.concepts)
        self.concepts = contents.concepts  # each save updates it, so copy it to iterate while editing
        self.unreadable = contents.unreadable
        self._found_version = self.bundle.version(self.concepts.values())
        self.version = version or self._found_version
        self.changes: dict[str, Event] = {}  # by concept id
        self.remarks: list[tuple[str, str]] = []  # concept id and message
        self.failures: list[tuple[str, str]] = []  # of the transaction's ending: subject and message
        self.logged: list[Logged] = []  # what the ending wrote to the log
        self.journal = Journal(self.state)
        self.recall = Recall(self.bundle)
        self._inputs: dict[str, str] = {}
        self._sentences: Mapping[str, Sentence] = {}
        self._indexes_are_due = self._is_reported = False
        self._saving = threading.Lock()

    @classmethod
    @contextmanager
    def transaction(
        cls, root: str | PathLike[str], version: str | None = None, *, then: Callable[["Workspace"], object]
    ) -> Iterator["Workspace"]:
        """Be the only writer, and end with the indexes, the log and `then`.

        Each save lands on its own. An error skips the ending, and the next transaction logs those saves.
        """
        with Bundle(root).locked():
            workspace = cls(root, version)
            workspace.state.is_locked, workspace.bundle.real_folders = True, set()
            yield workspace
            workspace._end(then)

    def end_run(self, sentences: Mapping[str, Sentence]) -> None:
        """Have the transaction end with every index, and with the remarks that no report has shown yet."""
        self._sentences = sentences
        self._indexes_are_due = self._is_reported = True

    @property
    def live_concepts(self) -> dict[str, Document]:
        return {name: document for name, document in self.concepts.items() if not document.deprecated}

    def title(self, concept_id: str) -> str:
        document = self.concepts.get(concept_id)
        return (document and document.text("title")) or concept_id.rpartition("/")[2]

    def draft(self, concept_id: str) -> Draft:
        """The document as it is on disk now, for looking only."""
        return self._draft(concept_id, self.bundle.read_bytes(f"{concept_id}.md"))

    def model_inputs(self, concept_id: str) -> str:
        """The fingerprint of what the model saw when it wrote this concept; empty if it has not."""
        if concept_id not in self._inputs:
            with suppress(DocumentError):
                self._inputs[concept_id] = self.draft(concept_id).record.inputs
        return self._inputs.get(concept_id, "")

    def has_conflicts(self, concept_id: str) -> bool:
        """Whether its record has any, which is quicker than `conflicts_in` on its draft."""
        record = ownership.stored_record(self.state, concept_id)
        return bool(record and record.conflicts)

    def adopt_edit(self, concept_id: str, why: str) -> None:
        """Have the transaction end as if it had saved this document, which was edited by hand."""
        self.log(concept_id, why)
        self.bundle.written.add(f"{concept_id}.md")
        self._indexes_are_due = True

    def log(self, concept_id: str, what: str) -> None:
        """Log a decision that changes no document."""
        self.journal.note_change("Update", concept_id, what)

    def was_deleted(self, concept_id: str) -> bool:
        """Whether the tool once wrote this concept and a person has removed the file."""
        recorded = ownership.stored_record(self.state, concept_id)
        return bool(recorded and not recorded.pending and not self.bundle.read_bytes(f"{concept_id}.md"))

    def edit(self, concept_id: str, change: Change, *, why: str, by: str = BY_CODE, inputs: str = "") -> bool:
        """Apply `change` to the file as it is now, and save. True if the file changed.

        `change` must be quick, and runs again if someone saves meanwhile. `why` goes into the log,
        unless only figures have moved. Raises `DocumentError` for a file that cannot be read, which is
        never overwritten.

        `inputs` is a fingerprint of all that `change` reads outside the document. With it, a change that
        has been made already is skipped.
        """
        with self._saving:
            if self.is_up_to_date(concept_id, inputs):
                return False
            return retrying(
                self.bundle, concept_id, lambda old: self._edit(concept_id, old, change, why, by, inputs)
            )

    def is_up_to_date(self, concept_id: str, inputs: str) -> bool:
        """Whether the file and its record are as an edit with these inputs left them."""
        left = inputs and self.recall.answer(f"write {concept_id}", inputs)
        return bool(left) and left == self._version(concept_id, self.bundle.read_bytes(f"{concept_id}.md"))

    def remove(self, concept_id: str) -> None:
        """Only for taking back the decision that added the page."""
        self.bundle.locate(f"{concept_id}.md").unlink()
        self.state.delete(ownership.record_key(concept_id))
        self.bundle.written.add(f"{concept_id}.md")
        del self.concepts[concept_id]
        remove_emptied_indexes(self.state, self.concepts, concept_id)
        self._indexes_are_due = True

    def retarget(self, path: str, targets: Mapping[str, str]) -> bool:
        """Replace link targets in a concept or an index. True if the file changed.

        That is repair: no part changes its owner, and reviews go on counting.
        """
        name, old = path.removesuffix(".md"), self.bundle.read_bytes(path)
        draft = self._draft(name, old)
        old_record = draft.record.copy()
        draft.retarget(targets)
        new = draft.finish().to_bytes()
        if old in (None, new) or draft.document.text("type") == ATTESTED:
            return False
        if name in self.concepts:
            self.concepts[name] = draft.document
            if old_record.parts:
                self.journal.note_change("Update", name, "links mended")
        ownership.commit(self.state, name, (old, new), (old_record, draft.record))
        return True

    def follow_moves(self, concept_ids: Iterable[str] = ()) -> None:
        """Give each document that a person moved or renamed its state back, and its entry in the index."""
        for old, new in find_moves(self.state, self.concepts, concept_ids, self.draft).items():
            path = posixpath.join(posixpath.dirname(old), "index.md")
            with suppress(DocumentError, ChangedMeanwhile):
                self.retarget(path, reworded_targets(self.state, old, new))
            move_state(self.state, old, new)

    def settle_version(self) -> None:
        """Declare a new bundle's version, or convert the concepts if another version was asked for."""
        if self.concepts and self.version == self._found_version:
            return
        for concept_id in list(self.concepts):
            with suppress(DocumentError):
                self.edit(concept_id, self._convert, why=f"converted to OKF {self.version}")
        with suppress(DocumentError):
            old = self.bundle.read_bytes("index.md")
            index = Document.parse(old or b"\n")
            index.set("okf_version", self.version)
            if index.to_bytes() != old:
                self.bundle.write("index.md", index.to_bytes())
        self._found_version = self.version

    def _version(self, concept_id: str, data: bytes | None) -> str:
        record = self.state.text(ownership.record_key(concept_id))
        return hashlib.sha256(record.encode() + (data or b"")).hexdigest()[:16]

    def _draft(self, concept_id: str, data: bytes | None) -> Draft:
        return load_draft(self.state, concept_id, data, self.version)

    def _edit(
        self, concept_id: str, old: bytes | None, change: Change, why: str, by: str, inputs: str
    ) -> bool:
        draft = self._draft(concept_id, old)
        old_record, was_deprecated = draft.record.copy(), draft.document.deprecated
        document = apply(draft, change, old, by)
        new = document.to_bytes()
        retired = document.deprecated and not was_deprecated
        kind: Event = "Creation" if old is None else "Deprecation" if retired else "Update"
        if new != old and _is_worth_logging(draft, old, new):
            self.journal.note_change(kind, concept_id, why)
        remarks = _remarks(draft, hides_more=not {*draft.record.withheld} <= {*old_record.withheld})
        for remark in remarks:
            self.journal.note_remark(concept_id, remark)
        ownership.commit(self.state, concept_id, (old, new), (old_record, draft.record))
        if inputs and not remarks:  # which the next run must make again
            self.recall.keep(f"write {concept_id}", inputs, self._version(concept_id, new))
        before = self.concepts.get(concept_id)
        if not before or Listing.of(concept_id, before) != Listing.of(concept_id, document):
            self._indexes_are_due = True
        self.concepts[concept_id], self._inputs[concept_id] = document, draft.record.inputs
        self.remarks += [(concept_id, remark) for remark in remarks]
        if new != old and (kind != "Update" or concept_id not in self.changes):
            self.changes[concept_id] = kind
        return new != old

    def _convert(self, draft: Draft) -> None:
        document = draft.document
        to_old = self.version == "0.1"
        if to_old == (self._found_version == "0.1"):
            return  # 0.2 and 0.3 spell a concept alike
        if moment := trust.generated_at(document):
            at = trust.format_time(moment)
            document.set("timestamp", at if to_old else None)
            document.set("generated", None if to_old else {"by": BY_CODE, "at": at})
        for origin in listed_citations(draft):
            cite(draft, origin)

    def _end(self, then: Callable[["Workspace"], object]) -> None:
        if self._indexes_are_due:
            left = write_indexes(self.state, self.concepts, self._sentences)
            self.remarks += [(path, f"Left as it is: {error}.") for path, error in left.items()]
        try:
            self.logged = self.journal.write_log(self.concepts)
        except (DocumentError, ChangedMeanwhile) as error:
            self.remarks.append(("log.md", f"Not updated, and the entries wait for the next run: {error}"))
        self.recall.save()
        then(self)
        if self._is_reported:
            self.remarks += self.journal.take_remarks()


def _is_worth_logging(draft: Draft, old: bytes | None, new: bytes) -> bool:
    if old is None or draft.meaning_changed or draft.replaced:
        return True
    return not has_only_newer_figures(old.decode(errors="replace"), new.decode(errors="replace"))


def _remarks(draft: Draft, hides_more: bool) -> list[str]:
    """The remarks for the report. If more is private than before, quoted text loses its values."""
    withheld = draft.record.withheld
    texts = (without_values(text) if hides_more else safe_to_quote(text, withheld) for text in draft.replaced)
    return [*draft.remarks, *(f"A measurement was restored in place of “{text}”." for text in texts)]
