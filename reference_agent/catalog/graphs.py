"""Walking what leads to what: views to their inputs, columns to their parents, macros to those they call."""

from collections.abc import Callable, Hashable, Iterable
from typing import TypeVar

Item = TypeVar("Item", bound=Hashable)


def reachable(starts: Iterable[Item], neighbours: Callable[[Item], Iterable[Item]]) -> list[Item]:
    """The starts and all that they lead to, each once and the nearest first. Cycles do no harm."""
    found = list(dict.fromkeys(starts))
    seen = set(found)
    for item in found:  # which grows meanwhile
        for neighbour in neighbours(item):
            if neighbour not in seen:
                seen.add(neighbour)
                found.append(neighbour)
    return found
