"""A branch's edits of join documents that no run has seen, which resolving a conflict would lose."""

from reference_agent.documents.joins.sync import JoinDocuments
from reference_agent.documents.reading.view import BundleView
from reference_agent.store.branches import merging_branches, unmerged_paths
from reference_agent.store.decisions import signature_of
from reference_agent.store.joins import join_of, pair_of
from reference_agent.store.merging import MARKER
from reference_agent.store.workspace import Workspace


def decide_edited_joins(workspace: Workspace) -> None:
    """Each branch is read whole, since only its own state and catalog show what a person changed."""
    if not (paths := unmerged_paths(workspace)):
        return
    with merging_branches(workspace) as branches:

        def is_as_git_left_it(path: str) -> bool:
            data = workspace.bundle.read_bytes(path) or b""
            return MARKER.encode() in data or any(each.bundle.read_bytes(path) == data for each in branches)

        for branch in branches:
            known = set(branch.state.decisions.history())
            documents = JoinDocuments(branch, BundleView(branch.live_concepts, branch.state).catalog)
            for claim in (claim for claim in branch.state.decisions.history() if claim not in known):
                path = f"{documents.id_of(pair_of(join_of(claim)))}.md"
                if path in paths and is_as_git_left_it(path):
                    replaced = signature_of(claim).replaced
                    workspace.state.decisions.record(claim.table, claim.statement, replaced=replaced)
