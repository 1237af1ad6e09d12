"""What keeps `check` and `context` quick must not make them stale."""

import shutil
import subprocess
import sys

import reference_agent

MISSPELT = "SELECT COUNT(*) FROM orders WHERE status = 'payed'"


def test_with_the_cache_built_neither_loads_what_it_does_not_need(shop):
    assert reference_agent.check(shop, MISSPELT)
    program = f"""
import sys
from reference_agent.cli import main
assert main(["check", {MISSPELT!r}, "--bundle", {str(shop)!r}]) == 1
assert "reference_agent.catalog.claims" not in sys.modules
main(["context", "orders", "--bundle", {str(shop)!r}])
assert "pydantic" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", program], check=True, capture_output=True)


def test_figures_that_change_without_their_document_are_read_again(shop, tmp_path):
    bundle = shutil.copytree(shop, tmp_path / "bundle")
    assert reference_agent.check(bundle, MISSPELT)
    record = bundle / ".reference-agent" / "evidence" / "tables" / "orders.json"
    record.write_text(record.read_text().replace('"paid"', '"payed"'))
    assert reference_agent.check(bundle, MISSPELT) == []
