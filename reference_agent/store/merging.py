"""Living in git: mark what is generated, and resolve a merge's conflicts in the tool's own text."""

import heapq
import json
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from typing import Any

from reference_agent.errors import ChangedMeanwhile, DocumentError
from reference_agent.okf import log, markdown
from reference_agent.okf.bundle import RESERVED
from reference_agent.okf.document import Document
from reference_agent.store.body import QUERIES
from reference_agent.store.branches import committed_texts
from reference_agent.store.draft import Draft
from reference_agent.store.migrations import migrate
from reference_agent.store.ownership import HASH, Record, digest, record_key
from reference_agent.store.quoting import ALL_VALUES, safe_to_quote
from reference_agent.store.retired import RETIRED, retire, retired_hashes
from reference_agent.store.state import FOLDER
from reference_agent.store.workspace import Workspace

# `union` keeps both sides. A page then shows the first side's content, until the next run writes it anew.
_ATTRIBUTES = {
    ".gitattributes": "log.md merge=union\nviz.html linguist-generated gitlab-generated -diff merge=union\n",
    f"{FOLDER}/.gitattributes": "* linguist-generated gitlab-generated\n",
}
MARKER = "<<<<<<< "
_HUNK = re.compile(
    r"^<{7} .*\n((?s:.*?))(?:^\|{7}.*\n(?s:.*?))?^={7}\r?\n((?s:.*?))^>{7} .*\n?", re.MULTILINE
)
# What an entry of a list is about: the file that it links, or its label.
_SUBJECT = re.compile(r"[-*+] (?:\[.*?\]\((.*?)\)(?:: `.*?`)?|\*\*(.*?):\*\*)")
_WITHHELD = re.compile(r'"withheld": \[([^]]*)')  # in a record that may have conflicts itself
_OUR_SECTIONS = ("Beware", "Facts", "Rules", "Joins", "Lineage", "All rows", "Queries in use", QUERIES)
_STAMP = re.compile(r"(  at|timestamp): (.*)")
_FIGURE = re.compile(
    r"generated:|x-reference-agent-removed:"
    r"|  (by|noticed|match|parent_share|usual_children|most_children|orphans): "
)
_OF_A_SIDE = ("parts", "measured", "withheld", "of_people")

Lines = list[str]


class _NeedsPerson(Exception):
    """Both sides of a conflict hold text that the tool did not write."""


def mark_generated_files(workspace: Workspace) -> None:
    """Write the `.gitattributes` files, only once, so that a person's later changes to them stay."""
    bundle = workspace.bundle
    with suppress(DocumentError):
        if bundle.read_bytes(f"{FOLDER}/.gitattributes") is not None:
            return
        for path, text in _ATTRIBUTES.items():
            old = bundle.read_bytes(path) or b""
            if text.encode() not in old:
                bundle.write(path, text.encode() + old)  # a later line wins, and those are the person's


def conflicted(workspace: Workspace) -> list[str]:
    """The ids of the documents that have a conflict, or whose record has one."""
    names = {*workspace.concepts, *(path.removesuffix(".md") for path in workspace.unreadable)}
    return [
        name
        for name in sorted(names)
        if name not in workspace.concepts
        or MARKER in workspace.concepts[name].body + workspace.state.text(record_key(name))
    ]


def sides_of(workspace: Workspace, concept_id: str) -> list[Draft]:
    """A document with its record as each branch had them: by git, or else as the conflicts show."""
    paths, drafts = (f"{concept_id}.md", f"{FOLDER}/{record_key(concept_id)}.json"), []
    texts = [(workspace.bundle.read_bytes(path) or b"").decode(errors="replace") for path in paths]
    sides = committed_texts(workspace, paths)
    lines = {line for text, _ in sides for line in text.splitlines()}
    if not sides or not lines.issuperset("".join(_versions(texts[0])).splitlines()):  # edited since
        sides = [list(side) for side in zip(*map(_versions, texts), strict=True)]
    for text, record in sides:
        drafts.append(draft := Draft(concept_id, text.encode(), workspace.version))
        known = json.loads(record or "{}")
        draft.state = workspace.state
        draft.record = Record(**{key: known[key] for key in _OF_A_SIDE if key in known})
    return drafts


