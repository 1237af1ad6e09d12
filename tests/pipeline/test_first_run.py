import duckdb
import pytest

from reference_agent.documents.joins.fields import joins_in
from reference_agent.okf import ids, links, markdown
from reference_agent.okf.bundle import Bundle
from tests.support.model_server import Call, Cut, Fail, Say, well_behaved

TABLES = ["tables/coupons", "tables/customers", "tables/orders"]
FOLDERS = ["datasets", "references", "references/joins", "tables"]


def test_one_call_a_concept_and_a_folder(team):
    report = team.enrich()
    assert team.asked == sorted(["datasets/shop", *TABLES, *FOLDERS])
    assert (report["model_calls"], report["input_tokens"], report["undescribed_columns"]) == (8, 800, 0)
    assert report["created"] == ["datasets/shop", "references/joins/customers__orders", *TABLES]
    orders = team.document("tables/orders")
    assert [h.title for h in markdown.headings(orders.body) if h.level == 1] == [
        *("Facts", "Schema", "Joins", "Common query patterns")
    ]
    assert list(orders.fields)[:6] == ["type", "resource", "title", "description", "tags", "generated"]
    assert orders.fields["generated"] == {
        "by": "reference_agent/gemini-flash-latest",
        "at": "2026-01-01T00:00:00Z",
    }
    assert (
        "| `status` | TEXT | Scripted meaning of status. | 0% | `paid` (75%), `refunded` (25%) |"
        in orders.body
    )
    assert "* [tables](tables/index.md) - What tables holds." in team.text("index")
    assert "* **Creation**: [tables/orders](tables/orders.md)" in team.text("log")


def test_the_dataset_comes_last_and_sees_the_descriptions(team):
    team.enrich()
    last = [request for request in team.model.requests if request.subject.startswith("Concept")][-1]
    assert last.subject == "Concept: datasets/shop"
    assert "Scripted description of orders." in last.first_message


def test_links_run_both_ways(team):
    team.enrich("--model", "none")
    concepts = Bundle(team.bundle).scan().concepts
    edges = {(a, b) for a, document in concepts.items() for b in links.edges(a, document, concepts, "0.3")}
    assert len(edges) == 10 and edges == {(b, a) for a, b in edges}
    assert team.asked == []


@pytest.mark.parametrize("version", ["0.1", "0.2", "0.3"])
def test_each_version_is_accepted_and_kept(team, outside_judge, version):
    team.enrich("--okf-version", version)
    team.enrich("--force")
    outside_judge(team.bundle)
    assert team.cli("lint", "--bundle", team.bundle).status == 0
    assert team.document("index").fields == {"okf_version": version}
    fields = team.document("tables/orders").fields
    assert ("timestamp" in fields, "generated" in fields) == (version == "0.1", version != "0.1")


def test_the_flag_converts_a_bundle(team):
    team.enrich("--okf-version", "0.1")
    team.append("tables/orders", "\n# Citations\n\n- https://example.com/orders\n")
    team.wait(days=1)
    team.enrich("--okf-version", "0.3")
    orders = team.document("tables/orders")
    assert (orders.fields["generated"]["at"], "timestamp" in orders.fields) == ("2026-01-01T00:00:00Z", False)
    assert [source["resource"] for source in orders.sources] == ["https://example.com/orders"]
    assert team.asked == []


def test_awkward_table_names_get_a_document_each(team, outside_judge):
    names = ["index", "log", "café", "my table", "con", "a/b", "x]y#z", "n" * 300]
    for name in names:
        team.sql(f'CREATE TABLE "{name}" (customer_id INTEGER REFERENCES customers)')
        team.sql(f'INSERT INTO "{name}" VALUES (1)')
    team.enrich()
    concepts = Bundle(team.bundle).scan().concepts
    assert set(names) <= {document.text("x-reference-agent-table") for document in concepts.values()}
    assert all(ids.is_safe(part) for concept_id in concepts for part in concept_id.split("/"))
    assert "broken" not in team.cli("lint", "--bundle", team.bundle).out
    outside_judge(team.bundle)
    before = team.files()
    team.enrich()
    assert team.files() == before


