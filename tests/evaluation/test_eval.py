"""`eval`, with a scripted model. Its scores say nothing of any real one."""

import json
from datetime import UTC, date, datetime
from decimal import Decimal

import pytest
import yaml

from reference_agent.engines.sqlite.source import SQLiteSource
from reference_agent.pipeline.evaluation.results import same_result
from reference_agent.querying.cells import json_value
from tests.support.model_server import Call, Fail, Say

REFUNDED = "SELECT COUNT(*) FROM orders WHERE status = 'refunded'"
MISSPELT = REFUNDED.replace("refunded", "refund")
COUPONS = "SELECT code FROM coupons"


@pytest.fixture
def evaluate(team, tmp_path):
    team.enrich("--model", "none")

    def run(questions, *flags, name="questions.yaml"):
        entries = [{"question": text, "sql": sql, "by": "ignored"} for text, sql in questions.items()]
        (tmp_path / name).write_text(
            json.dumps(entries, indent="\t") if "json" in name else yaml.dump(entries)
        )
        source = ["--source", "sqlite", "--dataset", team.database]
        return team.cli("eval", tmp_path / name, "--bundle", team.bundle, *source, *flags)

    return run


def answering(sql):
    return Call("answer_with_sql", sql=sql)


def mending(request):
    """Misspells a value until it is told."""
    if "coupons" in request.subject:
        return answering("```sql\nSELECT percent, code AS name FROM coupons ORDER BY code DESC;\n```")
    return answering(REFUNDED if "Did you mean `refunded`" in "".join(request.tool_results) else MISSPELT)


@pytest.mark.parametrize("name", ["questions.yaml", "questions.json"])
def test_each_question_is_answered_twice_and_only_the_bundle_has_a_round_of_check(team, evaluate, name):
    team.model.respond = mending
    ran = evaluate(
        {"How many orders were refunded?": REFUNDED, "List the coupons.": COUPONS}, "--json", name=name
    )
    assert ran.status == 0 and ran.json["questions"] == 2
    assert ran.json["schema"] == {"right": 1, "wrong": 1, "input_tokens": 200, "output_tokens": 40}
    assert ran.json["bundle"] == {"right": 2, "wrong": 0, "input_tokens": 300, "output_tokens": 60}
    from_schema, from_bundle, _ = (r for r in team.model.requests if r.subject.startswith("Task: How many"))
    assert from_schema.first_message.count('"status":') == 3 and "100% match" not in from_schema.body
    assert "100% match" in from_bundle.body and from_bundle.tools == ["answer_with_sql"]


def test_with_query_the_model_sees_rows_and_no_query_runs_twice(team, evaluate, monkeypatch):
    ran_sql, real = [], SQLiteSource.run_untrusted
    monkeypatch.setattr(
        SQLiteSource, "run_untrusted", lambda s, sql, *a: ran_sql.append(sql) or real(s, sql, *a)
    )
    own = "SELECT code, percent FROM coupons"

    def respond(request):
        if "run_sql" not in request.tools:
            return answering(MISSPELT)
        return answering(f"{own};") if request.tool_results else Call("run_sql", sql=own)

    team.model.respond = respond
    ran = evaluate({"List the coupons.": COUPONS}, "--query", "--json")
    assert [ran.json[way]["right"] for way in ("schema", "bundle", "query")] == [0, 0, 1]
    assert len(ran_sql) == len(set(ran_sql)) == 3
    assert [r.turn for r in team.model.requests if "truncated" in "".join(r.tool_results)] == [2]
    assert "With queries: 1 of 1 right" in evaluate({"List the coupons.": COUPONS}, "--query").out
    assert evaluate({"List the coupons.": COUPONS}, "--json").json["query"] is None


def test_private_columns_are_compared_and_reach_nobody(team, evaluate):
    sql = "SELECT email FROM customers"
    team.model.respond = lambda r: (
        Call("run_sql", sql=sql) if "run_sql" in r.tools and r.turn == 1 else answering(sql)
    )
    ran = evaluate({"Which addresses?": sql}, "--query", "--json")
    assert [ran.json[way]["right"] for way in ("schema", "bundle", "query")] == [1, 1, 1]
    assert "private-column" in team.model.requests[-1].body
    assert not any("@example" in text for text in (ran.out, *(r.body for r in team.model.requests)))


