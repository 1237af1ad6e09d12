import os
import signal
from pathlib import Path

import pytest

from reference_agent.store.ownership import stored_record
from reference_agent.store.workspace import Workspace
from tests.support.needs import SHARED_DATA

# Each module in support/ that ends in _fixtures offers its fixtures to every test.
pytest_plugins = [
    f"tests.support.{path.stem}" for path in sorted(Path(__file__).parent.glob("support/*_fixtures.py"))
]
pytest.register_assert_rewrite(*pytest_plugins)  # one of them may import another

os.environ["NO_GCE_CHECK"] = os.environ["SNOWFLAKE_DISABLE_PLATFORM_DETECTION"] = "true"
os.environ["SNOWFLAKE_HOME"] = str(Path(__file__).parent)  # which has no connections.toml
# A background job ignores Ctrl-C, and `nohup` a hangup. The commands that tests stop would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)
signal.signal(signal.SIGHUP, signal.SIG_DFL)

SLOW_FIXTURES = {
    "bigquery_emulator",
    "strict_bigquery",
    "clickhouse_server",
    "mysql_server",
    "postgres_server",
    "shared_data",
    "shared_tab",
    "snowflake_server",
    "trino_server",
}
SERVERS = {
    "bq",
    "clickhouse",
    "mysql",
    "postgres",
    "snowflake",
    "trino",
}  # as a parameter, for a fixture that is then asked for by name


def pytest_itemcollected(item):
    parameters = item.callspec.params.values() if hasattr(item, "callspec") else ()
    if SLOW_FIXTURES.intersection(item.fixturenames) or any(
        value in SERVERS for value in parameters if isinstance(value, str)
    ):
        item.add_marker(pytest.mark.slow)


@pytest.fixture(autouse=True)
def isolated_environment(monkeypatch, tmp_path_factory):
    """No test sees the developer's keys or cache, or waits for a lock."""
    for name in list(os.environ):
        if name.startswith(
            ("GOOGLE_", "GEMINI_", "OPENAI_", "ANTHROPIC_", "TRINO_", "CLICKHOUSE_", "SOURCE_DATE_EPOCH")
        ) or (name.startswith("SNOWFLAKE_") and not name.endswith(("_DETECTION", "_HOME"))):
            monkeypatch.delenv(name)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("cache")))
    monkeypatch.setattr("reference_agent.okf.bundle.LOCK_WAIT_SECONDS", 0)


@pytest.fixture(autouse=True)
def skipped_edits_would_change_nothing(monkeypatch):
    """So every test that runs twice also tests that a document's `inputs` lack nothing."""
    edit = Workspace.edit

    def checked(workspace, concept_id, change, *, inputs="", **how):
        if not workspace.is_up_to_date(concept_id, inputs):
            return edit(workspace, concept_id, change, inputs=inputs, **how)
        before = stored_record(workspace.state, concept_id), len(workspace.remarks)
        assert not edit(workspace, concept_id, change, **how), f"{concept_id} would have stayed outdated"
        assert (stored_record(workspace.state, concept_id), len(workspace.remarks)) == before
        return False

    monkeypatch.setattr(Workspace, "edit", checked)
    return edit


@pytest.fixture(scope="session")
def shared_data():
    if not SHARED_DATA.is_dir():
        pytest.skip("the data by others is not in ../shared/data")
    return SHARED_DATA


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if report.skipped and os.environ.get("FAIL_ON_SKIP"):
        report.outcome, report.longrepr = "failed", f"Skipped while FAIL_ON_SKIP is set: {report.longrepr}"
    return report
