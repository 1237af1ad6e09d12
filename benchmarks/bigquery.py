"""What a first run bills on the strict stand-in, which prices each field by its share of the sample rows."""

import tempfile

from benchmarks.figures import Figure, run_command
from tests.support.needs import SHARED_DATA
from tests.support.strict_bigquery.server import StrictBigQuery
from tests.support.strict_bigquery.tables import ga4

SHARD_BYTES = 40 * 2**20  # about that of the public dataset


def measure() -> list[Figure]:
    if not SHARED_DATA.is_dir():
        return []
    dataset, *shards = ga4(SHARED_DATA, SHARD_BYTES)
    with StrictBigQuery() as server, tempfile.TemporaryDirectory() as out:
        server.add(dataset, *shards)
        flags = ("--source", "bq", "--dataset", dataset, "--out", out, "--model", "none")
        run_command("enrich", *flags, env={"BIGQUERY_EMULATOR_HOST": server.url})
    ratio = server.billed / (SHARD_BYTES * len(shards))
    return [
        Figure("GA4, bytes billed for a first run against its size", ratio, "×", at_most=1.5),
        Figure("GA4, statements refused", len(server.refusals), at_most=0),
    ]
