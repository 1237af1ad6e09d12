"""The `export` run."""

from pathlib import Path

from reference_agent.catalog import Catalog
from reference_agent.documents.reading.view import BundleView
from reference_agent.errors import UsageError
from reference_agent.export.context_set import export_context_set
from reference_agent.export.dbt import export_dbt
from reference_agent.export.dictionary import export_dictionary
from reference_agent.export.ossie import export_ossie
from reference_agent.export.report import ExportReport
from reference_agent.okf.bundle import Bundle
from reference_agent.pipeline.writing import transaction
from reference_agent.store.workspace import Workspace


def export(bundle: Path, form: str, out: Path, apply: bool = False) -> ExportReport:
    """Only `dbt` waits for `apply`, since it alone changes files that people keep."""
    root = Bundle.existing(bundle).root
    if form == "dbt" and apply:
        with transaction(root) as workspace:  # the bundle records what was sent
            return export_dbt(workspace, _catalog(workspace), out, apply=True)
    workspace = Workspace(root)
    if form == "dbt":
        return export_dbt(workspace, _catalog(workspace), out, apply=False)
    if form == "csv":
        return export_dictionary(workspace, _catalog(workspace), out)
    if form == "ossie":
        return export_ossie(workspace, _view(workspace).knowledge[0], out)
    if out.resolve().is_relative_to(root):
        raise UsageError(
            f"{out} is inside the bundle, where its pages would be concepts. Name another folder."
        )
    return export_context_set(workspace, _catalog(workspace, may_be_empty=True), out)


def _catalog(workspace: Workspace, may_be_empty: bool = False) -> Catalog:
    return _view(workspace, may_be_empty).catalog


def _view(workspace: Workspace, may_be_empty: bool = False) -> BundleView:
    view = BundleView(workspace.live_concepts, workspace.state)
    if len(view.catalogs) > 1:
        raise UsageError(
            f"{workspace.bundle.root} holds several bundles, or several engines. Name one bundle."
        )
    if not view.catalogs and not (may_be_empty and view.concepts):
        raise UsageError(f"{workspace.bundle.root} describes no table. Run `enrich` first.")
    return view
