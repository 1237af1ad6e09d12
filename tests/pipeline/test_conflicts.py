"""In a conflict that git has left, the next run never drops a person's words in silence."""

import pytest

import reference_agent

LOANS = "tables/loans.md"


def night(lending):
    return reference_agent.enrich("sqlite", lending.database, lending, model="none")


def line_with(lending, path, text):
    return next(line for line in lending.read(path).splitlines() if text in line)


def clash(lending, path, line, ours, theirs):
    lending.replace(path, f"{line}\n", f"<<<<<<< HEAD\n{ours}\n=======\n{theirs}\n>>>>>>> other\n")
    return lending.read(path)


@pytest.mark.parametrize("order", [1, -1], ids=["on our side", "on their side"])
def test_a_persons_description_of_a_column_wins_over_the_tools_row(lending, order):
    row = line_with(lending, LOANS, "| `late_fee`")
    clash(lending, LOANS, row, *(row.replace("| |", "| In euros. |"), row)[::order])
    assert night(lending).ok
    assert "In euros." in lending.read(LOANS) and "<<<<<<<" not in lending.read(LOANS)


def test_an_entry_that_people_reworded_on_both_sides_is_left_to_them(lending):
    entry = line_with(lending, "tables/index.md", "(loans.md)")
    sides = (f"* [loans](loans.md) - {text}" for text in ("Books that are out.", "Who has what."))
    before = clash(lending, "tables/index.md", entry, *sides)
    night(lending)
    assert lending.read("tables/index.md") == before


def test_an_entry_that_gives_way_is_quoted(lending):
    entry = line_with(lending, "tables/index.md", "(loans.md)")
    clash(lending, "tables/index.md", entry, entry, "* [loans](loans.md) - Who has what.")
    assert any("Who has what." in notice.message for notice in night(lending).notices)


def test_the_later_time_of_writing_is_kept_so_that_no_older_review_counts(lending):
    stamp, later = line_with(lending, LOANS, "  at: "), "  at: '2999-01-01T00:00:00Z'"
    clash(lending, LOANS, stamp, stamp, later)
    night(lending)
    assert line_with(lending, LOANS, "  at: ") == later


def test_a_record_whose_sides_differ_in_shape_is_mended(lending):
    record = ".reference-agent/concepts/tables/loans.json"
    line = line_with(lending, record, '"parts"')
    clash(lending, record, line, f'"later": {{"a": 1}}, {line}', f'"later": null, {line}')
    assert night(lending).ok and "<<<<<<<" not in lending.read(record)
