"""Whether measurements bear a join out, or could be chance."""

from collections.abc import Mapping

from reference_agent.catalog import Catalog, Join, Kind, Profile, TableRef
from reference_agent.evidence.joins import names
from reference_agent.evidence.joins.by_name import parents_by_name
from reference_agent.evidence.joins.candidates import Candidate, Clue
from reference_agent.evidence.joins.columns import LARGE_INTEGER, ProfiledColumn, ProfiledTable
from reference_agent.evidence.joins.overlap import Overlap
from reference_agent.evidence.joins.parents import Parents
from reference_agent.okf.markup import percent

_FEW = 0.1
_HALF = 0.5
_MOST = 0.75
_NEARLY_ALL = 0.9
_LETTERS = 26
_CHANCE_OF_CODES = 1e-2
_CHANCE_OF_NUMBERS = 1e-5  # lower, since numbers are seldom spread evenly
_CHANCE_OF_STOPPING_SHORT = 1e-3
_MOST_DENSITY = 0.6
_FEWEST_SCATTERED_NUMBERS = 5
_FEWEST_FOR_A_ROLE = 8  # a `home_team` has many values; a `base_stat` of 1 to 5 fits any short table


def share_found(overlap: Overlap) -> float:
    """Of rows or of values, whichever is higher."""
    return max(overlap.matched_rows / (overlap.rows or 1), _share_of_values(overlap))


def holds(candidate: Candidate, overlap: Overlap) -> bool:
    """Whether the data gives what the clue leaves in doubt."""
    if not overlap.matched_values:
        return False
    child, clue, share = candidate.child, candidate.clue, share_found(overlap)
    distinctive = is_distinctive(overlap, child)
    if clue is Clue.VALUES:
        return distinctive and _share_of_values(overlap) >= _NEARLY_ALL
    is_whole_name = candidate.words >= len(child.name.stem)
    if clue is Clue.LIKENESS and candidate.words and not (is_whole_name or distinctive):
        return (
            share >= _NEARLY_ALL and overlap.matched_values >= _FEWEST_FOR_A_ROLE and _spreads(overlap, child)
        )
    if clue is Clue.NAME and (distinctive or (is_whole_name and not child.is_key)):
        return share >= _HALF
    if distinctive or (clue >= Clue.PART_OF_NAME and not child.is_key and not candidate.is_namesake_only):
        return share >= _MOST
    return share >= _NEARLY_ALL and (clue is not Clue.LIKENESS or _spreads(overlap, child))


def is_distinctive(overlap: Overlap, child: ProfiledColumn) -> bool:
    """Whether so many unrelated values would hardly all hit the parent's."""
    if child.kind in (Kind.UUID, Kind.BYTES):
        return True
    if child.kind is Kind.DATE or not overlap.matched_values:
        return False
    if not overlap.is_numeric:
        density = min(1.0, overlap.parent_values * _LETTERS**-overlap.length)
        return overlap.length > 1 and bool(density**overlap.matched_values <= _CHANCE_OF_CODES)
    if child.name.marker and child.span and child.span[0] >= LARGE_INTEGER and not child.is_unique:
        return True
    density = overlap.parent_values_within / overlap.width
    return (
        density <= _MOST_DENSITY
        and overlap.matched_values >= _FEWEST_SCATTERED_NUMBERS
        and bool(density**overlap.matched_values <= _CHANCE_OF_NUMBERS)
    )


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


def _share_of_values(overlap: Overlap) -> float:
    """One stray value is forgiven: 0, -1 or an empty text often stands for "none", in many rows."""
    return overlap.matched_values / max(overlap.values - 1, overlap.matched_values, 2)


def _spreads(overlap: Overlap, child: ProfiledColumn) -> bool:
    """References spread over their parent, whereas levels and flags meet only its first few rows."""
    if not overlap.is_numeric:
        return True
    if overlap.matched_values == 1 and overlap.values > 1:
        return False
    reached = overlap.parent_values_reached / overlap.parent_values
    enough = _HALF if child.name.marker == "id" else _MOST
    return reached >= enough or bool(reached**overlap.matched_values >= _CHANCE_OF_STOPPING_SHORT)
