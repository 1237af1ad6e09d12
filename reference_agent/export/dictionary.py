"""`export --format csv`: a data dictionary that a colleague fills in, and `ingest` reads back."""

from pathlib import Path

from reference_agent.catalog import TABLE, Catalog, Origin, Table
from reference_agent.catalog.claims import Description
from reference_agent.documents.descriptions.plain_text import descriptions_of
from reference_agent.documents.pages.dictionary import Matches, match_entries
from reference_agent.documents.tables.facts import summary
from reference_agent.errors import UsageError
from reference_agent.export.report import ExportReport
from reference_agent.formats import UnreadableFile
from reference_agent.formats.dictionary import HEADER, checksum, dictionary_bytes, read_dictionary
from reference_agent.okf import markdown, markup
from reference_agent.okf.bundle import write_file
from reference_agent.store.claims import ClaimStore
from reference_agent.store.workspace import Workspace


def export_dictionary(workspace: Workspace, catalog: Catalog, out: Path) -> ExportReport:
    """Write the CSV file. Text that someone filled in there, and that is not yet ingested, is kept."""
    report, claims = ExportReport(str(out)), ClaimStore(workspace.state)
    filled = _filled_in(out, catalog)
    rows: list[tuple[str, ...]] = []
    waiting = len(filled.misses)
    for ref, concept_id in sorted(catalog.ids.items()):
        table = catalog.by_ref[ref]
        said = _dictionary_texts(claims, table)
        for column, shown in descriptions_of(workspace.draft(concept_id), table).items():
            text, also = _side_by_side(shown, said.get(column, ""))
            mark = checksum(text)
            entry = filled.entries.get((ref, column))
            if entry and checksum(entry.text) not in (mark, checksum(said.get(column, ""))):
                text, waiting = entry.text, waiting + 1
            type_name = "" if column == TABLE else table.by_name[column].type
            rows.append((ref, column, type_name, text, also, mark))
            report.descriptions += bool(text)
    rows += [(entry.table, entry.column, "", entry.text, "", "") for entry, _ in filled.misses]
    if waiting:
        report.notice(out.name, f"It keeps {markup.count(waiting, 'description')} that the bundle has not.")
    data = dictionary_bytes(rows)
    if not out.exists() or out.read_bytes() != data:
        write_file(out, data)
        report.files.append(out.name)
    return report


def _dictionary_texts(claims: ClaimStore, table: Table) -> dict[str, str]:
    said = claims.said(table.ref, Description)
    return {each.column: each.text for each, checked in said if checked.claim.origin is Origin.DICTIONARY}


def _side_by_side(shown: str, said: str) -> tuple[str, str]:
    """The description, and what a dictionary said that a stronger text keeps out of it."""
    flattened = markdown.plain(markup.literal(said))
    if said and shown in (flattened, summary(said)):
        return said, ""  # with its line breaks, and at its full length
    return shown, "" if flattened in shown else said


def _filled_in(out: Path, catalog: Catalog) -> Matches:
    if out.is_dir() or out.suffix.lower() in (".xlsx", ".xls", ".md"):
        raise UsageError(f"{out} cannot hold the dictionary. Name a .csv file, which Excel opens too.")
    if not out.exists() or not out.stat().st_size:
        return Matches()
    try:
        earlier = read_dictionary(out)
    except UnreadableFile as error:
        raise UsageError(f"{out} exists, and is left as it is: {error} Name another file.") from None
    if others := sorted(earlier.titles - set(HEADER)):
        raise UsageError(f"{out} would lose its columns {markup.some(others, 5)}. Name another file.")
    return match_entries((entry for entry in earlier.entries if not entry.is_untouched), catalog)
