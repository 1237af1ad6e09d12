"""All that a server writes: one write at a time, each committed if that was asked for."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

from reference_agent.agents.settings import ModelOptions
from reference_agent.guards.contributions import Contribution, contribute
from reference_agent.pipeline.loop import run_to_end
from reference_agent.pipeline.maintain import maintain
from reference_agent.pipeline.writing import transaction
from reference_agent.retrieval.library import Library
from reference_agent.store.workspace import Workspace, actor


class Writer:
    def __init__(self, library: Library, model: ModelOptions, commit: bool = False) -> None:
        self._library, self._model, self._commit = library, model, commit
        self._in_turn = threading.Lock()  # the bundle's own lock gives up after a while

    @contextmanager
    def transaction(self) -> Iterator[Workspace]:
        with self._in_turn, transaction(self._library.bundle.root, commit=self._commit) as workspace:
            yield workspace
        self._library.refresh()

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
        return "\n".join([saved, *(message for _, message in workspace.failures)])

    def maintain(self) -> str:
        """Tend the bundle: mend links and indexes, and queue duplicates and contradictions for a person.

        The reply lists the orphans, broken links and wanted pages that are left for write_concept.
        """
        with self._in_turn:
            report = run_to_end(maintain(self._library.bundle.root, self._model, commit=self._commit))
        self._library.refresh()
        return "\n".join(report.lines())
