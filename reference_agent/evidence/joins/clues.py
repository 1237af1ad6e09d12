"""The kinds of evidence that suggest a join."""

from enum import Enum, auto


class Clue(Enum):
    """Why a join is suspected. The weaker the clue, the more the data must show."""

    NAME = auto()  # `customer_id` and `customers`
    PART_OF_NAME = auto()  # `billing_address_id` and `addresses`
    LIKENESS = auto()  # `cust_no` and `customers`
    ROLE = auto()  # `created_by` and `users`
    VALUES = auto()  # nothing but the shape of the values
    WHOLE_KEY = auto()  # the child has every column of the parent's key
