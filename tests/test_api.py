import asyncio
import inspect

import pytest

import reference_agent
from reference_agent.cli.parsing import flags_of


def test_the_api_works_inside_a_running_loop_and_prints_nothing(team, capsys):
    async def notebook_cell():
        report = reference_agent.enrich("sqlite", team.database, team.bundle, private_columns="status")
        return report, reference_agent.search(team.bundle, "coupons"), reference_agent.validate(team.bundle)

    report, hits, findings = asyncio.run(notebook_cell())
    assert report.ok and report.model_calls == 8 and team.holds("refunded") == []
    assert (hits[0].id, findings) == ("tables/coupons", [])
    assert reference_agent.visualize(team.bundle).concepts == 5
    orders = reference_agent.open_bundle(team.bundle).concepts["tables/orders"]
    assert (orders.type, orders.trust) == ("SQLite Table", "unverified")
    assert orders.links == ["datasets/shop", "references/joins/customers__orders"]
    assert capsys.readouterr() == ("", "")


def test_mistakes_raise_the_public_errors(team):
    with pytest.raises(reference_agent.UsageError, match="concurrency"):
        reference_agent.enrich("sqlite", team.database, team.bundle, concurrency=0)
    with pytest.raises(reference_agent.BundleError, match="not a folder"):
        reference_agent.open_bundle(team.bundle)


def test_every_public_name_exists():
    assert all(getattr(reference_agent, name).__name__ == name for name in reference_agent.__all__)


def test_the_keywords_of_enrich_are_its_flags():
    parameters = inspect.signature(reference_agent.enrich).parameters
    assert set(parameters) <= {flag.dest for flag in flags_of("enrich")}
    by_position = [name for name, each in parameters.items() if each.kind is not each.KEYWORD_ONLY]
    assert by_position == ["source", "dataset", "out"]
    assert (parameters["concurrency"].annotation, parameters["concurrency"].default) == (int, 8)
