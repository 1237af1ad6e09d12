"""Who wrote each part of a page, when, and what it said before."""

import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass

from reference_agent.catalog import Join, Origin, TableRef
from reference_agent.catalog.claims import Claim, ConfirmsTrap, Edit, HasTrap, JoinsTo, NoJoin, NoTrap
from reference_agent.catalog.traps import Trap
from reference_agent.documents.editing.decided import (
    in_words,
    join_in_words,
    name_of_actor,
    replaced_by,
    trap_in_words,
)
from reference_agent.documents.editing.forms import editables
from reference_agent.documents.editing.parts import is_the_tools, notes_of, text_of
from reference_agent.documents.tables.schema_layout import SCHEMA
from reference_agent.documents.tables.schema_table import SchemaTable
from reference_agent.documents.traps.fields import traps_in
from reference_agent.documents.traps.lines import label
from reference_agent.okf import markdown, markup
from reference_agent.store.decisions import signature_of
from reference_agent.store.draft import Draft
from reference_agent.store.joins import join_of, statement_of
from reference_agent.store.measured import by_code
from reference_agent.store.ownership import digest

_BY_HAND = "someone who edited the file"


@dataclass(frozen=True)
class Version:
    by: str
    at: str  # RFC 3339, or empty if that is not known
    says: str  # markdown
    decision: str = ""  # its id. Without one, `at` is only when the tool last wrote the page.


@dataclass(frozen=True)
class Part:
    kind: str  # description, overview, column, note, definition, trap or join
    name: str  # inline markdown, where a page has several of the kind
    versions: tuple[Version, ...]  # the newest first
    words: tuple[str, ...] = ()  # by which the app finds its line, which has the first; none if it is gone


def parts_of(draft: Draft, joins: Sequence[Join], wrote_column: Callable[[str], Origin]) -> list[Part]:
    """`joins` are those that the page shows. Rejected traps and joins are parts too."""
    history = draft.decisions.history()
    subject = draft.decisions.ref_now(draft.subject)
    own = [claim for claim in history if claim.table == subject]
    at = _last_written(draft, own)
    pairs = {frozenset((join.table, join.to_table)) for join in joins}
    on_joins = [
        claim
        for claim in history
        if isinstance(claim.statement, JoinsTo | NoJoin)
        and (subject in (ends := frozenset((claim.table, claim.statement.to_table))) or ends in pairs)
    ]
    parts = (
        *_texts(draft, own, at, wrote_column),
        *_traps(draft, own, at),
        *_joins(subject, joins, on_joins, at),
    )
    return [part for part in parts if part.versions]


def part_hashes(draft: Draft) -> dict[str, str]:
    """Of all that carries meaning, by a name for a reader. Figures are left out."""
    types, measured = SchemaTable(draft).types, by_code(draft)
    texts = {"the definition": text_of(draft, Edit("definition", ""))}
    for each in editables(draft):
        if each.kind == "column":
            texts[f"the column {markup.code(each.name)}"] = f"{types[each.name]} {each.text}"
        elif each.kind != "note":
            texts[f"the {each.kind}"] = each.text
    for section in draft.body.sections[1:]:
        written = (block.text for block in section.content if block not in measured)
        if section.title != SCHEMA or not types:
            texts[f"the text under “{markup.literal(section.title)}”"] = " ".join(written)
    texts |= {f"the trap {trap_in_words(t)}": f"{t.suspected} {t.filter}" for t in traps_in(draft.document)}
    return {name: digest(text) for name, text in texts.items() if text}


def _last_written(draft: Draft, claims: Iterable[Claim]) -> str:
    """By the tool. A person's decision has replaced that stamp, and kept it."""
    pages = (page for claim in claims for page in signature_of(claim).pages if page.concept == draft.id)
    stamps = [
        draft.document.fields.get("generated"),
        *(json.loads(p.stamp)["generated"] for p in pages if p.stamp),
    ]
    tools = (
        each for each in stamps if isinstance(each, dict) and not str(each.get("by")).startswith("human:")
    )
    return max((str(each.get("at", "")) for each in tools), default="")


