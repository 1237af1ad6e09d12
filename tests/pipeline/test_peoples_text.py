"""Ordinary edits that once lost text, and text that follows a rename."""

import errno
import shutil
import threading

import duckdb
import pytest

import reference_agent
from reference_agent.okf.bundle import Bundle
from tests.release import scene

ORDERS, JOIN = "tables/orders", "references/joins/customers__orders"
NO_MODEL = ("--model", "none")
STATUS = "| `status` | TEXT | "
NEW_ROWS = "INSERT INTO orders (customer_id, status, total) VALUES (99, 'paid', 900), (1, 'paid', 7)"


@pytest.fixture
def shop(team):
    team.enrich(*NO_MODEL)
    return team


def night(team, sql=""):
    """The messages of a run that measures again."""
    team.sql(sql)
    return "\n".join(n["message"] for n in team.enrich(*NO_MODEL, "--refresh-after", "0")["notices"])


def row_of(team, column):
    [row] = [line for line in team.text(ORDERS).split("\n") if line.startswith(f"| `{column}`")]
    return row


@pytest.mark.parametrize(
    ("concept_id", "before", "added"),
    [
        (ORDERS, "- **Key:", "- **Beware:** Refunds are negative.\n"),
        (ORDERS, "- **Key:", "  Ten a week.\n  > Says Ann.\n  <!-- check -->\n"),
        (
            ORDERS,
            "- [customers]",
            "- [crm](crm.md): `orders.id = crm.id`, many-to-one, 90% match (declared)\n",
        ),
        (JOIN, "- **Tables:", "```sql\nFROM orders\nJOIN customers USING (tier)\n```\n\n"),
    ],
)
def test_text_in_the_tools_own_style_stays(shop, concept_id, before, added):
    shop.edit(concept_id, before, added + before)
    edited = shop.text(concept_id)
    assert night(shop) == "" and shop.text(concept_id) == edited
    assert "restored" not in night(shop, NEW_ROWS)
    assert added.strip() in shop.text(concept_id) and "100%" not in shop.text(concept_id)


def full_disk(*_):
    raise OSError(errno.ENOSPC, "No space left on device")


def test_a_changed_measurement_is_quoted_also_after_a_crash(shop, monkeypatch):
    before = shop.text(ORDERS)
    shop.edit(ORDERS, "**Rows:** 40", "**Rows:** a million")
    shop.edit(ORDERS, "| REAL |", "| MONEY |")
    with monkeypatch.context() as patch:
        patch.setattr("reference_agent.pipeline.phases.finish_bundle", full_disk)
        assert shop.cli(*shop.command(*NO_MODEL)).status == 1
    assert shop.text(ORDERS) == before
    report = night(shop)
    assert "“- **Rows:** a million”" in report and "“MONEY”" in report
    assert night(shop) == ""


def test_a_quote_shows_no_value_that_has_become_private(shop):
    shop.edit(ORDERS, "`refunded`", "`refunded` and others")
    [notice] = shop.enrich(*NO_MODEL, "--private-column", "status")["notices"][:1]
    assert "refunded" not in str(notice) and shop.holds("refunded") == []


@pytest.mark.parametrize("cells", [" ann | <!-- note -->", " [[people/x|X]] |", " a | b |", " `a|b` |"])
def test_what_stands_behind_the_figures_of_a_row_stays(shop, cells):
    shop.edit(ORDERS, "Values |\n|---|", "Values | Owner |\n|---|---|")
    shop.edit(ORDERS, row_of(shop, "total"), row_of(shop, "total").replace("| |", "| Mine. |") + cells)
    assert "restored" not in night(shop, NEW_ROWS)
    row = row_of(shop, "total")
    assert row.replace(r"\|", "|").endswith(cells) and "| Mine. | 0% | 2.5 to 900" in row
    assert shop.columns(ORDERS)["total"] == "Mine."


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [(f"{STATUS}|", "| `status` | Mine. |", "needs 5 cells"), ("| Values |", "| Examples |", "is broken")],
)
def test_a_table_in_doubt_is_reported_and_left(shop, old, new, cause):
    shop.edit(ORDERS, old, new)
    edited = shop.text(ORDERS)
    [failure] = shop.enrich(*NO_MODEL, status=1)["failed"]
    assert cause in failure["message"] and shop.text(ORDERS) == edited


