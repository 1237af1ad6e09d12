"""Questions to the engine about what no bundle can know. Each is asked only where the answer may matter."""

from collections.abc import Callable, Iterator

from reference_agent.findings import Finding
from reference_agent.querying.probes import division, emptied, joins, limits, literals
from reference_agent.querying.probes.parts import Probing

# A later one may rest on what an earlier one has found.
PROBES: tuple[Callable[[Probing], Iterator[Finding]], ...] = (
    literals.no_match,
    emptied.emptied,
    division.truncated,
    limits.limit_edge,
    joins.multiplied_rows,
    joins.dropped_rows,
)
