"""Find the columns that hold a private column's values, though no SQL that we know says so."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import chain, islice

from reference_agent.catalog import Catalog, Column, ColumnProfile, Kind, Profile, Reason, Table, TableRef
from reference_agent.catalog.lineage import ColumnRef, Lineage
from reference_agent.engines.protocol import NotAffordable, QueryError, Source
from reference_agent.evidence.profile.extremes import may_never_end
from reference_agent.evidence.profile.scope import affordable_scopes

_SAME_LAYOUT = 0.75  # of the wider table's columns
_SELECTION = 0.6  # of the narrower table's
_MOST_ORIGINALS = 3  # for one column, so that the queries grow with the tables and not with their pairs
_MOST_RIVALS = 50
_SHARE_OF_THE_BUDGET = 0.05
_COMPARABLE = (Kind.TEXT, Kind.INTEGER, Kind.NUMBER, Kind.DATE, Kind.TIMESTAMP, Kind.UUID)


@dataclass(frozen=True)
class Suspect:
    column: ColumnRef
    of: ColumnRef
    # A column that both tables have, and that must agree too. None where their whole layouts agree.
    anchor: tuple[str, str] | None

    @property
    def has_the_same_name(self) -> bool:
        return self.column.column.casefold() == self.of.column.casefold()


def suspects(
    catalog: Catalog,
    lineage: Lineage,
    roots: Mapping[ColumnRef, Reason],
    profiles: Mapping[TableRef, Profile],
) -> Iterator[Suspect]:
    """`roots` has each private column, with the reason at which its privacy began.

    A table of the same layout is always suspected. For what a person made private, so is a table with some
    of the same columns, and a column of another name with the same figures.
    """

    def is_made_by_sql(column: ColumnRef) -> bool:
        return bool(lineage.inputs(column.table)) and column not in lineage.untraced(column.table)

    by_name, by_figures = defaultdict(list), defaultdict(list)
    for private, root in roots.items():
        column = catalog.column(*private)
        if column and _is_comparable(column) and root is not Reason.UNTRACED:
            by_name[column.name.casefold()].append(private)
            if root.is_decreed and (figures := _figures(private, profiles)):
                by_figures[column.kind, figures].append(private)
    for ref, table in catalog.by_ref.items() if by_name else ():
        visible = (column for column in table.columns if (ref, column.name) not in roots)
        for column in filter(_is_comparable, visible):
            here = ColumnRef(ref, column.name)
            alike = by_figures.get((column.kind, _figures(here, profiles)), ()) if by_figures else ()
            rivals = dict.fromkeys(
                islice(chain(by_name.get(column.name.casefold(), ()), alike), _MOST_RIVALS)
            )
            found = (
                _suspect(catalog, here, rival, roots[rival], profiles)
                for rival in rivals
                if not (is_made_by_sql(here) and is_made_by_sql(rival))
            )
            yield from sorted(filter(None, found), key=lambda s: s.anchor is not None)[:_MOST_ORIGINALS]


def is_copy(suspect: Suspect, source: Source, catalog: Catalog) -> bool:
    """One query, which gives only counts. Raises `QueryError`."""
    sides = []
    for side, (ref, name) in enumerate((suspect.column, suspect.of)):
        table, dialect = catalog.by_ref[ref], catalog.dialect
        if may_never_end(source, catalog, table):
            raise QueryError("A recursive view may never end.")
        columns = [
            table.by_name[each] for each in (name, *([suspect.anchor[side]] if suspect.anchor else ()))
        ]
        texts = (dialect.column_as_text(f"_t.{dialect.dotted(column.path)}", column) for column in columns)
        cells = ", ".join(f"{text} AS _v{at}" for at, text in enumerate(texts))
        relation = next(affordable_scopes(source, catalog, table)).relation
        filled = f"_t.{dialect.dotted(columns[0].path)} IS NOT NULL"
        sides.append(f"SELECT {side} AS _side, {cells} FROM {relation} AS _t WHERE {filled}")
    counts = (f"COUNT(CASE WHEN {test} THEN 1 END)" for test in ("_least = 0", "_most = 1", "_least < _most"))
    sql = (
        f"SELECT {', '.join(counts)} FROM (SELECT MIN(_side) AS _least, MAX(_side) AS _most"
        f" FROM ({' UNION ALL '.join(sides)}) AS _u GROUP BY {'_v0, _v1' if suspect.anchor else '_v0'}) AS _r"
    )
    if source.bytes_left is not None and source.estimate(sql) > _SHARE_OF_THE_BUDGET * source.bytes_left:
        raise NotAffordable("it would leave too little for the profiles")
    [(ours, theirs, both)] = source.query(sql)
    # An outdated copy has little left in common. Pairs of small ids and few categories also agree by chance.
    return bool(both and both >= (0.8 if suspect.anchor else 0.2) * min(ours, theirs))


def _is_comparable(column: Column) -> bool:
    return column.kind in _COMPARABLE and len(column.path) == 1 and not column.repeated


def _figures(column: ColumnRef, profiles: Mapping[TableRef, Profile]) -> tuple[object, ...]:
    profile = profiles.get(column.table, Profile())
    figures = profile.columns.get(column.column)
    return (profile.rows, figures.distinct, figures.null_share) if figures and figures.distinct else ()


def _suspect(
    catalog: Catalog, column: ColumnRef, of: ColumnRef, root: Reason, profiles: Mapping[TableRef, Profile]
) -> Suspect | None:
    one, other = catalog.by_ref[column.table], catalog.by_ref[of.table]
    ours, theirs = _names(one), _names(other)
    shared = [name for name in theirs if name in ours]
    has_the_same_name = column.column.casefold() == of.column.casefold()
    if has_the_same_name and len(shared) >= _SAME_LAYOUT * max(len(ours), len(theirs)):
        return Suspect(column, of, None)
    if not root.is_decreed or (has_the_same_name and len(shared) < _SELECTION * min(len(ours), len(theirs))):
        return None
    anchors = [
        name
        for name in shared
        if name not in (column.column.casefold(), of.column.casefold())
        if _is_comparable(theirs[name]) and not (ours[name].policy_tagged or theirs[name].policy_tagged)
    ]
    measured = profiles.get(other.ref, Profile()).columns

    def distinct(name: str) -> int:
        return measured.get(theirs[name].name, ColumnProfile()).distinct or 0

    if not anchors:
        return Suspect(column, of, None) if len(ours) == 1 and has_the_same_name else None
    anchor = max(anchors, key=distinct)
    return Suspect(column, of, (ours[anchor].name, theirs[anchor].name))


def _names(table: Table) -> dict[str, Column]:
    return {column.name.casefold(): column for column in table.top_columns}