@pytest.mark.parametrize("between", ["", "Mine.", "\nMine.\n", "- Mine.", "# Mine\n", "<!-- Mine. -->"])
def test_a_parted_table_becomes_one_again(shop, between):
    shop.edit(ORDERS, f"{STATUS}|", f"{between}\n{STATUS}Set by the till. |")
    night(shop, NEW_ROWS)
    assert list(shop.columns(ORDERS)) == ["id", "customer_id", "status", "total"]
    assert shop.columns(ORDERS)["status"] == "Set by the till." and "900" in row_of(shop, "total")
    assert between.strip() in shop.text(ORDERS)


@pytest.mark.parametrize("fix", [False, True])
def test_index_entries_by_people_stay(shop, fix):
    shop.edit("tables/index", "(orders.md) - ", "(orders.md) - Start here. ")
    shop.edit("tables/index", "(coupons.md)", "(coupons.md) <!-- old -->")
    own = "\n# Planned\n\n* [Refunds](refunds.md) - Ann will write this.\n"
    shop.append("tables/index", own)
    shop.path(ORDERS).rename(shop.path("tables/sales"))
    if fix:
        shop.cli("lint", "--bundle", shop.bundle, "--fix")
    night(shop, "ALTER TABLE coupons ADD note TEXT")
    index = shop.text("tables/index")
    assert own in index and "<!-- old -->" in index and "orders.md" not in index
    assert index.count("sales.md") == 1 and "(sales.md) - Start here." in index


def test_an_index_with_an_open_fence_is_reported_and_left(shop):
    shop.edit("tables/index", "* [coupons]", "```\n* [coupons]")
    edited = shop.text("tables/index")
    shop.cli("lint", "--bundle", shop.bundle, "--fix")
    assert "never closed" in night(shop) and shop.text("tables/index") == edited


def test_the_tools_entries_stay_its_own_through_a_move_and_a_fix(shop):
    (shop.bundle / "sales").mkdir()
    shop.path(ORDERS).rename(shop.path("sales/orders"))
    shop.cli("lint", "--bundle", shop.bundle, "--fix")
    assert "../sales/orders.md" in shop.text("datasets/shop") and "links mended" in shop.text("log")
    assert night(shop, "ALTER TABLE orders ADD note TEXT") == ""
    assert shop.holds("4 columns") == []
    assert shop.text("datasets/shop").count("5 columns") == shop.text("sales/index").count("5 columns") == 1


@pytest.mark.parametrize(
    ("column", "sql", "heir"),
    [
        ("status", "ALTER TABLE orders RENAME status TO state", "state"),
        ("status", f"{NEW_ROWS}; ALTER TABLE orders RENAME status TO state", "state"),
        ("total", "ALTER TABLE orders RENAME total TO amount", "amount"),
        ("total", f"{NEW_ROWS}; ALTER TABLE orders RENAME total TO total_eur", "total_eur"),
        ("total", "ALTER TABLE orders DROP total; ALTER TABLE orders ADD weight REAL DEFAULT 1", None),
        (
            "status",
            "ALTER TABLE orders RENAME status TO way; UPDATE orders SET way = iif(id % 4, 'air', 'sea')",
            None,
        ),
    ],
)
def test_text_follows_a_column_only_if_the_figures_agree(shop, column, sql, heir):
    shop.edit(ORDERS, row_of(shop, column), row_of(shop, column).replace("| |", "| Mine. |"))
    report = night(shop, sql)
    assert [name for name, text in shop.columns(ORDERS).items() if text] == ([heir] if heir else [])
    assert (f"`{column}` is now `{heir}`" in report) == bool(heir) == ("Removed" not in shop.text(ORDERS))
    assert shop.text(ORDERS).count("Mine.") == 1


