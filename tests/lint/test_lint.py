import random
import shutil

import pytest

from reference_agent.lint import linting
from reference_agent.lint.linting import lint
from reference_agent.lint.validation import validate
from reference_agent.pipeline.writing import transaction
from tests.support.reading_fixtures import Folder


def fix(bundle, disabled=()):
    with transaction(bundle) as workspace:
        return linting.fix(workspace, disabled)


def found(bundle, rule):
    return [finding for finding in lint(bundle) if finding.rule == rule]


def paths(bundle, rule):
    return [finding.path for finding in found(bundle, rule)]


def test_a_fresh_bundle_has_only_undescribed_columns(lending, cli):
    ran = cli("lint", "--bundle", lending, "--json")
    assert ran.status == 0
    assert {finding["rule"] for finding in ran.json["findings"]} == {"undescribed-column"}


def test_links(wiki):
    wiki.write("logo.png", b"")
    wiki.concept("a", "[b](b%20c.md#x) [l](logo.png) [w](https://example.com) [t](#top) `[c](code.md)`")
    wiki.concept("b c", "[rare](rare.md)\n\n[hot](/hot.md) [again](hot.md) [out](../x.md)")
    wiki.concept("d", "[hot][h]\n\n[h]: hot.md", superseded_by="lost.md")
    assert [(f.path, f.line) for f in found(wiki, "broken-link")] == [
        *[("b c.md", 7), ("b c.md", 9), ("b c.md", 9), ("b c.md", 9)],
        *[("d.md", 8), ("d.md", 5)],
    ]
    wanted = [finding.message.split(",")[0] for finding in found(wiki, "wanted-page")]
    assert wanted == [
        "hot is wanted by 2 concepts",
        "lost is wanted by 1 concept",
        "rare is wanted by 1 concept",
    ]
    assert paths(wiki, "orphan") == ["a.md", "d.md"]


def test_trust_and_retirement(wiki):
    generated = "{by: 'process:x', at: 2026-08-01}"
    wiki.concept("july", "[o](old.md)", generated=generated, verified="{by: 'human:a', at: 2026-07-01}")
    wiki.concept("august", generated=generated, verified="{by: 'human:a', at: 2026-08-01}")
    wiki.concept("stale", stale_after="2020-01-01")
    wiki.concept("fresh", "Replaces [o](old.md).", stale_after="2999-01-01")
    wiki.concept("old", status="deprecated", superseded_by="fresh.md", stale_after="2020-01-01")
    assert paths(wiki, "outdated-review") == ["july.md"]
    assert paths(wiki, "stale-concept") == ["stale.md"]
    assert [(f.path, f.remedy) for f in found(wiki, "deprecated-link")] == [
        ("july.md", "Link to fresh instead.")
    ]


def test_words(wiki):
    sources = "[{id: ok, resource: 'https://example.com'}]"
    wiki.concept(
        "a", "x[^ok] y[^no] `[^code]`\n\n[^ok]: a\n[^no]: b\n[^idle]: c", sources=sources, title="Same"
    )
    wiki.concept("b", "# Schema\n\n- `x`: Known.\n- y: INTEGER", title="same", description=None)
    assert [f.message.split()[2] for f in found(wiki, "footnote-without-source")] == ["[^no]", "[^idle]"]
    assert paths(wiki, "duplicate-title") == paths(wiki, "missing-description") == ["b.md"]
    assert [f.message for f in found(wiki, "undescribed-column")] == [
        "No description for 1 of 2 columns: `y`."
    ]


def test_tables_of_one_name_in_two_datasets_have_no_duplicate_title(wiki):
    for path in ("tables/a/orders", "tables/b/orders", "tables/b/sales"):
        wiki.concept(path, "", title="orders", **{"x-reference-agent-table": path[7:].replace("/", ".")})
    assert paths(wiki, "duplicate-title") == ["tables/b/sales.md"]


@pytest.fixture
def warehouse(wiki):
    url = "https://bigquery.googleapis.com/v2/projects/p/datasets/{}/tables/{}"
    for dataset, name, columns in (
        ("d", "orders", ["id", "user_id"]),
        ("d", "events_*", ["name", "items", "items.price"]),
        ("crm", "users", ["id"]),
    ):
        schema = "# Schema\n\n" + "".join(f"- `{column}`: x\n" for column in columns)
        wiki.concept(
            f"t/{name.strip('*')}", schema, type="BigQuery Table", resource=url.format(dataset, name)
        )
    return wiki


