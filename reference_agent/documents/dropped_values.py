"""Take values out of the document of a table that has left the source, and so cannot be measured again."""

import re
from dataclasses import replace

from reference_agent.catalog import Catalog, Kind, Measurement, Profile, Table
from reference_agent.documents import concepts, facts
from reference_agent.documents.beware import put_traps
from reference_agent.documents.schema_table import SchemaTable
from reference_agent.okf import markdown, markup
from reference_agent.okf.document import Document
from reference_agent.store.draft import Draft
from reference_agent.store.measured import put_measured

_KINDS = (  # of a type's name, as far as privacy tells them apart
    (Kind.BOOLEAN, re.compile("bool", re.IGNORECASE)),
    (Kind.TIMESTAMP, re.compile("date|time", re.IGNORECASE)),
    (Kind.INTEGER, re.compile(r"(?<!po)int(?!erval)|serial", re.IGNORECASE)),
    (Kind.NUMBER, re.compile("float|double|real|numeric|decimal", re.IGNORECASE)),
)
_KEPT_FACTS = ("SQL name", "Not measured", "Definition")
_WHY = "its figures were removed when a column became private, after the table had left the source."


def as_it_was(table: Table, document: Document) -> Table:
    """A table that was read back from its document, with the kinds of its columns and a view's SQL."""
    columns = tuple(
        replace(column, kind=next((kind for kind, name in _KINDS if name.search(column.type)), column.kind))
        for column in table.columns
    )
    definitions = markdown.code_blocks(markdown.section(document.body, "Facts") or "")
    return replace(table, columns=columns, view_sql=next((block.text for block in definitions), ""))


def shown_values(draft: Draft, table: Table) -> dict[str, list[str]]:
    """The values that the Schema table quotes, for each column that it does not call private."""
    schema = SchemaTable(draft)
    cells = {name: schema.values(name) for name in table.by_name if name in schema}
    return {
        name: [node.detail for node in markdown.nodes(cell) if node.kind == "Code"]
        for name, cell in cells.items()
        if not cell.startswith("private")
    }


def remove_values(draft: Draft, catalog: Catalog, table: Table, columns: list[str], cell: str) -> None:
    """Put `cell` for these columns' values, and remove all else of the tool's that may quote one."""
    schema = SchemaTable(draft)
    for name in columns:
        schema.withhold(name, cell)
    if draft.record.inputs:
        schema.describe(dict.fromkeys(schema.types, ""))
        concepts.forget_prose(draft)
        draft.put_field("title", markup.one_line(table.name))
        draft.put_field("description", "A table that is no longer in the source.")
    schema.save()
    put_traps(draft, [], catalog)
    for title in {key.partition(":")[0] for key in draft.record.measured} - {"Facts", "Joins"}:
        put_measured(draft, title, {})
    unmeasured = facts.table_facts(
        draft, catalog, table, Measurement("", "", Profile(missing=_WHY)), draft.id
    )
    facts.put_facts(draft, (fact for fact in unmeasured if fact[0] in _KEPT_FACTS))