def test_a_name_that_clashes_by_case_does_not_move_the_first(tmp_path, cli):
    def enrich():
        ran = cli(
            "enrich",
            "--source",
            "files",
            "--dataset",
            tmp_path / "d",
            "--out",
            tmp_path / "b",
            "--model",
            "none",
        )
        assert ran.status == 0, ran
        concepts = Bundle(tmp_path / "b").scan().concepts
        return {
            d.text("x-reference-agent-table"): name
            for name, d in concepts.items()
            if name.startswith("tables/")
        }

    (tmp_path / "d").mkdir()
    (tmp_path / "d" / "Orders.csv").write_text("a,b\n1,2\n")
    (tmp_path / "d" / "items.csv").write_text("c,d\n1,2\n")
    assert enrich()["Orders"] == "tables/Orders"
    (tmp_path / "d" / "Orders.csv").rename(tmp_path / "d" / "orders.csv")
    found = enrich()
    assert found["Orders"] == "tables/Orders" and found["orders"].startswith("tables/orders-")


def test_awkward_columns_stay_one_row_each(team):
    team.sql(
        'CREATE TABLE odd ("a|b" TEXT, "c`d" "ARRAY<STRING>"); INSERT INTO odd VALUES (\'x|y\', \'<i>\')'
    )
    columns = [{"name": "a|b", "description": "Two\nlines | <b>bold</b>"}]
    team.answer("tables/odd", columns=columns, tags="one", title="</script>")
    team.enrich()
    odd = team.document("tables/odd")
    assert {name: markdown.plain(text) for name, text in team.columns("tables/odd").items()} == {
        "a|b": "Two lines | <b>bold</b>",
        "c`d": "",
    }
    assert not [node for node in markdown.nodes(odd.body) if "Html" in node.kind]
    assert (odd.fields["tags"], odd.fields["title"]) == (["one"], "</script>")


def test_what_the_guards_refuse_is_reported_and_lands_nowhere(team):
    team.answer(
        "tables/orders",
        overview="MARK1\n\n# Schema",
        columns=[{"name": "MARK2", "description": "x"}, {"name": "TOTAL", "description": "In euros."}],
        queries=[
            {"title": "Bad", "sql": "SELECT MARK3 FROM orders"},
            {"title": "Write", "sql": "DELETE FROM orders -- MARK4"},
            {"title": "Good", "sql": "SELECT SUM(total) FROM orders"},
        ],
        joins=[{"columns": ["id"], "table": "coupons", "to_columns": ["percent"]}],
    )
    report = team.enrich()
    assert team.asked.count("tables/orders") == 3
    dropped = " ".join(remark["message"] for remark in report["dropped"])
    assert all(piece in dropped for piece in ("overview", "MARK2", "Bad", "Write", "join of id"))
    assert team.holds("MARK") == [] and not team.path("references/joins/coupons__orders").exists()
    assert team.columns("tables/orders")["total"] == "In euros."
    assert "SELECT SUM(total) FROM orders" in team.text("tables/orders")
    assert report["undescribed_columns"] == 3


def test_a_repair_is_told_what_to_mend(team):
    def respond(request):
        call = well_behaved(request)
        if request.subject == "Concept: tables/orders" and request.turn == 1:
            call.args["columns"].append({"name": "totl", "description": "x"})
        return call

    team.model.respond = respond
    assert team.enrich()["dropped"] == []
    [repair] = [request for request in team.model.requests if request.turn == 2]
    assert "did you mean `total`" in repair.tool_results[0]


def test_a_proposed_join_lands_if_the_data_bears_it_out_and_then_stays(team):
    team.sql("CREATE TABLE gifts (giver INTEGER); INSERT INTO gifts SELECT customer_id FROM orders")
    team.answer("tables/gifts", joins=[{"columns": ["giver"], "table": "customers", "to_columns": ["id"]}])
    team.enrich()
    team.sql("ALTER TABLE customers ADD note TEXT")
    team.enrich("--model", "none")
    [join] = joins_in(team.document("references/joins/customers__gifts"))
    assert (join.origin.basis, join.match) == ("proposed", 1)
    assert all("customers__gifts.md" in team.text(name) for name in ("tables/gifts", "tables/customers"))


