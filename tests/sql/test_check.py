"""`check` as people and agents use it, and its rules wherever else SQL enters a bundle."""

import asyncio
import io
import shutil

import pytest
from mcp import Client

import reference_agent
from reference_agent.agents.settings import ModelOptions
from reference_agent.lint.linting import lint
from reference_agent.okf.bundle import Bundle
from reference_agent.retrieval.library import Library
from reference_agent.serve.mcp_server import build_server
from reference_agent.serve.writer import Writer
from tests.support.model_server import Call

NAIVE = "SELECT COUNT(*) FROM products"
SCRIPT = """\
-- Größe of the range
SELECT COUNT(*)
FROM products;

CREATE TABLE big AS (
  SELECT id FROM orders
  WHERE status = 'payed'
);
-- check: ignore soft-delete, copy
SELECT COUNT(*) FROM products, big;
SELECT COUNT(*) FROM products; -- check: ignore soft-delete
INSERT INTO big (id) SELECT id FROM orders_old;
SELECT id
FROM orders WHERE (
"""
FOUND = [(3, "soft-delete"), (7, "unknown-value"), (12, "copy"), (14, "unreadable-sql")]


@pytest.fixture
def copy(shop, tmp_path):
    return shutil.copytree(shop, tmp_path / "bundle")


def test_a_finding_has_its_line_evidence_and_remedy_and_sets_the_status(shop, cli):
    ran = cli("check", NAIVE, "--bundle", shop, "--json")
    [finding] = ran.json["findings"]
    assert ran.status == 1 and ran.json.keys() == cli("lint", "--bundle", shop, "--json").json.keys()
    assert (finding["line"], finding["severity"], finding["rule"]) == (1, "warning", "soft-delete")
    assert finding["message"].endswith("20% are.") and finding["remedy"] == "Add `removed_at IS NULL`."
    assert cli("check", f"{NAIVE} WHERE removed_at IS NULL", "--bundle", shop).status == 0


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("ending", ["\n", "\r\n"])
def test_a_file_is_checked_statement_by_statement(shop, cli, tmp_path, encoding, ending):
    (tmp_path / "a.sql").write_bytes(SCRIPT.replace("\n", ending).encode(encoding))
    findings = cli("check", tmp_path, "--bundle", shop, "--json").json["findings"]
    assert [(each["line"], each["rule"]) for each in findings] == FOUND
    assert {each["path"] for each in findings} == {str(tmp_path / "a.sql")}


@pytest.mark.parametrize("inputs", [[], ["-"]])
def test_standard_input_is_read(shop, cli, monkeypatch, inputs):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(f"\n{NAIVE}".encode("utf-16"))))
    assert cli("check", *inputs, "--bundle", shop).out.startswith("<stdin>:2: warning: ")


@pytest.mark.parametrize("given", ["gone.sql", "my queries/gone.sql", "queries/gone"])
def test_a_missing_file_is_not_taken_for_sql(shop, cli, given):
    ran = cli("check", given, "--bundle", shop)
    assert ran.status == 2 and f"no file {given}" in ran.err


def test_what_cannot_be_checked_does_not_pass(shop, tmp_path):
    assert [finding.rule for finding in reference_agent.check(shop, " ")] == ["unreadable-sql"]
    with pytest.raises(reference_agent.UsageError, match="in parts"):
        reference_agent.check(shop, "SELECT 1;" * 200_000)
    (tmp_path / "note.md").write_text("---\ntype: Note\n---\n")
    with pytest.raises(reference_agent.UsageError, match="no table"):
        reference_agent.check(tmp_path, NAIVE)


def test_a_misspelt_table_is_suggested_although_it_was_not_read(library):
    [finding] = library.findings("SELECT * FROM adresses a JOIN plans p ON TRUE")
    assert finding.remedy == "Did you mean addresses?"


def test_a_deprecated_table_is_a_finding(copy):
    plans = copy / "tables" / "plans.md"
    plans.write_text(plans.read_text().replace("---\n", "---\nstatus: deprecated\n", 1))
    assert [each.rule for each in reference_agent.check(copy, "SELECT name FROM plans")] == [
        "deprecated-table"
    ]


def test_two_bundles_in_one_folder_are_kept_apart(shop, team, tmp_path):
    team.enrich("--model", "none")
    shutil.copytree(shop, tmp_path / "both" / "a")
    shutil.copytree(team.bundle, tmp_path / "both" / "b")
    for sql in ("SELECT customer_id FROM orders", "SELECT freight FROM orders"):
        assert reference_agent.check(tmp_path / "both", sql) == []
    assert reference_agent.check(tmp_path / "both", "SELECT customer_id, freight FROM orders")


def test_an_mcp_client_is_told_what_to_call_and_may_send_nulls(copy):
    library = Library(Bundle(copy))
    server = build_server(library, Writer(library, ModelOptions("none")))

    async def use():
        async with Client(server) as client:

            async def call(tool, **arguments):
                reply = await client.call_tool(tool, arguments)
                assert not reply.is_error, reply.content
                return reply.content[0].text

            assert client.instructions.index("`context` first") < client.instructions.index(
                "`check_sql` last"
            )
            assert "removed_at IS NULL" in await call("context", question="products", tokens=None)
            assert "[soft-delete]" in await call("check_sql", sql=NAIVE)
            assert "No findings" in await call("check_sql", sql="SELECT name FROM plans")
            assert (await call("search", query="orders", type=None, page=None)).startswith("- tables/orders")
            body = f"```sql\n{NAIVE}\n```"
            saved = await call("write_concept", id="range", title="A", description="B.", tags=None, body=body)
            assert saved.startswith("Saved") and "[soft-delete]" in saved
        (copy / "zebra.md").write_text("---\ntype: Zebra\n---\n")
        for mode in ("auto", "legacy"):
            async with Client(server, mode=mode) as client:
                assert "Zebra (1)" in client.instructions

    asyncio.run(use())


def test_lint_only_warns(copy, cli):
    (copy / "range.md").write_text("---\ntype: Note\n---\n\n```sql\nSELECT COUNT(*)\nFROM products\n```\n")
    ran = cli("lint", "--bundle", copy, "--json")
    [found] = (f for f in ran.json["findings"] if (f["path"], f["rule"]) == ("range.md", "misleading-sql"))
    assert (ran.status, found["severity"], found["line"]) == (0, "warning", 7)


@pytest.mark.parametrize("between", ["; ", ";\n", "; /* next */ ", ";;\n"])
def test_lint_and_check_divide_statements_alike(copy, between):
    sql = f"SELECT ';\n' FROM plans{between}SELECT nope FROM plans"
    (copy / "two.md").write_text(f"---\ntype: Note\n---\n\n```sql\n{sql}\n```\n")
    [linted] = (each for each in lint(copy) if each.rule == "unknown-sql-name")
    [checked] = reference_agent.check(copy, sql)
    assert linted.text == checked.text and "`nope`" in checked.message


def test_only_the_documented_comment_silences_a_rule(library):
    assert library.findings(f"{NAIVE} -- check: ignore soft-delete") == []
    assert library.findings(f"{NAIVE} -- noqa: soft-delete")


def test_ask_starts_from_the_context_and_only_warns(shop, cli, model_server):
    model_server.script(Call("answer", known=False, text=f"```sql\n{NAIVE}\n```", citations=[]))
    ran = cli("ask", "How many products are there?", "--bundle", shop, "--json")
    [request] = model_server.requests
    assert "removed_at IS NULL" in request.first_message.partition("</context>")[0]
    assert ran.status == 0 and NAIVE in ran.json["answer"] and "[soft-delete]" in ran.json["warnings"][0]
