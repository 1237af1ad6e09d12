"""A join that is worth a query, and why it is suspected."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum

from reference_agent.catalog import Join, Origin
from reference_agent.evidence.joins.columns import ProfiledColumn

Pairs = Sequence[tuple[ProfiledColumn, ProfiledColumn]]  # the child's and the parent's


class Clue(IntEnum):
    """The weaker the clue, the more the data must show."""

    VALUES = 0  # nothing but the shape of the values
    ROLE = 1  # `created_by` and `users`
    LIKENESS = 2  # `cust_no` and `customers`
    PART_OF_NAME = 3  # `user_id` and `auth_user`; or a column of the same name
    NAME = 4  # `customer_id` or `billing_customer_id`, and `customers`


@dataclass(frozen=True)
class Candidate:
    child: ProfiledColumn
    parent: ProfiledColumn
    clue: Clue
    words: int = 0  # how many words of the child's name point at the parent

    @property
    def strength(self) -> tuple[bool, int, Clue]:
        """`item_kinds` beats `kinds` for an `item_kind_id`, and so does `shop_item_kinds`."""
        return self.clue >= Clue.PART_OF_NAME, self.words, self.clue

    @property
    def join(self) -> Join:
        return join_on([(self.child, self.parent)])

    @property
    def is_namesake_only(self) -> bool:
        """Only the parent's column has the child's name, so the parent may be just another child."""
        return (
            self.clue is Clue.PART_OF_NAME
            and bool(self.parent.name.stem)
            and not self.parent.is_named_after_its_table
        )

    @property
    def has_same_name(self) -> bool:
        ours, theirs = self.child.name, self.parent.name
        is_same = (ours.noun, ours.marker) == (theirs.noun, theirs.marker)
        return is_same and self.child.column.name[-2:].casefold() == self.parent.column.name[-2:].casefold()


def join_on(pairs: Pairs) -> Join:
    columns, to_columns = (tuple(pair[side].column.name for pair in pairs) for side in (0, 1))
    return Join(pairs[0][0].owner.ref, columns, pairs[0][1].owner.ref, to_columns, Origin.DATA)
