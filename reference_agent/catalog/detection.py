"""What a closer look at a table found, after its profile and its joins.

It is stored in a bundle's state, so it holds no private value, and a new field needs a default.
"""

from dataclasses import dataclass, field

from reference_agent.catalog.patterns import Patterns
from reference_agent.catalog.traps import Trap


@dataclass(frozen=True)
class Detected:
    withheld: str = ""  # a fingerprint of the schema and of what was private
    traps: tuple[Trap, ...] = ()
    patterns: Patterns = field(default_factory=Patterns)
    key: tuple[str, ...] = ()  # the last that a profile found unique, so that its loss is noticed
    unaffordable: int = 0  # suspicions that the budget left unconfirmed
    error: str = ""  # why others could not be confirmed
    starter: tuple[str, str] | None = None  # the title and SQL of a checked query that follows the traps
