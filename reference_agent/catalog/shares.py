"""Shares in words so coarse that a few new rows seldom change them."""

from collections.abc import Sequence


def coarse(share: float) -> float:
    """To the nearest 1% below 5%, to the nearest 5% above. Never all or none unless it is so."""
    if share in (0, 1):
        return share
    if share < 0.01:
        return 0.005
    return round(share, 2) if share < 0.05 else min(round(round(share * 20) / 20, 2), 0.99)


def percent(share: float) -> str:
    rounded = coarse(share)
    return "under 1%" if 0 < rounded < 0.01 else f"{rounded:.0%}"


def percents(shares: Sequence[float], rest: float | None) -> list[str]:
    """Of one column's values. With `rest`, the share of its other rows, they add up to 100.

    Without it they add up to no more. Only coarse shares go in, so the result changes as seldom as they do.
    """
    shares = [coarse(share) for share in shares]
    points = [round(100 * share) if share >= 0.01 else 0 for share in shares]
    due = 100 - round(100 * (rest or 0)) - points.count(0) // 2
    # Those that were rounded to 5% share the difference. The commonest gain first, and lose last.
    rough = sorted((at for at, each in enumerate(points) if each >= 5), key=lambda at: -points[at])
    rough = rough or sorted((at for at, each in enumerate(points) if each), key=lambda at: -points[at])
    lacking = due - sum(points)
    if rough and (rest is not None or lacking < 0) and abs(lacking) <= 2.5 * len(points) + 1:
        part, more = divmod(lacking, len(rough))
        for place, at in enumerate(rough):
            points[at] = max(1, min(points[at] + part + (place < more), 99 if points[1:] else 100))
    return [f"{each}%" if each else "under 1%" for each in points]


def roughly(share: float) -> str:
    """For a sentence that goes on with "of the rows"."""
    if share == 1:
        return "all"
    if coarse(share) == 0.99:
        return "nearly all"
    return percent(share) if share < 0.01 else f"about {percent(share)}"
