"""A data dictionary on its way in, through `ingest`, and out, through `export --format csv`."""

import csv
import io
import random

import openpyxl
import pytest

from reference_agent.formats.dictionary import checksum, dictionary_bytes, read_dictionary

CLEAN = "table,column,description\norders,total,In café euros.\norders,,One row an order.\n"


@pytest.fixture
def shop(team):
    team.file = team.bundle.parent / "dictionary.csv"

    def ingest(content=None, file=team.file, status=0):
        if content is not None:
            file.write_bytes(content if isinstance(content, bytes) else content.encode())
        team.model.requests.clear()
        ran = team.cli("ingest", file, "--bundle", team.bundle, "--json")
        assert (ran.status, team.model.requests) == (status, []), ran
        return ran.json

    def export(file=team.file):
        ran = team.cli("export", "--bundle", team.bundle, "--format", "csv", "--out", file)
        assert ran.status == 0, ran
        rows = csv.DictReader(io.StringIO(file.read_bytes().decode("utf-8-sig"), newline=""))
        return {(row["table"], row["column"]): row for row in rows}

    def fill_in(rows, texts):
        with team.file.open("w", encoding="utf-8", newline="") as file:
            writer = csv.DictWriter(file, list(next(iter(rows.values()))))
            writer.writeheader()
            writer.writerows(
                row | {"description": texts.get(key, row["description"])} for key, row in rows.items()
            )

    team.ingest, team.export, team.fill_in = ingest, export, fill_in
    return team


SAVED_FORMS = {
    "excel's own": CLEAN.replace(",", ";").replace("\n", "\r\n").encode("cp1252"),
    "titles and a preface": "Our data\n\nTable Name,Data Type,Field,Definition (EN)\n"
    "ORDERS,,,One row an order.\n,REAL,Total,In café euros.\n",
    "the table's text in a column": "schema,table_name,table_description,column_name,comment\n"
    "dbo,orders,One row an order.,total,In café euros.\ndbo,orders,One row an order.,id,\n",
}


@pytest.mark.parametrize("form", SAVED_FORMS)
def test_a_dictionary_sets_descriptions_with_no_model_and_no_key(shop, monkeypatch, form):
    shop.enrich("--model", "none")
    monkeypatch.delenv("GEMINI_API_KEY")
    report = shop.ingest(SAVED_FORMS[form])
    assert (report["notices"], report["updated"]) == ([], ["tables/orders"])
    assert shop.columns("tables/orders")["total"] == "In café euros.[^dictionary-docs]"
    assert shop.document("tables/orders").text("description") == "One row an order."
    assert shop.document("tables/orders").sources[0]["resource"] == "../../dictionary.csv"


def test_it_replaces_the_models_guess_for_good_and_a_persons_text_stays(shop):
    shop.enrich()
    shop.edit(
        "tables/orders", shop.columns("tables/orders")["status"] + " | 0% | `paid`", "Mine. | 0% | `paid`"
    )
    shop.ingest(CLEAN + "orders,status,Paid or not.\n")
    shop.enrich()
    assert [name for name in shop.asked if name.startswith("tables/")] == []
    before = shop.files()
    assert shop.ingest()["updated"] == shop.enrich()["updated"] == []
    assert shop.files() == before
    shop.enrich("--force")
    columns = shop.columns("tables/orders")
    assert (columns["total"], columns["status"]) == ("In café euros.[^dictionary-docs]", "Mine.")
    assert "`status`: Paid or not.[^dictionary-docs]" in shop.text("tables/orders")
    assert shop.document("tables/orders").text("description") == "One row an order."

    shop.ingest("table,column,description\norders,status,Paid or not.\n")
    shop.enrich()
    assert "Scripted" in shop.columns("tables/orders")["total"]
    assert "One row an order." not in shop.text("tables/orders")


def test_rows_that_match_no_column_are_listed(shop):
    shop.enrich("--model", "none")
    report = shop.ingest(CLEAN + "orders,totl,A.\ninvoices,id,B.\norders,total,Other words.\n")
    assert [notice["message"] for notice in report["notices"]] == [
        "Line 4 is not taken: orders has no column totl (did you mean total?).",
        "Line 5 is not taken: no one table is called invoices.",
        "Line 6 is not taken: line 2 describes the same in other words.",
    ]
    before = shop.files()
    assert (
        "No row names" in shop.ingest("table,column,description\nx,y,Z.\n", status=1)["failed"][0]["message"]
    )
    assert (
        "no data dictionary"
        in shop.ingest("id,name,description\n1,Pen,Blue\n", status=1)["failed"][0]["message"]
    )
    assert shop.files() == before


