"""What the distillers share: who ran how much, and what they said last time."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import TypeVar

from reference_agent.catalog import Origin, TableRef
from reference_agent.catalog.claims import Claim
from reference_agent.catalog.words import split_words
from reference_agent.evidence.origins.history.tally import Runs, Variant

S = TypeVar("S")

_OFTEN = 3
_PLAIN_NAME = re.compile(r"[^\W\d]\w{0,40}")


@dataclass
class Support:
    """The queries in which something was seen."""

    runs: Runs = field(default_factory=Counter)
    shapes: set[str] = field(default_factory=set)

    def add(self, variant: Variant) -> None:
        self.runs.update(variant.runs)
        self.shapes.add(variant.shape)

    @property
    def recurs(self) -> bool:
        """What was written only once may be a blunder."""
        return len(self.runs) > 1 or self.runs.total() >= _OFTEN


class Habits:
    """A distiller is stricter with what is new than with what it said last time, so that chance, which
    differs from run to run, does not change the bundle."""

    def __init__(self, accounts: Iterable[str], claims: Iterable[Claim]) -> None:
        self.everything = Support()
        self.tables: dict[TableRef, Support] = defaultdict(Support)
        self._earlier: dict[TableRef, list[object]] = defaultdict(list)
        for claim in claims:
            if claim.origin is Origin.HISTORY:
                self._earlier[claim.table].append(claim.statement)
        self._user_names = set(_names_in(accounts))

    def earlier(self, table: TableRef, kind: type[S]) -> list[S]:
        return [statement for statement in self._earlier.get(table, ()) if isinstance(statement, kind)]

    def weight(self, support: Support, among: Support | None = None) -> float:
        """The share of an account's queries that have it, averaged so that each account counts once."""
        runs = (among or self.everything).runs
        return sum(count / runs[account] for account, count in support.runs.items()) / len(runs)

    def is_shared(self, support: Support) -> bool:
        """Whether it is more than one account's own way. A log of one account speaks for a whole team."""
        if len(self.everything.runs) == 1:
            return support.recurs
        return len(support.runs) > 1 or len(support.shapes) >= _OFTEN

    def may_publish(self, name: str) -> bool:
        """Of a name that a query made up, such as an alias."""
        said = split_words(name)
        stretches = {"".join(said[start:end]) for end in range(len(said) + 1) for start in range(end)}
        return bool(_PLAIN_NAME.fullmatch(name)) and self._user_names.isdisjoint(stretches)


def _names_in(accounts: Iterable[str]) -> Iterator[str]:
    """`ann.lee@example.org` gives `annlee`, `ann` and `lee`."""
    for account in accounts:
        local = account.partition("@")[0]
        names = ("".join(split_words(part)) for part in (local, *local.split(".")))
        yield from (name for name in names if len(name) > 2)
