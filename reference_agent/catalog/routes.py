"""The join planner: which steps lead from table to table, which of them are sound, and what they cost.

The viewer gets the moves as data. `viewer/js/join-paths.js` repeats only `Planner.routes`.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from heapq import heappop, heappush
from itertools import count, product
from math import log10
from typing import NamedTuple

from reference_agent.catalog import Join, TableRef
from reference_agent.catalog.knowledge import Knowledge
from reference_agent.catalog.layers import Layer
from reference_agent.catalog.traps import Trap, TrapKind

# Costs are whole numbers, so that every language adds them alike.
STEP = 1000
VIA_SHARED_PARENT = 1500  # up to a parent and down to another of its children
A_LAYER_DOWN = 500  # for each layer between the higher end and a table on the way
DETOUR = 1250  # how much more than the best route another may cost
MOST_ROUTES = 6

_VIA_ONLY_CHILD = 750  # a shared parent, of which one of the two is a mere extension
_VIA_SHARED_CHILD = 250
_ALL_ROWS_LOST = 500
_UNMEASURED = 500
_SMALL_TABLE = 100  # of two parents, the one with more rows tells more about a row
_CODE_LIST = 4  # columns at most, such as a key, a label and two dates
_FEW_ROWS = 3  # where chance gives fewer than these, it often gives none
_ONE_FOR_EACH_KEY = (TrapKind.VERSIONS, TrapKind.SNAPSHOT, TrapKind.DUPLICATES)


@dataclass(frozen=True)
class Step:
    join: Join
    forward: bool = True  # from child to parent

    @cached_property
    def directed(self) -> Join:
        """The join, starting at the table that the route has reached."""
        return self.join if self.forward else self.join.mirrored

    @property
    def cardinality(self) -> str:
        words = (self.join.cardinality or "").split("-")
        return "-".join(words if self.forward else reversed(words))


def steps_from(knowledge: Knowledge, here: TableRef) -> Iterator[Step]:
    """To the tables that are described and not deprecated. A self-join is taken only to the parent."""
    for join in knowledge.joins.get(here, ()):
        there = join.partner_of(here)
        if there in knowledge.catalog.by_ref and not knowledge.deprecated.get(there):
            yield Step(join, join.table == here)


def single_row_traps(knowledge: Knowledge, join: Join) -> list[Trap]:
    """Those of a parent with repeated keys that leave one row for each."""
    traps = knowledge.traps.get(join.to_table, ())
    return [t for t in traps if t.kind in _ONE_FOR_EACH_KEY and t.key and {*t.key} <= {*join.to_columns}]


def why_empty(knowledge: Knowledge, join: Join) -> str:
    """What shows that the join finds no rows, as a sentence; empty if nothing does."""
    if join.match is not None:
        is_empty = join.match == 0 and not join.scope
        return f"No row of `{join.table}` finds its `{join.to_table}`." if is_empty else ""
    for ref, names in join.ends:
        if table := knowledge.catalog.by_ref.get(ref):
            if knowledge.profile(table).rows == 0:
                return f"`{ref}` has no rows."
            for name in (name for name in names if knowledge.figures(table, name).null_share == 1):
                return f"`{ref}.{name}` is always null."
    return ""


class StepOverlap(NamedTuple):
    """How much of its two tables a step joins. What is not measured counts as all."""

    needed: float = 0  # the share of its first table that must be reached, for rows to be likely
    most: float = 1  # the share of its second table that has a partner
    gain: float = 1  # the share of that which is reached, for each share of the first


def overlap_of(knowledge: Knowledge, step: Step) -> StepOverlap:
    join, tables = step.join, knowledge.catalog.by_ref
    children, parents = (knowledge.profile(tables[ref]).rows for ref in (join.table, join.to_table))
    if not (children and parents and join.match) or join.scope:
        return StepOverlap()
    matched = max(join.match * (1 - _null_share(knowledge, join)), 1 / children)
    for_each_parent = matched * children / parents
    share = join.parent_share or 1  # which is rounded
    share = share if join.multiplies_rows else min(share, for_each_parent)
    kept, rows = (matched, children) if step.forward else (share, parents)
    # Shares that add up to over 1 must meet. Others meet by chance.
    needed = min(1 - kept, _FEW_ROWS / (kept * rows))
    figures = (share, max(share, for_each_parent)) if step.forward else (matched, matched)
    return StepOverlap(*(float(f"{each:.3g}") for each in (needed, *figures)))


def may_find_nothing(steps: Iterable[StepOverlap]) -> bool:
    """Whether a table on the way is reached at a few of its rows, and left from a few."""
    reached = 1.0
    for step in steps:
        if reached <= step.needed and reached < 1:
            return True
        reached = min(step.most, reached * step.gain)
    return False


def _null_share(knowledge: Knowledge, join: Join) -> float:
    child = knowledge.catalog.by_ref[join.table]
    return max(knowledge.figures(child, name).null_share or 0 for name in join.columns)


class Side(NamedTuple):
    """What a table is to one of its joins."""

    is_parent: bool = False
    has_one_child: bool = False
    apart: str = ""  # the children of two joins with the same word here have nothing to do with each other


def turn_cost(arriving: Side, leaving: Side) -> int | None:
    """Of passing through a table. None if that is unsound."""
    if not (arriving.is_parent and leaving.is_parent):
        return 0 if arriving.is_parent or leaving.is_parent else _VIA_SHARED_CHILD
    if arriving.apart and arriving.apart == leaving.apart:
        return None
    return _VIA_ONLY_CHILD if arriving.has_one_child or leaving.has_one_child else VIA_SHARED_PARENT


@dataclass(eq=False)
class Move:
    """A sound step, with all that the search needs."""

    step: Step
    start: TableRef
    end: TableRef
    costs: list[int]  # by the depth of the route's higher end
    leaves: Side
    arrives: Side
    overlap: StepOverlap
    not_next: list["Move"] = field(default_factory=list)  # since one move means the same as the two


class Planner:
    def __init__(self, knowledge: Knowledge) -> None:
        self.knowledge = knowledge
        live = sorted(ref for ref in knowledge.catalog.by_ref if not knowledge.deprecated.get(ref))
        self._closed = set(filter(self.why_not, live))
        steps = {ref: self._sound_steps(ref) for ref in live}
        self._apart = {ref: self._kept_apart(ref, found) for ref, found in steps.items()}
        self.leaving = {ref: list(map(self._move, found)) for ref, found in steps.items()}
        self._mark_shortcuts()

    def routes(self, start: TableRef, goal: TableRef) -> list[tuple[Move, ...]]:
        """The best, then those that mean something else and cost little more.

        Those that may find nothing come last.
        """
        if start == goal:
            return [(move,) for move in self.leaving.get(start, ()) if move.end == goal]
        level, order = min(self.depth(start), self.depth(goal)), count(1)
        waiting: list[tuple[int, int, tuple[Move, ...]]] = [(0, 0, ())]
        found, most, visits = list[tuple[Move, ...]](), float("inf"), Counter[object]()
        while waiting and waiting[0][0] <= most and len(found) < MOST_ROUTES:
            cost, _, route = heappop(waiting)
            here, last = (route[-1].end, route[-1]) if route else (start, None)
            if here == goal:
                found.append(route)
                most = min(most, cost + DETOUR)
                continue
            visits[place := (here, last and last.arrives)] += 1
            if visits[place] > MOST_ROUTES:
                continue
            passed = {start, *(move.end for move in route)}
            for move in self.leaving.get(here, ()):
                turn = turn_cost(last.arrives, move.leaves) if last else 0
                if turn is not None and move.end not in passed and not (last and move in last.not_next):
                    heappush(waiting, (cost + turn + move.costs[level], next(order), (*route, move)))
        return sorted(found, key=lambda route: may_find_nothing(move.overlap for move in route))

    def depth(self, ref: TableRef) -> int:
        """How far below the marts its layer is. 0 if it has none."""
        return Layer.MART.rank - self.knowledge.layers.get(ref, Layer.MART).rank

    def why_not(self, ref: TableRef) -> str:
        """Why no route leads to a table, as a sentence; empty if nothing speaks against it."""
        for trap in (trap for trap in self.knowledge.traps.get(ref, ()) if trap.kind is TrapKind.COPY):
            return f"`{ref}` is a copy: join {f'`{trap.of}`' if trap.of else 'its original'}."
        is_empty = self.knowledge.profile(self.knowledge.catalog.by_ref[ref]).rows == 0
        return f"`{ref}` has no rows." if is_empty else ""

    def _sound_steps(self, here: TableRef) -> list[Step]:
        """In a fixed order, and once each, though another tool's documents may repeat a join."""
        found: dict[tuple[object, str], Step] = {}
        for step in steps_from(self.knowledge, here):
            way = step.directed
            if self._closed.isdisjoint((here, way.to_table)) and not why_empty(self.knowledge, step.join):
                found.setdefault((way.identity, way.on), step)
        return [found[key] for key in sorted(found)]

    def _kept_apart(self, parent: TableRef, steps: Sequence[Step]) -> dict[bool, str]:
        """`Side.apart`, for joins with one child a parent and for the others.

        Customers and staff divide the addresses among them, and rows with the same code share only that.
        """
        joins = [step.join for step in steps if not step.forward]
        if _divide_the_parents(joins):
            return {True: "all", False: "all"}
        is_code_list = len(self.knowledge.catalog.by_ref[parent].columns) <= _CODE_LIST
        return {
            True: "single" * _divide_the_parents([j for j in joins if j.cardinality == "one-to-one"]),
            False: "many" * is_code_list,
        }

    def _move(self, step: Step) -> Move:
        join, way, knowledge = step.join, step.directed, self.knowledge
        tables, has_one_child = knowledge.catalog.by_ref, join.cardinality == "one-to-one"
        parent = Side(True, has_one_child, self._apart[join.to_table][has_one_child] if join.match else "")
        share = 1 - _null_share(knowledge, join) if step.forward else join.parent_share or 1
        kept = (join.match or 0) * share
        cost = STEP + (_UNMEASURED if join.match is None else _ALL_ROWS_LOST * (1 - kept))
        cost += _SMALL_TABLE / log10(10 + (knowledge.profile(tables[way.to_table]).rows or 0))
        depth = self.depth(way.to_table)
        costs = [round(cost) + A_LAYER_DOWN * max(depth - level, 0) for level in range(len(Layer))]
        leaves, arrives = (Side(), parent) if step.forward else (parent, Side())
        return Move(step, way.table, way.to_table, costs, leaves, arrives, overlap_of(knowledge, step))

    def _mark_shortcuts(self) -> None:
        """A refund's line's order is the refund's order, if both are found by its `order_id`."""
        between: dict[TableRef, dict[TableRef, list[Move]]] = defaultdict(lambda: defaultdict(list))
        for move in (move for moves in self.leaving.values() for move in moves if move.start != move.end):
            between[move.start][move.end].append(move)
        for ends in list(between.values()):
            for end, direct in ends.items():
                for middle in sorted(ends.keys() & between[end].keys()):
                    for first, second in product(ends[middle], between[middle][end]):
                        carried = {(a, d) for a, b in _pairs(first) for c, d in _pairs(second) if b == c}
                        if carried and any(carried <= _pairs(move) for move in direct):
                            first.not_next.append(second)


def _pairs(move: Move) -> set[tuple[str, str]]:
    join = move.step.join
    ends = (join.columns, join.to_columns) if move.step.forward else (join.to_columns, join.columns)
    return set(zip(*ends, strict=True))


def _divide_the_parents(joins: Sequence[Join]) -> bool:
    """Whether the figures allow that no parent has children by two of the joins. Shares are rounded."""
    shares = [join.parent_share or 1 for join in joins]
    return max(shares, default=1) < 1 and sum(shares) <= 1 + len(shares) / 200
