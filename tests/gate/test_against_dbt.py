"""Random edits of a generated project: the models that the gate calls broken are those that dbt fails on."""

import json
import random
import shutil
from dataclasses import dataclass, field
from pathlib import Path

import duckdb
import pytest

import reference_agent
from tests.support.real_dbt import dbt

pytestmark = pytest.mark.slow

MODELS = 36
PROFILE = "{type: duckdb, path: shop.duckdb, schema: %s, threads: 2}"


@dataclass
class Model:
    name: str
    columns: dict[str, str]  # by name, its expression
    rest: str
    star: list[str] = field(default_factory=list)  # the columns that `SELECT *` adds
    kind: str = "view"
    remark: str = ""

    @property
    def names(self):
        return [*self.star, *self.columns]

    @property
    def sql(self):
        items = ["a.*"] * bool(self.star) + [f"{value} as {name}" for name, value in self.columns.items()]
        listed = ",\n    ".join(items)
        return (
            f"{{{{ config(materialized='{self.kind}') }}}}\n{self.remark}select\n    {listed}\n{self.rest}\n"
        )


def generated(chance):
    models = []
    for number in range(MODELS):
        name, own = f"m{number:02}", [f"c{number}_{n}" for n in range(3)]
        if number < 8:
            columns = dict(zip(["id", *own], ["id", "x", "y", "x + y"], strict=True))
            models.append(Model(name, columns, "from {{ source('raw', 'things') }} as a"))
            continue
        one, other = chance.sample(models[: 8 + number // 2], 2)
        a, b = (chance.choice([n for n in each.names if n != "id"]) for each in (one, other))
        first, second = (f"{{{{ ref('{each.name}') }}}}" for each in (one, other))
        read, keep = f"from {first} as a", {"id": "a.id"}
        model = chance.choice(
            [
                Model(name, {own[0]: "1"}, read, star=one.names),
                Model(
                    name, keep | {own[0]: a, own[1]: "2"}, f"{read}\nwhere {chance.choice(one.names)} >= 0"
                ),
                Model(
                    name,
                    keep | {own[0]: f"a.{a}", own[1]: f"b.{b}"},
                    f"{read}\njoin {second} as b using (id)",
                ),
                Model(name, keep | {own[0]: f"sum({a})", own[1]: "count(*)"}, f"{read}\ngroup by 1"),
                Model(
                    name, keep | {own[0]: f"a.{a}"}, f"from (with t as (select * from {first}) from t) as a"
                ),
                Model(name, keep | {own[0]: "0"}, f"{read}\nwhere a.id in (select b.{b} from {second} as b)"),
            ]
        )
        model.kind = chance.choice(["view", "view", "table", "incremental", "ephemeral"])
        models.append(model)
    return models


def edit(models, chance):
    for model in chance.sample(models[:20], 4):
        name = chance.choice(list(model.columns)[1:] or list(model.columns))
        value = model.columns.pop(name)
        if chance.random() < 0.6 or not (model.columns or model.star):
            model.columns[f"{name}_renamed"] = value
    for model in chance.sample(models, 6):
        model.remark = "-- Looked at again.\n"
        model.columns |= {f"new_{model.name}": "7"} if chance.random() < 0.5 else {}


def write(folder, models, tested):
    (folder / "models").mkdir(parents=True, exist_ok=True)
    (folder / "dbt_project.yml").write_text("name: shop\nprofile: shop\n")
    targets = f"prod: {PROFILE % 'marts'}, pr: {PROFILE % 'pr_12'}"
    (folder / "profiles.yml").write_text(f"shop: {{target: prod, outputs: {{{targets}}}}}")
    described = [{"name": m, "columns": [{"name": c, "data_tests": ["not_null"]}]} for m, c in tested.items()]
    sources = [{"name": "raw", "tables": [{"name": "things"}]}]
    (folder / "models/schema.yml").write_text(json.dumps({"sources": sources, "models": described}))
    for model in models:
        (folder / f"models/{model.name}.sql").write_text(model.sql)


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    folder, models = tmp_path_factory.mktemp("gate") / "shop", generated(random.Random(1))
    # Only on models that nothing reads, since dbt skips all that comes after a failed test.
    ends = [m for m in models if m.kind != "ephemeral" and not any(m.name in other.rest for other in models)]
    tested = {model.name: model.names[1] for model in ends}
    write(folder, models, tested)
    with duckdb.connect(folder / "shop.duckdb") as database:
        database.execute("CREATE SCHEMA raw")
        database.execute(
            "CREATE TABLE raw.things AS SELECT i AS id, i % 5 AS x, i % 3 AS y FROM range(30) t(i)"
        )
    dbt(folder, "build")
    manifest = folder / "target/manifest.json"
    reference_agent.enrich(
        "duckdb", folder / "shop.duckdb", folder.parent / "bundle", schema="*", model="none", dbt=manifest
    )
    return folder, tested


def judged(cli, built, manifest):
    ran = cli("check", "--dbt", manifest, "--bundle", built[0].parent / "bundle", "--json")
    return json.loads(ran.out)["findings"]


def test_an_unchanged_project_gives_nothing(cli, built):
    assert judged(cli, built, built[0] / "target/manifest.json") == []


@pytest.mark.parametrize("seed", [1, 2, 3])
def test_the_broken_models_are_those_that_dbt_fails_on(cli, built, tmp_path, seed):
    models, folder = generated(random.Random(1)), shutil.copytree(built[0], tmp_path / "shop")
    edit(models, random.Random(seed))
    write(folder, models, built[1])
    if seed == 1:
        dbt(folder, "parse", "--target", "pr", "--target-path", "parsed")
    dbt(folder, "build", "--target", "pr", may_fail=True)
    results = json.loads((folder / "target/run_results.json").read_text())["results"]
    status = {each["unique_id"].split(".")[2]: each["status"] for each in results}
    failed = {name for name, said in status.items() if said == "error"}
    assert failed

    # dbt says nothing of a model that it skips or that is ephemeral, so those are left out.
    found = [
        each for each in judged(cli, built, folder / "target/manifest.json") if each["severity"] == "error"
    ]
    ours = {
        each["message"].split("`")[1] if each["rule"] == "broken-test" else Path(each["path"]).stem
        for each in found
    }
    assert {name for name in ours if status.get(name, "skipped") != "skipped"} == failed
    if seed == 1:
        parsed = [
            each
            for each in judged(cli, built, folder / "parsed/manifest.json")
            if each["severity"] == "error"
        ]
        assert {each["path"] for each in parsed} == {each["path"] for each in found}
