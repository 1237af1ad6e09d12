"""Whether the data bears out a join that the model proposes."""

from collections.abc import Mapping

from reference_agent.catalog import Catalog, Join, Kind, Profile, TableRef
from reference_agent.evidence.joins import names
from reference_agent.evidence.joins.by_name import parents_by_name
from reference_agent.evidence.joins.columns import ProfiledColumn, ProfiledTable
from reference_agent.evidence.joins.parents import Parents
from reference_agent.okf.markup import percent

_FEW = 0.1
_HALF = 0.5
_MOST = 0.75
_NEARLY_ALL = 0.9


def why_not_borne_out(join: Join, catalog: Catalog, profiles: Mapping[TableRef, Profile]) -> str:
    """What speaks against a measured proposal, as a sentence for the model; empty if nothing does."""
    if join.match is None:
        return f"It could not be measured: {join.unmeasured}."
    if (join.table, join.columns) == (join.to_table, join.to_columns) and not join.on:
        return "It joins a column to itself."
    if join.match < _HALF:
        return f"Only {percent(join.match)} of the rows of {join.table} find a match in {join.to_table}."
    child = ProfiledTable(catalog.by_ref[join.table], profiles.get(join.table, Profile()))
    parent = ProfiledTable(catalog.by_ref[join.to_table], profiles.get(join.to_table, Profile()))
    pairs = [
        (child.columns[a], parent.columns[b]) for a, b in zip(join.columns, join.to_columns, strict=True)
    ]
    if join.multiplies_rows and not any(column.is_unique for _, column in pairs):
        return f"{', '.join(join.to_columns)} is not unique in {join.to_table}: join to a table's key."
    if len(pairs) > 1 or pairs[0][0].kind is not Kind.INTEGER:
        return ""
    if _has_support(*pairs[0], join.match, catalog):
        return ""
    return f"Integers overlap by chance, and nothing else ties {join.columns[0]} to {join.to_table}."


def _has_support(child: ProfiledColumn, parent: ProfiledColumn, match: float, catalog: Catalog) -> bool:
    """Whether more than overlap and the model's word ties two integer columns together."""
    if child.is_measure:
        return False
    is_named = any(found.parent is parent for found in parents_by_name(child, Parents([parent.owner])))
    if is_named and child.name.marker:
        return True
    if match < _MOST or child.is_key or (child.is_own_identifier and child.is_unique):
        return False
    if parent.has_telling_integers and child.has_telling_integers:
        return True
    noun = child.name.noun
    if noun != parent.owner.noun and any(names.noun(names.entity(t.name)) == noun for t in catalog.tables):
        return False  # it is named after another table
    if is_named or child.is_ordinal or child.is_grade:
        return is_named
    uses_many = (child.figures.distinct or 0) >= _FEW * (parent.figures.distinct or 0)
    reads_as_reference = child.name.marker == "id" or child.name.stem[-1:] in (("by",), ("to",))
    return (reads_as_reference and uses_many) or (match >= _NEARLY_ALL and child.spreads_over(parent))
