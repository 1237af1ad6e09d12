"""One budget, of bytes or of slot time, for all the threads of a run."""

import threading
from math import ceil

from reference_agent.engines.protocol import NotAffordable

MIB = 2**20
MINIMUM_BILL = 10 * MIB  # for a query, and for each table that it reads


def most_billed(processed: int, tables: int) -> int:
    """The highest bill for these bytes: all may lie in one table, and each other one costs the minimum."""
    return max(ceil(processed / MIB) * MIB, MINIMUM_BILL) + MINIMUM_BILL * max(tables - 1, 0)


class Budget:
    def __init__(self, limit: int, flag: str, unit: str, per_unit: int) -> None:
        self.limit, self.spent = limit, 0
        self._flag, self._unit, self._per_unit = flag, unit, per_unit
        self._reserved = 0
        self._settled = threading.Condition()

    @property
    def left(self) -> int:
        return max(self.limit - self.spent, 0)

    def reserve(self, at_least: int, at_most: int) -> int:
        """Set aside as much of this range as is left. Running queries may cost less than feared, so wait."""
        with self._settled:
            while at_least <= self.left:
                if (amount := min(at_most, self.left)) <= self.left - self._reserved:
                    self._reserved += amount
                    return amount
                self._settled.wait()
            raise NotAffordable(
                f"it would cost at least {ceil(at_least / self._per_unit):,} {self._unit}, "
                f"and {self._flag} leaves {self.left // self._per_unit:,} {self._unit}"
            )

    def settle(self, reserved: int, billed: int) -> None:
        with self._settled:
            self._reserved -= reserved
            self.spent += billed
            self._settled.notify_all()
