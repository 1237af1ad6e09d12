"""`check --dbt`: what a change to a dbt project breaks, judged against the bundle and with no connection."""

from pathlib import Path
from typing import NamedTuple

from reference_agent.findings import Finding, in_file_order
from reference_agent.gate.change import Change
from reference_agent.gate.dependents import DEPENDENTS
from reference_agent.gate.models import NOT_JUDGED, judge_models
from reference_agent.retrieval.checking import NO_STATE
from reference_agent.retrieval.table_graph import TableGraph
from reference_agent.sql.checks import OF_CHECK, name_of
from reference_agent.sql.parsing import UNREADABLE

_BREAKS = tuple(f"broken-{kind}" for kind in ("model", "test", "definition", "query", "exposure"))
RULE_NAMES = (
    *map(name_of, OF_CHECK),
    UNREADABLE,
    NO_STATE,
    *_BREAKS,
    "uneven-union",
    "grain",
    "full-refresh",
    NOT_JUDGED,
)


class ProjectCheck(NamedTuple):
    findings: list[Finding]
    changed: list[str]  # the names of the nodes that are new or edited
    removed: list[str]


def check_project(graph: TableGraph, manifest: Path) -> ProjectCheck:
    change = Change(graph, manifest)
    findings = list(judge_models(change))  # which works out the new columns that the others need
    findings += (finding for judge in DEPENDENTS for finding in judge(change))
    return ProjectCheck(
        in_file_order(dict.fromkeys(findings)),
        sorted(change.name(node_id) for node_id in change.edited),
        sorted(node_id.split(".", 2)[-1] for node_id in change.removed),
    )
