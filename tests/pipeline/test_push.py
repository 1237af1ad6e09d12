"""`push` writes descriptions back, changes nothing else, and leaves `enrich` nothing to do."""

import copy
import json
import uuid
from contextlib import closing

import duckdb
import pytest

from reference_agent.engines import SourceOptions, open_source
from reference_agent.engines.writing import texts_of
from reference_agent.okf.bundle import Bundle
from reference_agent.pipeline import push as pushing
from tests.support.strict_bigquery.tables import field, table, view
from tests.support.team_fixtures import files_of

AWKWARD = 'It\'s "größer" \\ 100% %s {x}; -- 日本語 🙂'
SHOP = """
CREATE TABLE customers (id INT PRIMARY KEY, tier TEXT);
CREATE TABLE "Order Lines" (id INT PRIMARY KEY, customer_id INT REFERENCES customers (id), "a%b" INT);
CREATE VIEW tiers AS SELECT tier FROM customers;
INSERT INTO customers VALUES (1, 'gold'), (2, 'gold');
INSERT INTO "Order Lines" VALUES (1, 1, 5);
COMMENT ON COLUMN customers.id IS 'Theirs,
on two lines.';
"""
BIGQUERY_SHOP = (
    "CREATE TABLE `{d}.customers` (id INT64 OPTIONS (description = 'Theirs,\\non two lines.'), tier STRING)",
    "CREATE TABLE `{d}.Order Lines` AS SELECT 1 AS id, 1 AS customer_id",
    "CREATE VIEW `{d}.tiers` AS SELECT tier FROM `{d}.customers`",
)


class Shop:
    def __init__(self, cli, bundle, kind, dataset):
        self._cli, self.bundle, self.kind, self.dataset = cli, bundle, kind, str(dataset)

    def run(self, command, *flags, status=0):
        place = ("--bundle", self.bundle, "--source", self.kind, "--dataset", self.dataset)
        ran = self._cli(command, *place, "--json", *flags)
        assert ran.status == status, ran
        return ran.err if status == 2 else ran.json

    def push(self, *flags):
        changes = self.run("push", "--apply", *flags)["changes"]
        return {(change["concept"], change["column"]): change["action"] for change in changes}

    def said(self, name):
        with closing(open_source(self.kind, SourceOptions(self.dataset))) as source:
            return texts_of(source.read_catalog().by_ref[name])

    def edit(self, name, old, new):
        path = self.bundle / "tables" / f"{name}.md"
        assert old in path.read_text()
        path.write_text(path.read_text().replace(old, new))

    def assert_quiet_night(self):
        before = files_of(self.bundle)
        report = self.run("enrich")
        assert (report["model_calls"], report["bytes_billed"], report["notices"]) == (0, 0, [])
        assert files_of(self.bundle) == before and self.run("diff") == []

    def sql(self, script):
        if self.kind == "duckdb":
            with duckdb.connect(self.dataset) as connection:
                connection.execute(script)
        else:
            with pytest.importorskip("psycopg").connect(self.dataset) as connection:
                connection.execute(script)


@pytest.fixture
def shop(request, cli, tmp_path, model_server):
    def make(kind, *tables):
        if tables:
            dataset = request.getfixturevalue("strict_bigquery").add("p.d", *tables)
        elif kind == "bq":
            dataset = request.getfixturevalue("bigquery").new_dataset(*BIGQUERY_SHOP)
        else:
            dataset = request.getfixturevalue("postgres_url") if kind == "postgres" else tmp_path / "s.duckdb"
        made = Shop(cli, tmp_path / "bundle", kind, dataset)
        if kind != "bq":
            made.sql(SHOP)
        made.run("enrich")
        return made

    return make


def slow(kind):
    return pytest.param(kind, marks=pytest.mark.slow)


