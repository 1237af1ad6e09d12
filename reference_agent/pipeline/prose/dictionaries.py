"""The step of `ingest` that takes descriptions from data dictionaries. It needs no model."""

from collections.abc import Collection, Sequence
from pathlib import Path

from reference_agent.catalog import Origin
from reference_agent.catalog.claims import Claim, Description, Place
from reference_agent.documents.pages.dictionary import Matches, Subject, match_entries
from reference_agent.formats import UnreadableFile
from reference_agent.formats.dictionary import SUFFIXES, Dictionary, NoDictionary, read_dictionary
from reference_agent.okf import markup
from reference_agent.pipeline.run import Run
from reference_agent.web.files import address_of

MAX_LISTED_ROWS = 200


def is_dictionary_type(path: Path) -> bool:
    return path.suffix.lower() in SUFFIXES and path.is_file() and not path.is_symlink()


def read_dictionaries(run: Run, files: Sequence[Path], named: Collection[Path], encoding: str | None) -> None:
    """A file that was only met in a folder may well be data, which is no failure."""
    for file in (file for file in files if not file.name.startswith("~$")):  # Excel's lock on an open file
        address = address_of(file, run.workspace.bundle.root)
        try:
            dictionary = read_dictionary(file, encoding)
        except UnreadableFile as error:
            report = run.notice if isinstance(error, NoDictionary) and file not in named else run.fail
            report(address, f"Not read: {error}")
        except OSError as error:
            run.fail(address, f"Not read: it cannot be opened ({error.strerror}).")
        else:
            _take(run, dictionary, Place(address, Path(address).name))


def _take(run: Run, dictionary: Dictionary, place: Place) -> None:
    matches = match_entries(dictionary.entries, run.catalog)
    _report(run, place.address, dictionary, matches)
    if matches.misses and not matches.entries:
        run.fail(place.address, "No row names a table or column of this bundle, so nothing was taken.")
        return
    run.report.pages_read += 1
    # A row that still reads as we exported it is no news, and its text keeps the origin that it has.
    written = {subject: entry.text for subject, entry in matches.entries.items() if not entry.is_untouched}

    def is_superseded(claim: Claim) -> bool:
        assert isinstance(claim.statement, Description)
        subject: Subject = claim.table, claim.statement.column
        is_gone = claim.place.address == place.address and subject not in matches.entries
        return subject in written or (is_gone and claim.table in run.catalog.by_ref)

    claims = (
        Claim(table, Description(text, column), Origin.DICTIONARY, place)
        for (table, column), text in written.items()
    )
    run.claims.replace(Origin.DICTIONARY, claims, is_superseded)


def _report(run: Run, address: str, dictionary: Dictionary, matches: Matches) -> None:
    has_sheets = len({entry.sheet for entry in dictionary.entries}) > 1
    for entry, reason in matches.misses[:MAX_LISTED_ROWS]:
        where = f"Line {entry.line}" + (f" of {entry.sheet}" if has_sheets else "")
        run.notice(address, markup.shortened(f"{where} is not taken: {reason}.", 300))
    if more := matches.misses[MAX_LISTED_ROWS:]:
        run.notice(address, f"{markup.count(len(more), 'more row')} are not taken either.")
    if dictionary.other_sheets:
        sheets = markup.some(dictionary.other_sheets, 10)
        run.notice(address, f"Not read, having no header such as `table,column,description`: {sheets}.")
