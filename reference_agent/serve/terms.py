"""The app's form for a term, a segment or a metric. The parameters are the fields of its requests."""

from dataclasses import asdict, dataclass
from typing import Literal

from reference_agent.catalog.claims import Edit
from reference_agent.catalog.definitions import Definition, definition_name
from reference_agent.documents.definitions.fields import DEFINITION_KEY, definition_in, name_of
from reference_agent.documents.definitions.wording import as_a_persons, definition_edit
from reference_agent.documents.editing.typed_text import typed_blocks
from reference_agent.errors import UsageError
from reference_agent.guards.contributions import is_measured
from reference_agent.okf import ids
from reference_agent.okf.markup import one_line
from reference_agent.pipeline.decisions import pages
from reference_agent.pipeline.decisions.edits import signed_now
from reference_agent.pipeline.decisions.review import person
from reference_agent.retrieval.library import Library
from reference_agent.retrieval.metrics import checked
from reference_agent.serve.edits import Line, Name, Reply, Text, concept_now, version_of
from reference_agent.serve.writer import Writer

_NEEDED = {
    "segment": {"table": "Choose its table.", "filter": "Write which rows belong to it."},
    "metric": {"table": "Choose its table.", "measure": "Write what it measures, such as SUM(total)."},
    "formula": {"formula": "Write its formula, such as revenue / order_count."},
}


@dataclass(frozen=True)
class Meaning:
    kind: Literal["term", "segment", "metric", "formula"]
    table: Line = ""
    measure: Line = ""
    filter: Line = ""
    time: Line = ""
    formula: Line = ""

    def as_definition(self, name: str) -> Definition | None:
        if self.kind == "term":
            return None
        for part, remedy in _NEEDED[self.kind].items():
            if not getattr(self, part):
                raise UsageError(remedy)
        parts = (*_NEEDED[self.kind], "filter", *(["time"] if self.kind == "metric" else []))
        return Definition(name, **{part: getattr(self, part) for part in parts})


class TermEditor:
    def __init__(self, library: Library, writer: Writer) -> None:
        self._library, self._writer = library, writer

    def check(self, meaning: Meaning, title: Line = "", id: str = "") -> Reply:
        """Gives the SQL of its total, with the notes."""
        return self._checked(meaning.as_definition(name_of(id) if id else _name(title or "total")))

    def add(self, name: Name, title: Name, description: Line, meaning: Meaning, more: Text = "") -> Reply:
        by, called = person(name), _name(title)
        if not description:
            raise UsageError("Say what it means.")
        result = self._checked(definition := meaning.as_definition(called))
        fields = {"title": one_line(title), "description": one_line(description)}
        defined = {DEFINITION_KEY: as_a_persons(definition)} if definition else {}
        with self._writer.transaction() as workspace:
            if taken := pages.page_named(workspace, called):
                return {"taken": taken}
            concept_id = pages.id_for(called, definition)
            pages.add_page(
                workspace, concept_id, {**fields, **defined}, typed_blocks(more, ""), signed_now(by)
            )
        return concept_now(self._library.bundle, concept_id) | result

    def correct(self, name: Name, id: str, version: str, description: Line, meaning: Meaning) -> Reply:
        """`version` is that of the document which the person has read."""
        signature = signed_now(person(name))
        result = self._checked(definition := meaning.as_definition(name_of(id)))
        with self._writer.transaction() as workspace:
            if not (document := workspace.concepts.get(id)) or is_measured(document):
                raise UsageError("That page is gone, or is no term.")
            if version_of(workspace.draft(id)) != version:
                return {"conflict": concept_now(self._library.bundle, id)}
            if one_line(description) != one_line(document.text("description")):
                pages.edit_part(workspace, id, Edit("description", one_line(description)), signature)
            old = definition_in(id, document)
            if (old and old.problem) or definition_edit(old) != definition_edit(definition):
                pages.edit_part(workspace, id, definition_edit(definition), signature)
        return concept_now(self._library.bundle, id) | result

    def _checked(self, definition: Definition | None) -> Reply:
        with self._library.graph() as graph:
            return {"checked": definition and asdict(checked(graph, definition))}


def _name(title: str) -> str:
    if not any(map(str.isalnum, title)) or not ids.is_safe(slug := ids.slug(title)):
        raise UsageError("Give it another name, of a few plain words.")
    return definition_name(slug)