def test_a_table_that_is_left_out_is_not_read(team, evaluate):
    ran = evaluate({"List the coupons.": COUPONS}, "--exclude", "coupons", "--json")
    assert "gold query failed" in ran.json["failed"][0]["message"]


def test_the_second_answer_stands_and_a_low_score_fails_the_job(team, evaluate):
    team.model.script(answering(MISSPELT))
    ran = evaluate({"Refunded orders?": REFUNDED}, "--min-accuracy", "80%")
    assert ran.status == 1 and len(team.model.requests) == 3
    assert MISSPELT in ran.out and REFUNDED in ran.out and "From the bundle: 0 of 1 right" in ran.out
    assert evaluate({"Refunded orders?": REFUNDED}).status == 0


def test_a_query_may_take_longer_than_an_example(team, evaluate, monkeypatch):
    monkeypatch.setattr("reference_agent.engines.unbilled.CHECK_SECONDS", 0.001)
    slow = "SELECT SUM(a.id * b.id * c.id * d.id) FROM orders a, orders b, orders c, coupons, customers d"
    team.model.script(answering(COUPONS))
    assert evaluate({"Slow?": slow}, "--json").json["failed"] == []


def test_a_gold_query_that_fails_is_reported_and_costs_no_call(team, evaluate):
    ran = evaluate({"Broken?": "SELECT nothing FROM orders"}, "--json")
    assert ran.status == 1 and "gold query failed" in ran.json["failed"][0]["message"]
    assert ran.json["bundle"]["wrong"] == ran.json["schema"]["wrong"] == len(team.model.requests) == 0


@pytest.mark.parametrize(
    "reply",
    [
        answering("DELETE FROM coupons"),
        answering("SELECT code FROM coupons; DROP TABLE coupons"),
        answering("SELECT id FROM customers WHERE email = 'someone'"),
        answering("SELECT json_extract('{}', email) FROM customers"),
        Say("I cannot."),
    ],
)
def test_an_answer_that_may_not_or_cannot_run_is_wrong_and_shows_no_private_value(team, evaluate, reply):
    before = team.database.read_bytes(), team.files()
    team.model.script(reply)
    ran = evaluate({"Which customers have coupons?": COUPONS}, "--json")
    [result] = ran.json["results"]
    assert ran.json["bundle"]["wrong"] == 1 and result["bundle"]["problem"]
    assert (team.database.read_bytes(), team.files()) == before
    assert not any("@example" in text for text in (ran.out, *(r.body for r in team.model.requests)))


@pytest.mark.parametrize("flags", [("--no-samples",), ("--private-column", "tier")])
def test_the_bundles_privacy_holds_without_being_repeated(team, evaluate, flags):
    team.model.script(answering(COUPONS))
    ran = evaluate({"Customers by tier?": COUPONS}, *flags)
    assert ran.status == 2 and "Run `enrich`" in ran.err
    team.enrich("--model", "none", *flags)
    assert evaluate({"Customers by tier?": COUPONS}).status == 0
    assert len(team.model.requests) == 2 and not any("basic" in r.body for r in team.model.requests)


def test_questions_that_the_server_fails_on_count_for_neither(team, evaluate):
    team.model.script(answering(COUPONS), answering(COUPONS), answering(COUPONS), Fail(401))
    ran = evaluate(dict.fromkeys("abc", COUPONS), "--concurrency", "1", "--json")
    assert ran.status == 1 and [each["subject"] for each in ran.json["failed"]] == ["b", "c"]
    assert [(ran.json[way]["right"], ran.json[way]["wrong"]) for way in ("schema", "bundle")] == [(1, 0)] * 2


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "a list"),
        ("- question: Why?", "entry 1 needs a text under `sql`"),
        ("- a: b\n- c: d: e", "line 2"),
    ],
)
def test_a_bad_file_is_refused_before_any_work(cli, tmp_path, text, cause):
    (tmp_path / "q.yaml").write_text(text)
    ran = cli("eval", tmp_path / "q.yaml", "--bundle", tmp_path, "--source", "sqlite", "--dataset", "gone")
    assert ran.status == 2 and cause in ran.err


