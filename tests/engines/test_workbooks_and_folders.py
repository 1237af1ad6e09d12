import zipfile
from datetime import date, datetime, time

import duckdb
import openpyxl
import pytest

from reference_agent.formats import workbook

ORDERS = [["id", "name"], [1, "Ann"], [2, "Zoë"]]


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "env=prod" / "exports").mkdir(parents=True)
    return tmp_path / "env=prod" / "exports"


@pytest.fixture
def tables(opened, folder):
    """By name, each table of the folder with its rows."""

    def tables():
        source = opened("files", folder)
        return {
            table.ref: (table, None if table.problem else source.query(f"FROM {table.sql_name} ORDER BY 1"))
            for table in source.read_catalog().tables
        }

    return tables


@pytest.fixture
def enrich(cli, folder, tmp_path):
    flags = ("--source", "files", "--dataset", folder, "--model", "none", "--out", tmp_path / "out", "--json")
    return lambda *more: cli("enrich", *flags, *more)


def book_of(**sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    return book


def parquet(path, select):
    path.parent.mkdir(parents=True, exist_ok=True)
    duckdb.execute(f"COPY ({select}) TO '{path}'")


def test_a_sheet_is_a_table_named_by_the_stem_and_with_several_by_the_sheet_too(folder, tables, enrich):
    book_of(Sheet1=ORDERS, Sheet2=[]).save(folder / "orders.xlsx")
    shop = book_of(Cover=[["Exported from the shop"], ["Ask Ann"]], Items=ORDERS, Staff=ORDERS, Secret=ORDERS)
    shop["Secret"].sheet_state = "hidden"
    shop.save(folder / "shop.xlsx")
    found = tables()
    assert {name: table.resource.partition("#")[2] for name, (table, _) in found.items()} == {
        "orders": "orders.xlsx",
        "shop_Items": "shop.xlsx/Items",
        "shop_Staff": "shop.xlsx/Staff",
    }
    assert all(rows == [(1, "Ann"), (2, "Zoë")] for _, rows in found.values())
    [notice] = enrich().json["notices"]
    assert "sheets of shop.xlsx that are hidden or hold notes (Cover, Secret)" in notice["message"]


def test_cells_keep_their_types_and_codes_their_zeros(folder, tables):
    moment = datetime(2024, 1, 2, 3, 4, 5)
    row = [1, 0.1 + 0.2, True, date(2024, 1, 2), moment, time(9, 30), "007", 1234, "a\nb"]
    book = book_of(S=[[], [None, "Title"], [], [None, *"abcdefghi"], [None, *row], [None, 2, "#N/A"]])
    book["S"]["I5"].number_format = "00000"
    book.save(folder / "t.xlsx")
    table, rows = tables()["t"]
    assert rows == [(1, 0.3, *row[2:7], "01234", "a\nb"), (2, *[None] * 8)]
    assert table.caveats == ("The file's header is on line 4. The text above it is left out.",)


def test_merged_cells_and_formulas_without_a_result_are_said(folder, tables):
    book = book_of(S=[["id", "region", "n"], [1, "North", "=1+1"], [2, None, 5]])
    book["S"].merge_cells("B2:B3")
    book.save(folder / "t.xlsx")
    table, rows = tables()["t"]
    assert rows == [(1, "North", None), (2, "North", 5)]
    assert ["merged" in table.caveats[0], "no saved result" in table.caveats[1]] == [True, True]


def test_a_workbook_that_cannot_be_read_says_why_and_the_others_land(folder, tables, monkeypatch):
    monkeypatch.setattr(workbook, "MAX_CELLS", 100)
    book_of(S=ORDERS).save(folder / "good.xlsx")
    book_of(S=[]).save(folder / "empty.xlsx")
    book_of(S=[list(range(20))] * 20).save(folder / "huge.xlsx")
    (folder / "text.xlsx").write_text("id\n1\n")
    (folder / "locked.xlsx").write_bytes(b"\xd0\xcf\x11\xe0")
    zipfile.ZipFile(folder / "zip.xlsx", "w").close()
    causes = {"empty": "is empty", "huge": "over 100 cells", "text": "no .xlsx", "locked": "password"}
    problems = {name: table.problem for name, (table, _) in tables().items()}
    assert all(cause in problems[name] for name, cause in {**causes, "zip": "not a workbook"}.items())
    assert not problems["good"]


def test_a_folder_of_parquet_parts_is_one_table(folder, tables):
    parquet(folder / "sales/year=2022/shop=007/a.parquet", "SELECT 1 AS id")
    parquet(folder / "sales/year=2023/shop=012/a.parquet", "SELECT 2 AS id")
    parquet(folder / "orders.parquet/part-0.snappy.parquet", "SELECT 1 AS id")
    parquet(folder / "orders.parquet/part-1.snappy.parquet", "SELECT 2 AS id, 'x' AS note")
    parquet(folder / "orders.parquet/_temporary/part-2.parquet", "SELECT 3 AS id")
    (folder / "orders.parquet/_SUCCESS").touch()
    parquet(folder / "visits/jan.parquet", "SELECT 1 AS id")
    parquet(folder / "visits/feb.parquet", "SELECT 2 AS id")
    parquet(folder / "lake/part-0.parquet", "SELECT 1 AS id")
    (folder / "lake/_delta_log").mkdir()
    found = tables()
    assert set(found["sales"][0].by_name) == {"id", "year", "shop"}
    assert [set(row) for row in found["sales"][1]] == [{1, 2022, "007"}, {2, 2023, "012"}]
    assert found["orders"][1] == [(1, None), (2, "x")]
    assert "differ in their columns" in found["orders"][0].caveats[0]
    assert found["visits"][1] == [(1,), (2,)]
    assert "deleted rows" in found["lake"][0].problem

    (folder / "sales/year=2023").rename(folder / "sales/year=2024")
    assert tables()["sales"][0].data_version != found["sales"][0].data_version


def test_another_subfolder_is_a_schema_that_is_read_only_when_named(folder, enrich):
    parquet(folder / "staging/customers.parquet", "SELECT range AS customer_id FROM range(50)")
    parquet(folder / "staging/shops.parquet", "SELECT 1 AS shop_id")
    (folder / "sales").mkdir()
    (folder / "sales/orders.csv").write_text(
        "id,customer_id\n" + "".join(f"{n},{n % 50}\n" for n in range(200))
    )
    refused = enrich()
    assert refused.status == 2
    assert "--schema one or more of: sales, staging" in refused.err

    created = enrich("--schema", "*").json["created"]
    assert {"tables/sales/orders", "tables/staging/customers", "datasets/sales"} <= set(created)
    assert len([name for name in created if name.startswith("references/joins/")]) == 1
    again = enrich("--schema", "sales").json
    assert (again["updated"], again["deprecated"], again["notices"]) == ([], [], [])


def test_a_file_that_is_a_table_for_the_first_time_is_named_and_takes_no_name_away(folder, enrich):
    (folder / "orders.tsv").write_text("id\tname\n1\tAnn\n")
    (folder / "old").mkdir()
    (folder / "old/orders.csv").write_text("id\n1\n")
    [notice] = enrich().json["notices"]
    assert "Not read: old/. Name a subfolder with --schema" in notice["message"]

    book_of(S=ORDERS).save(folder / "pay.xlsx")
    parquet(folder / "orders/part-0.parquet", "SELECT 1 AS id")
    ran = enrich().json
    assert ran["created"] == ["tables/orders_", "tables/pay"]
    new = [each["message"].split()[0] for each in ran["notices"] if "first time" in each["message"]]
    assert new == ["orders/", "pay.xlsx"]
    assert len(enrich().json["notices"]) == 1
