"""Conformance to the Open Knowledge Format. Only what the specification forbids is an error."""

import os
import re
from collections.abc import Iterator, Sequence
from datetime import date
from functools import partial

from reference_agent.errors import DocumentError
from reference_agent.findings import Finding, in_file_order
from reference_agent.okf import ids, markdown
from reference_agent.okf.bundle import RESERVED, VERSIONS, Bundle, read_file
from reference_agent.okf.document import Document, as_text
from reference_agent.okf.trust import parse_time
from reference_agent.okf.workers import in_batches

_STRICT_VERSIONS = ("0.1", "0.2")
_STATUSES = ("", "draft", "stable", "deprecated")
_TIME = "a date, or a date-time with an offset such as 2026-06-30T14:00:00Z"


def validate(bundle: str | os.PathLike[str]) -> list[Finding]:
    """What breaks the format (errors) or will be ignored by readers (warnings), by file and line."""
    opened = Bundle.nonempty(bundle)
    skipped: dict[str, DocumentError] = {}
    paths = [path for path, _ in opened.entries(skipped=skipped)]
    check = partial(_check_files, str(opened.root), opened.declared_version() in _STRICT_VERSIONS)
    findings = [finding for batch in in_batches(check, paths) for finding in batch]
    findings += (unreadable(path, error) for path, error in skipped.items())
    return in_file_order([*findings, *_bundle_findings(paths)])


def unreadable(path: str, error: DocumentError) -> Finding:
    cause = str(error)
    remedy = "Until it is fixed, the file is skipped."
    if "not valid YAML" in cause:
        remedy = "Fix that line; a value that holds `: ` or starts with a symbol needs quotes."
    return Finding("unreadable-file", path, f"{cause[:1].upper()}{cause[1:]}.", remedy, "error", error.line)


def _bundle_findings(paths: list[str]) -> Iterator[Finding]:
    first: dict[str, str] = {}
    for path in paths:
        if (twin := first.setdefault(ids.fold(path), path)) != path:
            message = f"The path differs from {twin} only in case, so some disks cannot hold both."
            yield Finding("case-collision", path, message, "Rename one of them.")
    if all(path.rpartition("/")[2] in RESERVED for path in paths):
        remedy = "Add a markdown file with a `type` in its frontmatter."
        yield Finding("no-concepts", paths[0], "The bundle has no concepts.", remedy)


def _check_files(root: str, strict: bool, paths: Sequence[str]) -> list[Finding]:
    findings: list[Finding] = []
    for path in paths:
        try:
            document = Document.parse(read_file(f"{root}/{path}"))
        except DocumentError as error:
            findings.append(unreadable(path, error))
            continue
        name = path.rpartition("/")[2]
        check = _check_index if name == "index.md" else _check_log if name == "log.md" else _check_concept
        findings += check(path, document, strict)
    return findings


def _check_concept(path: str, document: Document, strict: bool) -> Iterator[Finding]:
    if not document.text("type"):
        lack = "frontmatter" if document.head is None else "`type`"
        remedy = "Start it with `---`, `type: …` and `---` lines, or move it out of the bundle."
        message = f"The file has no {lack}, so it is not a concept and is skipped."
        yield Finding("missing-type", path, message, remedy, "error" if strict else "warning")
        return
    for key, expected in _misshapen_fields(document):
        message = f"`{key}` does not have the form that readers expect."
        yield Finding("field-shape", path, message, f"Make it {expected}.", line=document.line_of(key))


def _misshapen_fields(document: Document) -> Iterator[tuple[str, str]]:
    fields, items = document.fields, document.items
    for key in ("title", "description", "resource", "superseded_by"):
        if fields.get(key) and isinstance(fields[key], list | dict):
            yield key, "text, in quotes if it starts with a bracket"
    if any(isinstance(tag, list | dict) for tag in items("tags")):
        yield "tags", "a list of words"
    if (fields.get("status") or "") not in _STATUSES:
        yield "status", "draft, stable or deprecated"
    for key in ("timestamp", "stale_after"):
        if fields.get(key) and not parse_time(fields[key]):
            yield key, _TIME
    for key in ("generated", "verified"):
        if not all(
            isinstance(e, dict) and as_text(e.get("by")) and parse_time(e.get("at")) for e in items(key)
        ):
            yield key, f"`{{by: ACTOR, at: TIME}}`, where TIME is {_TIME}"
    if not all(isinstance(source, dict) and as_text(source.get("resource")) for source in items("sources")):
        yield "sources", "a list of mappings, each with a `resource`"


def _check_index(path: str, index: Document, strict: bool) -> Iterator[Finding]:
    if path != "index.md" and index.head is not None:
        message = "Only the root index may have frontmatter."
        yield Finding("index-frontmatter", path, message, "Remove it.", "error")
    elif strict and (others := [str(key) for key in index.fields if key != "okf_version"]):
        message = f"Before OKF 0.3 the root index may have no key but `okf_version`; it has `{others[0]}`."
        remedy = 'Remove the other keys, or declare `okf_version: "0.3"`.'
        yield Finding("index-frontmatter", path, message, remedy, "error", index.line_of(others[0]))
    if path == "index.md" and (version := index.fields.get("okf_version")) and version not in VERSIONS:
        message = f"`okf_version` is not one of the quoted strings {', '.join(VERSIONS)}."
        remedy = f'Write it as in `okf_version: "{VERSIONS[-1]}"`.'
        yield Finding("okf-version", path, message, remedy, "warning", index.line_of("okf_version"))
    if not markdown.has_title(index.body):
        remedy = "Put the entries under a `# Heading`."
        message = "The index has no level-one heading."
        yield Finding("index-heading", path, message, remedy, "error", index.line_at())


def _check_log(path: str, log: Document, strict: bool) -> Iterator[Finding]:
    if log.head is not None:
        yield Finding("log-frontmatter", path, "A log may not have frontmatter.", "Remove it.", "error")
    headings = markdown.headings(log.body)
    if not headings or headings[0].level != 1:
        message = "The log does not open with a title."
        yield Finding("log-title", path, message, "Add `# Log`.", "error", log.line_at())
    previous = None
    for heading in (heading for heading in headings if heading.level == 2):
        line = log.line_at(heading.start)
        if not (day := _day(heading.title)):
            remedy = "Write `## YYYY-MM-DD`, and move any other words into an entry."
            message = f"The heading `{heading.title[:80]}` is not a date."
            yield Finding("log-date", path, message, remedy, "error", line)
        elif previous and day > previous:
            message = f"{day} stands below {previous}."
            yield Finding("log-order", path, message, "Put the newest day first.", "error", line)
        previous = day or previous


def _day(title: str) -> date | None:
    moment = parse_time(title) if re.fullmatch(r"\d{4}-\d\d-\d\d", title) else None
    return moment.date() if moment else None