@pytest.mark.parametrize(
    ("gold", "answer", "is_same"),
    [
        ([("a", 1), ("b", 2)], [(2, "x", "b"), (1, "y", "a")], True),
        ([("a", 1), ("b", 2)], [("a", 2), ("b", 1)], False),
        ([(1, 2), (2, 3), (3, 1)], [(2, 1), (3, 2), (1, 3)], True),
        ([("a", 1)], [("a",)], False),
        ([(1, 1)], [(1,)], False),
        ([(1,), (1,), (2,)], [(1,), (2,), (2,)], False),
        ([(2.675,), (10.5,)], [(Decimal("2.68"),), (Decimal("10.50"),)], True),
        ([(1234.56,)], [(1235,)], True),
        ([(1234.56,)], [(1234.61,)], False),
        ([(0.1 + 0.2,)], [(0.3,)], True),
        ([(0.4,)], [(0,)], False),
        ([(100_000_001,)], [(100_000_000,)], False),
        ([(1e30,)], [(1e30,)], True),
        ([(None,), (1,)], [(1.0,), (None,)], True),
        ([(None,)], [(0,)], False),
        ([(date(2024, 3, 1), 2024, True)], [(datetime(2024, 3, 1, tzinfo=UTC), "2024", 1)], True),
        ([("2024-03-01 10:00:00",)], [(datetime(2024, 3, 1, 10),)], True),
        ([(float("nan"),)], [(float("nan"),)], True),
        ([], [], True),
        ([], [(0,)], False),
    ],
)
def test_results_are_compared_without_order_further_columns_or_rounding(gold, answer, is_same):
    assert same_result(json_value(gold), json_value(answer)) == is_same


@pytest.mark.slow
def test_the_demos_twenty_questions_run(cli, model_server, tmp_path):
    kept = tmp_path / "kept"
    assert cli("demo", "--out", tmp_path / "bundle", "--keep", kept).status == 0
    gold = {each["question"]: each["sql"] for each in yaml.safe_load((kept / "questions.yaml").read_text())}
    model_server.respond = lambda request: answering(gold[request.subject.removeprefix("Task: ")])
    source = ["--source", "duckdb", "--dataset", kept / "shop.duckdb", "--schema", "*"]
    ran = cli("eval", kept / "questions.yaml", "--bundle", tmp_path / "bundle", *source, "--json")
    assert ran.status == 0 and ran.json["bundle"]["right"] == ran.json["schema"]["right"] == 20
    assert [request.tool_results for request in model_server.requests if request.turn > 1] == []


def test_bigquery_bills_the_queries_within_the_budget(cli, model_server, strict_bigquery, tmp_path):
    from tests.support.strict_bigquery.tables import GIB, table

    dataset = strict_bigquery.add("p.d", table("sales", "id INTEGER", rows=[(1,), (2,)], size=GIB))
    source = ["--source", "bq", "--dataset", dataset, "--bundle", tmp_path / "bundle"]
    assert cli("enrich", *source, "--model", "none").status == 0
    sql = "SELECT SUM(id) FROM `p.d.sales`"
    (tmp_path / "q.json").write_text(json.dumps([{"question": "Sum of sales?", "sql": sql}]))
    model_server.script(answering(sql.replace("SUM(id)", "SUM(id) AS total")))
    assert cli("eval", tmp_path / "q.json", *source, "--json").json["bundle"]["right"] == 1
    short = cli("eval", tmp_path / "q.json", *source, "--json", "--max-bytes", "1.5GiB").json
    assert "--max-bytes" in short["failed"][0]["message"] and short["bytes_billed"] <= 1.5 * GIB
    assert short["bundle"]["wrong"] == 0 and not strict_bigquery.refusals
