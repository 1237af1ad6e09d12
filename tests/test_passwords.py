"""Wherever a password is given, it is printed and stored nowhere."""

import traceback

import pytest

import reference_agent
from reference_agent.engines import KINDS, SourceOptions
from tests.support.loopback import free_port
from tests.support.model_server import Fail

SECRET = "hunter2"
CLOSED = f"127.0.0.1:{free_port()}"
PLACE = f"host=127.0.0.1 port={CLOSED.partition(':')[2]}"
URL = f"postgresql://ann:{SECRET}@{CLOSED}/shop"
SPELLINGS = [
    URL,
    f"mysql://ann:{SECRET}@{CLOSED}/shop",
    f"postgresql://ann:a/b@c d#{SECRET}@{CLOSED}/shop",
    f"postgresql://{CLOSED}/shop?user=ann&password={SECRET}",
    f"jdbc:postgresql://{CLOSED}/shop?password={SECRET}",
    f"{PLACE} password={SECRET}",
    f"password = 'a {SECRET}' {PLACE}",
    f"Server=127.0.0.1;Pwd={SECRET}",
    f"ann:{SECRET}@tcp({CLOSED})/shop",
    f"md:shop?motherduck_token={SECRET}",
]


def without_port(text):
    """Each worker has a port of its own, and all must name the tests alike."""
    return text.replace(CLOSED.partition(":")[2], "PORT")


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def assert_refused_quietly(ran):
    assert ran.status == 2
    assert SECRET not in ran.out + ran.err


@pytest.mark.parametrize("dataset", SPELLINGS, ids=without_port)
@pytest.mark.parametrize("kind", KINDS)
def test_as_the_dataset_of_any_source(cli, kind, dataset):
    assert_refused_quietly(
        cli("enrich", "--source", kind, "--dataset", dataset, "--out", "b", "--model", "none")
    )
    with pytest.raises(reference_agent.UsageError) as raised:
        reference_agent.enrich(kind, dataset, "b", model="none")
    assert SECRET not in "".join(traceback.format_exception(raised.value))


@pytest.mark.parametrize(
    ("kind", "dataset"),
    [
        ("postgres", f"postgresql://127.0.0.1:{SECRET}"),
        ("postgres", f"postgresql://{CLOSED}/shop&password={SECRET}"),
        ("postgres", f"{PLACE};password={SECRET}"),
        ("mysql", f"mysql://{CLOSED}/shop;password={SECRET}"),
    ],
    ids=without_port,
)
def test_where_a_client_would_take_it_for_a_name(cli, kind, dataset):
    ran = cli("enrich", "--source", kind, "--dataset", dataset, "--out", "b", "--model", "none")
    assert_refused_quietly(ran)
    assert "must be a URL like" in ran.err


@pytest.mark.parametrize("command", [["diff"], ["push"], ["eval", "questions.yaml"]])
def test_with_every_command_that_has_a_source(team, tmp_path, command):
    team.enrich("--model", "none")
    (tmp_path / "questions.yaml").write_text("- {question: Which, sql: SELECT 1}")
    ran = team.cli(*command, "--bundle", team.bundle, "--source", "duckdb", "--dataset", URL)
    assert_refused_quietly(ran)
    assert "--source postgres" in ran.err


@pytest.mark.parametrize("value", [URL, f"{PLACE} password={SECRET}"], ids=without_port)
@pytest.mark.parametrize(
    "flag",
    [
        *("--source", "--out", "--config", "--dbt", "--query-log", "--schema", "--include", "--concept"),
        *("--model", "--summary", "--guidance", "--web-seed", "--web-seed-file", "--max-bytes", "--nope"),
    ],
)
def test_in_the_wrong_place(team, tmp_path, flag, value):
    assert_refused_quietly(team.cli(*team.command("--model", "none", flag, value)))
    assert [path.name for path in tmp_path.iterdir()] == ["shop.sqlite"]


@pytest.mark.parametrize(
    "words",
    [
        [URL],
        ["enrich", f"--data={URL}", f"--s={URL}"],
        ["lint", "--bundle", URL],
        ["lint", "--bundle", ".", "--password", SECRET],
        ["check", URL, "--bundle", "."],
        ["ingest", URL, "--bundle", "."],
        ["ingest", f"{PLACE} password={SECRET}", "--bundle", "."],
        [
            "diff",
            "--bundle",
            ".",
            "--source",
            "postgres",
            "--dataset",
            "host=127.0.0.1",
            f"password={SECRET}",
        ],
    ],
)
def test_in_a_command_line_that_is_not_understood(cli, words):
    assert_refused_quietly(cli(*words))


def test_in_the_settings_file(cli, tmp_path):
    dataset = f"{PLACE} password={SECRET * 50}"  # too long for a file's name
    (tmp_path / "reference-agent.toml").write_text(f'source = "duckdb"\ndataset = "{dataset}"\nout = "b"\n')
    assert_refused_quietly(cli("enrich", "--model", "none"))


def test_in_the_python_api():
    with pytest.raises(reference_agent.UsageError) as raised:
        reference_agent.enrich(URL, "shop.sqlite", "b", model="none")
    assert SECRET not in f"{raised.value} {SourceOptions(URL)}"


def test_a_file_may_have_such_a_name(team, tmp_path):
    team.database = team.database.rename(tmp_path / "copy of key=1.sqlite")
    assert team.enrich("--model", "none", "--include", "*")["totals"]["tables"] == 3


@pytest.mark.parametrize("form", ["http://ann:{secret}@{host}/v1", "http://{host}/v1?api-key={secret}"])
def test_in_the_models_url(team, tmp_path, form):
    url = form.format(secret=SECRET, host=team.model.url.removeprefix("http://"))
    team.model.respond = lambda request: Fail(404, {"error": {"message": f"Nothing is at {url}"}})
    ran = team.cli(*team.command("--model", "openai/x", "--model-url", url, "--summary", "night.md"))
    assert (ran.status, team.holds(SECRET)) == (1, [])
    assert SECRET not in ran.out + ran.err + (tmp_path / "night.md").read_text()


@pytest.mark.parametrize("kind", ["postgres", "mysql"])
def test_of_a_server_that_takes_it(request, cli, tmp_path, kind):
    from tests.support.any_engine import load
    from tests.support.team_fixtures import files_of

    url = load(request, kind, {"t": ({"a": "int"}, [(1,)])})
    password = url.split(":")[2].partition("@")[0]
    ran = cli("enrich", "--source", kind, "--dataset", url, "--out", "b", "--model", "none", "--summary", "s")
    assert ran.status == 0
    assert password not in ran.out + ran.err + str(files_of(tmp_path))


def test_a_name_is_no_password(team):
    team.enrich("--model", "none")
    assert (
        team.cli("review", "tables/orders", "--bundle", team.bundle, "--by", "human:ada@example.com").status
        == 0
    )
