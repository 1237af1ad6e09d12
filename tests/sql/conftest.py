from contextlib import closing
from pathlib import Path

import pytest

from reference_agent.catalog import Origin
from reference_agent.catalog.traps import Trap, TrapKind
from reference_agent.okf.bundle import Bundle
from reference_agent.retrieval.library import Library
from tests.support.query_pairs import scripted_bundle

TRAPS = {
    "accounts": [Trap(TrapKind.USUAL_FILTER, ("is_test",), filter="NOT is_test")],
    "products": [Trap(TrapKind.SOFT_DELETE, ("removed_at",), "removed_at IS NULL", evidence="20% are.")],
    # As a person would write it, with no more than the columns.
    "balances": [Trap(TrapKind.SNAPSHOT, ("month_end", "balance"), origin=Origin.PERSON)],
    "tiers": [
        Trap(TrapKind.VERSIONS, ("since", "until", "is_now"), filter="is_now", key=("account_id",)),
        Trap(TrapKind.PLACEHOLDER, ("until",), values=("9999-12-31",)),
    ],
    "visits": [
        Trap(TrapKind.PLACEHOLDER, ("minutes",), values=("-1",)),
        Trap(TrapKind.ENCODED_TIME, ("at_ms",), encoding="epoch milliseconds"),
    ],
    "attempts": [
        Trap(TrapKind.SOFT_DELETE, ("removed_at",), "removed_at IS NULL"),
        Trap(TrapKind.REPEATED_AMOUNT, ("order_total", "order_id"), key=("order_id",)),
    ],
    "regions": [Trap(TrapKind.ROLLUP, ("region", "sales", "visitors"), values=("all",))],
    "orders_old": [Trap(TrapKind.COPY, of="orders")],
    **{table: [] for table in ("plans", "addresses", "orders", "lines", "returns")},
}


@pytest.fixture(scope="package")
def shop(tmp_path_factory):
    """A bundle with declared keys and stated traps. Tests that change it work on a copy."""
    return scripted_bundle(Path(__file__).with_name("shop.sql"), tmp_path_factory.mktemp("shop"), TRAPS)


@pytest.fixture(scope="package")
def library(shop, tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("cache")))
        library = Library(Bundle(shop))
    with closing(library):
        yield library
