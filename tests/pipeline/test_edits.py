"""No person's edit is lost."""

import random
import re
import shutil

import pytest

from reference_agent.errors import DocumentError
from reference_agent.pipeline.writing import transaction
from reference_agent.store.draft import OVERVIEW
from tests.support.model_server import well_behaved

ORDERS = "tables/orders"


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("Scripted meaning of status.", "Set by  the *till*."),
        ("Scripted overview of orders.", "My overview.\n\nIn two paragraphs."),
        ("# Joins\n", "# Gotchas\n\n```sh\n# Schema\n```\n\n# Joins\n"),
        ("title: orders\n", "# asked for by finance\ntitle: 'Sales' # sic\nowner: {team: no}\n"),
        ("- **Rows:** 40\n", "- **Rows:** 40\n  - about ten a week\n"),
        ("\n\n# Schema\n", "\n- **Owner:** finance\n\nLoaded at six.\n\n# Schema\n"),
        ("\n\n# Common query", "\n- To the CRM by e-mail address.\n\n# Common query"),
        ("\n\n# Joins", "\n\nAmounts include tax. [More][tax]\n\n[tax]: https://example.com/tax\n\n# Joins"),
        ("AS row_count", "AS my_count"),
        ("row_count FROM", "row_count\nFROM"),
        ("Scripted overview of", "Scripted overview\n\nof"),
    ],
)
def test_an_edit_survives_force_while_the_rest_updates(team, old, new):
    team.enrich()
    team.edit(ORDERS, old, new)
    edited = team.text(ORDERS)
    team.enrich()
    assert team.text(ORDERS) == edited and team.asked == []
    team.sql("ALTER TABLE orders ADD note TEXT")
    team.reword("Second")
    team.enrich("--force")
    assert new in team.text(ORDERS)
    assert team.columns(ORDERS)["total"] == "Second meaning of total." and "note" in team.columns(ORDERS)


def test_what_a_person_deleted_stays_deleted(team):
    queries = [{"title": f"Query {n}", "sql": f"SELECT {n} FROM orders"} for n in (1, 2)]
    team.answer(ORDERS, queries=queries)
    team.enrich()
    for deleted in ("## Query 1\n\n```sql\nSELECT 1 FROM orders\n```\n\n", "Scripted meaning of status."):
        team.edit(ORDERS, deleted, "")
    team.edit(ORDERS, "tags: [scripted]\n", "")
    team.edit(ORDERS, "Scripted overview of orders.\n", "")
    edited = team.text(ORDERS)
    team.enrich("--force")
    assert team.text(ORDERS) == edited


def test_measurements_are_always_the_tool_s(team):
    team.enrich()
    before = team.text(ORDERS)
    for old, new in (("**Rows:** 40", "**Rows:** 7"), ("| REAL |", "| MONEY |"), ("100% match", "5% match")):
        team.edit(ORDERS, old, new)
    team.enrich()
    assert team.text(ORDERS).partition("# Facts")[2] == before.partition("# Facts")[2]


def test_a_deleted_document_is_written_afresh(team):
    team.enrich()
    before = team.text(ORDERS)
    team.path(ORDERS).unlink()
    team.enrich()
    assert (team.text(ORDERS), team.asked) == (before, [ORDERS])


def test_a_moved_document_stays_the_tool_s_and_a_copy_is_a_person_s(team):
    team.enrich()
    team.edit(ORDERS, "Scripted overview of orders.", "Mine.")
    team.path(ORDERS).rename(team.path("tables/sales"))
    shutil.copy(team.path("tables/coupons"), team.path("tables/coupons copy"))
    team.enrich()
    assert "tables/sales" not in team.asked and not team.path(ORDERS).exists()
    team.reword("Second")
    team.enrich("--force")
    assert "Mine." in team.text("tables/sales")
    assert team.holds("Scripted meaning") == ["tables/coupons copy.md"]


def test_people_s_files_and_index_wording_are_kept(team):
    team.enrich()
    own = {
        "tables/mine.md": "---\ntype: Playbook\n---\nSteps.",
        "README.md": "Hi",
        "tables/bad.md": "---\na: b: c\n---\n",
    }
    for path, text in own.items():
        (team.bundle / path).write_text(text)
    team.edit("index", "What tables holds.", "Our tables.")
    team.edit("tables/index", "Scripted description of orders.", "Start here.")
    team.reword("Second")
    report = team.enrich("--force")
    assert all((team.bundle / path).read_text() == text for path, text in own.items())
    assert [remark["subject"] for remark in report["notices"]] == ["tables/bad.md"]
    assert "Our tables." in team.text("index") and "tables" not in team.asked
    assert all(
        text in team.text("tables/index")
        for text in ("Start here.", "Second description of coupons", "mine.md")
    )


