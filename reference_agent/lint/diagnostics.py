"""What `validate` and `lint` report, and what every reading command checks first."""

import os

from reference_agent.findings import Finding
from reference_agent.okf.bundle import Bundle
from reference_agent.okf.errors import BundleError, DocumentError


def unreadable(path: str, error: DocumentError) -> Finding:
    cause = str(error)
    remedy = "Until it is mended, the file is skipped."
    if "not valid YAML" in cause:
        remedy = "Mend that line; a value that holds `: ` or starts with a symbol needs quotes."
    return Finding("unreadable-file", path, f"{cause[:1].upper()}{cause[1:]}.", remedy, "error", error.line)


def open_bundle(root: str | os.PathLike[str]) -> Bundle:
    """An empty folder is refused, since a check that passes on a mistyped path is worse than none."""
    bundle = Bundle.existing(root)
    if next(bundle.entries(), None) is None:
        raise BundleError(
            f"{root} is empty: it holds no markdown file. Name a bundle's folder, or write one with `enrich`."
        )
    return bundle
