import shutil

import pytest

from tests.support.findings import note, reference
from tests.support.site_fixtures import page, pdf

CHURN = "Churn is the share of customers who left."
CENTS = "Amounts are in cents."


def term(title="Churn", body=CHURN, **more):
    return {"references": [reference(title, body, concepts=[], **more)]}


def test_an_empty_folder_becomes_a_wiki_and_only_new_files_are_read_again(shop):
    (shop.drop / "terms").mkdir()
    (shop.drop / "terms/churn rate.md").write_text(f"# Terms\n\n{CHURN}\n")
    (shop.drop / "money.pdf").write_bytes(pdf(CENTS))
    (shop.drop / "photo.png").write_bytes(b"\x89PNG")
    (shop.drop / ".secret.md").write_text("Not for reading.")
    shop.findings = {
        "terms/churn rate.md": term(kind="metric", sql="AVG(has_left)"),
        "money.pdf": term("Cents", CENTS),
    }
    dropped = {path: path.read_bytes() for path in shop.drop.rglob("*.*")}

    ran = shop.ingest()
    assert (ran.status, ran.json["created"]) == (0, ["references/cents", "references/metrics/churn"])
    assert [remark["subject"] for remark in ran.json["notices"]] == ["../drop/photo.png"]
    churn = shop.text("references/metrics/churn")
    assert "../../../drop/terms/churn rate.md" in churn
    assert "Not run" in churn
    assert str(shop.drop) not in str(shop.files())
    assert "broken" not in shop.lint().out
    assert {path: path.read_bytes() for path in shop.drop.rglob("*.*")} == dropped

    before = shop.files()
    shop.ingest()
    assert (shop.model.requests, shop.files()) == ([], before)
    (shop.drop / "new.txt").write_text("Something new.")
    shop.ingest()
    assert shop.asked == ["new.txt"]


def test_sql_is_checked_against_the_bundles_schemas_and_findings_survive_enrich(shop):
    shop.enrich("--no-web")
    (shop.drop / "a.md").write_text(CENTS)
    join = {"table": "orders", "columns": ["agent"], "to_table": "customers", "to_columns": ["id"]}
    shop.findings["a.md"] = {
        "notes": [note(CENTS, "amount")],
        "references": [
            reference("Revenue", CENTS, "metric", sql="SUM(amount)"),
            reference("Wrong", CENTS, "metric", sql="SUM(price)"),
            reference("Agent", CENTS, "join", join=join),
        ],
    }
    [dropped] = shop.ingest().json["dropped"]
    assert "price" in dropped["message"]
    assert "Not run: checked against the bundle's schemas" in shop.text("references/metrics/revenue")
    assert "unmeasured" in shop.text("references/joins/customers__orders")
    assert shop.lint().status == 0
    shop.enrich("--no-web", "--force")
    assert f"{CENTS}[^a-docs] |" in shop.text("tables/orders")
    assert "50% match (documented)" in shop.text("tables/orders")


def test_a_url_is_crawled(shop):
    shop.site.pages = {"/": page("Guide", links=["/a"]), "/a": page("A", CHURN)}
    shop.findings = {"/": {"follow": ["/a"]}, "/a": term()}
    assert shop.ingest(shop.site.url).json["created"] == ["references/churn"]


def test_the_bundle_is_never_its_own_input(shop):
    (shop.drop / "a.md").write_text(CHURN)
    shop.findings["a.md"] = term()
    shop.ingest(shop.drop.parent)
    shop.ingest(shop.drop.parent)
    assert shop.asked == []
    ran = shop.ingest(shop.bundle)
    assert (ran.status, "is the bundle itself" in ran.err) == (2, True)
    ran = shop.ingest(shop.bundle / "references")
    assert shop.asked == []
    assert [remark["message"] for remark in ran.json["notices"]] == [
        "Not read: it is part of the bundle."
    ] * 2


@pytest.mark.parametrize("name", ["raw", ".raw"])
def test_a_drop_folder_may_lie_inside_the_bundle(shop, name):
    raw = shop.bundle / name
    raw.mkdir(parents=True)
    dropped = {raw / "a.md": CHURN, raw / "index.md": "Our papers, in no order."}
    for path, text in dropped.items():
        path.write_text(text)
    shop.findings[f"{name}/a.md"] = term()
    assert shop.ingest(raw).json["created"] == ["references/churn"]
    assert f"resource: ../{name}/a.md" in shop.text("references/churn")
    assert {path: path.read_text() for path in raw.iterdir()} == dropped
    assert shop.lint().out == "0 errors, 0 warnings.\n"
    shop.ingest(raw)
    assert shop.asked == []


def test_a_bad_file_is_named_and_the_rest_is_read(shop):
    (shop.drop / "a.txt").write_bytes(bytes(range(256)))
    (shop.drop / "b.md").write_text(CHURN)
    ran = shop.ingest()
    assert (ran.status, shop.asked) == (1, ["b.md"])
    [failure] = ran.json["failed"]
    assert failure["subject"] == "../drop/a.txt"
    assert failure["message"].startswith("Not read: it is not text")


@pytest.mark.parametrize(
    ("text", "encoding", "flags"),
    [
        ("Отток: клиент не делал заказов девяносто дней.", "cp1251", []),
        ("Klientų ištikimybė", "cp775", ["--encoding", "cp775"]),
    ],
)
def test_a_document_is_read_in_its_encoding(shop, model_server, text, encoding, flags):
    (shop.drop / "a.txt").write_bytes(text.encode(encoding))
    shop.ingest(shop.drop, *flags)
    assert any(text in request.first_message for request in model_server.requests)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["missing"], "does not exist"),
        (["ftp://docs.test/a"], "no http(s) URL"),
        ([".", "--model", "none"], "needs a model"),
    ],
)
def test_what_cannot_start_writes_nothing(shop, arguments, cause):
    ran = shop.ingest(*arguments)
    assert (ran.status, cause in ran.err, shop.bundle.exists()) == (2, True, False)


@pytest.mark.parametrize(
    ("name", "concept_id", "column"),
    [
        ("google-ga4-v0.1", "tables/events_", "event_name"),
        ("google-stackoverflow-v0.2", "tables/users", "id"),
    ],
)
def test_another_tools_bundle_loses_no_line(shop, shared_data, name, concept_id, column):
    shutil.copytree(shared_data / "bundles" / name, shop.bundle, copy_function=shutil.copyfile)
    for folder in (shop.bundle, *shop.bundle.rglob("*/")):
        folder.chmod(0o755)
    before = shop.text(concept_id).partition("\n---\n")[2].splitlines()
    (shop.drop / "a.md").write_text(CHURN)
    metric = reference("Churn", CHURN, "metric", [concept_id], sql=f"COUNT({column})")
    shop.findings["a.md"] = {"notes": [note(CHURN, column, concept_id)], "references": [metric]}
    ran = shop.ingest()
    assert (ran.status, ran.json["dropped"]) == (0, [])
    assert f"`{column}`: {CHURN}" in shop.text(concept_id)
    assert set(before) <= set(shop.text(concept_id).splitlines())
