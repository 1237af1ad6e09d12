"""Two branches, each with a night of its own, are merged by git."""

import shutil
import subprocess

import pytest

from reference_agent.okf import log

NEW_TABLE = "CREATE TABLE {0} (id INTEGER PRIMARY KEY, {0}_size REAL); INSERT INTO {0} VALUES (1, 2.5)"
NEW_COLUMNS = "ALTER TABLE coupons ADD note TEXT", "ALTER TABLE customers ADD town TEXT"
NEW_ROWS = "INSERT INTO customers (tier) VALUES ('gold')", "INSERT INTO orders (customer_id) VALUES (99)"
NEW_TABLES = NEW_TABLE.format("depots"), NEW_TABLE.format("deliveries")


def git(team, *arguments, check=True):
    command = ["git", "-C", team.bundle, "-c", "user.name=t", "-c", "user.email=t@example.com", *arguments]
    return subprocess.run(command, capture_output=True, text=True, check=check).stdout


def merge(team, first, second):
    """Each branch starts from tonight's bundle and database. Gives the files that conflict."""
    database = team.database.read_bytes()
    for arguments in (["init", "-b", "main"], ["add", "-A"], ["commit", "-m", "base"]):
        git(team, *arguments)
    for name, change in (("first", first), ("second", second)):
        git(team, "checkout", "-b", name, "main")
        team.database.write_bytes(database)
        team.wait(days=8)
        change()
        git(team, "add", "-A")
        git(team, "commit", "-m", name)
    git(team, "merge", "first", check=False)
    conflicts = git(team, "diff", "--name-only", "--diff-filter=U").split()
    shutil.rmtree(team.bundle / ".git")
    return conflicts


def night(team, sql, word, *flags):
    def change():
        team.sql(sql)
        team.reword(word)
        team.enrich(*flags)

    return change


def test_state_and_viewer_are_marked_as_generated_once(team):
    team.bundle.mkdir()
    (team.bundle / ".gitattributes").write_text("*.png binary\n")
    team.enrich("--model", "none")
    git(team, "init")
    paths = ["viz.html", ".reference-agent/evidence/tables/orders.json", "tables/orders.md"]
    marks = git(team, "check-attr", "linguist-generated", *paths)
    assert [line.rpartition(" ")[2] for line in marks.splitlines()] == ["set", "set", "unspecified"]
    assert "*.png binary" in (team.bundle / ".gitattributes").read_text()
    (team.bundle / ".gitattributes").unlink()
    team.enrich("--model", "none")
    assert not (team.bundle / ".gitattributes").exists()


def test_new_rows_in_different_tables_merge_without_a_conflict(team):
    team.enrich("--model", "none")
    team.cli("visualize", "--bundle", team.bundle)
    changes = "INSERT INTO coupons VALUES ('WINTER', 5)", NEW_ROWS[1]
    assert merge(team, *(night(team, sql, "", "--model", "none") for sql in changes)) == []
    team.sql(changes[0])
    report = team.enrich("--model", "none")
    assert report["updated"] == report["notices"] == []
    assert team.cli("validate", "--bundle", team.bundle).status == 0
    assert (team.bundle / "viz.html").read_text().count('<script id="content"') == 1


@pytest.mark.slow
@pytest.mark.parametrize("changes", [NEW_COLUMNS, NEW_ROWS, NEW_TABLES])
def test_the_next_run_mends_a_conflict_and_all_its_text_stays_the_tools(team, changes):
    team.enrich()
    team.append("datasets/shop", "\nAsk Ann.\n")
    assert merge(team, night(team, changes[0], "First"), night(team, changes[1], "Second"))
    team.sql(changes[0])
    team.wait(days=8)
    assert team.enrich()["failed"] == [] and team.holds("<<<<<<<") == []
    assert team.cli("validate", "--bundle", team.bundle).status == 0
    entries = [line for line in team.text("tables/index").splitlines() if line.startswith("* ")]
    assert entries == sorted(set(entries), key=str.casefold)
    team.reword("Third")
    team.enrich("--force")
    stale = {path for word in ("Scripted ", "First ", "Second ") for path in team.holds(word)}
    assert {path for path in stale if path.startswith(("tables/", "datasets/"))} == set()
    assert team.text("datasets/shop").count("Ask Ann.") == 1


@pytest.mark.slow
def test_neighbouring_entries_of_a_list_each_keep_their_newer_text(team):
    team.enrich("--model", "none")
    conflicts = merge(team, *(night(team, sql, "", "--model", "none") for sql in NEW_COLUMNS))
    assert conflicts == ["datasets/shop.md", "tables/index.md"]
    team.sql(NEW_COLUMNS[0])
    team.enrich("--model", "none")
    for listing in ("datasets/shop", "tables/index"):
        for table in ("tables/coupons", "tables/customers"):
            [entry] = [line for line in team.text(listing).splitlines() if f"{table[7:]}.md" in line]
            assert entry.endswith(team.document(table).text("description"))


@pytest.mark.slow
def test_a_persons_side_of_a_conflict_wins_over_the_tools(team):
    team.enrich()
    edit = lambda: team.edit("tables/orders", "Scripted overview of orders.", "Mine.")  # noqa: E731
    assert "tables/orders.md" in merge(team, edit, night(team, "ALTER TABLE orders ADD note TEXT", "Second"))
    team.enrich("--force")
    assert "Mine." in team.text("tables/orders") and team.holds("<<<<<<<") == []


@pytest.mark.slow
def test_rejections_on_both_branches_hold(team):
    def reject(condition):
        return lambda: team.cli("join", "reject", condition, "--bundle", team.bundle)

    team.enrich("--model", "none")
    conditions = "orders.customer_id = customers.id", "orders.total = customers.id"
    assert merge(team, *map(reject, conditions)) == []
    team.enrich("--model", "none", "--force")
    for condition in conditions:
        found = team.cli(
            "check", f"SELECT 1 FROM orders JOIN customers ON {condition}", "--bundle", team.bundle
        )
        assert "rejected" in found.out


def test_a_log_is_put_in_order_and_loses_no_line():
    mixed = "# Log\n\nOurs.\n\n## 2026-01-02\n\n* a\n* b\n## 2026-01-03\n\n* c\n\n## 2026-01-02\n\n* d\n"
    ordered = "# Log\n\nOurs.\n\n## 2026-01-03\n\n* c\n\n## 2026-01-02\n\n* a\n* b\n* d\n"
    assert log.in_order(mixed) == log.in_order(ordered) == ordered