@pytest.mark.parametrize(
    "reply", [Say("No."), Cut("MALFORMED_FUNCTION_CALL"), Call("write_concept_doc"), Fail(500)]
)
def test_a_failed_concept_keeps_its_facts_and_is_done_next_time(team, reply):
    team.model.respond = lambda request: reply if request.subject == "Concept: tables/orders" else None
    report = team.enrich(status=1)
    assert [remark["subject"] for remark in report["failed"]] == ["tables/orders"]
    assert team.asked.count("tables/orders") > 1
    assert list(team.columns("tables/orders")) == ["id", "customer_id", "status", "total"]
    assert "Scripted" in team.text("tables/customers")
    team.model.respond = well_behaved
    team.enrich()
    assert team.asked == ["datasets/shop", "tables/orders"]


def test_a_bad_key_is_one_message(team):
    team.model.script(Fail(400, {"error": {"message": "API key not valid.", "status": "INVALID_ARGUMENT"}}))
    report = team.enrich("--concurrency", "1", status=1)
    assert (len(report["failed"]), report["model_calls"]) == (1, 1)
    assert len(report["created"]) == 5 and team.holds("stand-in-key") == []


def test_a_wide_table_is_described_in_batches(team):
    team.sql(f"CREATE TABLE wide ({', '.join(f'c{n} INTEGER' for n in range(300))})")
    team.enrich("--concept", "tables/wide")
    assert team.asked == ["tables/wide"] * 3
    assert team.columns("tables/wide") == {f"c{n}": f"Scripted meaning of c{n}." for n in range(300)}


def test_a_local_model_gets_room_for_the_table_s_columns_and_no_more(team):
    team.enrich("--concept", "tables/orders", "--model", "openai/small", "--model-url", team.model.url)
    fields = team.model.requests[0].schemas["write_concept_doc"]["properties"]
    assert fields["columns"]["maxItems"] == 4 and "maxLength" in fields["overview"]
    team.enrich("--concept", "tables/orders")
    assert "maxItems" not in team.model.requests[0].body and "maxLength" not in team.model.requests[0].body


def test_guidance_reaches_every_prompt(team, tmp_path):
    (tmp_path / "rules.md").write_text("Write in {French}.", encoding="utf-8-sig")
    team.enrich("--guidance", tmp_path / "rules.md")
    assert all("Write in {French}." in request.instruction for request in team.model.requests)


def test_private_values_reach_no_file_and_no_request_even_by_tools(team):
    team.sql("ALTER TABLE orders ADD memo TEXT; UPDATE orders SET memo = 'MARKER' || (id % 2)")
    looks = [
        Call(tool, concept_id=name)
        for tool in ("sample_rows", "read_concept_raw", "read_existing_doc")
        for name in ("tables/orders", "tables/customers")
    ]

    def respond(request):
        if not request.subject.startswith("Concept") or request.turn > 2:
            return None
        if request.turn == 1:
            return [*looks, Call("list_concepts", query="tier")]
        call = well_behaved(request)
        call.args["queries"] = [{"title": "Leak", "sql": "SELECT json_extract('{}', memo) FROM orders"}]
        return call

    team.model.respond = respond
    report = team.enrich("--private-column", "orders.memo")
    seen = " ".join(request.body for request in team.model.requests) + str(report)
    assert "refunded" in seen and "basic" in seen
    for value in ("MARKER", "@example.com"):
        assert value not in seen and team.holds(value) == []


def test_no_samples_keeps_every_value_out(team):
    team.enrich("--no-samples")
    seen = " ".join(request.body for request in team.model.requests)
    assert all(value not in seen and not team.holds(value) for value in ("refunded", "SPRING", "gold"))


def test_a_broken_view_does_not_stop_the_run(team):
    team.sql("CREATE TABLE t (a); CREATE VIEW broken AS SELECT a FROM t; DROP TABLE t")
    report = team.enrich(status=1)
    assert [remark["subject"] for remark in report["failed"]] == ["tables/broken"]
    assert "**Not measured:**" in team.text("tables/broken") and "Scripted" in team.text("tables/orders")


def test_a_description_in_the_source_outranks_the_model_s_unless_it_is_blank(team):
    team.database = team.database.with_suffix(".duckdb")
    with duckdb.connect(team.database) as database:
        database.execute("CREATE TABLE t (a INT, b INT); COMMENT ON TABLE t IS ' '")
        database.execute("COMMENT ON COLUMN t.a IS 'Theirs.'; COMMENT ON COLUMN t.b IS ' '")
    team.enrich("--source", "duckdb")
    assert team.columns("tables/t") == {"a": "Theirs.", "b": "Scripted meaning of b."}
    assert team.document("tables/t").text("description") == "Scripted description of t."
