"""An engine's values as JSON values."""

import json
import math
import sys
from collections.abc import Mapping, Sequence
from datetime import date, time, timedelta
from decimal import Decimal
from typing import Any


def json_value(value: Any) -> Any:
    """A number that JSON lacks becomes text."""
    if value is None or isinstance(value, int | str):
        return value
    if isinstance(value, float):
        return value if math.isfinite(value) else json.dumps(value)
    if isinstance(value, Decimal):
        return _decimal(value)
    if isinstance(value, date | time):
        return value.isoformat()
    if isinstance(value, timedelta):
        return f"-{-value}" if value.days < 0 else str(value)
    if isinstance(value, bytes | bytearray | memoryview):
        return f"0x{value.hex()}"
    if isinstance(value, Mapping):
        return {as_text(json_value(key)): json_value(inner) for key, inner in value.items()}
    if isinstance(value, list | tuple):
        return [json_value(each) for each in value]
    return str(value)


def as_text(cell: Any) -> str:
    return cell if isinstance(cell, str) else json.dumps(cell, ensure_ascii=False)


def first_rows(rows: Sequence[list[Any]], characters: int) -> list[list[Any]]:
    """As many whole rows as fit into so much JSON."""
    for place, row in enumerate(rows):
        if (characters := characters - len(as_text(row)) - 2) < 0:
            return list(rows[:place])
    return list(rows)


def _decimal(number: Decimal) -> int | float | str:
    """A number must stay one, or it could not be compared. So a fraction keeps only a float's digits."""
    if not number.is_finite() or abs(number.adjusted()) > sys.float_info.max_10_exp - 1:
        return str(number)
    return int(number) if number == number.to_integral_value() else float(number)