@pytest.mark.parametrize(
    ("sql", "rule", "name"),
    [
        ("SELECT total FROM `p.d.orders`", "unknown-sql-name", "total"),
        ("SELECT 1 FROM `p.d.order`", "unknown-sql-name", "p.d.order"),
        ("-- why\nSELECT 1 FROM refunds", "unknown-sql-name", "refunds"),
        ("SELECT i.cost FROM `p.d.events_*`, UNNEST(items) AS i", "unknown-sql-name", "i.cost"),
        ("SELECT 1 FROM d.orders;\nSELECT nope FROM d.orders;", "unknown-sql-name", "nope"),
        ("SELECT o.nope, x.a FROM d.orders o JOIN other.d.x ON TRUE", "unknown-sql-name", "o.nope"),
        ("SELECT u.nope FROM d.orders o JOIN crm.users u ON o.user_id = u.id", "unknown-sql-name", "u.nope"),
        ("SELECT nope FROM d.orders WHERE id = @id", "unknown-sql-name", "nope"),
        ("COUNT(UserId)", "doubtful-sql-name", "UserId"),
        ("ON orders.nope = users.id", "doubtful-sql-name", "orders.nope"),
        ("ON orders.user_id = people.id", "doubtful-sql-name", "people"),
        ("SELECT name FROM `p.d.events_20240101`", None, None),
        ("SELECT name FROM `p.d.events_*` WHERE _TABLE_SUFFIX > '2024'", None, None),
        ("SELECT table_name FROM `p.d.INFORMATION_SCHEMA.TABLES`", None, None),
        ("SELECT anything FROM `other.d.orders`", None, None),
        ("SELECT u.id FROM orders JOIN users u ON user_id = u.id", None, None),
        ("SELECT x FROM {{ ref('orders') }}", None, None),
        ("CREATE TEMP TABLE t AS SELECT 1 AS a;\nSELECT a FROM t", None, None),
        ("ON o.user_id = clicks.id", None, None),
        ("SUM(items.price) / COUNT(orders.id)", None, None),
        ("SUM(views) -- where views counts page views", None, None),
    ],
)
def test_sql(warehouse, sql, rule, name):
    warehouse.concept("q", f"```sql\n{sql}\n```")
    findings = [finding for finding in lint(warehouse) if finding.rule.endswith("sql-name")]
    assert [(f.rule, f.line, f.message.split("`")[1]) for f in findings] == (
        [(rule, 7, name)] if rule else []
    )


def test_a_table_without_a_resource_may_be_in_any_dataset(warehouse):
    warehouse.concept("t/refunds", "# Schema\n\n- `id`: x", type="BigQuery Table")
    warehouse.concept("q", "```sql\nSELECT r.id, r.nope FROM `p.d.orders`, `p.d.refunds` AS r\n```")
    [finding] = [finding for finding in lint(warehouse) if finding.rule == "unknown-sql-name"]
    assert "`r.nope`" in finding.message


@pytest.mark.parametrize(("kind", "table"), [("BigQuery Table", "`p.d.orders`"), ("Table", "shop.orders")])
def test_a_qualified_name_is_checked_where_the_bundle_names_no_dataset(wiki, kind, table):
    wiki.concept(
        "orders", f"# Schema\n\n- `id`: x\n\n# Use\n\n```sql\nSELECT id FROM {table}\n```", type=kind
    )
    assert not found(wiki, "unknown-sql-name")
    wiki.replace("orders.md", "SELECT id", "SELECT nope")
    assert found(wiki, "unknown-sql-name")


def test_sql_is_left_alone_where_nothing_is_known_or_it_is_sanctioned(wiki):
    wiki.concept("q", "```sql\nSELECT nope FROM orders\n```")
    wiki.concept("c", "```sql\nSELECT 1 FROM elsewhere\n```", type="Attested Computation")
    assert not found(wiki, "unknown-sql-name")
    wiki.concept("orders", "Its columns are not listed.", type="SQLite Table")
    assert not found(wiki, "unknown-sql-name")


def test_a_bad_file_is_an_error_that_can_be_switched_off(wiki, cli):
    wiki.concept("a", description=None)
    wiki.write("bad.md", b"\xff")
    ran = cli("lint", "--bundle", wiki, "--fix")
    assert ran.status == 1
    assert "bad.md:1: error" in ran.out and "[missing-description]" in ran.out
    assert (wiki.root / "bad.md").read_bytes() == b"\xff"
    assert cli("lint", "--bundle", wiki, "--disable", "unreadable-file").status == 0
    assert "orphan" in cli("lint", "--bundle", wiki, "--disable", "orfan").err


def test_fix_mends_evident_links_and_keeps_every_other_byte(wiki):
    for name in ("new/moved", "x/twin", "y/twin", "My Case"):
        wiki.concept(name)
    text = (
        "\ufeff---\r\ntype:   Note # mine\r\n---\r\n[a]({0}#top 't') [b][r] [twin](twin.md) [c]({1})  \r\n"
        "`[a](moved.md#top)`\r\n\r\n```\r\n[a](moved.md#top)\r\n```\r\n\r\n[r]: {2}\r\n"
    )
    wiki.write("a.md", text.format("moved.md", "my_case.md", "/old/moved.md"))
    wiki.concept("sanctioned", "[a](moved.md)", type="Attested Computation")
    assert fix(wiki, ["outdated-index"]) == ["a.md"]
    assert wiki.read("a.md") == text.format("new/moved.md", "My%20Case.md", "/new/moved.md")


