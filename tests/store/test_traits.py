"""A column is taken for renamed only where its figures leave no doubt."""

import pytest

from reference_agent.catalog import ColumnProfile
from reference_agent.store.traits import renamed_columns, traits_of

KEY = traits_of("INT", ColumnProfile(0, 90, low="1", high="90"))
FLAG = traits_of("INT", ColumnProfile(0, 2, low="0", high="1", values=("0", "1")))
DAY = traits_of("DATE", ColumnProfile(0, 30, low="2025-01-01", high="2025-01-30"))


@pytest.mark.parametrize(
    ("before", "after", "renamed"),
    [
        ({"active": FLAG, "id": KEY}, {"live": FLAG, "id": KEY}, {"live": "active"}),
        (
            {"id": KEY, "active": FLAG},
            {"id": KEY, "deleted": FLAG},
            {},
        ),  # as a drop and an add would leave it
        ({"id": KEY, "active": FLAG}, {"id": KEY, "is_active": FLAG}, {"is_active": "active"}),
        ({"id": KEY, "day": DAY}, {"id": KEY, "sold": DAY}, {"sold": "day"}),
        ({"id": KEY, "day": DAY}, {"id": KEY, "sold": DAY, "sent": DAY}, {}),
        ({"day": DAY, "id": KEY}, {"number": KEY, "id": KEY}, {}),
    ],
)
def test_renamed_columns(before, after, renamed):
    assert renamed_columns(list(before), before, after) == renamed
