"""Shares in words so coarse that a few new rows seldom change them."""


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


def roughly(share: float) -> str:
    """For a sentence that goes on with "of the rows"."""
    if share == 1:
        return "all"
    if coarse(share) == 0.99:
        return "nearly all"
    return percent(share) if share < 0.01 else f"about {percent(share)}"