def test_a_broken_document_is_reported_and_never_overwritten(team):
    team.enrich()
    team.edit(ORDERS, "title: orders", "title: a: b")
    team.edit("tables/coupons", "# Facts", "```\n# Facts")
    team.edit("tables/coupons", "```sql", "")
    team.path("tables/coupons").write_text(team.text("tables/coupons").removesuffix("```\n"))
    broken = team.text(ORDERS), team.text("tables/coupons")
    report = team.enrich("--force", status=1)
    assert {remark["subject"] for remark in report["failed"]} == {ORDERS, "tables/coupons"}
    assert (team.text(ORDERS), team.text("tables/coupons")) == broken
    assert not {ORDERS, "tables/coupons"} & set(team.asked)


def test_the_model_sees_the_edits(team):
    team.enrich()
    team.edit(ORDERS, "Scripted meaning of status.", "Set by the till.")
    team.edit(ORDERS, "Scripted overview of orders.", "Only web sales.")
    team.append(ORDERS, "\n# Gotchas\n\nTax is included.\n")
    team.enrich("--concept", ORDERS)
    message = team.model.requests[0].first_message
    assert all(text in message for text in ("Set by the till.", "Only web sales.", "Tax is included."))


def test_text_on_a_column_that_has_gone_is_kept_and_reported(team):
    team.enrich()
    team.edit(ORDERS, "Scripted meaning of status.", "Set by the till.")
    team.sql("ALTER TABLE orders DROP status; ALTER TABLE orders DROP total")
    [notice] = team.enrich()["notices"]
    assert notice["subject"] == ORDERS and "`status`" in notice["message"]
    assert "# Removed columns\n\n- `status`: Set by the till.\n" in team.text(ORDERS)
    assert list(team.columns(ORDERS)) == ["id", "customer_id"] and "total" not in team.text(ORDERS)


def test_a_bare_bar_and_a_column_of_one_s_own(team):
    team.enrich()
    team.edit(ORDERS, "Values |\n|---|", "Values | Owner |\n|---|---|")
    team.edit(ORDERS, "(25%) |", "(25%) | finance |")
    team.edit(ORDERS, "Scripted meaning of status.", "paid | not")
    team.reword("Second")
    team.enrich("--force")
    assert "| `status` | TEXT | paid \\| not | 0% | `paid` (75%), `refunded` (25%) | finance |" in team.text(
        ORDERS
    )
    assert team.columns(ORDERS)["total"] == "Second meaning of total."


def formatted(text):
    text = re.sub(
        r"^\|.*", lambda row: row[0].replace(" |", "    |").replace("|---", "| :----- "), text, flags=re.M
    )
    return "\ufeff" + re.sub(r"^- \*\*", "* **", text, flags=re.M).replace("\n", "\r\n")


def test_a_formatter_takes_nothing_over(team):
    team.enrich()
    for path in team.bundle.rglob("*.md"):
        path.write_bytes(formatted(path.read_text()).encode())
    before = team.files()
    team.enrich()
    assert team.files() == before
    team.reword("Second")
    team.enrich("--force")
    assert team.holds("Scripted") == []
    assert team.text(ORDERS).count("\n") == team.text(ORDERS).count("\r\n")


@pytest.mark.parametrize("concept_id", [ORDERS, "references/joins/customers__orders"])
@pytest.mark.parametrize("remark", ["\n  - Ask Ann.", "\n\n  Ask Ann.", "\nAsk Ann."])
def test_a_remark_under_any_measured_line_outlasts_new_figures_and_the_line(team, concept_id, remark):
    team.enrich()
    text, count = re.subn(r"^- [*[].*", lambda line: line[0] + remark, team.text(concept_id), flags=re.M)
    team.path(concept_id).write_text(text)
    team.enrich()
    assert team.text(concept_id) == text
    team.sql("INSERT INTO orders (customer_id) VALUES (99)")
    team.enrich("--force")
    assert team.text(concept_id).count(remark) == count and "100%" not in team.text(concept_id)
    team.sql("DROP TABLE customers")
    team.enrich()
    assert team.text(concept_id).count("Ask Ann.") == count


def test_wrapped_lines_are_known_and_not_repeated(team):
    def wrapped(item):
        return "\n  ".join(re.split(r"(?<!^-) (?!- )", item[0]))

    team.enrich()
    for concept_id in team.concept_files():
        head, title, body = team.text(concept_id[:-3]).partition("# Facts")
        team.path(concept_id[:-3]).write_text(head + title + re.sub(r"^- .*", wrapped, body, flags=re.M))
    before = team.files()
    team.enrich()
    assert team.files() == before


def test_a_merge_conflict_is_reported_and_costs_nothing(team):
    team.enrich()
    team.edit(ORDERS, "Scripted overview of orders.", "<<<<<<< HEAD\nOne.\n=======\nTwo.\n>>>>>>> night")
    before = team.text(ORDERS)
    [failure] = team.enrich("--concept", ORDERS, status=1)["failed"]
    assert "merge conflict" in failure["message"] and (team.text(ORDERS), team.asked) == (before, [])


