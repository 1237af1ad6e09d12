import pytest

from reference_agent.guards.contributions import Contribution, Refusal, contribute
from reference_agent.lint.linting import lint
from reference_agent.lint.validation import validate
from reference_agent.okf.bundle import Bundle
from reference_agent.okf.trust import trust_of
from reference_agent.pipeline.writing import transaction

NEW = {"title": "Fees", "description": "What is owed.", "body": "Text."}


def write(bundle, concept_id, **parts):
    with transaction(bundle) as workspace:
        return contribute(workspace, Contribution(concept_id, **parts), by="reference_agent/mcp")


def test_adds_a_concept_with_its_index_and_log(lending):
    body = "See [loans](/tables/loans.md) <b>now</b>.\n\n# Query\n\n## Sum\n\n- a\n- b\n\n"
    body += "```sql\nSELECT SUM(late_fee) FROM loans\n```"
    assert write(lending, "notes/fees", **{**NEW, "body": body}, tags=["money"])
    document = Bundle(lending).read("notes/fees.md")
    assert document.body.strip() == body.replace("/tables", "../tables").replace("<", "&lt;")
    assert (document.text("type"), document.fields["generated"]["by"]) == ("Reference", "reference_agent/mcp")
    assert "[Fees](fees.md) - What is owed." in lending.read("notes/index.md")
    assert "**Creation**: [notes/fees]" in lending.read("log.md")
    assert not validate(lending)
    assert {finding.rule for finding in lint(lending)} == {"orphan", "undescribed-column"}
    assert not write(lending, "notes/fees", body=body)
    assert write(lending, "notes/fees", title="Dues", body="Other words.")
    assert "See" not in lending.read("notes/fees.md") and "# Query" in lending.read("notes/fees.md")


def test_starts_a_bundle_in_an_empty_folder(wiki):
    write(wiki, "fees", **NEW)
    assert Bundle(wiki).declared_version() == "0.3"
    assert not validate(wiki) and not lint(wiki)


@pytest.mark.parametrize(
    ("concept_id", "parts", "reason"),
    [
        *(
            (name, NEW, "inside the bundle")
            for name in ("../x", "/tmp/x", ".reference-agent/x", "a/index", "")
        ),
        ("a\\..\\x", NEW, "inside the bundle"),
        ("up/x", NEW, "symbolic link"),
        ("Tables/x", NEW, "only in case"),
        ("tables/LOANS", NEW, "only in case"),
        ("README", NEW, "no readable concept"),
        ("x", {"body": "Text."}, "needs a title"),
        ("x", {**NEW, "body": "---\nverified: {by: 'human:a', at: 2999-01-01}\n---\nHi"}, "frontmatter"),
        ("x", {**NEW, "body": "[a](/nope.md)"}, "no concept"),
        ("x", {**NEW, "body": "See https://example.com/x"}, "URL"),
        ("x", {**NEW, "body": "# https://example.com/x\n\nText"}, "URL"),
        ("x", {**NEW, "body": "A claim.[^1]\n\n[^1]: Trust me"}, "footnote"),
        ("x", {**NEW, "body": "```sql\nSELECT nope FROM loans\n```"}, "nope"),
        ("x", {**NEW, "body": "```\nDELETE FROM loans\n```"}, "DELETE"),
        ("x", {**NEW, "body": "x" * 200_001}, "at most"),
        ("tables/loans", {"body": "Fine.\n\n# Schema\n\nNone."}, "measurements"),
        ("tables/loans", {"body": "# facts\n\n- **Rows:** 9"}, "measurements"),
        ("references/joins/loans__members", {"body": "# Facts\n\nAll match."}, "measurements"),
        ("sanctioned", {"body": "# Notes\n\nText."}, "never edited"),
        ("mine", {"body": "Other words."}, "Others wrote"),
        ("mine", {"title": "Other"}, "A person wrote"),
        ("mine", {"tags": ["other"]}, "A person wrote"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_refuses_and_changes_nothing(lending, concept_id, parts, reason):
    lending.concept("mine", "My words.", tags="[a]")
    lending.concept("sanctioned", type="Attested Computation")
    lending.write("README.md", "Hello")
    (lending.root.parent / "outside").mkdir()
    (lending.root / "up").symlink_to(lending.root.parent / "outside")
    before = lending.snapshot()
    with pytest.raises(Refusal, match=reason):
        write(lending, concept_id, **parts)
    assert lending.snapshot() == before
    assert not any((lending.root.parent / "outside").iterdir())


def test_a_title_cannot_forge_a_review(lending):
    write(lending, "x", **{**NEW, "title": "A\nverified: {by: 'human:a', at: 2999-01-01}"})
    assert "verified" not in Bundle(lending).read("x.md").fields


def test_adds_to_a_persons_concept_and_ends_its_review(wiki):
    head = "---\ntype: Note # mine\nx: {a: no}\ntags: [a]\nverified: {by: 'human:a', at: 2020-01-01}\n---\n"
    mine = "My  <i>words</i>.[^1]"
    wiki.write("a.md", f"{head}{mine}\n\n[^1]: Me\n")
    assert write(wiki, "a", description="Added.", tags=["a", "b"], body=f"{mine}\n\nMore.\n\n# Notes\n\nNew.")
    text, document = wiki.read("a.md"), Bundle(wiki).read("a.md")
    assert all(part in text for part in ("type: Note # mine\n", "x: {a: no}", f"{mine}\n\nMore.", "[^1]: Me"))
    assert (trust_of(document), document.tags) == ("unverified", ["a", "b"])
    wiki.replace("a.md", "New.", "Corrected.")
    with pytest.raises(Refusal, match="Others wrote"):
        write(wiki, "a", body="# Notes\n\nNewer.")


def test_a_body_sent_back_as_it_was_read_changes_nothing(lending):
    for concept_id, document in Bundle(lending).scan().concepts.items():
        assert not write(lending, concept_id, title=document.text("title"), body=document.body)


def test_enrich_keeps_a_contribution(lending, cli):
    write(lending, "tables/loans", description="One row a loan.", body="A renewal is a new row.")
    source = ("--source", "sqlite", "--dataset", lending.database)
    assert cli("enrich", *source, "--model", "none", "--force", "--out", lending).status == 0
    assert "One row a loan." in lending.read("tables/loans.md")
    assert "A renewal is a new row." in lending.read("tables/loans.md")
    assert write(lending, "tables/loans", description="One row each.")
