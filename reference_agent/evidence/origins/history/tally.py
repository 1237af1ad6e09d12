"""Count a log's queries by shape and account, keeping nothing of them that is private."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain

from reference_agent.catalog import Dialect
from reference_agent.engines.history import OWN_MARK, LoggedQuery
from reference_agent.evidence.origins.history.literals import Literals
from reference_agent.evidence.origins.history.scanning import SLOT, scanner_for
from reference_agent.evidence.privacy.literals import MASK

Runs = Counter[str]  # by account
_Values = tuple[str, ...]
_Key = tuple[str, tuple[str, ...]]  # a shape, and its default dataset

_QUERY = re.compile(r"[( ]*(?:select|with|from)\b", re.IGNORECASE)
_STORED_QUERY = re.compile(
    r"(?:create\b.{1,2000}?\bas ?(?=[( ]*(?:select|with)\b)|insert\b.{1,2000}?(?=\(? ?\b(?:select|with)\b)"
    r"|declare\b.{1,200}?\bcursor\b.{1,20}?\bfor ?(?=[( ]*(?:select|with)\b))",
    re.IGNORECASE,
)
_OTHER_STATEMENT = re.compile(
    r"(?:alter|analyze|begin|call|close|comment|commit|copy|create|deallocate|declare|delete|describe|discard"
    r"|do|drop|end|execute|explain|export|fetch|grant|insert|lock|merge|pragma|prepare|refresh|release|reset"
    r"|revoke|rollback|savepoint|set|show|start|truncate|update|use|vacuum)\b",
    re.IGNORECASE,
)
# Our own queries, also those of a release that left no mark, and dbt's tests.
_NOT_A_HABIT = re.compile(
    rf'{re.escape(OWN_MARK)}| AS _(?:t|query)\b|"node_id": ?"(?:unit_)?test\.|dbt_internal_test'
)
_MASKED_BITS = re.compile(rf"\b[xXbB]{re.escape(MASK)}")  # which would not parse
_CONSTANT = 0.8  # a value that fills this share of a slot is part of the query, and no parameter
_MOST_VARIANTS = 16  # of one shape


@dataclass(frozen=True)
class Variant:
    """Queries that differ only in comments, spacing, and literals that are masked."""

    sql: str
    shape: str
    default_dataset: tuple[str, ...]
    runs: Runs
    lines: int  # of the log


class LogTally:
    def __init__(self, dialect: Dialect, literals: Literals) -> None:
        self.accounts: set[str] = set()
        self.unreadable = 0  # lines that are no SQL at first sight
        self._scanner, self._literals = scanner_for(dialect), literals
        self._runs: dict[_Key, dict[_Values, Runs]] = defaultdict(lambda: defaultdict(Counter))
        self._lines: Counter[_Key] = Counter()

    def add(self, logged: LoggedQuery) -> None:
        if not logged.sql.strip():
            self.unreadable += 1
        if not logged.runs or _NOT_A_HABIT.search(logged.sql):
            return
        for shape, written in self._scanner.shapes(logged.sql):
            if stored := _STORED_QUERY.match(shape):
                shape, written = shape[stored.end() :], written[stored[0].count(SLOT) :]
            if not _QUERY.match(shape):
                if not _OTHER_STATEMENT.match(shape):
                    self.unreadable += 1
                continue
            key, values = (shape, logged.default_dataset), tuple(map(self._literals.masked, written))
            self._runs[key][values][logged.account] += logged.runs
            self._lines[key] += 1
            self.accounts.add(logged.account)

    def variants(self) -> Iterator[Variant]:
        """A shape's lines are all given to its first variant."""
        for (shape, dataset), by_values in self._runs.items():
            lines = self._lines[shape, dataset]
            for values, runs in self._merged(by_values).items():
                pieces = zip(shape.split(SLOT), (*values, ""), strict=True)
                sql = _MASKED_BITS.sub(MASK, "".join(chain.from_iterable(pieces)))
                yield Variant(sql, shape.lower(), dataset, runs, lines)
                lines = 0

    def _merged(self, by_values: dict[_Values, Runs]) -> dict[_Values, Runs]:
        """Mask the parameters, such as the day of a report. Listed values stay, unless they are too many."""
        if len(by_values) == 1:
            return by_values
        slots: dict[int, Counter[str]] = defaultdict(Counter)
        for values, runs in by_values.items():
            for place, value in enumerate(values):
                slots[place][value] += runs.total()
        kept = [
            {v for v, n in slot.items() if n >= _CONSTANT * slot.total() or self._literals.is_listed(v)}
            for slot in slots.values()
        ]
        while True:
            merged: dict[_Values, Runs] = defaultdict(Counter)
            for values, runs in by_values.items():
                masked = tuple(v if v in stay else MASK for v, stay in zip(values, kept, strict=True))
                merged[masked].update(runs)
            if len(merged) <= _MOST_VARIANTS:
                return merged
            most_varied = max(range(len(kept)), key=lambda place: (bool(kept[place]), len(slots[place])))
            kept[most_varied] = set()
