"""Take values out of the document of a table that has left the source, and so cannot be measured again."""

import re
from dataclasses import replace

from reference_agent.catalog import Catalog, Table
from reference_agent.documents import concepts
from reference_agent.documents.beware import put_traps
from reference_agent.documents.schema_table import SchemaTable
from reference_agent.okf import markdown, markup
from reference_agent.okf.document import Document
from reference_agent.store.body import QUERIES
from reference_agent.store.draft import Draft
from reference_agent.store.measured import put_measured

_QUOTING_FACTS = ("Time range", "Required filter", "Beware")


def as_it_was(table: Table, document: Document) -> Table:
    """A table that was read back from its document, with its SQL if it was a view."""
    definitions = markdown.code_blocks(markdown.section(document.body, "Facts") or "")
    return replace(table, view_sql=next((block.text for block in definitions), ""))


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
    draft.put_section(QUERIES, "")
    _remove_measured(draft)
    _remove_unrecorded_time_range(draft, columns)


def _remove_measured(draft: Draft) -> None:
    recorded = draft.record.measured
    kept = {key: recorded.pop(key) for key in list(recorded) if _quotes_no_value(*key.split(":", 1))}
    for title in {key.partition(":")[0] for key in recorded}:
        put_measured(draft, title, {})
    draft.record.measured |= kept


def _quotes_no_value(title: str, key: str) -> bool:
    return title == "Joins" or (title == "Facts" and not key.startswith(_QUOTING_FACTS))


def _remove_unrecorded_time_range(draft: Draft, columns: list[str]) -> None:
    """Release 0.1.0 kept no record of a dropped table's lines, so this one is found by its wording."""
    names = "|".join(re.escape(markup.code(name)) for name in columns)
    line = rf"- \*\*Time range:\*\* [\d :/.TZ+-]+(to [\d :/.TZ+-]+)?, by ({names})(, in the measured part)?"
    if section := draft.body.find("Facts"):
        for block in [block for block in section.content if re.fullmatch(line, block.text.strip())]:
            section.remove(block)
