"""The one way in which `ask --save` and `serve --writable` add or update a concept.

A contribution lands whole or not at all. It may replace text that this tool wrote, and only add to a
person's. `enrich` then treats it as it treats a person's text, so the next run does not undo it.
"""

import posixpath
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from reference_agent.documents.joins.fields import JOINS_KEY
from reference_agent.documents.reading.schemas import is_table
from reference_agent.documents.reading.view import BundleView
from reference_agent.errors import DocumentError
from reference_agent.findings import Finding
from reference_agent.guards.contributed_text import TextGuard
from reference_agent.guards.problems import refused, within
from reference_agent.guards.text import check_plain
from reference_agent.okf import ids, links, markdown, markup, trust
from reference_agent.okf.document import Document
from reference_agent.store.body import Block, Body, Section
from reference_agent.store.draft import ATTESTED, SYNTHESIS, Draft
from reference_agent.store.ownership import digest
from reference_agent.store.state import fingerprint
from reference_agent.store.workspace import Workspace

MAX_BODY_CHARACTERS = 200_000
MAX_FOLDERS = 8
MAX_TAGS = 20

_MEASURED = ("facts", "schema", "joins", "tables")


class Refusal(Exception):
    """Nothing was written. The message says what to fix."""


@dataclass(frozen=True)
class Contribution:
    """What is empty stays as it is."""

    id: str
    title: str = ""
    description: str = ""
    tags: Sequence[str] = ()
    body: str = ""  # markdown; each `# Section`, and what precedes the first, is handled on its own


@dataclass(frozen=True)
class CitedQuote:
    id: str
    quote: str


def contribute(workspace: Workspace, contribution: Contribution, *, by: str) -> bool:
    """Add or update a concept. True if the file changed."""
    return _save(workspace, contribution, by, _type_for(contribution.id, workspace.concepts))


def save_synthesis(
    workspace: Workspace,
    question: str,
    answer: str,
    citations: Sequence[CitedQuote],
    *,
    by: str,
    follows: object = None,
) -> str:
    """File an answer with its citations. Returns its id.

    It replaces only an answer to the very same question, after the same earlier turns, which `follows` has.
    """
    title = markup.shortened(question, 200)
    concept_id = ids.new_id("syntheses", ids.slug(question))
    if follows:
        concept_id += f"-{fingerprint(question, follows)[:8]}"
    elif concept_id in workspace.concepts and workspace.title(concept_id).casefold() != question.casefold():
        concept_id += f"-{fingerprint(question)[:8]}"
    earlier = workspace.concepts.get(concept_id)
    if earlier and trust.trust_of(earlier) == "human-reviewed":
        raise Refusal(f"{concept_id} answers that question, and a person has reviewed it. Edit it instead.")
    cited = [
        f"- {markup.link(workspace.title(each.id), links.relative(concept_id, f'{each.id}.md'))}: "
        f"“{markup.literal(each.quote)}”"
        for each in citations
        if each.id != concept_id
    ]
    summary = markup.shortened(markdown.plain(answer.partition("\n\n")[0]), 200)
    body = "\n".join([_with_links_from_root(answer), "", "# Citations", "", *cited])
    _save(workspace, Contribution(concept_id, title, summary, ["synthesis"], body), by, SYNTHESIS)
    return concept_id


def _with_links_from_root(text: str) -> str:
    for node in reversed(markdown.nodes(text)):
        if node.kind == "Link" and links.resolve("", node.detail["dest_url"]) and text[node.start] == "[":
            at = text.rindex("](", node.start, node.end) + 2
            text = f"{text[:at]}/{text[at:]}"
    return text


def _save(workspace: Workspace, contribution: Contribution, by: str, new_type: str) -> bool:
    if contribution.id not in workspace.concepts:
        _check_new(workspace, contribution)
    if len(contribution.body) > MAX_BODY_CHARACTERS or len(contribution.tags) > MAX_TAGS:
        raise Refusal(f"Send at most {MAX_BODY_CHARACTERS:,} characters and {MAX_TAGS} tags.")
    guard = TextGuard(BundleView(workspace.concepts, workspace.state), f"{contribution.id}.md")

    def change(draft: Draft) -> None:
        if draft.is_new:
            draft.put_field("type", new_type)
        problems = _put_fields(draft, contribution, guard)
        for section in _sections(contribution.body):
            problems += _put_section(draft, section, guard)
        if problems:
            raise Refusal("\n".join(["Nothing was written.", *(f"- {each.text}" for each in problems[:20])]))

    is_first = not any(workspace.bundle.entries())
    try:
        changed = workspace.edit(contribution.id, change, why=f"edited by {by}", by=by)
    except DocumentError as error:
        raise Refusal(f"{contribution.id} cannot be written: {error}.") from None
    if is_first:
        index = workspace.bundle.read("index.md") or Document()
        index.set("okf_version", workspace.version)
        workspace.bundle.write("index.md", index.to_bytes())
    return changed