def test_fix_keeps_an_arranged_and_reworded_index(wiki):
    for name in ("b", "a", "new"):
        wiki.concept(name, description=f"A long sentence on {name}.")
    wiki.concept("sub/deep")
    start = "Hello.\n\n# Picks\n\n* [Deep](sub/deep.md) — mine\n\n"
    start += "# Note\n\n* [B](b.md) - short\n* [A](a.md) - terse\n"
    wiki.write("index.md", f"{start}* [Gone](gone.md) - lost\n")
    [finding] = found(wiki, "outdated-index")
    assert finding.message == "The index lacks `new.md`; lists the lost `gone.md`."
    assert fix(wiki) == ["index.md"]
    assert wiki.read("index.md") == f"{start}* [new](new.md) - A long sentence on new.\n"


def test_our_index_follows_a_description_but_keeps_a_persons_line(lending):
    lending.replace("tables/index.md", "[members](members.md) - ", "[members](members.md) - Mine. ")
    assert not found(lending, "outdated-index")
    lending.replace("tables/loans.md", "description: ", "description: Changed. ")
    assert fix(lending) == ["tables/index.md"]
    assert "Changed." in lending.read("tables/index.md") and "Mine." in lending.read("tables/index.md")


@pytest.mark.parametrize("seed", range(8))
def test_fix_settles_after_any_moves(wiki, seed):
    rng = random.Random(seed)
    folders = ["", "a/", "a/b/", "c d/"]
    names = [f"{rng.choice(folders)}n{number}" for number in range(8)]
    for name in names:
        wiki.concept(name, f"[x](</{names[names.index(name) - 1]}.md>)")
    fix(wiki)
    for name in rng.sample(names, 4):
        text = wiki.read(f"{name}.md")
        (wiki.root / f"{name}.md").unlink()
        wiki.write(f"{rng.choice([*folders, 'e/'])}{name.rpartition('/')[2]}.md", text)
    fix(wiki)
    assert not found(wiki, "outdated-index") and not validate(wiki)
    assert not found(wiki, "broken-link")
    assert fix(wiki) == []


def test_status_counts_as_lint_does(lending, cli):
    lending.concept("notes/a", "[w](wanted.md) [b](b.md)", stale_after="2020-01-01")
    lending.concept("notes/b", "[w](wanted.md)", verified="{by: 'human:a', at: 2026-01-01}")
    lending.replace("tables/loans.md", "| REAL | ", "| REAL | In euros. ")
    lending.write("bad.md", "---\n")
    status = cli("status", "--bundle", lending, "--json").json
    assert [f"{name}.md" for name in status["orphans"]] == paths(lending, "orphan") == ["notes/a.md"]
    assert status["broken_links"] == len(found(lending, "broken-link")) == 2
    assert status["stale"] == len(found(lending, "stale-concept")) == 1
    assert status["wanted_pages"] == {"notes/wanted": 2}
    assert (status["described_columns"], status["columns"]) == (1, 12)
    assert (status["types"]["SQLite Table"], status["trust"]["human-reviewed"]) == (5, 1)
    assert list(status["clusters"].values()) == [11, 2]
    assert status["hubs"]["datasets/lending"] == 5
    assert status["unreadable"] == ["bad.md"]
    assert status["recent_changes"][0]["text"].startswith("Creation")
    assert "1 of 12 described (8%)" in cli("status", "--bundle", lending).out


def test_googles_stackoverflow_bundle(shared_data):
    bundle = shared_data / "bundles" / "google-stackoverflow-v0.2"
    assert len(set(paths(bundle, "footnote-without-source"))) == 11
    names = [finding.message.split("`")[1] for finding in lint(bundle) if finding.rule.endswith("sql-name")]
    assert names == ["posts", "posts", "posts", "AcceptedAnswerId", "VoteTypeId"]


@pytest.mark.parametrize("name", ["google-acme-v0.2", "google-ga4-v0.1", "okf-skills", "rezepte", "odyssey"])
def test_sound_indexes_by_others_raise_no_alarm(shared_data, tmp_path, cli, name):
    bundle = Folder(shutil.copytree(shared_data / "bundles" / name, tmp_path / name))
    ran = cli("lint", "--bundle", bundle, "--fix", "--disable", "broken-link", "--json")
    assert (ran.status, ran.json["fixed"]) == (0, [])
