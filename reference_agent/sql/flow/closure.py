"""All that follows from some items, by rules such as `a and b fix c`."""

from collections import deque
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence, Set
from typing import Any

Rules = Mapping[Hashable, Sequence[tuple[frozenset[Hashable], Hashable]]]  # by each item on the left


class Closure(Set[Hashable]):
    """It is worked out only as far as a question needs, since a long query has one for each aggregate."""

    def __init__(self, given: Iterable[Hashable], rules: Rules, known: frozenset[Hashable] = frozenset()):
        """All that follows from `known` alone must be in it."""
        self._rules, self._known = rules, known
        self._found = set(given) - known
        self._pending = deque(self._found)

    def __contains__(self, item: object) -> bool:
        while not self._has(item) and self._pending:
            self._follow()
        return self._has(item)

    def __iter__(self) -> Iterator[Hashable]:
        while self._pending:
            self._follow()
        return iter(self._found | self._known)

    def __len__(self) -> int:
        return sum(1 for _ in self)

    def __bool__(self) -> bool:
        return bool(self._found or self._known)

    def __ge__(self, other: Set[object]) -> bool:
        return all(item in self for item in other)

    @classmethod
    def _from_iterable(cls, items: Iterable[Any]) -> set[Any]:
        return set(items)

    def _has(self, item: object) -> bool:
        return item in self._found or item in self._known

    def _follow(self) -> None:
        for left, right in self._rules.get(self._pending.popleft(), ()):
            if not self._has(right) and all(map(self._has, left)):
                self._found.add(right)
                self._pending.append(right)
