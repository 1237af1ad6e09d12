"""Whether measurements bear a join out, or could be chance."""

from collections.abc import Mapping

from reference_agent.catalog import Catalog, Join, Kind, Profile, TableRef
from reference_agent.evidence.joins import names
from reference_agent.evidence.joins.by_name import parents_by_name
from reference_agent.evidence.joins.clues import Clue
from reference_agent.evidence.joins.overlap import Overlap
from reference_agent.evidence.joins.parents import Parents
from reference_agent.evidence.joins.sides import LARGE_INTEGER, End, side_of
from reference_agent.evidence.joins.vocabulary import GRADES
from reference_agent.okf.markup import percent

_FEW = 0.1
_HALF = 0.5
_MOST = 0.75
_NEARLY_ALL = 0.9
_LETTERS = 26
_CHANCE_OF_CODES = 1e-2
_CHANCE_OF_NUMBERS = 1e-5  # lower, since numbers are seldom spread evenly
_CHANCE_OF_A_HUDDLE = 1e-3
_FEWEST_SCATTERED_NUMBERS = 5


def holds(clue: Clue, overlap: Overlap, child: End) -> bool:
    """Whether the data gives what this clue leaves in doubt."""
    if not overlap.matched_values:
        return False
    by_rows = overlap.matched_rows / overlap.rows
    # One stray value is forgiven: 0, -1 or an empty text often stands for "none", in many rows.
    by_values = overlap.matched_values / max(overlap.values - 1, overlap.matched_values, 2)
    share = max(by_rows, by_values)
    if clue is Clue.WHOLE_KEY:
        return by_rows >= _NEARLY_ALL
    distinctive = _is_distinctive(overlap, child)
    if clue is Clue.VALUES:
        return distinctive and by_values >= (_NEARLY_ALL if _is_numeric(overlap) else _MOST)
    if distinctive or (clue is Clue.NAME and not child.is_key):
        return share >= _HALF
    if clue is Clue.PART_OF_NAME and not child.is_key:
        return share >= _MOST
    if clue is Clue.LIKENESS and _is_huddled(overlap, child):
        return False
    return share >= _NEARLY_ALL


def why_not_borne_out(join: Join, catalog: Catalog, profiles: Mapping[TableRef, Profile]) -> str:
    """What speaks against a measured proposal, as a sentence for the model; empty if nothing does."""
    if join.match is None:
        return f"It could not be measured: {join.unmeasured}."
    if (join.table, join.columns) == (join.to_table, join.to_columns):
        return "It joins a column to itself."
    if join.match < _HALF:
        return f"Only {percent(join.match)} of the rows of {join.table} find a match in {join.to_table}."
    child = side_of(catalog.by_ref[join.table], profiles)
    parent = side_of(catalog.by_ref[join.to_table], profiles)
    pairs = [(child.ends[a], parent.ends[b]) for a, b in zip(join.columns, join.to_columns, strict=True)]
    if join.cardinality in ("one-to-many", "many-to-many") and not any(end.is_unique for _, end in pairs):
        return f"{', '.join(join.to_columns)} is not unique in {join.to_table}: join to a table's key."
    if len(pairs) > 1 or pairs[0][0].kind is not Kind.INTEGER:
        return ""
    if _has_support(*pairs[0], join.match, catalog):
        return ""
    return f"Integers overlap by chance, and nothing else ties {join.columns[0]} to {join.to_table}."


def _has_support(child: End, parent: End, match: float, catalog: Catalog) -> bool:
    """Whether more than overlap and the model's word ties two integer columns together."""
    if child.is_measure:
        return False
    is_named = any(end is parent for end, _ in parents_by_name(child, Parents([parent.side])))
    if is_named and child.name.marker:
        return True
    if match < _MOST or child.is_key or (child.is_own_identifier and child.is_unique):
        return False
    if parent.has_telling_integers and child.has_telling_integers:
        return True
    noun = child.name.noun
    if noun != parent.side.noun and any(names.noun(names.entity(t.name)) == noun for t in catalog.tables):
        return False  # it is named after another table
    if (
        is_named
        or child.is_ordinal
        or (not child.name.marker and not GRADES.isdisjoint(child.name.stem[-1:]))
    ):
        return is_named
    uses_many = (child.figures.distinct or 0) >= _FEW * (parent.figures.distinct or 0)
    return (child.reads_as_reference and uses_many) or (match >= _NEARLY_ALL and child.spreads_over(parent))


def _is_numeric(overlap: Overlap) -> bool:
    return overlap.matched_numbers == overlap.matched_values


def _is_distinctive(overlap: Overlap, child: End) -> bool:
    """Whether so many unrelated values would hardly all hit the parent's."""
    if child.kind in (Kind.UUID, Kind.BYTES):
        return True
    if child.kind is Kind.DATE:
        return False
    if not _is_numeric(overlap):
        density = min(1.0, overlap.parent_values * _LETTERS**-overlap.length)
        return overlap.length > 1 and bool(density**overlap.matched_values <= _CHANCE_OF_CODES)
    if child.name.marker and child.span and child.span[0] >= LARGE_INTEGER and not child.is_unique:
        return True
    density = overlap.parent_values_within / overlap.width
    return (
        density <= _HALF
        and overlap.matched_values >= _FEWEST_SCATTERED_NUMBERS
        and bool(density**overlap.matched_values <= _CHANCE_OF_NUMBERS)
    )


def _is_huddled(overlap: Overlap, child: End) -> bool:
    """References spread over their parent; levels and flags meet only its first few rows."""
    if not _is_numeric(overlap):
        return False
    reached = overlap.parent_values_reached / overlap.parent_values
    is_flag = overlap.matched_values == 1 and overlap.values > 1
    enough = _HALF if child.name.marker == "id" else _MOST
    return is_flag or (reached < enough and bool(reached**overlap.matched_values < _CHANCE_OF_A_HUDDLE))
