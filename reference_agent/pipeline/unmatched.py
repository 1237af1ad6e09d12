"""What the user may think is covered, and is not."""

import difflib

from reference_agent.evidence.privacy.columns import matches_choice, spellings
from reference_agent.pipeline.coverage import Coverage
from reference_agent.pipeline.options import TableFilter
from reference_agent.pipeline.run import Run


def notice_unmatched(run: Run, coverage: Coverage, tables: TableFilter) -> None:
    """Notices, not refusals: a nightly command must outlive the table or column that it names."""
    catalog = run.warehouse.catalog
    for caveat in coverage.dataset.caveats:
        run.notice(coverage.dataset_id, caveat)

    if chosen := run.warehouse.privacy.private_columns:
        columns = {
            name for table in catalog.tables for each in table.columns for name in spellings(table, each)
        }
        for glob in chosen:
            if not any(matches_choice(name, glob) for name in columns):
                run.notice(f"--private-column {glob}", _no_match("column", glob, sorted(columns)))

    for flag, globs in (("--include", tables.include), ("--exclude", tables.exclude)):
        for glob in globs:
            if not any(TableFilter((glob,)).admits(*table) for table in coverage.known.items()):
                run.notice(f"{flag} {glob}", _no_match("table", glob, sorted(coverage.known)))


def _no_match(noun: str, glob: str, names: list[str]) -> str:
    close = difflib.get_close_matches(glob, names, n=1)
    return f"Matches no {noun}, so it has no effect." + (f" Did you mean {close[0]}?" if close else "")
