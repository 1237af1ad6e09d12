"""Definitions as a person writes them by hand."""

from reference_agent.documents.definitions.fields import DEFINITION_KEY
from reference_agent.okf.document import Document


def define(bundle, name, **keys):
    document = Document()
    document.set("type", "Reference")
    document.set(DEFINITION_KEY, keys)
    (folder := bundle / "references" / "metrics").mkdir(parents=True, exist_ok=True)
    (folder / f"{name}.md").write_bytes(document.to_bytes())
