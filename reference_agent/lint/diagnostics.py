"""What `validate` and `lint` report, and what every reading command checks first."""

import os
from dataclasses import dataclass
from typing import Literal

from reference_agent.okf.bundle import Bundle
from reference_agent.okf.errors import BundleError, DocumentError

Severity = Literal["error", "warning"]


@dataclass(frozen=True, order=True)
class Finding:
    path: str  # from the bundle's root
    line: int
    severity: Severity
    rule: str
    message: str
    remedy: str

    def __str__(self) -> str:
        return f"{self.path}:{self.line}: {self.severity}: {self.message} {self.remedy} [{self.rule}]"


def unreadable(path: str, error: DocumentError) -> Finding:
    cause = str(error)
    remedy = "Until it is mended, the file is skipped."
    if "not valid YAML" in cause:
        remedy = "Mend that line; a value that holds `: ` or starts with a symbol needs quotes."
    return Finding(path, error.line, "error", "unreadable-file", f"{cause[:1].upper()}{cause[1:]}.", remedy)


def open_bundle(root: str | os.PathLike[str]) -> Bundle:
    """An empty folder is refused, since a check that passes on a mistyped path is worse than none."""
    bundle = Bundle.existing(root)
    if next(bundle.entries(), None) is None:
        raise BundleError(
            f"{root} is empty: it holds no markdown file. Name a bundle's folder, or write one with `enrich`."
        )
    return bundle