@pytest.mark.parametrize("kind", ["duckdb", slow("postgres"), slow("bq")])
def test_a_round_trip(shop, kind):
    shop = shop(kind)
    shop.edit("customers", "Scripted meaning of tier.", f"**Bold** and `code`.<br>{AWKWARD}")
    shop.run("enrich")
    before = files_of(shop.bundle)
    plan = shop.run("push")
    assert not plan["applied"] and shop.said("customers")["tier"] == "" and files_of(shop.bundle) == before

    assert shop.run("push", "--apply")["changes"] == plan["changes"]
    said = shop.said("customers")
    assert said["tier"].startswith("Bold and code.") and said["tier"].endswith(AWKWARD)
    assert said["id"] == "Theirs,\non two lines."
    assert said[""] == Bundle(shop.bundle).read("tables/customers.md").text("description")
    assert all(shop.said("tiers").values()) and all(shop.said("Order Lines").values())
    shop.assert_quiet_night()
    assert shop.push() == {}

    shop.edit("tiers", "Scripted meaning of tier.", "A person's word.")
    shop.edit("customers", "Theirs, on two lines.", "Better.")
    shop.run("enrich")
    assert "--overwrite" in shop.run("push")["notices"][0]["message"]
    assert shop.push() == {("tables/tiers", "tier"): "update"}
    assert shop.push("--overwrite") == {("tables/customers", "id"): "replace"}
    assert (shop.said("tiers")["tier"], shop.said("customers")["id"]) == ("A person's word.", "Better.")
    shop.assert_quiet_night()


def test_pushed_text_stays_the_tools_and_the_sources_own_is_not_sent_back(shop, model_server):
    from tests.support.model_server import well_behaved

    def reworded(request):
        call = well_behaved(request)
        for column in getattr(call, "args", {}).get("columns", ()):
            column["description"] = "Said anew."
        return call

    shop = shop("duckdb")
    shop.push()
    model_server.respond = reworded
    shop.run("enrich", "--concept", "tables/tiers")
    shop.sql("COMMENT ON COLUMN customers.id IS NULL; COMMENT ON COLUMN customers.tier IS 'A colleague'")
    shop.edit("customers", "Scripted meaning of tier.", "")
    assert shop.push() == {("tables/tiers", "tier"): "update"}
    assert shop.said("tiers")["tier"] == "Said anew."
    shop.edit("tiers", "Said anew.", "")
    assert shop.push("--overwrite") == {("tables/tiers", "tier"): "update"}
    assert (shop.said("tiers")["tier"], shop.said("customers")["tier"]) == ("", "A colleague")


@pytest.mark.parametrize("moment", ["before", "after"])
def test_an_interrupted_push_is_finished_by_the_next(shop, monkeypatch, moment):
    shop = shop("duckdb")
    shop.push("--include", "customers")
    shop.edit("customers", "Scripted meaning of tier.", "Edited.")
    write = pushing._Pusher.write

    class Interrupted:
        def __init__(self, writer):
            self._writer = writer

        def describe(self, table, decide):
            if table.name != "customers":
                return self._writer.describe(table, decide)
            decide(texts_of(table)) if moment == "before" else self._writer.describe(table, decide)
            raise OSError("Interrupted")

    with monkeypatch.context() as patch:
        patch.setattr(pushing._Pusher, "write", lambda self, w, *rest: write(self, Interrupted(w), *rest))
        with pytest.raises(json.JSONDecodeError):
            shop.run("push", "--apply", status=1)
    assert ("tables/tiers", "tier") in shop.push()
    assert shop.said("customers")["tier"] == "Edited." and shop.push() == {}
    assert shop.run("enrich")["model_calls"] == 0


def test_only_reviewed_tables(shop, cli):
    shop = shop("duckdb")
    assert cli("review", "tables/tiers", "--bundle", shop.bundle, "--by", "ann").status == 0
    assert {concept for concept, _ in shop.push("--reviewed-only")} == {"tables/tiers"}


def test_other_sources_are_refused(cli, tmp_path):
    ran = cli("push", "--bundle", tmp_path, "--source", "mysql", "--dataset", "mysql://127.0.0.1/shop")
    assert ran.status == 2 and "bq, duckdb, postgres" in ran.err


@pytest.mark.slow
def test_postgres_names_the_right_and_reads_a_concurrent_comment_again(shop, monkeypatch):
    shop = shop("postgres")
    owner, role = shop.dataset, f"r{uuid.uuid4().hex[:8]}"
    shop.sql(f"CREATE ROLE {role} LOGIN PASSWORD 'x'; GRANT SELECT ON ALL TABLES IN SCHEMA public TO {role}")
    shop.dataset = f"postgresql://{role}:x@{owner.partition('@')[2]}"
    assert "owner" in shop.run("push", "--apply", status=1)["failed"][0]["message"]

    shop.dataset, note = owner, pushing.Pushed.note_texts

    def meanwhile(self, table, present, *rest):
        if table.name == "customers" and not present["tier"]:
            shop.sql("COMMENT ON COLUMN customers.tier IS 'Meanwhile.'")
        note(self, table, present, *rest)

    monkeypatch.setattr(pushing.Pushed, "note_texts", meanwhile)
    assert ("tables/customers", "tier") not in shop.push()
    assert shop.said("customers")["tier"] == "Meanwhile." and shop.said("customers")[""]


