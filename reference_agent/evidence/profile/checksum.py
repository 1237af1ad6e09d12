"""Whether a table in a local database has changed, from one pass over its rows."""

from reference_agent.catalog import ColumnProfile, Dialect, Profile, Table
from reference_agent.catalog.quirks import QuirkKind

_COLUMNS_A_TERM = 100
_TOO_MANY_TO_GUESS = 20  # distinct values


def checksum_sql(table: Table, profile: Profile, dialect: Dialect, shows_values: bool) -> str:
    """The result is stored, and a few withheld values could be guessed from it. So only their nulls count."""

    def is_left_out(figures: ColumnProfile) -> bool:
        is_withheld = figures.private or figures.hides_rare_values or not shows_values
        is_guessable = (figures.distinct or 0) < _TOO_MANY_TO_GUESS
        return bool(is_withheld and is_guessable) or figures.has(QuirkKind.HUGE_CELLS)

    left_out = {c.path[0] for c in table.columns if is_left_out(profile.columns.get(c.name, ColumnProfile()))}
    cells = [
        f"({dialect.quote(name)} IS NULL)" if name in left_out else dialect.quote(name)
        for name in dict.fromkeys(column.path[0] for column in table.columns)
    ]
    terms = (
        dialect.checksum(cells[at : at + _COLUMNS_A_TERM]) for at in range(0, len(cells), _COLUMNS_A_TERM)
    )
    return f"SELECT {', '.join(('COUNT(*)', *terms))} FROM {table.sql_name}"
