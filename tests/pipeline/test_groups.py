"""Findings of one cause are one entry in the report and the queue."""

import pytest

from tests.pipeline.test_advice import measure, queue, rows
from tests.support.manifests import data_test, model, save_manifest

CHILDREN = ("calls", "letters", "visits")


def orphans(team, folder, children=CHILDREN, *flags):
    """Each child has two columns, and in both a fifth of the rows lack their customer."""
    nodes = [model("customers")]
    for n, name in enumerate(children):
        cells = f"i % 15 + 1, (i + {n}) % 15 + 1, i * {n + 2}"
        team.sql(f"CREATE TABLE {name} (a INT, b INT, {name}_no INT);" + rows(name, 30, cells))
        tests = (data_test("relationships", name, column, "customers", field="id") for column in "ab")
        nodes += [model(name), *tests]
    return measure(team, "--dbt", save_manifest(folder, *nodes), *flags)


def sizes(entries):
    return [len(entry.get("members", [entry])) for entry in entries]


@pytest.mark.parametrize(("children", "expected"), [(CHILDREN, [6]), (CHILDREN[:1], [1, 1])])
def test_many_columns_that_miss_one_parent_are_one_finding(team, tmp_path, children, expected):
    report = orphans(team, tmp_path, children, "--summary", summary := tmp_path / "summary.md")
    assert sizes(report["changes"]) == sizes(queue(team)["items"]) == expected
    assert "`calls.b`" in summary.read_text()
    assert "`calls.b`" in team.cli("queue", "--bundle", team.bundle).out


@pytest.mark.parametrize("how", [("--dismiss",), ("--text", "Old customers were purged.", "--settle")])
def test_closing_a_group_closes_its_members(team, tmp_path, how):
    orphans(team, tmp_path)
    [group] = queue(team)["items"]
    [rest] = queue(team, "--dismiss", group["members"][0]["id"], "--by", "ada")["items"]
    assert sizes([rest]) == [5]
    assert queue(team, *how, rest["id"], "--by", "ada")["items"] == []
    assert [team.text(f"tables/{name}").count("were purged") for name in CHILDREN] == [len(how) > 1] * 3
    measure(team, "--dbt", tmp_path / "manifest.json")
    assert queue(team)["items"] == []


def test_a_test_that_fails_along_lineage_is_one_finding(team, tmp_path):
    team.sql("CREATE VIEW sales AS SELECT id, status AS state, total FROM orders")
    tests = [
        data_test("accepted_values", "orders", "status", values=["paid"]),
        data_test("accepted_values", "sales", "state", values=["paid"]),
        data_test("unique", "sales", "state"),
    ]
    report = measure(team, "--dbt", save_manifest(tmp_path, model("orders"), model("sales"), *tests))
    assert sorted(sizes(report["changes"])) == sorted(sizes(queue(team)["items"])) == [1, 2]


@pytest.mark.parametrize(("tables", "expected"), [(5, [5]), (2, [1, 1])])
def test_many_notices_that_open_alike_are_one(team, tmp_path, tables, expected):
    team.sql("".join(f"CREATE TABLE t{n} (id INT);" for n in range(tables)))
    models = (model(f"t{n}", columns={f"gone{n}": "It was dropped."}) for n in range(tables))
    assert sizes(measure(team, "--dbt", save_manifest(tmp_path, *models))["notices"]) == expected


def test_a_choice_on_a_group_is_made_for_each_member(team):
    team.sql("CREATE TABLE depots (depot_id INT, size INT);" + rows("depots", 40, "i + 700, i % 3"))
    for name in CHILDREN:
        team.sql(f"CREATE TABLE {name} (depot_id INT);" + rows(name, 200, "i % 40 + 700"))
    measure(team)
    team.sql("INSERT INTO depots SELECT * FROM depots WHERE depot_id < 710")
    report = measure(team)
    assert sizes(each for each in report["changes"] if each["kind"] == "weakened-join") == [3]
    [group] = (item for item in queue(team)["items"] if item["kind"] == "weakened-join")
    queue(team, "--settle", group["id"], "--choose", "reject", "--by", "ada")
    assert ["= depots.depot_id" in team.text(f"tables/{name}") for name in CHILDREN] == [False] * 3
