"""The columns whose equal values are counted first, so that each value is looked at only once.

The answer decides what a profile costs, and none of its figures. So the first rows are enough to go by.
"""

from collections.abc import Sequence

from reference_agent.catalog import Kind
from reference_agent.engines.protocol import Source
from reference_agent.evidence.profile.queries import Probe

_FIRST_ROWS = 2_000
_FEWEST_ROWS = 10_000
_MOST_COLUMNS = 50  # each is a table of one join, of which MySQL takes 61
_MOST_ASKED = 500


def repeating(source: Source, probes: Sequence[Probe], relation: str, rows: float) -> set[Probe]:
    """Each of them is read by itself, so the relation must be cheap to read again."""
    if rows < _FEWEST_ROWS:
        return set()
    plain = [probe for probe in probes if not (probe.is_array or probe.is_huge or probe.unnests)]
    texts = [probe for probe in plain if probe.column.kind is Kind.TEXT][:_MOST_ASKED]
    if texts:  # groups of a text that never repeats would spill to disk
        cells = ", ".join(f"{p.dialect.exactly(p.value, p.column)} AS _v{i}" for i, p in enumerate(texts))
        counts = ", ".join(f"COUNT(*) - COUNT(DISTINCT _v{i})" for i in range(len(texts)))
        [row] = source.query(
            f"SELECT {counts} FROM (SELECT {cells} FROM {relation} AS _t LIMIT {_FIRST_ROWS}) AS _f"
        )
        # About so many repeat among the first rows if each value is in two of all the rows.
        fewest = max(_FIRST_ROWS**2 / rows, _FIRST_ROWS / 100)
        texts = [probe for probe, repeats in zip(texts, row, strict=True) if repeats >= fewest]
    others = [probe for probe in plain if probe.column.kind.is_number or probe.column.kind.has_day]
    return set([*texts, *others][:_MOST_COLUMNS])
