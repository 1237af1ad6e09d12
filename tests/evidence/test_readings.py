"""Row counts, night after night, and which of them are odd."""

import random
from datetime import UTC, datetime, timedelta
from itertools import accumulate

import pytest

from reference_agent.catalog.measurements import Reading, Scale
from reference_agent.evidence.profile.readings import DETAILS_KEPT, READINGS_KEPT, extended, oddities

MONDAY = datetime(2026, 3, 9, 3, tzinfo=UTC)


def at(night):
    return (MONDAY + timedelta(night)).isoformat()


def told(counts):
    history, nights = (), []
    for night, rows in enumerate(counts):
        history, before = extended(history, Reading(at(night), rows)), history
        if history != before and list(oddities(history)):
            nights.append(night)
    return nights


def loads(*added):
    return list(accumulate([5000, *added]))


@pytest.mark.parametrize(
    ("counts", "nights"),
    [
        ([1000, 400, 1010], [1]),
        ([1000, 400, 410, 420, 430, 440, 1060], [1, 2, 3]),
        ([1000, 2000, 1010], [1]),
        ([1000, 900], []),
        ([6, 3, 9], []),
        ([0, 5000], []),
        ([40, 0, 41], [1]),
        (loads(*[100] * 8, -600, 800), [9]),
        (loads(*[100] * 8, 10, 190), [9]),
        (loads(*[100] * 8, 900, 100, 100), [9]),
        (loads(*[100] * 21, 600, 100), []),  # a month's end
        (loads(*[100, 100, 100, 100, 0, 0, 100] * 3), []),
        ([900, 910, 890, 900, 905, 300, 310] * 4, [5, 6]),  # the first weekend teaches the season
        ([round(900 * 0.9**n) for n in range(70)], []),
    ],
)
def test_odd_nights(counts, nights):
    assert told(counts) == nights


def test_any_history_stays_small():
    rng = random.Random(0)
    history = ()
    for night in range(300):
        steps = [rng.choice([0, 20]) + rng.randrange(5)] * (rows := rng.choice([0, 1, 30, 31, 500]))
        scale = Scale(rows, sum(steps), sum(step**2 for step in steps), max(steps, default=0))
        history = extended(history, Reading(at(night), rows, {"cost": scale} if rows else {}))
        assert all(message.endswith(".") for _, _, message in oddities(history))
        assert len(history) <= READINGS_KEPT + 1
        assert sum(bool(each.scales) for each in history) <= DETAILS_KEPT