@pytest.mark.parametrize(
    ("name", "values", "follows"), [("status", "s", True), ("state", "s", True), ("status", "'x'", False)]
)
def test_text_returns_with_its_column(shop, name, values, follows):
    shop.edit(ORDERS, f"{STATUS}|", f"{STATUS}Mine. |")
    night(shop, "ALTER TABLE orders DROP status")
    shop.edit(ORDERS, "Mine.", "Mine, still.")
    values = values.replace("s", "iif(id % 4, 'paid', 'refunded')")
    report = night(shop, f"ALTER TABLE orders ADD {name} TEXT; UPDATE orders SET {name} = {values}")
    assert shop.columns(ORDERS)[name] == ("Mine, still." if follows else "")
    assert ("is back" in report) == follows == ("# Removed columns" not in shop.text(ORDERS))


def test_text_follows_a_table_there_and_back(shop):
    shop.edit(ORDERS, f"{STATUS}|", f"{STATUS}Mine. |")
    shop.append(ORDERS, "\n# Gotchas\n\nTax is included.\n")
    assert "`orders` is now `sales`" in night(shop, f"{NEW_ROWS}; ALTER TABLE orders RENAME TO sales")
    sales, old = shop.document("tables/sales"), shop.document(ORDERS)
    assert shop.columns("tables/sales")["status"] == "Mine." and "Tax is included." in sales.body
    assert not sales.deprecated and sales.text("title") == "sales" and "orders" not in str(sales)
    assert old.deprecated and old.text("superseded_by") == "sales.md"
    settled = shop.files()
    assert "now" not in night(shop) and shop.files() == settled
    shop.edit("tables/sales", "Mine.", "Mine, later.")
    night(shop, "ALTER TABLE sales RENAME TO orders")
    assert shop.columns(ORDERS)["status"] == "Mine, later."
    assert not {"status", "superseded_by"} & shop.document(ORDERS).fields.keys()


def test_a_retired_document_that_was_edited_is_not_overwritten(shop):
    night(shop, "ALTER TABLE orders RENAME TO sales")
    shop.append(ORDERS, "\nWritten in the old one.\n")
    night(shop, "ALTER TABLE sales RENAME TO orders")
    assert shop.holds("Written in the old one.") == [f"{ORDERS}.md"]


def test_what_a_person_added_to_a_joins_entry_outlasts_the_join(shop):
    shop.edit(JOIN, "  basis: declared\n", "  basis: declared\n  checked_by: Ann\n")
    assert "kept under Notes" in night(shop, "DROP TABLE customers")
    settled = shop.text(JOIN)
    assert '"checked_by": "Ann"' in settled and shop.document(JOIN).deprecated
    assert night(shop) == "" and shop.text(JOIN) == settled


def test_a_persons_word_on_joins_follows_a_table(shop):
    shop.append(JOIN, "\nGuests have no customer.\n")
    shop.cli("join", "add", "orders.id = coupons.percent", "--bundle", shop.bundle)
    assert "restored" not in night(shop, "ALTER TABLE orders RENAME TO sales")
    text = shop.text("references/joins/customers__sales")
    assert "Guests have no customer." in text and "orders" not in text
    assert "sales.id = coupons.percent" in shop.text("tables/sales")
    shop.cli("join", "reject", "sales.customer_id = customers.id", "--bundle", shop.bundle)
    night(shop, "ALTER TABLE sales RENAME TO purchases")
    assert "customers.id" not in shop.text("tables/purchases")


def test_text_does_not_follow_to_a_table_with_other_rows(shop):
    shop.append("tables/coupons", "\nMine.\n")
    night(
        shop,
        "ALTER TABLE coupons RENAME TO taxes; UPDATE taxes SET code = code || 'x', percent = percent + 9",
    )
    assert shop.holds("Mine.") == ["tables/coupons.md"]


