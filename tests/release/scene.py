"""What the frozen bundle was made from: a database, a handbook, and the moment of its last run."""

import sqlite3
import time
from contextlib import closing
from pathlib import Path

from tests.support.site_fixtures import Site, page

HERE = Path(__file__).parent
FROZEN_AT = 1_767_225_600  # 2026-01-01
PORT = 28_613  # the bundle's state knows a page by its address
SENTENCES = {
    "status": "An order counts as refunded once the money has left our account.",
    "table": "Orders of the wholesale branch are kept elsewhere.",
    "metric": "Net revenue is the total of all paid orders.",
    "join": "The promo of an order is the id of a coupon.",
}


def build_database(folder):
    with closing(sqlite3.connect(folder / "shop.sqlite")) as connection:
        connection.executescript((HERE / "shop.sql").read_text())
    return folder / "shop.sqlite"


def handbook():
    """The site, once another test run on this machine has let go of its port."""
    deadline = time.monotonic() + 60
    while True:
        try:
            return Site({"/orders.html": page("Orders", " ".join(SENTENCES.values()))}, port=PORT)
        except OSError:
            if time.monotonic() > deadline:
                raise
            time.sleep(0.2)
