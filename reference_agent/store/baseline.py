"""What a run compares its results with. It is stored until a report has told the changes.

A run overwrites figures, verdicts and documents as it goes, so after a crash only this can show what changed.
"""

from contextlib import suppress
from dataclasses import dataclass, field

import msgspec

from reference_agent.catalog import Join, Profile, TableRef
from reference_agent.catalog.claims import Outcome
from reference_agent.okf.bundle import Bundle
from reference_agent.store.state import FOLDER, plain

_STORED = f"{FOLDER}/baseline.json"
# Its name while the run ends, so that `--commit` leaves it out, and yet it lasts until the report is out.
REPORTING = f"{FOLDER}/baseline.reporting.json"


@dataclass(frozen=True)
class BrokenQuery:
    concept: str
    problem: str
    value: str = ""  # the one that `problem` quotes, if any


@dataclass(frozen=True)
class TableBaseline:
    profile: Profile | None = None  # only what is compared, and only values that may still be shown
    traps: tuple[str, ...] | None = None  # their identities; None if it had no document
    outcomes: dict[str, Outcome] = field(default_factory=dict)  # by the claim's fingerprint
    is_dropped: bool = False
    dropped_columns: tuple[str, ...] = ()
    broken_queries: tuple[BrokenQuery, ...] = ()  # by its changes; the run may remove such a query
    reading: str = ""  # a mark of the last one in its history
    was_due: bool = False  # to be measured again
    is_tested: bool = True  # its joins, claims and traps have been measured since


@dataclass(frozen=True)
class Baseline:
    tables: dict[TableRef, TableBaseline] = field(default_factory=dict)
    weakened_joins: tuple[Join, ...] | None = None  # None once their changes are reported

    @classmethod
    def load(cls, bundle: Bundle) -> "Baseline":
        for path in (REPORTING, _STORED):
            with suppress(FileNotFoundError, ValueError):  # `State` would refuse a large warehouse's
                return msgspec.json.decode(bundle.locate(path).read_bytes(), type=cls)
        return cls()

    def save(self, bundle: Bundle) -> None:
        bundle.write(_STORED, self._as_json())
        forget_reported(bundle)

    def start_reporting(self, bundle: Bundle, rest: "Baseline") -> None:
        """`rest` is what the report will not cover."""
        bundle.write(REPORTING, self._as_json())
        if rest.tables:
            bundle.write(_STORED, rest._as_json())
        else:
            bundle.locate(_STORED).unlink(missing_ok=True)

    def _as_json(self) -> bytes:
        return msgspec.json.encode(plain(self)) + b"\n"


def forget_reported(bundle: Bundle) -> None:
    bundle.locate(REPORTING).unlink(missing_ok=True)
