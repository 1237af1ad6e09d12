"""The chat under `serve --query`, with a scripted model."""

import pytest

from tests.support import any_engine
from tests.support.model_server import Call
from tests.support.web_app import serving

CITED = [{"id": "tables/sales", "quote": "**SQL name:** `sales`"}]
TABLES = {
    "sales": (
        {"sale_id": "int", "total": "int", "email": "text", "deleted_at": "date"},
        [(n, n, f"zq{n}@mark.example", None if n % 10 else "2025-01-01") for n in range(1, 401)],
    )
}
ALL = "SELECT SUM(total) AS total FROM sales"
LIVE = f"{ALL} WHERE deleted_at IS NULL"


def answer(words, sql=None):
    return Call(
        "answer", known=True, text=f"{words}\n\n```sql\n{sql}\n```" if sql else words, citations=CITED
    )


@pytest.fixture
def served(request, cli, model_server, tmp_path):
    source = ("--source", "sqlite", "--dataset", any_engine.load(request, "sqlite", TABLES))
    assert cli("enrich", *source, "--out", tmp_path / "b", "--model", "none").status == 0
    return lambda *flags: serving(tmp_path / "b", "--writable", "--model", "gemini-test", *source, *flags)


def test_an_answer_has_its_table_and_findings_and_is_saved_without_them(served, model_server, tmp_path):
    def ask(*replies, **more):
        model_server.script(*replies)
        return app.events("What is the total of sales?", **more)[-1]

    with served("--query") as app:
        last = ask(Call("run_sql", sql=ALL), Call("run_sql", sql=LIVE), answer("It is 72,000."))
        assert "with the repair it is 72,000" in model_server.requests[1].body
        assert last["table"] == {"columns": ["total"], "rows": [["72000"]], "truncated": False}
        assert (LIVE in last["answer"], last["findings"]) == (True, [])
        saved = (tmp_path / "b" / f"{app.send('save', answer=last['key'])['saved']}.md").read_text()
        assert (LIVE in saved, "72,000" in saved, "72000" in saved) == (True, False, False)

        earlier = [{"question": "Total?", "answer": "It is 72,000."}]
        assert ask(answer("As I said, 72,000."), earlier=earlier)["key"] is None

        calls = len(model_server.requests)
        last = ask(*[answer("With the deleted ones.", ALL)] * 2)  # it hears of the finding once
        assert [each["rule"] for each in last["findings"]] == ["soft-delete"]
        assert (last["table"]["rows"], len(model_server.requests) - calls) == ([["80200"]], 2)

        private = "SELECT email FROM sales"
        last = ask(Call("run_sql", sql=private), *[answer("Here.", private)] * 3)
        assert (last["answer"], "table" in last, last["key"]) == ("Here.", False, None)
    assert "72000" not in app.log
    assert not any("mark.example" in request.body for request in model_server.requests)


def test_without_query_the_model_gets_no_rows(served, model_server):
    model_server.script(answer("It has not been run.", LIVE))
    with served() as app:
        last = app.events("What is the total of sales?")[-1]
    assert (LIVE in last["answer"], "table" in last) == (True, False)
    assert "run_sql" not in model_server.requests[0].tools
