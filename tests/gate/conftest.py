"""A small project, with a stand-in for dbt that fills in `ref` and `source`."""

import json
import re

import duckdb
import pytest

import reference_agent
from tests.support.manifests import data_test

MODELS = {
    "stg_orders": "select id, customer_id, status, total, note\nfrom {{ source('raw', 'orders') }}",
    "stg_customers": "select id as customer_id, country from {{ source('raw', 'customers') }}",
    "stg_lines": "select id as line_id, order_id, quantity from {{ source('raw', 'lines') }}",
    "all_orders": "select * from {{ ref('stg_orders') }}",
    "paid": "select id, total from {{ ref('all_orders') }} where status = 'paid'",
    "takings": "{# By order. #}\n\nselect\n  id,\n  total as amount\nfrom {{ ref('paid') }}",
    "orders": "select id, total, country, note is null as is_plain\n"
    "from {{ ref('stg_orders') }} join {{ ref('stg_customers') }} using (customer_id)",
    "countries": "select country, count(*) as n, now() > '<now>' as is_late "
    "from {{ ref('orders') }} group by 1",
    "twice": "select * from {{ ref('stg_lines') }} union all select 0, 0, 0",
}
SETTINGS = {"paid": {"materialized": "ephemeral"}, "takings": {"alias": "money"}}
PAGES = {
    "revenue": "x-reference-agent-definition: {table: marts.orders, measure: SUM(total)}\n---",
    "half": "x-reference-agent-definition: {formula: revenue / 2}\n---",
    "biggest": "x-reference-agent-question: The biggest?\n---\n```sql\n"
    "SELECT MAX(amount) FROM marts.money\n```",
}


def manifest(models=MODELS, settings=SETTINGS, schema="marts", now="2026-01-01", compiled=True, fields=None):
    def relation(name):
        return f'"shop"."{schema}"."{settings.get(name, {}).get("alias", name)}"'

    def is_inlined(name):
        return settings.get(name, {}).get("materialized") == "ephemeral"

    def sql_of(name):
        sql = re.sub(r"\{#.*?#\}", "", models[name]).replace("<now>", now)
        sql = re.sub(r"\{\{ source\('raw', '(\w+)'\) \}\}", r'"shop"."raw"."\1"', sql)
        inlined = [
            f"__dbt__cte__{n} as (\n{sql_of(n)}\n)" for n in models if is_inlined(n) and f"'{n}')" in sql
        ]
        sql = re.sub(
            r"\{\{ ref\('(\w+)'\) \}\}",
            lambda m: f"__dbt__cte__{m[1]}" if is_inlined(m[1]) else relation(m[1]),
            sql,
        )
        return f"with {', '.join(inlined)} {sql}" if inlined else sql

    nodes = {}
    for name, text in models.items():
        inputs = [f"model.shop.{each}" for each in re.findall(r"ref\('(\w+)'\)", text)]
        inputs += [f"source.shop.raw.{each}" for each in re.findall(r"source\('raw', '(\w+)'\)", text)]
        nodes[f"model.shop.{name}"] = {
            **{"resource_type": "model", "name": name, "database": "shop", "schema": schema},
            "alias": settings.get(name, {}).get("alias", name),
            "relation_name": None if is_inlined(name) else relation(name),
            "config": settings.get(name, {}),
            "original_file_path": f"models/{name}.sql",
            "raw_code": text,
            "compiled_code": sql_of(name) if compiled else None,
            "depends_on": {"nodes": inputs},
        } | (fields or {}).get(name, {})
    for node_id, test in data_test("not_null", "orders", "country").items():
        nodes[node_id] = test | {"original_file_path": "models/tests.yml"}
    sources = {
        f"source.shop.raw.{name}": {"resource_type": "source", "source_name": "raw", "name": name}
        | {"database": "shop", "schema": "raw", "relation_name": f'"shop"."raw"."{name}"'}
        for name in ("orders", "customers", "lines")
    }

    def reading(name, model, **more):
        return {
            "name": name,
            "original_file_path": f"models/{name}.yml",
            "depends_on": {"nodes": [model]},
        } | more

    measures = [{"name": "units", "agg": "sum", "expr": "quantity"}]
    return {
        "nodes": nodes,
        "sources": sources,
        "exposures": {"exposure.shop.board": reading("board", "model.shop.countries")},
        "semantic_models": {
            "semantic_model.shop.lines": reading("lines", "model.shop.stg_lines", measures=measures)
        },
        "metrics": {
            "metric.shop.sold": reading(
                "sold", "semantic_model.shop.lines", type="simple", type_params={"measure": {"name": "units"}}
            )
        },
    }


@pytest.fixture(scope="package")
def bundle(tmp_path_factory):
    folder, project = tmp_path_factory.mktemp("gate"), manifest()
    with duckdb.connect(folder / "shop.duckdb") as database:
        database.execute("""
            CREATE SCHEMA raw; CREATE SCHEMA marts;
            CREATE TABLE raw.customers AS
                SELECT i AS id, ['FR', 'DE'][i % 2 + 1] AS country FROM range(40) t(i);
            CREATE TABLE raw.orders AS SELECT i AS id, i % 40 AS customer_id,
                ['paid', 'open'][i % 2 + 1] AS status,
                i * 1.5 AS total, NULLIF(i % 3, 0) AS note FROM range(200) t(i);
            CREATE TABLE raw.lines AS
                SELECT i AS id, i // 3 AS order_id, i % 4 + 1 AS quantity FROM range(600) t(i)
        """)
        for node in project["nodes"].values():
            if node.get("relation_name"):
                database.execute(f"CREATE TABLE {node['relation_name']} AS {node['compiled_code']}")
        database.execute("ALTER TABLE marts.stg_customers ADD loaded_on DATE")  # as a hook may
        database.execute("CREATE VIEW marts.report AS SELECT id FROM marts.orders WHERE total > 9")
    (path := folder / "manifest.json").write_text(json.dumps(project))
    reference_agent.enrich(
        "duckdb", folder / "shop.duckdb", folder / "bundle", schema="*", model="none", dbt=path
    )
    for name, text in PAGES.items():
        (folder / f"bundle/references/{name}.md").write_text(f"---\ntype: Reference\ntitle: {name}\n{text}\n")
    return folder / "bundle"