def _texts(
    draft: Draft, claims: list[Claim], at: str, wrote_column: Callable[[str], Origin]
) -> Iterator[Part]:
    edits = [(claim, claim.statement) for claim in claims if isinstance(claim.statement, Edit)]
    named = [Edit(each.kind, "", each.name) for each in editables(draft) if each.kind != "note"]
    for part in (*named, Edit("definition", "")):
        now = text_of(draft, part)
        made = [
            (claim, edit) for claim, edit in edits if (edit.part, edit.column) == (part.part, part.column)
        ]
        versions = _edited(draft, made)
        if digest(now) != digest(versions[-1].says if versions else ""):
            if not is_the_tools(draft, part, now):
                versions.append(Version(_BY_HAND if draft.record.parts else _author(draft), "", now))
            else:
                versions.append(
                    Version(wrote_column(part.column).speaker if part.column else _tool(draft, part), at, now)
                )
        yield Part(
            part.part,
            markup.code(part.column) if part.column else "",
            tuple(reversed(versions)),
            (part.column,),
        )
    for note in notes_of(draft):
        made, wanted = [], note
        for claim, edit in reversed(edits):
            if wanted and edit.part == "note" and digest(edit.text) == digest(wanted):
                made, wanted = [(claim, edit), *made], signature_of(claim).replaced
        by = "the tool" if is_the_tools(draft, Edit("note", ""), note) else _BY_HAND
        yield Part(
            "note",
            "",
            tuple(reversed(_edited(draft, made) or [Version(by, "", note)])),
            (markdown.plain(note.partition("[^")[0]),),
        )


def _edited(draft: Draft, made: Iterable[tuple[Claim, Edit]]) -> list[Version]:
    """The oldest first, with any text that an edit replaced and no earlier edit wrote."""
    versions: list[Version] = []
    for claim, edit in made:
        old = replaced_by(claim, draft.state)
        if old and not (versions and digest(versions[-1].says) == digest(old)):
            versions.append(Version("the tool" if signature_of(claim).replaced_as_of else _BY_HAND, "", old))
        versions.append(_version(claim, edit.text))
    return versions


def _tool(draft: Draft, part: Edit) -> str:
    if part.part == "description" and draft.memo("source:field:description"):
        return "the source or dbt"
    return Origin.MODEL.speaker if draft.record.inputs and part.part != "definition" else "the tool"


def _author(draft: Draft) -> str:
    """Of a page that the tool did not write."""
    generated = draft.document.fields.get("generated")
    by = str(generated.get("by", "")) if isinstance(generated, dict) else ""
    return name_of_actor(by) if by and not draft.decisions.said(draft.subject, Edit) else _BY_HAND


def _traps(draft: Draft, claims: list[Claim], at: str) -> Iterator[Part]:
    found: dict[str, tuple[Trap, list[Version]]] = {}
    for trap in (shown := traps_in(draft.document)):
        is_found = trap.origin is not Origin.PERSON
        found[trap.identity] = (
            trap,
            [Version(trap.origin.speaker, at, markup.literal(trap.evidence))][:is_found],
        )
    for claim in claims:
        if isinstance(said := claim.statement, HasTrap | NoTrap | ConfirmsTrap):
            says = f"{in_words(claim)}. {markup.literal(said.trap.evidence)}".strip()
            found.setdefault(said.trap.identity, (said.trap, []))[1].insert(0, _version(claim, says))
    for trap, versions in found.values():
        versions = versions or [Version(_BY_HAND, "", markup.literal(trap.evidence))]
        words = (label(trap), *trap.columns) if trap in shown else ()
        yield Part("trap", trap_in_words(trap), tuple(versions), words)


def _joins(table: TableRef, joins: Sequence[Join], claims: list[Claim], at: str) -> Iterator[Part]:
    known = list(joins)
    for join in map(join_of, claims):
        known += [] if any(map(join.is_same, known)) else [join]
    for join in known:
        versions: list[Version] = []
        for claim in (claim for claim in claims if join.is_same(join_of(claim))):
            if not versions and (old := signature_of(claim).replaced):
                versions.append(Version("", "", markup.literal(f"It was {old}.")))
            versions.append(_version(claim, in_words(claim)))
        by = _BY_HAND if join.origin is Origin.PERSON else join.origin.speaker
        name = markup.code(join_in_words(join.table, statement_of(join)))
        other = join.partner_of(table)
        words = (other, *join.columns, *join.to_columns) if join in joins else ()
        yield Part("join", name, tuple(reversed(versions or [Version(by, at, "")])), words)


def _version(claim: Claim, says: str) -> Version:
    signature = signature_of(claim)
    return Version(
        name_of_actor(signature.by) if signature.by else _BY_HAND, signature.at, says, signature.id
    )