def _check_new(workspace: Workspace, contribution: Contribution) -> None:
    names = contribution.id.split("/")
    if len(names) > MAX_FOLDERS + 1 or not all(map(ids.is_safe, names)) or ".md/" in contribution.id:
        raise Refusal(
            "The id must be a path inside the bundle, such as references/net-revenue: no leading dot or "
            'slash, none of <>:"\\|?*, and not `index` or `log`.'
        )
    paths = [f"{contribution.id}.md", *("/".join(names[:depth]) + "/" for depth in range(1, len(names)))]
    for present, _ in workspace.bundle.entries():
        if present == paths[0]:
            raise Refusal(f"{present} exists, and is no readable concept. Choose another id.")
        if any(ids.fold(present).startswith(ids.fold(p)) and not present.startswith(p) for p in paths):
            raise Refusal(f"The id differs only in case from {present}. Use that spelling.")
    if not (contribution.title.strip() and contribution.description.strip() and contribution.body.strip()):
        raise Refusal(
            f"There is no concept {contribution.id}. A new one needs a title, description and body."
        )


def _type_for(concept_id: str, concepts: Mapping[str, Document]) -> str:
    """That of its neighbours, where they agree and it claims no measurement or sanction."""
    folder = posixpath.dirname(concept_id)
    neighbours = [document for name, document in concepts.items() if posixpath.dirname(name) == folder]
    types = {document.text("type") for document in neighbours}
    is_plain = len(types) == 1 and ATTESTED not in types and not any(map(is_measured, neighbours))
    return types.pop() if is_plain else "Reference"


def is_measured(document: Document) -> bool:
    """Whether it mirrors something in the source: a table, a join or a dataset."""
    return JOINS_KEY in document.fields or is_table(document) or document.is_dataset


def _put_fields(draft: Draft, contribution: Contribution, guard: TextGuard) -> list[Finding]:
    def checked(key: str, text: str) -> str:
        text, found = check_plain(text, guard.place)
        problems.extend(within(f"In the {key}: ", found))
        return text

    problems: list[Finding] = []
    document = draft.document
    values: dict[str, object] = {
        key: checked(key, text)
        for key, text in (("title", contribution.title), ("description", contribution.description))
        if text.strip() and markup.one_line(text) != markup.one_line(document.text(key))
    }
    tags = list(dict.fromkeys(filter(None, (checked("tags", tag) for tag in contribution.tags))))
    if tags and tags != document.tags:
        values["tags"] = tags
    for key, value in values.items():
        with draft.contributing(f"field:{key}"):
            if draft.owns_field(key):
                draft.put_field(key, value)
            elif key == "tags" and document.tags and {*document.tags} <= {*tags}:
                for tag in (tag for tag in tags if tag not in document.tags):
                    document.append("tags", tag)
                    draft.meaning_changed = True
            else:
                message = f"A person wrote or removed the {key}; leave that argument out."
                problems.append(refused("not-yours", message))
    return problems


def _sections(text: str) -> list[Section]:
    sections = Body("\n".join(markup.printable(text).splitlines())).sections
    if sections[0].blocks and sections[0].blocks[0].text.startswith("---"):
        raise Refusal(
            "Send the body without frontmatter. `type`, `generated` and `verified` are not yours to set."
        )
    titles = [section.title.casefold() for section in sections]
    if len(set(titles)) < len(titles):
        raise Refusal("Two sections have the same title, or one has none. Give each its own.")
    return [section for section in sections if section.blocks]


def _put_section(draft: Draft, given: Section, guard: TextGuard) -> list[Finding]:
    title, name = given.title, f"the section {given.title}" if given.title else "the opening text"
    section = draft.body.find(title)
    present = {digest(block.text): block for block in (section.content if section else [])}
    footnotes = {digest(block.text) for block in draft.body.blocks() if block.kind == "FootnoteDefinition"}
    sent = [block for block in given.blocks if digest(block.text) not in footnotes]
    blocks, problems = [], []
    for block in sent:  # a block that the document already has is not checked again
        checked, found = (block, []) if digest(block.text) in present else guard.check(block)
        blocks.append(present.get(digest(checked.text)) or checked)
        problems += found
    text = "\n\n".join(block.text for block in blocks)
    if problems or not blocks or digest(text) == digest(draft.section_text(title)):
        return problems
    if is_measured(draft.document) and title.casefold() in _MEASURED:
        message = f"Only `enrich` writes {name}, from measurements. Put what you know under `# Notes`."
        return [refused("not-yours", message)]
    if section is None and (problems := check_plain(title, guard.place, limit=200)[1]):
        return within(f"In the title of {name}: ", problems)
    part = f"section:{section.title if section else title}"
    with draft.contributing(part):
        may_replace = draft.claim(part, draft.section_text(title), text)
    if not may_replace and not all(block in blocks for block in present.values()):
        message = f"Others wrote {name}. To add to it, send it word for word with your paragraphs after it."
        return [refused("not-yours", message)]
    if section is None:
        section = draft.body.ensure(title)
        section.heading = Block("H1", f"# {markup.literal(title)}")
    if may_replace:
        section.replace(section.content, [Block(block.kind, block.text) for block in blocks])
    elif added := [block for block in blocks if block not in present.values()]:
        section.insert(section.blocks.index(section.content[-1]) + 1 if section.content else 0, added)
        draft.meaning_changed = True
    return []
