"""A source that goes away fails the run, and the next run does the work."""

import shutil
import socket
import threading
from contextlib import closing, suppress
from urllib.parse import urlsplit

import pytest

from reference_agent.engines import QueryError, SourceOptions, open_source
from reference_agent.engines.bigquery.service import RETRY
from reference_agent.errors import SourceLost
from tests.support.any_engine import load
from tests.support.manifests import data_test, model, save_manifest
from tests.support.model_server import Call
from tests.support.team_fixtures import files_of

TABLES = {
    "customers": ({"id": "int", "tier": "text"}, [(at, "gold" if at % 3 else "basic") for at in range(40)]),
    "orders": (
        {"id": "int", "customer_id": "int", "total": "int", "deleted_at": "date"},
        [(at, at % 43, at * 3, None if at % 9 else "2025-01-02") for at in range(200)],
    ),
}
STAGES = ["Measuring tables", "Measuring joins", "Testing claims", "Looking for traps", "Checking starter"]


class Line:
    """Forwards a loopback port to a server's, until it is cut."""

    def __init__(self, url):
        self._listener, self._sockets, self.is_up = socket.create_server(("127.0.0.1", 0)), [], True
        self._port = urlsplit(url).port
        self.url = url.replace(f":{self._port}", f":{self._listener.getsockname()[1]}")
        threading.Thread(target=self._accept, daemon=True).start()

    def cut(self):
        self.is_up = False
        while self._sockets:
            with suppress(OSError), self._sockets.pop() as each:
                each.shutdown(socket.SHUT_RDWR)

    def close(self):
        self.cut()
        self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()

    def _accept(self):
        with suppress(OSError):
            while client := self._listener.accept()[0]:
                if not self.is_up:
                    client.close()
                    continue
                ends = client, socket.create_connection(("127.0.0.1", self._port))
                self._sockets += ends
                for pair in (ends, ends[::-1]):
                    threading.Thread(target=self._copy, args=pair, daemon=True).start()

    def _copy(self, source, target):
        with suppress(OSError):
            while data := source.recv(65_536):
                target.sendall(data)


def at_stage(monkeypatch, stage, action):
    """Act once, when the run begins that stage."""
    from reference_agent.pipeline import enrich

    waiting, enrich_as_usual = [action], enrich.enrich

    def progress(name, *figures):
        if name.startswith(stage) and waiting:
            waiting.pop()()

    monkeypatch.setattr(enrich, "enrich", lambda options, _, *rest: enrich_as_usual(options, progress, *rest))


def documents(bundle):
    return {path: data for path, data in files_of(bundle).items() if path.endswith(".md")}


@pytest.mark.parametrize("stage", STAGES)
@pytest.mark.parametrize("engine", ["postgres", "mysql"])
def test_a_server_that_goes_away(request, cli, tmp_path, monkeypatch, engine, stage):
    monkeypatch.setenv("SOURCE_DATE_EPOCH", "1767225600")
    dataset, bundle, summary = load(request, engine, TABLES), tmp_path / "bundle", tmp_path / "night.md"
    rule = data_test("expression_is_true", "orders", expression="total >= id")
    schema = "public" if engine == "postgres" else urlsplit(dataset).path[1:]
    flags = ("--model", "none", "--json", "--summary", summary, "--dbt-schema", f"main={schema}")
    flags += ("--dbt", save_manifest(tmp_path, model("orders"), rule))
    with closing(Line(dataset)) as line:
        command = ("enrich", "--source", engine, "--dataset", line.url, "--out", bundle, *flags)
        assert cli(*command).json["totals"] == {"tables": 2, "joins": 1, "traps": 2}
        undisturbed = documents(bundle)
        shutil.rmtree(bundle)

        at_stage(monkeypatch, stage, line.cut)
        ran = cli(*command)
        assert ran.status == 1
        assert ran.json["failed"][0]["message"].startswith("The source can no longer be read")
        assert summary.read_text().startswith("## The run stopped early")

        line.is_up = True
        assert cli(*command).status == 0
        assert documents(bundle) == undisturbed


@pytest.mark.parametrize("engine", ["postgres", "mysql"])
def test_a_connection_that_was_dropped_while_idle_is_replaced(request, engine):
    with (
        closing(Line(load(request, engine, TABLES))) as line,
        closing(open_source(engine, SourceOptions(line.url))) as source,
    ):
        line.cut()
        line.is_up = True
        assert source.query("SELECT count(*) FROM orders") == [(200,)]


@pytest.mark.parametrize(
    ("engine", "sql"),
    [("postgres", "SELECT pg_terminate_backend(pg_backend_pid())"), ("mysql", "KILL CONNECTION_ID()")],
)
def test_a_session_that_the_server_ends_is_no_fault_of_the_query(request, engine, sql):
    url = request.getfixturevalue(f"{engine}_url")
    with closing(open_source(engine, SourceOptions(url))) as source, pytest.raises(SourceLost):
        source.query(sql)


