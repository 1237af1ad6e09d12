"""What an orphan is, for `lint`, `status` and the viewer alike."""

from collections.abc import Iterable, Mapping

from reference_agent.okf.document import Document

SYNTHESIS = "Synthesis"  # the type of a saved answer


def orphans(concepts: Mapping[str, Document], links: Mapping[str, Iterable[str]]) -> list[str]:
    """No other concept links to these. A saved answer or a deprecated concept needs no link."""
    if len(concepts) < 2:
        return []
    cited = {target for targets in links.values() for target in targets}
    return [
        concept_id
        for concept_id, document in concepts.items()
        if concept_id not in cited and not document.deprecated and document.text("type") != SYNTHESIS
    ]
