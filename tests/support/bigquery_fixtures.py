"""The BigQuery emulator and the strict stand-in, both reached through the real client."""

import json
import signal
import socket
import uuid
from contextlib import contextmanager
from pathlib import Path

import pytest

from tests.support.billing_proxy import BillingProxy
from tests.support.loopback import free_port, running
from tests.support.needs import TOOLS
from tests.support.strict_bigquery.judged_emulator import JudgedEmulator

EMULATOR_PYTHON = TOOLS / "emulator" / "bin" / "python"
SNAPSHOT_KEYS = ("sampleRows", "shards", "sampleRowShards")


class Emulator:
    def __init__(self, url):
        from google.auth.credentials import AnonymousCredentials
        from google.cloud.bigquery import Client

        self.url = url
        self.client = Client("test-project", AnonymousCredentials(), client_options={"api_endpoint": url})
        self._snapshots = {}

    def new_dataset(self, *statements):
        """Create a dataset, run SQL in which `{d}` stands for it, and return its `P.D`."""
        dataset = f"test-project.d_{uuid.uuid4().hex[:12]}"
        self.client.create_dataset(dataset)
        for statement in statements:
            self.client.query_and_wait(statement.replace("{d}", dataset))
        return dataset

    def load_snapshot(self, path):
        """Load a file of REST Table resources with `sampleRows`, and return its `P.D`.

        Each is loaded once and then shared, so a test must not change it.
        """
        if path not in self._snapshots:
            snapshot = json.loads(Path(path).read_text())
            dataset = f"{snapshot['project']}.{snapshot['dataset']}"
            self.client.delete_dataset(dataset, delete_contents=True, not_found_ok=True)
            self.client.create_dataset(dataset)
            for table in snapshot["tables"]:
                for shard in table.get("shards", [""]):
                    self._load_table(table, shard)
            self._snapshots[path] = dataset
        return self._snapshots[path]

    def _load_table(self, table, shard):
        from google.cloud.bigquery import Table

        resource = {key: value for key, value in table.items() if key not in SNAPSHOT_KEYS}
        name = table["tableReference"]["tableId"]
        resource["tableReference"] = {**table["tableReference"], "tableId": name + shard}
        if table["type"] == "VIEW":
            # The emulator calls an alias that equals its array column's name ambiguous.
            query = table["view"]["query"]
            query = query.replace(f"transactions.{name} as {name}", f"UNNEST(transactions.{name}) AS u")
            resource["view"] = {**table["view"], "query": query.replace(f" {name}.", " u.")}
            del resource["schema"]
        created = self.client.create_table(Table.from_api_repr(resource))
        rows = table["sampleRows"]
        if shard:
            rows = [row for row, of in zip(rows, table["sampleRowShards"], strict=True) if of == shard]
        if rows:
            assert not self.client.insert_rows_json(created, rows)


@contextmanager
def serve_emulator():
    port = free_port()

    def listens():
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    command = [EMULATOR_PYTHON, "-P", Path(__file__).with_name("bigquery_emulator.py"), port]
    with running(command, listens, signal.SIGINT):
        yield Emulator(f"http://127.0.0.1:{port}")


@pytest.fixture(scope="session")
def bigquery_emulator():
    if not EMULATOR_PYTHON.exists():
        pytest.skip("the BigQuery emulator is not installed: run `make tools`")
    with serve_emulator() as emulator:
        yield emulator


@pytest.fixture
def judged_emulator(bigquery_emulator):
    """Fails the test if the emulator accepted a query that BigQuery would refuse."""
    with JudgedEmulator(bigquery_emulator.url) as judged:
        yield judged
    assert not judged.objections, judged.objections[0]


@pytest.fixture
def bigquery(bigquery_emulator, judged_emulator, monkeypatch):
    """The emulator, with the product pointed at it by way of the judge."""
    monkeypatch.setenv("BIGQUERY_EMULATOR_HOST", judged_emulator.url)
    return bigquery_emulator


@pytest.fixture
def billing_proxy(bigquery, judged_emulator, monkeypatch):
    """A proxy that bills, with the product pointed at it. `bigquery.client` still goes past it."""
    with BillingProxy(judged_emulator.url) as proxy:
        monkeypatch.setenv("BIGQUERY_EMULATOR_HOST", proxy.url)
        yield proxy


@pytest.fixture
def strict_bigquery(monkeypatch):
    """An empty strict stand-in, with the product pointed at it."""
    from tests.support.strict_bigquery.server import StrictBigQuery

    # It evaluates one query at a time before it answers, which on a busy machine can take long.
    for module in ("jobs", "source"):
        monkeypatch.setattr(f"reference_agent.engines.bigquery.{module}.REQUEST_SECONDS", 600)
    with StrictBigQuery() as server:
        monkeypatch.setenv("BIGQUERY_EMULATOR_HOST", server.url)
        yield server
