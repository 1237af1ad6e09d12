"""What a person made private stays so until a person releases it."""

import pytest

import reference_agent

BAND = ("--private-column", "staff.band")


@pytest.mark.parametrize(
    ("hide", "release"),
    [
        (BAND, ("--public-column", "staff.band")),
        (BAND, ("--public-column", "BAND")),
        (("--private-column", "b*d"), ("--public-column", "staff.band")),
        (("--private-column", "staff.*"), ("--public-column", "staff.*")),
        (("--no-samples",), ("--samples",)),
    ],
)
@pytest.mark.slow
def test_the_bundle_remembers_until_a_release_and_then_remembers_that(office, team, hide, release):
    office.run(*hide)
    settled = team.files()
    office.run()
    assert (team.files(), team.asked) == (settled, [])
    office.run("--force")
    assert office.places_of() == []
    for flags in (release, ("--force",)):
        office.run(*flags)
        assert "tables/staff.md" in office.places_of()
    office.run(*hide)
    assert office.places_of() == []


def test_a_remembered_glob_covers_a_column_that_comes_later(office, team):
    office.run("--private-column", "*band")
    team.sql("ALTER TABLE coupons ADD old_band TEXT DEFAULT 'MARK7'")
    assert office.run() == {"coupons.old_band": "by --private-column"}
    assert office.places_of() == []


def test_a_wildcard_does_not_release_what_an_earlier_run_named(office):
    office.run(*BAND)
    office.run("--public-column", "*")
    assert office.places_of() == []
    assert "A wildcard does not release `band`" in office.notices("tables/staff")


def test_a_dry_run_knows_the_choices_and_makes_none(office, team):
    office.run(*BAND)
    before = team.files()
    plan = team.enrich("--dry-run", "--private-column", "team")["plan"]
    assert {each["column"] for each in plan["withheld"]} == {"email", "band", "team"}
    assert team.files() == before


def test_samples_is_no_setting_and_excludes_its_opposite(team, tmp_path):
    (settings := tmp_path / "settings.toml").write_text("samples = true")
    assert "cannot hold 'samples'" in team.enrich("--config", settings, status=2)
    assert "not allowed with" in team.enrich("--samples", "--no-samples", status=2)
    with pytest.raises(reference_agent.UsageError, match="not both"):
        reference_agent.enrich("sqlite", team.database, team.bundle, samples=True, no_samples=True)


def test_a_choice_that_cannot_be_read_stops_the_run(office, team):
    office.run(*BAND)
    [path] = (team.bundle / ".reference-agent/privacy/columns").iterdir()
    path.write_text("{")
    assert "says what is private, and cannot be read" in team.enrich(status=2)


@pytest.mark.parametrize(
    "change",
    [
        "ALTER TABLE staff RENAME band TO grade",
        "ALTER TABLE staff RENAME TO crew",
        "ALTER TABLE staff RENAME band TO grade; ALTER TABLE staff RENAME TO crew",
        "ALTER TABLE staff ADD grade TEXT; UPDATE staff SET grade = band; ALTER TABLE staff DROP band",
        "ALTER TABLE staff RENAME band TO grade; INSERT INTO staff VALUES (99, 'red', 'MARK9')",
    ],
)
@pytest.mark.parametrize("scope", [(), ("--exclude", "staff")], ids=["documented", "left out"])
@pytest.mark.slow
def test_privacy_follows_a_rename(office, team, change, scope):
    office.run(*BAND, *scope)
    team.sql(change)
    for _ in range(2):
        office.run()
        assert office.places_of() == [] and team.holds("blue")
    office.run("--public-column", "grade", "--public-column", "crew.band")
    office.run()
    assert office.places_of()


def test_what_a_name_made_private_stays_so_under_another(office, team):
    team.sql("ALTER TABLE staff RENAME band TO last_name")
    office.run()
    team.sql("ALTER TABLE staff RENAME last_name TO c7")
    assert office.run() == {"staff.c7": "by its earlier name"}
    assert office.places_of() == []


def test_the_figures_tell_a_renamed_column_from_one_that_arrives_with_it(office, team):
    office.run(*BAND)
    team.sql("""ALTER TABLE staff ADD floor TEXT; UPDATE staff SET floor = iif(id % 2, 'upper', 'lower');
        ALTER TABLE staff RENAME band TO grade""")
    assert list(office.run()) == ["staff.grade"]
    assert office.places_of() == [] and team.holds("upper")
