"""All that a server writes: one write at a time, each committed if that was asked for."""

import logging
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from reference_agent.agents.settings import ModelOptions
from reference_agent.errors import BundleError, UsageError
from reference_agent.guards.contributions import Contribution, contribute
from reference_agent.pipeline.loop import run_to_end
from reference_agent.pipeline.maintain import maintain
from reference_agent.pipeline.writing import transaction
from reference_agent.retrieval.library import Library
from reference_agent.store.draft import Draft
from reference_agent.store.hand_edits import edit_by_hand
from reference_agent.store.workspace import Workspace, actor

ENDING_DELAY_SECONDS = 2.0  # edits within this time share one update of indexes, log and viewer

_log = logging.getLogger(__name__)


class Writer:
    def __init__(self, library: Library, model: ModelOptions, commit: bool = False) -> None:
        self._library, self._model, self._commit = library, model, commit
        self._in_turn = threading.Lock()  # waits for good, where the bundle's lock would time out
        self._edits: list[tuple[str, str]] = []  # concept id and why, of the edits that are not yet logged
        self._timer: threading.Timer | None = None
        self._scheduling = threading.Lock()
        self._is_closed = False

    @contextmanager
    def transaction(self) -> Iterator[Workspace]:
        with self._in_turn:
            with transaction(self._library.bundle.root, commit=self._commit) as workspace:
                edits = self._edits[:]
                for concept_id, why in edits:
                    workspace.adopt_edit(concept_id, why)
                yield workspace
            del self._edits[: len(edits)]
        self._library.refresh()

    def edit(self, concept_id: str, change: Callable[[Draft], object], *, by: str, why: str) -> None:
        """Save a person's edit at once, also during a run. Indexes, log, viewer and commit follow soon after.

        `change` runs again if an editor saves meanwhile, and cannot change the record.
        """
        if edit_by_hand(self._library.bundle, concept_id, change, by):
            self._edits.append((concept_id, why))
            self._schedule_ending()

    def close(self) -> None:
        with self._scheduling:
            self._is_closed, timer = True, self._timer
        if timer:
            timer.cancel()
            timer.join()
        if problem := self._end_edits():
            _log.warning("The last edits are saved, but not yet logged: %s", problem)

    def write_concept(
        self, id: str, title: str = "", description: str = "", tags: tuple[str, ...] = (), body: str = ""
    ) -> str:
        """Add a concept, such as references/net-revenue, or update one. What you leave out stays.

        A new concept needs a title, a one-sentence description and a body. The body is markdown without
        frontmatter. Each `# Section` in it, and the text before the first, replaces that part. Text by a
        person is never replaced: send it word for word with yours after it, or add a section. Link to
        concepts as [title](/id.md). Links, URLs and SQL must agree with the bundle.
        """
        concept_id = id.removesuffix(".md")
        with self.transaction() as workspace:
            contribution = Contribution(concept_id, title, description, tags, body)
            changed = contribute(workspace, contribution, by=actor("mcp"))
        if not changed:
            return f"{concept_id} says that already."
        saved = f"Saved {concept_id}. It counts as unverified until someone reviews it."
        warnings = [f"Warning, on its SQL: {sentence}" for sentence in self._library.warnings_on(body)]
        return "\n".join([saved, *warnings, *(message for _, message in workspace.failures)])

    def maintain(self) -> str:
        """Tend the bundle: fix links and indexes, and queue duplicates and contradictions for a person.

        The reply lists the orphans, broken links and wanted pages that are left for write_concept.
        """
        with self._in_turn:
            report = run_to_end(maintain(self._library.bundle.root, self._model, commit=self._commit))
        self._library.refresh()
        return "\n".join(report.lines())

    def _schedule_ending(self) -> None:
        with self._scheduling:
            if not (self._timer or self._is_closed):
                self._timer = threading.Timer(ENDING_DELAY_SECONDS, self._end_when_due)
                self._timer.daemon = True
                self._timer.start()

    def _end_when_due(self) -> None:
        try:
            self._end_edits()  # a run may hold the bundle for an hour, so a refusal is no news
        finally:
            with self._scheduling:
                self._timer = None
        if self._edits:
            self._schedule_ending()

    def _end_edits(self) -> str:
        """Run an empty transaction, whose ending logs the edits. Gives the error's text, or ""."""
        try:
            if self._edits:
                with self.transaction() as workspace:
                    pass
                for _, message in workspace.failures:
                    _log.warning(message)
        except (BundleError, UsageError, OSError) as error:
            return str(error)
        return ""