@pytest.mark.slow
def test_bigquery_keeps_all_else_and_bills_nothing_afterwards(shop, strict_bigquery, monkeypatch):
    tagged = field(
        "code", "STRING", policyTags={"names": ["tag"]}, defaultValueExpression="'x'", maxLength="9"
    )
    fields = [field("n", "INTEGER"), field("box", "RECORD", tagged, field("size", "STRING"), mode="REPEATED")]
    shop = shop(
        "bq",
        table("t", fields, [{"n": 1}]),
        view("v", "n INTEGER", "SELECT n FROM p.d.t"),
        *(table(f"e_2024010{day}", "n INTEGER", [(1,)]) for day in (1, 2)),
    )
    shop.edit("t", "Scripted meaning of box.size.", "long " * 400)
    shop.run("enrich")
    strict_bigquery.may_update = False
    assert "roles/bigquery.dataEditor" in shop.run("push", "--apply", status=1)["failed"][0]["message"]
    strict_bigquery.may_update = True

    report = shop.run("push", "--apply")
    assert [notice["subject"] for notice in report["notices"]] == ["tables/e_"]
    stored = strict_bigquery.table("p.d.t")["schema"]["fields"][1]
    assert stored["fields"][0] == {**tagged, "description": "Scripted meaning of box.code."}
    assert stored["mode"] == "REPEATED" and len(stored["fields"][1]["description"]) == 1024
    shop.edit("t", "Scripted meaning of n.", "Again.")
    shop.run("enrich")
    assert shop.push() == {("tables/t", "n"): "update"}
    monkeypatch.setenv("SOURCE_DATE_EPOCH", "4000000000")
    shop.assert_quiet_night()

    shop.edit("t", "Again.", "Once more.")
    note = pushing.Pushed.note_texts

    def meanwhile(self, table, present, *rest):
        if present["n"] == "Again.":
            schema = copy.deepcopy(strict_bigquery.table("p.d.t")["schema"])
            schema["fields"][0]["description"] = "Meanwhile."
            strict_bigquery.patch("p.d.t", {"schema": schema})
        note(self, table, present, *rest)

    monkeypatch.setattr(pushing.Pushed, "note_texts", meanwhile)
    assert shop.push() == {} and shop.said("t")["n"] == "Meanwhile."
    assert shop.run("enrich")["bytes_billed"] > 0  # that change may have been to rows


def test_what_dbt_builds_is_skipped(shop, tmp_path):
    shop = shop("duckdb")
    node = {"resource_type": "model", "name": "tiers", "alias": "tiers", "schema": "main", "database": "s"}
    manifest = {"metadata": {"dbt_schema_version": "https://schemas.getdbt.com/dbt/manifest/v12.json"}}
    manifest["nodes"] = {
        "model.shop.tiers": {**node, "unique_id": "model.shop.tiers", "package_name": "shop"}
    }
    (tmp_path / "manifest.json").write_text(json.dumps(manifest))
    shop.run("enrich", "--dbt", tmp_path / "manifest.json")
    [notice] = shop.run("push", "--apply")["notices"]
    assert "export --format dbt" in notice["message"] and not any(shop.said("tiers").values())


@pytest.mark.slow
def test_a_materialized_view_on_bigquery_takes_only_its_own_description(shop):
    stored = {"type": "MATERIALIZED_VIEW", "materializedView": {"query": "SELECT n FROM p.d.t"}}
    shop = shop("bq", table("t", "n INTEGER", [(1,)]), table("m", "n INTEGER", [(1,)], **stored))
    assert [column for concept, column in shop.push() if concept == "tables/m"] == [None]
    [notice] = shop.run("push")["notices"]
    assert "materialized view" in notice["message"] and shop.push() == {}