def test_a_workbook_may_name_its_tables_by_sheet_or_not_at_all(shop):
    shop.enrich("--model", "none")
    book = openpyxl.Workbook()
    book.active.append(["Made by the data team"])
    sheets = {"Orders": [["id", "The order."]], "More": [["tier", "Gold pays more."], ["id", "Whose?"]]}
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in [["Variable", "Meaning"], *rows]:
            sheet.append(row)
    book.save(shop.file.with_suffix(".xlsx"))
    first, second = shop.ingest(file=shop.file.with_suffix(".xlsx"))["notices"]
    assert "Line 3 of More is not taken: several tables have id" in first["message"]
    assert second["message"].endswith(": Sheet.")
    assert shop.columns("tables/orders")["id"].startswith("The order.")
    assert shop.columns("tables/customers")["tier"].startswith("Gold pays more.")
    assert shop.columns("tables/customers")["id"] == ""


def test_export_fill_in_ingest_and_export_again_loses_nothing(shop):
    shop.enrich()
    shop.edit(
        "tables/orders", shop.columns("tables/orders")["status"] + " | 0% | `paid`", "Mine. | 0% | `paid`"
    )
    first, before = shop.export(), shop.files()
    assert shop.ingest()["updated"] == []
    assert shop.files() == before  # the model's text has come back, and is still the model's

    texts = {
        ("orders", "total"): 'A | b, "c" <b>*d*</b> `e` [^f] \\\nSecond line: 金額.',
        ("orders", "id"): "1. [Link](http://x.test) & co",
        ("orders", ""): "A long one. " * 60 + "End.",
        ("customers", "tier"): "=SUM(A1)",
    }
    shop.fill_in(first, texts | {("orders", "status"): "Theirs."})
    shop.ingest()
    second = shop.export()
    expected = {key: row["description"] for key, row in first.items()} | texts
    assert {key: row["description"] for key, row in second.items()} == expected | {
        ("customers", "tier"): "'=SUM(A1)"
    }
    assert second["orders", "status"]["also_said"] == "Theirs."
    before = shop.files()
    shop.ingest()
    assert (shop.files(), shop.export()) == (before, second)
    assert shop.cli("lint", "--bundle", shop.bundle).status == 0


def test_export_keeps_what_was_filled_in_but_not_yet_ingested(shop):
    shop.enrich("--model", "none")
    rows = shop.export()
    assert {row["description"] for row in rows.values()} == {""}
    shop.fill_in(
        rows | {("x", "y"): rows["orders", "id"] | {"table": "x"}},
        {("orders", "id"): "New.", ("x", "y"): "Odd."},
    )
    again = shop.export()
    assert (again["orders", "id"]["description"], again["x", "id"]["description"]) == ("New.", "Odd.")
    for content in ("id,total\n1,2\n", "table,column,description,owner\n"):
        shop.file.write_text(content)
        ran = shop.cli("export", "--bundle", shop.bundle, "--format", "csv", "--out", shop.file)
        assert (ran.status, shop.file.read_text()) == (2, content)


def test_no_cell_can_run_as_a_formula_and_each_reads_back(tmp_path):
    chance = random.Random(1)
    texts = ["".join(chance.choices("=+-@'\",;\t\n a", k=4)) + "z" for _ in range(300)]
    texts = [text.strip() for text in texts]
    (tmp_path / "d.csv").write_bytes(dictionary_bytes((t, t, t, t, t, checksum(t)) for t in texts))
    with (tmp_path / "d.csv").open(encoding="utf-8-sig", newline="") as file:
        assert not any(cell.lstrip()[:1] in "=+-@" for row in csv.reader(file) for cell in row)
    entries = read_dictionary(tmp_path / "d.csv").entries
    assert [(e.table, e.column, e.text, e.is_untouched) for e in entries] == [(t, t, t, True) for t in texts]