def test_a_comment_that_changes_under_an_edit_is_reported(team):
    def comment(column, table="Sales."):
        with duckdb.connect(team.database) as database:
            database.execute("CREATE TABLE IF NOT EXISTS orders AS SELECT 1 AS total")
            database.execute(
                f"COMMENT ON COLUMN orders.total IS '{column}'; COMMENT ON TABLE orders IS '{table}'"
            )
        drift = team.cli(
            "diff", "--source", "duckdb", "--dataset", team.database, "--bundle", team.bundle, "--json"
        )
        return drift, [
            notice["message"] for notice in team.enrich("--source", "duckdb", *NO_MODEL)["notices"]
        ]

    team.database = team.database.with_suffix(".duckdb")
    comment("In dollars.")
    team.edit(ORDERS, "In dollars.", "In US dollars, with tax.")
    team.edit(ORDERS, "description: Sales.", "description: Web sales.")
    drift, notices = comment("In dollars.")
    assert drift.json == notices == []
    for _ in range(2):
        drift, notices = comment("In euros.", "Returns.")
        assert [(item["change"], item["column"]) for item in drift.json] == [
            ("redescribed", None),
            ("redescribed", "total"),
        ]
        assert (
            "“Returns.”" in notices[0]
            and "“In euros.”" in notices[1]
            and "“In US dollars, with tax.”" in notices[1]
        )
    assert team.columns(ORDERS)["total"] == "In US dollars, with tax."
    team.edit(ORDERS, "In US dollars, with tax.", "In euros. With tax.")
    assert comment("In euros.")[1] == []


def test_a_run_waits_for_a_short_write(shop, monkeypatch):
    monkeypatch.setattr("reference_agent.okf.bundle.LOCK_WAIT_SECONDS", 30)
    lock = Bundle(shop.bundle).locked()
    lock.__enter__()
    threading.Timer(0.3, lock.__exit__, (None, None, None)).start()
    assert night(shop) == ""


def test_a_fix_refreshes_the_viewer(shop):
    reference_agent.visualize(shop.bundle)
    shop.append(ORDERS, "\nSee [the zebras](Customers.md).\n")
    before = shop.files()["viz.html"]
    shop.cli("lint", "--bundle", shop.bundle, "--fix")
    after = shop.files()["viz.html"]
    reference_agent.visualize(shop.bundle)
    assert before != after == shop.files()["viz.html"]


def test_in_a_released_bundle_only_what_its_figures_account_for_is_the_tools(team):
    shutil.copytree(scene.HERE / "bundle", team.bundle)
    team.database.unlink()
    team.sql((scene.HERE / "shop.sql").read_text())
    own = ["- **Beware:** Refunds are negative.\n", "- **Partitioning:** none, sadly\n", "  Says Ann.\n"]
    team.edit(ORDERS, "- **Time range", "".join(own) + "- **Time range")
    team.edit(ORDERS, "**Rows:** 60", "**Rows:** plenty")
    line = "- [crm](crm.md): `orders.id = crm.id`, many-to-one, 100% match (declared)\n"
    team.edit(ORDERS, "- [depots]", f"{line}- [depots]")
    team.edit(
        JOIN,
        "- **Tables",
        "```sql\nFROM orders\nJOIN customers\n  ON orders.origin = customers.tier\n```\n\n- **Tables",
    )
    team.wait(days=30)
    report = night(
        team,
        "UPDATE orders SET customer_id = 999, placed_on = '2025-12-24' WHERE id = 60;"
        "ALTER TABLE orders RENAME total TO amount; DROP TABLE products",
    )
    text = team.text(ORDERS)
    assert all(kept in text for kept in (*own, line)) and "customers.tier" in team.text(JOIN)
    # The view's SQL changed with the rename. It was never stored, so an edit of it cannot be ruled out.
    assert report.count("restored") == 2 and "“- **Rows:** plenty”" in report and "SELECT id, total" in report
    assert "2025-11-30" not in text and "2026-01-01, on" not in text and "orders__products" not in text
    assert text.count("customers__orders") == 1 and "100%" not in team.text(JOIN)
    assert "FROM" not in team.text("references/joins/orders__products")
    assert team.columns(ORDERS)["amount"] == "In euros, with tax."


def test_a_remark_in_a_measured_cell_is_quoted_when_its_column_goes(team):
    team.enrich("--model", "none")
    path = team.path("tables/coupons")
    path.write_text(path.read_text().replace("| `percent` | INTEGER |", "| `percent` | INTEGER, ask Sales |"))
    team.sql("ALTER TABLE coupons DROP percent")
    assert "ask Sales" in str(team.enrich("--model", "none")["notices"])
