import pytest

from reference_agent.guards.contributions import CitedQuote, save_synthesis
from reference_agent.lint.linting import lint
from reference_agent.lint.validation import validate
from reference_agent.okf.bundle import Bundle
from reference_agent.pipeline.writing import transaction
from tests.support.model_server import Call, Fail

RULE = "A late fee is fifty cents a day."
TEXT = "Fifty cents a day, in [loans](/tables/loans.md).\n\n```sql\nSELECT SUM(late_fee) FROM loans\n```"


def answer(text=TEXT, cited="policy", quote=RULE, known=True):
    return Call("answer", known=known, text=text, citations=[{"id": cited, "quote": quote}] if cited else [])


@pytest.fixture
def ask(lending, cli, model_server):
    lending.concept("policy", RULE)
    lending.concept("hours", "Doors open at nine.\n\n# Winter\n\nDoors open at ten in winter.")

    def run(*replies, flags=(), question="What is the late fee?"):
        model_server.script(*replies)
        return cli("ask", question, "--bundle", lending, *flags)

    return run


def test_answers_in_one_call_from_the_first_message(ask, lending, model_server):
    before = lending.snapshot()
    ran = ask(answer())
    assert ran.status == 0
    assert "SELECT SUM(late_fee)" in ran.out and f"- policy: “{RULE}”" in ran.out
    [request] = model_server.requests
    assert RULE in request.first_message and "tables/ (5 concepts)" in request.first_message
    assert lending.snapshot() == before


def test_only_what_was_read_can_be_cited(ask, model_server):
    cited = answer("At nine.", "hours", "Doors open at nine.")
    winter, whole = Call("read_concept", id="hours", section="Winter"), Call("read_concept", id="hours")
    ran = ask(cited, winter, cited, whole, cited, flags=["--json"], question="fee")
    assert (ran.status, ran.json["citations"]) == (0, [{"id": "hours", "quote": "Doors open at nine."}])
    results = model_server.requests[-1].tool_results
    assert "was not read" in results[0] and "quote is not in" in results[2]


@pytest.mark.parametrize("reply", [answer(quote="A late fee is ten cents a day."), answer(cited=None)])
def test_an_unsupported_answer_is_neither_shown_nor_saved(ask, lending, reply):
    ran = ask(reply, flags=["--save"])
    assert (ran.status, ran.out) == (1, "")
    assert "No citation supports" in ran.err
    assert not (lending.root / "syntheses").exists()


@pytest.mark.parametrize(
    "wrong",
    ["```sql\nSELECT nope FROM loans\n```", "Run `SELECT nope FROM loans`.", "See https://nope.example/"],
)
def test_a_wrong_piece_is_repaired_or_left_out(ask, wrong):
    assert ask(answer(f"Fifty cents.\n\n{wrong}"), answer()).status == 0
    ran = ask(answer(f"Fifty cents.\n\n{wrong}"))
    assert ran.status == 1
    assert "Fifty cents." in ran.out and "nope" not in ran.out and "nope" in ran.err


def test_says_when_the_bundle_does_not_know(ask, lending):
    ran = ask(answer("Nothing covers parking.", None, known=False), flags=["--save"])
    assert (ran.status, ran.out) == (0, "The bundle does not know. Nothing covers parking.\n")
    assert not (lending.root / "syntheses").exists()


def test_saves_a_linked_synthesis(ask, lending):
    saved = ask(answer(), flags=["--save", "--json"]).json["saved"]
    document = Bundle(lending).read(f"{saved}.md")
    assert (saved, document.text("type")) == ("syntheses/what-is-the-late-fee", "Synthesis")
    assert "[loans](../tables/loans.md)" in document.body and f"(../policy.md): “{RULE}”" in document.body
    assert saved in lending.read("log.md") and "What is the late fee?" in lending.read("syntheses/index.md")
    assert not validate(lending)
    assert not [finding for finding in lint(lending) if finding.path.startswith("syntheses")]
    assert ask(answer("Half a euro."), flags=["--save", "--json"]).json["saved"] == saved
    lending.replace(f"{saved}.md", "\nHalf a euro.", "\nMy correction.")
    ran = ask(answer(), flags=["--save"])
    assert ran.status == 1 and "Fifty cents" in ran.out and "not saved" in ran.err
    assert "My correction." in lending.read(f"{saved}.md")


def test_a_reviewed_answer_is_not_replaced(ask, lending, cli):
    saved = ask(answer(), flags=["--save", "--json"]).json["saved"]
    assert cli("review", saved, "--bundle", lending, "--by", "ada").status == 0
    assert "has reviewed it" in ask(answer("Half a euro."), flags=["--save"]).err
    assert "Fifty cents" in lending.read(f"{saved}.md")


def test_long_questions_that_begin_alike_are_two_pages(lending):
    with transaction(lending) as workspace:
        names = {
            save_synthesis(
                workspace, f"{'Why, ' * 50}{end}?", "So.", [CitedQuote("tables/loans", "loans")], by="a"
            )
            for end in "ab"
        }
    assert len(names) == 2


def test_a_locked_bundle_still_gives_the_answer(ask, lending):
    with Bundle(lending).locked():
        ran = ask(answer(), flags=["--save"])
    assert ran.status == 1 and "Fifty cents" in ran.out and "Another run" in ran.err


def test_model_trouble_is_one_message(ask, monkeypatch):
    ran = ask(Fail(400))
    assert (ran.status, ran.out, ran.err.count("\n")) == (1, "", 1)
    assert "use `search`" in ask(answer(), flags=["--model", "none"]).err
    monkeypatch.delenv("GEMINI_API_KEY")
    assert ask(answer()).status == 2