def test_an_edit_saved_during_a_run_is_kept(team):
    team.enrich()

    def respond(request):
        if request.subject == f"Concept: {ORDERS}":
            team.edit(ORDERS, "Scripted overview of orders.", "Saved meanwhile.")
        return well_behaved(request)

    team.model.respond = respond
    team.enrich("--force")
    assert "Saved meanwhile." in team.text(ORDERS)


def test_an_edit_saved_between_reading_and_writing_is_kept(team):
    team.enrich()
    saves = iter(["Saved meanwhile."])

    def change(draft):
        draft.put_section(OVERVIEW, "By the tool.")
        draft.put_field("title", "Sales")
        for text in saves:
            team.edit(ORDERS, "Scripted overview of orders.", text)

    with transaction(team.bundle) as workspace:
        workspace.edit(ORDERS, change, why="a test")
        with pytest.raises(DocumentError, match="keeps changing"):
            workspace.edit(ORDERS, lambda d: (d.put_field("title", "X"), team.append(ORDERS, "\n")), why="")
        assert workspace.draft(ORDERS).owns_field("title")
    assert "Saved meanwhile." in team.text(ORDERS) and "title: Sales" in team.text(ORDERS)


@pytest.mark.parametrize("damage", [None, b"", b"<<<<<<< HEAD\n{", b'{"parts": 3}', b"\xff"])
def test_lost_or_damaged_state_loses_no_content(team, damage):
    team.enrich()
    team.edit(ORDERS, "Scripted overview of orders.", "Mine.")
    before = team.concept_files()
    if damage is None:
        shutil.rmtree(team.bundle / ".reference-agent")
    for path in team.bundle.rglob("*.json"):
        path.write_bytes(damage)
    team.reword("Second")
    team.enrich("--force")
    assert team.concept_files() == before
    team.enrich()
    assert team.asked == []


def test_state_from_a_newer_version_is_refused(team):
    team.enrich("--model", "none")
    (team.bundle / ".reference-agent" / "format.json").write_text('{"version": 99}')
    before = team.files()
    assert "newer" in team.enrich(status=2) and team.files() == before


@pytest.mark.parametrize("name", ["other.sqlite", "elsewhere/shop.sqlite"])
def test_another_dataset_is_refused(team, tmp_path, name):
    team.enrich("--model", "none")
    before = team.files()
    team.database = tmp_path / name
    team.database.parent.mkdir(exist_ok=True)
    team.sql("CREATE TABLE planets (name TEXT)")
    assert "own folder" in team.enrich(status=2) and team.files() == before


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.slow
def test_no_edit_is_lost_among_schema_changes_and_runs(team, seed):
    rng = random.Random(seed)
    extra_columns, edits, has_coupons = [], [], True
    team.enrich()
    for step in range(30):
        concept_id, mark = rng.choice([ORDERS, "tables/customers", "tables/coupons"]), f"edit-{step}-mark"
        lines = team.text(concept_id).split("\n")
        action = rng.choice(
            ["cell", "cell", "line", "key", "add", "drop", "table", "rows", "state", "run", "run"]
        )
        if action == "cell":
            at = rng.choice([n for n, line in enumerate(lines) if line.startswith("| `")])
            cells = lines[at].split("|")
            lines[at] = "|".join([*cells[:3], f"{cells[3]}{mark} ", *cells[4:]])
        elif action == "line":
            blanks = [n for n, line in enumerate(lines) if not line.strip()]
            lines.insert(rng.choice(blanks), rng.choice([f"\n{mark}", f"\n- {mark}", f"\n# {mark}"]))
        elif action == "key":
            lines.insert(1, rng.choice([f"# {mark}", f"{mark}: 1"]))
        elif action == "add":
            extra_columns.append(f"c{step}")
            team.sql(f"ALTER TABLE orders ADD c{step} TEXT")
        elif action == "drop" and extra_columns:
            team.sql(f"ALTER TABLE orders DROP {extra_columns.pop(0)}")
        elif action == "table":
            has_coupons = not has_coupons
            team.sql(
                f"CREATE TABLE coupons (code TEXT, d{step} INT)" if has_coupons else "DROP TABLE coupons"
            )
        elif action == "rows":
            team.sql("INSERT INTO customers (tier) VALUES ('new')")
        elif action == "state" and rng.random() < 0.3:
            shutil.rmtree(team.bundle / ".reference-agent", ignore_errors=True)
        if action in ("cell", "line", "key"):
            team.path(concept_id).write_text("\n".join(lines))
            edits.append((concept_id, mark))
        if action == "run" or step == 29:
            model = rng.choice([[], [], ["--model", "none"]])
            team.reword(f"Run{step}")
            team.wait(days=rng.choice([0, 8]))
            team.enrich(*model, *rng.choice([[], ["--force"]]))
            assert all(team.text(name).count(mark) == 1 for name, mark in edits)
            before = team.files()
            team.enrich(*model)
            assert (team.files(), team.asked) == (before, [])
