"""What a query does with the tables that it reads. `tracing.py` fills these in, and the checks read them."""

from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import NamedTuple

from sqlglot import exp

from reference_agent.catalog import Column, Kind, Table


@dataclass(eq=False)
class Read:
    """One use of a table. A self-join has two, and so has a CTE that is used twice."""

    node: exp.Expr
    table: Table
    is_optional: bool = False  # on the right of a LEFT JOIN

    def fields(self, columns: Iterable[str]) -> frozenset["ReadColumn"]:
        return frozenset(ReadColumn(self, column) for column in columns)


class ReadColumn(NamedTuple):
    read: Read
    column: str

    @property
    def declared(self) -> Column | None:
        """None for one that no schema lists, such as `rowid`."""
        return self.read.table.by_name.get(self.column)

    @property
    def kind(self) -> Kind:
        return column.kind if (column := self.declared) else Kind.OTHER


Fields = frozenset[ReadColumn]


@dataclass(eq=False)
class Summary:
    """Rows that are no table's own: those of a grouping, a union or an UNNEST."""

    of: list["Grain"] = field(default_factory=list)  # those that a grouping or DISTINCT has merged
    keys: list["Value"] = field(default_factory=list)  # and by what


Grain = Read | Summary  # what one row stands for


class Term(NamedTuple):
    """An expression as it is written, for `evaluation.py`."""

    node: exp.Expr
    columns: Mapping[int, "Value"]  # what the names in it stand for, by the `id` of their nodes


@dataclass(frozen=True, eq=False)
class Value:
    """What an expression is made of."""

    fields: Fields = frozenset()  # all that it depends on in its own row, so none after an aggregate
    amounts: Fields = frozenset()  # those whose size it carries, also through a sum
    guards: Fields = frozenset()  # those that choose among its amounts, as in a CASE
    factors: Fields = frozenset()  # the amounts that it multiplies or divides by each other
    grains: frozenset[Grain] = frozenset()  # the rows that it comes from
    origin: ReadColumn | None = None  # the one column that it is, perhaps respelled
    respellings: tuple[exp.Expr, ...] = ()  # such as a cast or LOWER around `origin`, innermost first
    is_computed: bool = False  # over several rows: by an aggregate, a window or a subquery
    is_ranked: bool = False  # by a window
    is_share: bool = False  # divided by something computed
    node: exp.Expr | None = None  # where a function computes it
    term: Term | None = None  # where a select list computes it
    token: Hashable = field(default_factory=object)

    @property
    def identity(self) -> Hashable:
        return self.origin or self.token

    @property
    def copied(self) -> ReadColumn | None:
        """The column that it shows unchanged."""
        return None if self.respellings else self.origin


@dataclass(frozen=True)
class LiteralTest:
    """A value against literals, wherever in the query. `IN` counts as `=`."""

    node: exp.Expr
    value: Value
    operator: str  # =, <>, <, <=, >, >=, IS NULL or IS NOT NULL
    literals: tuple[str, ...] = ()


@dataclass(eq=False)
class Condition:
    """One of the tests, joined by AND, that a row must pass."""

    node: exp.Expr
    value: Value
    comparisons: tuple[LiteralTest, ...] = ()  # if that is all that it is; BETWEEN makes two
    sides: tuple[Value, ...] = ()  # if it equates two values that come from rows
    is_join: bool = True  # False where the sides meet through IN, which repeats no row
    term: Term | None = None  # none for USING, DISTINCT ON and the like
    place: int = 0  # among the query's conditions, of which inner ones come first
    spares: frozenset[Read] = frozenset()  # in the ON of an outer join: those whose rows stay if it fails
    is_in_outer_join: bool = False

    @property
    def origins(self) -> list[ReadColumn]:
        """Those of its `sides` that are one column each."""
        return [side.origin for side in self.sides if side.origin]


class Function(Enum):
    SUM = auto()
    AVERAGE = auto()  # or another statistic that every row weighs on
    COUNT = auto()
    MIN = auto()
    MAX = auto()
    OTHER = auto()

    @property
    def is_extreme(self) -> bool:
        return self in (Function.MIN, Function.MAX)


@dataclass(eq=False)
class SelectBlock:
    """One SELECT, with the joins of any plain subquery or CTE in its FROM."""

    grains: list[Grain] = field(default_factory=list)  # in the order written
    reads: list[Read] = field(default_factory=list)  # whose rows arrive with none merged
    outer: list[Grain] = field(default_factory=list)  # of the queries around it, fixed while it runs
    groups: list[Value] = field(default_factory=list)
    aggregates: list["Aggregate"] = field(default_factory=list)
    conditions_end: int | None = None  # the place of the first condition that comes after its WHERE

    def comes_after(self, condition: Condition) -> bool:
        return self.conditions_end is None or condition.place < self.conditions_end


@dataclass(frozen=True)
class Aggregate:
    node: exp.Expr
    function: Function
    value: Value  # empty for COUNT(*)
    block: SelectBlock
    is_distinct: bool = False
    partition: tuple[Value, ...] | None = None  # if it is a window
    argument: Term | None = None
    filters: tuple[Term, ...] = ()

    @property
    def groups(self) -> tuple[Value, ...]:
        return tuple(self.block.groups) if self.partition is None else self.partition

    @property
    def counts_repeats(self) -> bool:
        """Whether a row that comes twice changes it."""
        return self.function in (Function.SUM, Function.AVERAGE, Function.COUNT) and not self.is_distinct

    @property
    def reads(self) -> list[Read]:
        """Those whose rows it meets one by one. A window over groups meets none."""
        return [] if self.partition is not None and self.block.groups else self.block.reads


@dataclass
class Flow:
    reads: list[Read] = field(default_factory=list)
    conditions: list[Condition] = field(default_factory=list)
    comparisons: list[LiteralTest] = field(default_factory=list)
    aggregates: list[Aggregate] = field(default_factory=list)
    columns: list[tuple[exp.Column, Value]] = field(default_factory=list)  # each as written
    # Tested, grouped, ordered, aggregated or shown by name.
    used: set[ReadColumn] = field(default_factory=set)
    # Where all on the left are fixed, so is the one on the right. These hold identities and grains.
    dependencies: list[tuple[frozenset[Hashable], Hashable]] = field(default_factory=list)
    result: SelectBlock = field(default_factory=SelectBlock)  # the outermost SELECT
    grains: list[Grain] = field(default_factory=list)  # what one row of the result stands for
    shown: Fields = frozenset()  # in the result, by name or by a star
    named: Fields = frozenset()  # in the result, by name
    listed: list[Read] = field(default_factory=list)  # whose rows reach the result with none merged

    def add(self, condition: Condition) -> None:
        condition.place = len(self.conditions)
        self.conditions.append(condition)


def merged(values: Iterable[Value]) -> Value:
    """The value of an expression of which nothing is known but its parts."""
    parts = list(values)
    return Value(
        fields=frozenset().union(*[part.fields for part in parts]),
        amounts=frozenset().union(*[part.amounts for part in parts]),
        guards=frozenset().union(*[part.guards for part in parts]),
        factors=frozenset().union(*[part.factors for part in parts]),
        grains=frozenset().union(*[part.grains for part in parts]),
        is_computed=any(part.is_computed for part in parts),
        is_ranked=any(part.is_ranked for part in parts),
        is_share=any(part.is_share for part in parts),
    )
