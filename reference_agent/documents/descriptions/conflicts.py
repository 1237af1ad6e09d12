"""A source's description that changed under a person's edit. The edit stays, and the conflict is kept."""

from dataclasses import dataclass

from reference_agent.catalog import Dataset, Table
from reference_agent.documents.tables.facts import summary
from reference_agent.documents.tables.schema_table import SchemaTable
from reference_agent.okf import markdown, markup
from reference_agent.okf.schema import shown_name
from reference_agent.store.draft import Draft
from reference_agent.store.ownership import digest

_DESCRIPTION = "field:description"


@dataclass(frozen=True)
class Conflict:
    column: str  # empty for the concept's own description
    edit: str
    source: str

    @property
    def message(self) -> str:
        subject = f"The description of `{self.column}`" if self.column else "The description"
        edit = f"The edit “{self.edit}” stays" if self.edit else "It stays deleted"
        return f"{subject} has changed in the source, to “{self.source}”. {edit}."


def note_source(draft: Draft, subject: Table | Dataset) -> None:
    """Compare what the source says tonight with what it said when each text was last the tool's."""
    description = summary(subject.description)
    schema, record = SchemaTable(draft), draft.record
    said = {_DESCRIPTION: (description, draft.document.text("description"), draft.owns_field("description"))}
    for column in subject.columns if isinstance(subject, Table) else ():
        if column.description and (name := column.name) in schema:
            said[f"column:{shown_name(name)}"] = column.description, schema.cell(name), schema.owns(name)
    record.conflicts = {}
    for part, (text, present, is_ours) in said.items():
        if not (text := markup.one_line(text)):
            continue
        is_news = draft.memo(f"source:{part}") != digest(text) and not _may_be_old(draft, part, text)
        if is_news and not is_ours and markdown.plain(markup.literal(text)) not in markdown.plain(present):
            record.conflicts[part] = text
        else:
            draft.remember(f"source:{part}", digest(text))
    draft.remarks += [conflict.message for conflict in conflicts_in(draft)]


def was_the_sources(draft: Draft, column: str, text: str) -> bool:
    """Whether the source said this of a column, or with no name of the table, when it was last read."""
    part = f"column:{shown_name(column)}" if column else _DESCRIPTION
    return draft.memo(f"source:{part}") == digest(markup.one_line(text) if column else summary(text))


def conflicts_in(draft: Draft) -> list[Conflict]:
    schema, found = SchemaTable(draft), []
    for part, source in draft.record.conflicts.items():
        column = part.removeprefix("column:")
        if part == _DESCRIPTION:
            found.append(Conflict("", draft.document.text("description"), source))
        elif column in schema:
            found.append(Conflict(column, schema.cell(column), source))
    return [conflict for conflict in found if conflict.edit != conflict.source]


def settle_conflict(draft: Draft, conflict: Conflict, *, take_source: bool) -> None:
    """Keep the edit until the source changes again, or give the text back to the source."""
    part = f"column:{conflict.column}" if conflict.column else _DESCRIPTION
    draft.record.conflicts.pop(part, None)
    draft.remember(f"source:{part}", digest(conflict.source))
    if take_source and conflict.column:
        schema = SchemaTable(draft)
        draft.hand_over(part, schema.cell(conflict.column))
        schema.put_segments(conflict.column, [markup.literal(conflict.source)])
        schema.save()
    elif take_source:
        draft.document.set("description", None)
        draft.forget(part)
        draft.put_field("description", conflict.source)


def _may_be_old(draft: Draft, part: str, text: str) -> bool:
    """For a bundle that has no hash of the source's earlier text: whether `text` may be unchanged."""
    if draft.memo(f"source:{part}") is not None:
        return False
    if not draft.was_recorded or part.removeprefix("column:") in draft.record.segments:
        return True
    return draft.wrote_field("description", text) or draft.owns(part, markup.cell(markup.literal(text)))