def replace_parts(
    workspace: Workspace, concept_id: str, is_replaced: Callable[[str], bool], new: Record
) -> None:
    """In both sides of a record, whose other conflicts stay. The new measured lines only add to its own."""
    sides = [json.loads(side or "{}") for side in _versions(workspace.state.text(record_key(concept_id)))]
    for side in sides:
        kept = {key: old for key, old in side.get("parts", {}).items() if not is_replaced(key)}
        side |= {"parts": kept | new.parts, "measured": new.measured | side.get("measured", {})}
    ours, theirs = (json.dumps(side, indent=1, ensure_ascii=False) for side in sides)
    text = f"{MARKER}ours\n{ours}\n=======\n{theirs}\n>>>>>>> theirs\n"
    workspace.bundle.write(f"{FOLDER}/{record_key(concept_id)}.json", text.encode())


def resolve_conflicts(workspace: Workspace) -> None:
    """Resolve conflict markers. A file whose conflict needs a person is left as it is, with its record."""
    bundle, state = workspace.bundle, workspace.state
    texts = {key: state.text(key) for key in sorted(state.keys_in(""))}
    records = {key: text for key, text in texts.items() if MARKER in text}
    paths = [path for path, entry in bundle.entries() if entry.name in RESERVED]
    paths += [*workspace.unreadable, *(f"{n}.md" for n, d in workspace.concepts.items() if MARKER in d.body)]
    for key in [key for key in records if key.startswith(RETIRED)]:  # the documents' conflicts need these
        with suppress(DocumentError, ValueError):
            _resolve_record(workspace, key, records.pop(key))
    for name in (key.removeprefix("concepts/") for key in records if key.endswith("/index")):
        if retired_hashes(state, name):  # an entry that has moved now stands twice, and one hash will go
            retire(state, name)
    for path in paths:
        with suppress(DocumentError, ChangedMeanwhile, _NeedsPerson):
            _resolve_document(workspace, path)
    for key, text in records.items():
        with suppress(DocumentError, ValueError):
            _resolve_record(workspace, key, text)
    migrate(state, workspace.concepts, texts.values())  # a record with a conflict could not be read before
    state.decisions.reload()


def _resolve_document(workspace: Workspace, path: str) -> None:
    bundle = workspace.bundle
    old = bundle.read_bytes(path) or b""
    text = new = old.decode(errors="surrogateescape")
    dropped: Lines = []
    retired = retired_hashes(workspace.state, path[:-3])
    record = workspace.state.text(record_key(path[:-3]))
    if path == "log.md":
        new = log.in_order(_HUNK.sub(lambda hunk: hunk[1] + hunk[2], text))
    elif _HUNK.search(text):
        known = {*HASH.findall(record), *retired}
        ours, theirs = (set(_lines_by_tool(version, known)) for version in _versions(text))
        new = _HUNK.sub(lambda hunk: _resolved(hunk, ours, theirs, dropped), text)
    if new == text:
        return
    data = new.encode(errors="surrogateescape")
    document = Document.parse(data)
    bundle.write(path, data, replacing=old)
    workspace.unreadable.pop(path, None)
    if document.text("type") and path.rpartition("/")[2] not in RESERVED:
        workspace.concepts[path[:-3]] = document
    withheld = re.findall(r'"(.*)"', "".join(_WITHHELD.findall(record)))
    for line in map(str.strip, dropped):
        # Once values have gone from a document, the other branch may have them in any words.
        subject = _SUBJECT.match(line)
        shown = f"{subject[0]} …" if retired and subject else safe_to_quote(line, withheld)
        workspace.remarks.append(
            (path[:-3], f"In a merge conflict, the newer entry took the place of “{shown}”.")
        )


def _resolved(hunk: re.Match[str], by_us: set[str], by_them: set[str], dropped: Lines) -> str:
    """The text to put for a conflict. `by_us` and `by_them` have each side's lines that are the tool's."""
    ours, theirs = (side.splitlines(keepends=True) for side in hunk.groups())
    # One side's deprecation is no reason to choose between the lines beside it.
    statuses: Lines = [line for line in (*ours, *theirs) if line.startswith("status:")]
    if "".join(statuses).strip() == "status: deprecated" and statuses[0] in (*ours[-1:], *theirs[-1:]):
        rest = hunk[0].replace(statuses[0], "")
        return _HUNK.sub(lambda hunk: _resolved(hunk, by_us, by_them, dropped), rest) + statuses[0]
    if all(_SUBJECT.match(line) for line in (*ours, *theirs)):
        return "".join(_both_lists(ours, theirs, lambda line: line.strip() in by_us | by_them, dropped))
    are_ours_by_tool, are_theirs_by_tool = (
        all(line.strip() in by_tool for line in side if line.strip())
        for side, by_tool in ((ours, by_us), (theirs, by_them))
    )
    if not (are_ours_by_tool or are_theirs_by_tool):
        raise _NeedsPerson
    if not (are_ours_by_tool and are_theirs_by_tool):
        return "".join(theirs if are_ours_by_tool else ours)
    # The later stamp, so that no review counts for a change that it did not see.
    stamp = max((line for line in (*ours, *theirs) if _STAMP.match(line)), default="")
    return "".join(stamp if _STAMP.match(line) else line for line in ours or theirs)


