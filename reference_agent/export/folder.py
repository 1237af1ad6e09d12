"""Writing a folder of generated files again, without losing what someone has changed or added there."""

import hashlib
import json
from collections.abc import Mapping
from pathlib import Path

from reference_agent.errors import UsageError
from reference_agent.export.report import ExportReport
from reference_agent.okf.bundle import Bundle

RECORD = ".reference-agent-export.json"  # the hash of each file as we wrote it


def write_folder(out: Path, files: Mapping[str, bytes], report: ExportReport) -> None:
    if out.exists() and not out.is_dir():
        raise UsageError(f"{out} is a file. Give --out a folder.")
    folder = Bundle(out)  # it keeps every path inside
    earlier, hashes = _recorded(folder), {path: _hash(data) for path, data in files.items()}
    for path in sorted({*files, *earlier}):
        present = folder.read_bytes(path)
        if present == files.get(path):
            continue
        if present is not None and _hash(present) != earlier.get(path):
            report.notice(path, "Left as it is, since someone else wrote it. Delete it to get ours.")
            continue
        if path in files:
            folder.write(path, files[path], replacing=present)
        else:
            folder.locate(path).unlink()
        report.files.append(path)
    if hashes != earlier:
        folder.write(RECORD, json.dumps(hashes, indent=1, sort_keys=True).encode() + b"\n")


def _recorded(folder: Bundle) -> dict[str, str]:
    try:
        return dict(json.loads(folder.read_bytes(RECORD) or b"{}"))
    except (ValueError, TypeError):
        return {}  # then every file counts as someone else's


def _hash(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:16]
