"""From a manifest to claims."""

import json
import random

import pytest

from reference_agent.catalog import Catalog, Column, Dataset, Kind, Table
from reference_agent.catalog.claims import (
    BuiltFrom,
    Deprecated,
    Description,
    JoinsTo,
    Key,
    Personal,
    RowRule,
    Values,
)
from reference_agent.demo.shop import write_manifest
from reference_agent.engines.duckdb.dialect import DuckDB
from reference_agent.errors import UsageError
from reference_agent.evidence.origins import dbt
from reference_agent.evidence.origins.protocol import OriginInput, OriginOptions
from tests.support.manifests import data_test, model, save_manifest

COLUMNS = tuple(Column((name,), "TEXT", Kind.TEXT) for name in ("id", "a", "b", "order", "Full Name"))


def catalog_of(**schemas):
    datasets = (
        Dataset(schema, f"duckdb:shop.duckdb/{schema}", tables, (schema,))
        for schema, names in schemas.items()
        for tables in [tuple(Table(n, f"{schema}.{n}", "", COLUMNS, prefix=schema) for n in names.split())]
    )
    return Catalog(DuckDB(), tuple(datasets))


CATALOG = catalog_of(main="t u t_v1 t_v2", marts="t facts")


@pytest.fixture
def read(tmp_path):
    def said(kind, *nodes, schemas=()):
        reading = dbt.read(OriginInput(OriginOptions(save_manifest(tmp_path, *nodes), schemas), CATALOG))
        return [
            (claim.table, claim.statement) for claim in reading.claims if isinstance(claim.statement, kind)
        ]

    return said


@pytest.mark.parametrize(
    ("fields", "is_marked"),
    [
        ({"meta": {"pii": True}}, True),
        ({"meta": {"contains_pii": "yes"}}, True),
        ({"config": {"meta": {"isPII": True}}}, True),
        ({"meta": {"pii_type": "email"}}, True),
        ({"meta": {"governance": {"classification": "PII"}}}, True),
        ({"tags": ["PII"]}, True),
        ({"config": {"tags": "personal-data"}}, True),
        ({"policy_tags": ["projects/p/locations/eu/taxonomies/1/policyTags/2"]}, True),
        ({"meta": {"pii": False}}, False),
        ({"meta": {"contains_pii": "no"}}, False),
        ({"meta": {"case_sensitive": True}}, False),
        ({"meta": {"owner": "Phi"}}, False),
        ({"tags": ["non_pii", "graphite", "personal_loans"]}, False),
    ],
    ids=json.dumps,
)
def test_marks_of_personal_data(read, fields, is_marked):
    assert read(Personal, model("t", columns={"a": fields})) == [("main.t", Personal("a"))] * is_marked


def test_a_mark_on_a_model_covers_all_its_columns_unless_some_are_marked(read):
    assert len(read(Personal, model("t", meta={"contains_pii": True}))) == len(COLUMNS)
    assert len(read(Personal, model("t", meta={"contains_pii": True}, columns={"a": {"tags": ["pii"]}}))) == 1


@pytest.mark.parametrize(
    ("test", "statements"),
    [
        (data_test("unique", "t", "a || '-' || b"), [Key(("a", "b"))]),
        (data_test("unique", "t", '"Full Name"', config={"where": "a > 1"}), [Key(("Full Name",), "a > 1")]),
        (data_test("unique", "t", "gone"), []),
        (data_test("unique", "t", "id", config={"warn_if": ">10", "error_if": ">99"}), []),
        (data_test("not_null", "t", "ORDER"), [RowRule('"order" IS NOT NULL')]),
        (
            data_test("accepted_values", "t", "a", values=[1, True, "it''s"]),
            [Values("a", ("1", "true", "it's"))],
        ),
        (data_test("accepted_values", "t", "a", values="{{ var('x') }}"), []),
        (data_test("accepted_values", "t", "a", arguments={"values": ["x"]}), [Values("a", ("x",))]),
        (data_test("not_accepted_values", "t", "a", values=["x"]), [RowRule("a NOT IN ('x')")]),
        (data_test("expression_is_true", "t", "a", expression=">= b"), [RowRule("a >= b")]),
        (data_test("accepted_range", "t", "a", min_value=0, inclusive=False), [RowRule("a > 0")]),
        (data_test("relationships", "t", "a", field="id"), [JoinsTo(("a",), "main.t", ("id",))]),
        (
            data_test(
                "relationships_where", "t", "a", "u", field="id", from_condition="b > 0", to_condition="1=1"
            ),
            [JoinsTo(("a",), "main.u", ("id",), where="b > 0")],
        ),
        (data_test("made_by_the_team", "t", "a"), []),
    ],
    ids=lambda value: next(iter(value)) if isinstance(value, dict) else "",
)
def test_tests_as_statements(read, test, statements):
    found = read(Key | RowRule | Values | JoinsTo, model("t"), model("u"), test)
    assert found == [("main.t", statement) for statement in statements]