@pytest.mark.parametrize("stage", ["Measuring joins", "Looking for traps"])
def test_a_sqlite_file_that_is_overwritten(request, cli, tmp_path, monkeypatch, stage):
    database = tmp_path / load(request, "sqlite", TABLES)
    whole = database.read_bytes()
    command = ("enrich", "--source", "sqlite", "--dataset", database, "--out", tmp_path / "bundle")
    at_stage(monkeypatch, stage, lambda: database.write_bytes(b"?" * len(whole)))
    assert cli(*command, "--model", "none").status == 1
    database.write_bytes(whole)
    assert cli(*command, "--model", "none", "--json").json["totals"] == {"tables": 2, "joins": 1, "traps": 2}


def test_a_duckdb_file_that_is_cut_short(request, tmp_path):
    database = tmp_path / load(request, "duckdb", TABLES)
    with closing(open_source("duckdb", SourceOptions(str(database)))) as source, pytest.raises(SourceLost):
        database.write_bytes(b"")
        source.query("SELECT sum(total) FROM orders")


def test_the_models_examples_and_rules_are_not_refused_for_it(team):
    whole = team.database.read_bytes()
    team.answer("tables/orders", queries=[{"title": "Takings", "sql": "SELECT SUM(total) FROM orders"}])
    respond = team.model.respond

    def overwrite_and_respond(request):
        team.database.write_bytes(b"?" * len(whole))
        return respond(request)

    team.model.respond = overwrite_and_respond
    assert team.enrich(status=1)["dropped"] == []
    team.database.write_bytes(whole)
    team.model.respond = respond
    team.enrich()
    assert "Takings" in team.text("tables/orders")


@pytest.mark.parametrize("stage", ["Measuring joins", "Looking for traps"])
def test_bigquery_that_stops_answering(bigquery_emulator, billing_proxy, cli, tmp_path, monkeypatch, stage):
    for module in ("jobs", "source"):
        monkeypatch.setattr(f"reference_agent.engines.bigquery.{module}.RETRY", RETRY.with_timeout(0.1))
    numbers = "UNNEST(GENERATE_ARRAY(1, 200)) AS n"
    dataset = bigquery_emulator.new_dataset(
        f"CREATE TABLE `{{d}}.customers` AS SELECT n AS id FROM {numbers}",
        "CREATE TABLE `{d}.orders` AS SELECT n AS id, MOD(n, 40) + 1 AS customer_id, "
        f"IF(MOD(n, 9) = 0, DATE '2025-01-02', NULL) AS deleted_at FROM {numbers}",
    )
    command = ("enrich", "--source", "bq", "--dataset", dataset, "--out", tmp_path / "b", "--model", "none")
    at_stage(monkeypatch, stage, lambda: setattr(billing_proxy, "failures", 10_000))
    assert [each["subject"] for each in cli(*command, "--json").json["failed"]] == ["source"]
    billing_proxy.failures = 0
    assert cli(*command, "--json").json["totals"] == {"tables": 2, "joins": 1, "traps": 1}


def test_a_join_whose_own_query_fails_is_a_failure(team, monkeypatch):
    def too_slow(*arguments):
        raise QueryError("The query did not finish.")

    with monkeypatch.context() as patch:
        query = "reference_agent.engines.unbilled.UnbilledSource.query"
        at_stage(patch, "Measuring joins", lambda: patch.setattr(query, too_slow))
        failed = team.enrich("--model", "none", status=1)["failed"]
    assert "orders.customer_id = customers.id was not measured" in failed[0]["message"]
    assert team.enrich("--model", "none")["failed"] == []


def test_eval_counts_no_answer_as_wrong_for_it(team, tmp_path):
    team.enrich("--model", "none")
    sql = "SELECT SUM(total) FROM orders"
    (questions := tmp_path / "questions.yaml").write_text(
        "".join(f"- {{question: {text}, sql: {sql}}}\n" for text in ("First", "Second", "Third"))
    )

    def respond(request):
        if "Second" in request.subject:
            team.database.write_bytes(b"?" * 20_000)
        return Call("answer_with_sql", sql=f"{sql} AS o")

    team.model.respond = respond
    source = ("--source", "sqlite", "--dataset", team.database)
    ran = team.cli("eval", questions, "--bundle", team.bundle, *source, "--concurrency", 1, "--json")
    assert (ran.status, ran.json["schema"]["right"], ran.json["schema"]["wrong"]) == (1, 1, 0)
    assert [each["subject"] for each in ran.json["failed"]] == ["Second", "Third"]
