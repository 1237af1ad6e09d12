import pytest

from reference_agent.store import recall
from reference_agent.store.ownership import record_key
from reference_agent.store.workspace import Workspace


@pytest.fixture
def is_written(tmp_path, monkeypatch, skipped_edits_would_change_nothing):
    """Whether a new transaction applies the change, and does not skip it."""
    monkeypatch.setattr(Workspace, "edit", skipped_edits_would_change_nothing)

    def is_written(inputs="a", remark=""):
        calls = []

        def change(draft):
            calls.append(draft.put_field("type", "Reference"))
            draft.remarks += filter(None, [remark])

        with Workspace.transaction(tmp_path, then=lambda _: None) as workspace:
            workspace.edit("page", change, why="", inputs=inputs)
        return bool(calls)

    return is_written


def test_a_change_is_made_once_for_the_same_inputs(is_written):
    assert [is_written(inputs) for inputs in ("a", "a", "b", "b", "", "")] == [1, 0, 1, 0, 1, 1]


@pytest.mark.parametrize("path", ["page.md", f".reference-agent/{record_key('page')}.json"])
def test_an_edited_file_or_record_makes_it_due(is_written, tmp_path, path):
    is_written()
    (tmp_path / path).write_text((tmp_path / path).read_text() + "\n")
    assert [is_written(), is_written()] == [True, False]


def test_other_code_makes_it_due(is_written, monkeypatch):
    is_written()
    monkeypatch.setattr(recall, "_code_stamp", lambda: "upgraded")
    assert is_written()


def test_a_remark_is_made_on_every_run(is_written):
    assert [is_written(remark="Look."), is_written(remark="Look.")] == [True, True]


def test_a_cache_that_cannot_be_used_costs_only_time(is_written, tmp_path_factory, monkeypatch):
    (blocked := tmp_path_factory.mktemp("home") / "file").touch()
    monkeypatch.setenv("XDG_CACHE_HOME", str(blocked))
    assert [is_written(), is_written()] == [True, True]
