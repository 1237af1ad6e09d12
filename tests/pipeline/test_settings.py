import pytest

from reference_agent.cli.parsing import COMMANDS, flags_of

SETTINGS = 'source = "sqlite"\ndataset = "shop.sqlite"\nout = "bundle"\nmodel = "none"\n'


@pytest.fixture
def settings(team, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def write(more="", encoding="utf-8"):
        (tmp_path / "reference-agent.toml").write_text(SETTINGS + more, encoding=encoding)

    return write


def tables(ran):
    assert ran.status == 0, ran
    return [name for name in ran.json["created"] if name.startswith("tables/")]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_the_nightly_command_needs_no_flag(settings, team, cli, encoding):
    settings('exclude = ["coupons"]  # größer\r\nmax_bytes = "1GB"\nconcurrency = 2\n', encoding)
    assert tables(cli("enrich", "--json")) == ["tables/customers", "tables/orders"]
    assert team.model.requests == []


def test_out_is_the_bundle_of_other_commands_and_never_their_output(settings, team, cli):
    settings()
    cli("enrich")
    assert cli("search", "coupons", "--json").json[0]["id"] == "tables/coupons"
    assert cli("diff").status == cli("visualize").status == 0
    assert (team.bundle / "viz.html").is_file()


def test_a_flag_replaces_its_setting_but_releases_no_private_column(settings, team, cli):
    settings('include = "coupons"\nprivate-column = ["status"]\n')
    ran = cli("enrich", "--json", "--include", "orders", "--include=customers", "--private-column", "tier")
    assert tables(ran) == ["tables/customers", "tables/orders"]
    assert team.holds("refunded") == team.holds("gold") == []
    assert cli("enrich", "--bundle", "other", "--json").json["bundle"].endswith("other")


def test_paths_count_from_the_file(settings, team, cli, tmp_path, monkeypatch):
    settings()
    (tmp_path / "deep").mkdir()
    monkeypatch.chdir(tmp_path / "deep")
    assert cli("enrich", "--config", "../reference-agent.toml").status == 0
    assert team.path("tables/orders").is_file()
    assert "No such file" in cli("enrich", "--config", "absent.toml").err


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ('exlude = "a"', "Did you mean 'exclude'?"),
        ('private_columns = ["a"]', "Did you mean 'private-column'?"),
        ("force = true", "cannot hold 'force'"),
        ("fix = true", "cannot hold 'fix'"),
        ('concept = "tables/orders"', "cannot hold 'concept'"),
        ('no-samples = "yes"', "true or false"),
        ('max-bytes = "much"', "max-bytes: 'much' is no size"),
        ("okf-version = 0.3", "one text in quotes"),
        ('okf-version = "7"', "choose one of 0.1"),
        ('bundle = "b"', "twice"),
        ('[enrich]\nschema = "a"', "remove the heading [enrich]"),
        ("schema = “a”", "line 5"),
        ("#" * 1_000_001, "over 1,000,000 characters"),
    ],
    ids=lambda text: text[:20],
)
def test_a_wrong_setting_is_named(settings, team, cli, line, message):
    settings(line)
    ran = cli("enrich")
    assert ran.status == 2 and message in ran.err and not team.bundle.exists()


def test_the_demo_ignores_the_file(settings, cli, monkeypatch):
    settings("nonsense = 1")
    monkeypatch.setattr("reference_agent.cli.demo.run", lambda args: print(args.out) or 0)
    assert cli("demo").out.strip() == "demo-bundle"


def test_the_file_can_turn_on_only_the_harmless_switches():
    flags = [flag for command in COMMANDS for flag in flags_of(command)]
    allowed = {flag.name[2:] for flag in flags if flag.is_switch and flag.may_be_set}
    assert allowed == {
        "no-samples",
        "no-web",
        "history",
        "dry-run",
        "json",
        "verbose",
        "http",
        "commit",
        "allow-warnings",
    }