def _both_lists(
    ours: Lines, theirs: Lines, is_recorded: Callable[[str], bool], dropped: Lines
) -> Iterator[str]:
    """Merge two lists entry by entry. Of two versions of an entry, the one with a recorded hash is newer."""

    def by_subject(lines: Sequence[str]) -> dict[tuple[str, int], str]:
        subjects = [
            found[0] if found[2] else found[0].partition("](")[2]
            for found in filter(None, map(_SUBJECT.match, lines))
        ]
        return {(subject, subjects[:at].count(subject)): lines[at] for at, subject in enumerate(subjects)}

    merged, others = by_subject(ours), by_subject(theirs)
    for subject in (subject for subject in merged if merged[subject] != others.get(subject, merged[subject])):
        newer, older = sorted((merged[subject], others[subject]), key=lambda line: not is_recorded(line))
        if not is_recorded(newer):
            raise _NeedsPerson
        merged[subject] = newer
        if not is_recorded(older):
            dropped.append(older)
    added = (line for subject, line in others.items() if subject not in merged)
    return heapq.merge(merged.values(), added, key=str.casefold)


def _lines_by_tool(text: str, known: set[str]) -> Iterator[str]:
    """The tool's own lines in a text, stripped. `known` has the hashes in both sides of its record."""
    draft = Draft("", text.encode(errors="surrogateescape"), "")
    yield from ("---", *(f"# {title}" for title in _OUR_SECTIONS))
    key = ""
    for line in (draft.document.head or "").splitlines():
        key = line.partition(":")[0] if line[:1].isalpha() else key
        if _FIGURE.match(line) or _STAMP.match(line) or draft.field_hash(key) in known:
            yield line.strip()
    parts = [
        *(section.text for section in draft.body.sections),
        *(block.text for block in draft.body.blocks()),
    ]
    for part in parts:
        for line in part.splitlines():
            cells = list(filter(str.strip, markdown.cells(line)[1:])) if line.startswith("|") else []
            if digest(part) in known or digest(line) in known or (cells and known >= set(map(digest, cells))):
                yield line.strip()


def _resolve_record(workspace: Workspace, key: str, text: str) -> None:
    ours, theirs = map(json.loads, _versions(text))
    if key.startswith("concepts/"):
        data = workspace.bundle.read_bytes(f"{key.removeprefix('concepts/')}.md") or b""
        if _HUNK.search(data.decode(errors="replace")):
            return
        lines = map(digest, data.decode(errors="replace").splitlines())
        seen = _seen_by_either(ours, theirs)
        ours = _both_records(ours, theirs, {*Draft("", data, "").hashes(), *lines}) | seen
    elif key.startswith("joins/rejected/"):
        workspace.state.save(f"{key}-theirs", theirs)  # of an earlier version; its migration takes in both
    elif key.startswith(RETIRED):
        ours = {"hashes": sorted({*ours["hashes"], *theirs["hashes"]})}
    workspace.state.save(key, ours)  # of other records either side will do: the next measuring replaces it
    workspace.state.damaged.discard(f"{FOLDER}/{key}.json")


def _both_records(ours: Any, theirs: Any, present: set[str]) -> Any:
    """Merge two records. Of two hashes for one part, keep the one that the document has."""
    if isinstance(ours, dict) and isinstance(theirs, dict):
        both = {key: _both_records(ours[key], theirs[key], present) for key in ours.keys() & theirs.keys()}
        return theirs | ours | both
    return max((ours, theirs), key=lambda value: len(present.intersection(HASH.findall(str(value)))))


def _seen_by_either(ours: dict[str, Any], theirs: dict[str, Any]) -> dict[str, str]:
    """The document may now have the model's text from both sides."""
    if all(ours.get(key) == theirs.get(key) for key in ("seen", "inputs")):
        return {}
    seen = (side.get("seen") or (ALL_VALUES if side.get("inputs") else "") for side in (ours, theirs))
    marks = dict.fromkeys(" ".join(seen).split())
    return {"seen": " ".join(marks)} if marks else {}


def _versions(text: str) -> tuple[str, str]:
    return _HUNK.sub(lambda hunk: hunk[1], text), _HUNK.sub(lambda hunk: hunk[2], text)
