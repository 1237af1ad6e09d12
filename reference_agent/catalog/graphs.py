"""Walking what leads to what: views to their inputs, columns to their parents, macros to those they call."""

from collections.abc import Callable, Collection, Hashable, Iterable, Iterator
from typing import TypeVar

Item = TypeVar("Item", bound=Hashable)
Name = TypeVar("Name", bound=str)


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


def in_order(items: Iterable[Item], before: Callable[[Item], Iterable[Item]]) -> Iterator[Item]:
    """The items and all that must come before them, each once. A cycle is cut anywhere."""
    seen, pending = set(), [(item, False) for item in reversed(list(items))]
    while pending:
        item, is_ready = pending.pop()
        if is_ready:
            yield item
        elif item not in seen:
            seen.add(item)
            pending += [(item, True), *((each, False) for each in before(item))]


def ways(
    start: Name, goals: Collection[Name], neighbours: Callable[[Name], set[Name]], longest: int, detour: int
) -> Iterator[list[Name]]:
    """From a table to any of the goals: the shortest ways, then those up to `detour` steps longer.

    No table on them is more than `longest` steps from a goal.
    """
    distances, ring = dict.fromkeys(goals, 0), set(goals)
    for steps in range(1, longest + 1):
        if start in distances and steps >= distances[start] + detour:
            break
        ring = set().union(*map(neighbours, ring)) - distances.keys()
        distances |= dict.fromkeys(ring, steps)

    def onward(way: list[Name], steps_left: int) -> Iterator[list[Name]]:
        if way[-1] in goals:
            yield from [] if steps_left else [way]
            return
        near = (table for table in neighbours(way[-1]) if distances.get(table, steps_left) < steps_left)
        for table in sorted(near, key=lambda table: (distances[table], table)):
            if table not in way:
                yield from onward([*way, table], steps_left - 1)

    if start in distances:
        for length in range(distances[start], distances[start] + detour + 1):
            yield from onward([start], length)
