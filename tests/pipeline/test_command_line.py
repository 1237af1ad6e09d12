import json
import os
import subprocess
import sys
from datetime import timedelta

import pytest

from reference_agent.okf.bundle import Bundle
from reference_agent.pipeline.flags import byte_size, duration


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--concept", "tables/ordrs"], "Did you mean tables/orders?"),
        (["--dataset", "other.sqlite"], "give --dataset once"),
        (["--out", "/dev/null/bundle"], "Cannot write"),
        (["--include", "nothing*"], "leave no table"),
        (["--guidance", "missing.md"], "cannot read missing.md"),
        (["--max-bytes", "lots"], "is no size"),
        (["--web-seed", "docs.example.com"], "no http(s) URL"),
    ],
)
def test_a_mistake_is_one_message_before_any_call(team, flags, message):
    assert message in team.enrich(*flags, status=2)
    assert team.asked == [] and not team.bundle.exists()


@pytest.mark.parametrize(
    ("flag", "right", "wrong", "hint"),
    [
        ("--private-column", "ORDERS.stat*", "orders.staus", " Did you mean orders.status?"),
        ("--private-column", "status", "salary,wage", ""),
        ("--exclude", "tables/coupons", "cupons", " Did you mean coupons?"),
        ("--include", "ord*", "invoices", ""),
    ],
)
def test_a_glob_that_matches_nothing_is_named(team, flag, right, wrong, hint):
    noun = "column" if flag == "--private-column" else "table"
    notice = {"subject": f"{flag} {wrong}", "message": f"Matches no {noun}, so it has no effect.{hint}"}
    assert notice["message"] in team.cli(*team.command(flag, right, flag, wrong, "--dry-run")).out
    assert team.enrich(flag, right, flag, wrong)["notices"] == [notice]


def test_files_that_are_no_tables_are_named(cli, tmp_path):
    folder = tmp_path / "exports"
    (folder / "old").mkdir(parents=True)
    for name in ("stores.csv", "budget.xls", "~$budget.xlsx", ".DS_Store", "regions.json"):
        (folder / name).write_text("id\n1\n")
    ran = cli("enrich", "--source", "files", "--dataset", folder, "--out", tmp_path / "b", "--model", "none")
    assert ran.status == 0 and "Not read: budget.xls, regions.json. A table is" in ran.out
    assert "Not read: old/. Name a subfolder with --schema" in ran.out


def test_a_missing_key_names_the_remedy(team, monkeypatch):
    monkeypatch.delenv("GEMINI_API_KEY")
    message = team.enrich(status=2)
    assert "GEMINI_API_KEY" in message and len(message.splitlines()) == 1


def test_a_dry_run_foretells_the_calls_and_spends_nothing(team, monkeypatch):
    with monkeypatch.context() as without_key:
        without_key.delenv("GEMINI_API_KEY")
        plan = team.enrich("--dry-run")["plan"]
    assert team.asked == [] and not team.bundle.exists()
    assert plan["model_calls"] == team.enrich()["model_calls"]
    assert team.enrich("--dry-run")["plan"]["model_calls"] == 0
    team.sql("ALTER TABLE orders ADD note TEXT; DROP TABLE coupons")
    text = team.cli(*team.command("--dry-run")).out
    assert "tables/orders: measure, describe" in text and "tables/coupons: deprecate" in text


def test_results_go_to_stdout_and_progress_to_stderr(team):
    ran = team.cli(*team.command("-v"))
    assert "Created 5 concepts" in ran.out and "8 model calls (800 tokens in, 160 out)" in ran.out
    assert "Describing tables: 3/3 tables/" in ran.err and "\x1b" not in ran.err


def test_help_loads_no_heavy_library():
    script = "import sys, reference_agent.cli.parsing as p; p.build_parser(); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout
    assert not {"google", "pydantic", "sqlglot", "duckdb", "httpx", "mcp", "rich"} & set(loaded.split())


def test_sizes_and_ages():
    assert [byte_size(text) for text in ("0", "10GiB", "1.5 MB", "2k")] == [0, 10 * 2**30, 1_500_000, 2_048]
    assert [duration(text) for text in ("0", "12h", "2w")] == [
        timedelta(0),
        timedelta(hours=12),
        timedelta(14),
    ]


def test_the_demo(cli, tmp_path, outside_judge):
    assert cli("demo", "--out", tmp_path).status == 0
    concepts = Bundle(tmp_path).scan().concepts
    assert sum(name.startswith("tables/") for name in concepts) >= 6
    assert sum("match" in join for d in concepts.values() for join in d.items("x-reference-agent-joins")) >= 4
    assert {path.name for path in tmp_path.rglob("*.md")} - {
        f"{name}.md".split("/")[-1] for name in concepts
    } == {*("index.md", "log.md")}
    assert (tmp_path / "viz.html").exists() and cli("lint", "--bundle", tmp_path).status == 0
    outside_judge(tmp_path)


@pytest.mark.slow
def test_the_demo_crawls_its_handbook_with_a_model(cli, tmp_path, model_server):
    assert cli("demo", "--out", tmp_path, "--model", "gemini-flash-latest").status == 0
    assert any(request.subject.startswith("Page: http://127.0.0.1:") for request in model_server.requests)


def test_a_narrow_encoding_crashes_nothing_and_json_stays_json(team):
    def output(*flags):
        command = [sys.executable, "-m", "reference_agent", *team.command("--model", "none", *flags)]
        narrow = os.environ | {"PYTHONIOENCODING": "ascii"}
        return subprocess.run(command, env=narrow, capture_output=True, check=True).stdout

    team.sql("CREATE TABLE café (id INT)")
    assert b"tables/caf" in output("--dry-run")
    assert "tables/café" in json.loads(output("--json"))["created"]


def test_a_missing_database_is_named(team):
    team.database = "missing.sqlite"
    assert "missing.sqlite" in team.enrich(status=2)
    assert team.asked == [] and not team.bundle.exists()