def test_one_notice_counts_and_names_the_tests_of_unknown_kinds(tmp_path):
    nodes = (
        model("t"),
        model("far", schema="lake"),
        data_test("unique", "t", "id"),
        data_test("recency", "t", "a"),
        data_test("recency", "t", "b"),
        data_test("is_even", "t", "a"),
        data_test("switched_off", "t", "a", config={"enabled": False}),
        data_test("on_another_table", "far", "a"),
    )
    reading = dbt.read(OriginInput(OriginOptions(save_manifest(tmp_path, *nodes)), CATALOG))
    assert reading.notices == [
        ("manifest.json", "Skipped 3 dbt tests of a kind that is not known: `is_even`, `recency`.")
    ]


@pytest.mark.parametrize(
    "target",
    [
        {"to": "ref('u')", "to_columns": ["id"]},
        {"to": '"main"."main"."u"', "to_columns": ["id"]},
        {"expression": "main.u (id)"},
        {"expression": "{{ ref('shop', 'u') }} (id)"},
    ],
)
def test_each_spelling_of_a_foreign_key(read, target):
    child = model("t", columns={"a": {"constraints": [{"type": "foreign_key", **target}]}})
    assert read(JoinsTo, child, model("u")) == [("main.t", JoinsTo(("a",), "main.u", ("id",)))]


def test_an_old_version_is_superseded_by_the_latest(read):
    versions = {
        f"model.shop.t.v{number}": model("t", alias=f"t_v{number}", version=number, latest_version=2, **more)[
            "model.shop.t"
        ]
        for number, more in ((1, {"deprecation_date": "2025-03-01T00:00:00Z"}), (2, {}))
    }
    assert read(Deprecated, versions) == [
        ("main.t_v1", Deprecated(date="2025-03-01", superseded_by="main.t_v2"))
    ]


def test_an_input_outside_the_catalog_keeps_its_name(read):
    [(_, lineage)] = read(BuiltFrom, model("t", reads=["far"]), model("far", schema="lake"))
    assert (lineage.tables, lineage.outside) == ((), ("lake.far",))


def test_a_table_of_another_database_is_not_ours(read):
    nodes = (
        model("t", database="shop", description="Ours."),
        model("u", database="crm", description="Theirs."),
    )
    assert read(Description, *nodes) == [("main.t", Description("Ours."))]


def test_one_development_schema_for_several_documented_ones(read):
    nodes = (
        model("t", "dbt_kim", description="T.", config={"schema": "marts"}),
        model("u", "dbt_kim", description="U."),
    )
    assert [table for table, _ in read(Description, *nodes, schemas=("dbt_kim=*",))] == ["marts.t", "main.u"]
    with pytest.raises(UsageError, match=r"It has: dbt_kim\.t, dbt_kim\.u\. The source has: main\.t, "):
        read(Description, *nodes)
    with pytest.raises(UsageError, match="is not FROM=TO"):
        read(Description, *nodes, schemas=("dbt_kim",))


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_manifest_saved_by_a_windows_shell(tmp_path, encoding):
    path = tmp_path / "manifest.json"
    path.write_text(
        json.dumps({"nodes": model("t", description="Größe.")}, ensure_ascii=False), encoding=encoding
    )
    assert dbt.read(OriginInput(OriginOptions(path), CATALOG)).claims[0].statement == Description("Größe.")


@pytest.mark.slow
def test_a_damaged_manifest_is_read_or_refused_but_never_crashes(tmp_path):
    path = write_manifest(tmp_path)
    text, chance = path.read_text(), random.Random(14)
    catalog = catalog_of(main="orders", raw="payments reviews", marts="order_lines best_sellers")

    def places(value):
        for key in list(value) if isinstance(value, dict) else range(len(value)):
            yield value, key
            if isinstance(value[key], dict | list):
                yield from places(value[key])

    outcomes = set()
    for _ in range(300):
        manifest = json.loads(text)
        for holder, key in chance.sample(list(places(manifest)), 2):
            holder[key] = chance.choice([None, "", "x", 0, [], {}, ["x"], {"x": None}, "\ud800"])
        path.write_text(json.dumps(manifest))
        try:
            outcomes.add(bool(dbt.read(OriginInput(OriginOptions(path), catalog)).claims))
        except UsageError:
            outcomes.add("refused")
    assert outcomes == {True, "refused"}


def test_a_table_in_a_description_becomes_a_sentence(read):
    text = "Größe:\n\n| code | meaning |\n|---|---|\n| `S` | Small. |\n| `L` | Large |\n\nOr a | b."
    [(_, said)] = read(Description, model("t", columns={"a": text}))
    assert said.text.split() == ["Größe:", "`S`:", "Small;", "`L`:", "Large.", "Or", "a", "|", "b."]
