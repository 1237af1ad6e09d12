"""The shares beside a column's values add up."""

import random

import pytest

from reference_agent.catalog.shares import percents


@pytest.mark.parametrize(
    ("shares", "rest", "expected"),
    [
        ([0.74, 0.26], 0, "75% 25%"),
        ([1 / 3] * 3, 0, "34% 33% 33%"),
        ([0.42, 0.32, 0.22, 0.04], 0, "42% 32% 22% 4%"),
        ([0.996, 0.004], 0, "99% under 1%"),
        ([0.33, 0.33], 0.34, "33% 33%"),
        ([0.33, 0.23], None, "35% 25%"),
        ([0.33, 0.33, 0.33], None, "34% 33% 33%"),
    ],
)
def test_listed_shares(shares, rest, expected):
    assert " ".join(percents(shares, rest)) == expected


def test_any_shares_add_up_to_100_and_stay_near_the_truth():
    dice = random.Random(0)
    for _ in range(500):
        counts = sorted((dice.randint(26, 100) for _ in range(dice.randint(2, 25))), reverse=True)
        shares = [count / sum(counts) for count in counts]
        points = [int(text.removesuffix("%")) for text in percents(shares, 0)]
        assert sum(points) == 100
        assert points == pytest.approx([100 * share for share in shares], abs=5)
