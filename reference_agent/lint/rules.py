"""What `lint` looks for. A rule is one function, listed in `RULES`."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import partial
from itertools import chain

from reference_agent.documents.definitions.fields import DEFINITION_KEY, definitions_in
from reference_agent.documents.joins.fields import JOINS_KEY
from reference_agent.documents.reading.schemas import TABLE_KEY, is_table
from reference_agent.documents.retirement import REMOVED_KEY
from reference_agent.evidence.definitions.queries import compiled
from reference_agent.evidence.review.code_blocks import SQL_LANGUAGES, is_statement, missing_names
from reference_agent.evidence.review.scripts import check_script
from reference_agent.findings import Finding
from reference_agent.lint.index_gaps import index_gaps
from reference_agent.lint.inventory import Inventory, is_described, link_lines
from reference_agent.lint.validation import unreadable
from reference_agent.okf import links, markdown, markup, trust
from reference_agent.okf.document import Document, as_text
from reference_agent.sql.checks import MISNAMED
from reference_agent.store.draft import ATTESTED

LintRule = Callable[[Inventory], Iterator[Finding]]
_some = partial(markup.codes, most=5)


def unreadable_file(inventory: Inventory) -> Iterator[Finding]:
    return (unreadable(path, error) for path, error in inventory.unreadable.items())


def unknown_sql_name(inventory: Inventory) -> Iterator[Finding]:
    return _unknown_names(inventory, is_statement)


def doubtful_sql_name(inventory: Inventory) -> Iterator[Finding]:
    """In a fragment a name may be an alias, or stand for a metric."""
    return _unknown_names(inventory, lambda sql: not is_statement(sql))


def misleading_sql(inventory: Inventory) -> Iterator[Finding]:
    """What `check` finds beyond wrong names."""
    for path, document, code in _advised_code(inventory):
        if code.language in ("", *SQL_LANGUAGES) and is_statement(code.text):
            for found in check_script(code.text, inventory.view.knowledge):
                # A copy's own document has examples on the copy.
                if found.rule not in MISNAMED and not (found.rule == "copy" and is_table(document)):
                    line = document.line_at(code.start) + found.line
                    yield _found(path, line, f"{found.message} ({found.rule})", found.remedy)


def broken_definition(inventory: Inventory) -> Iterator[Finding]:
    """In a folder of several bundles, one of them must make sense of it."""
    for definition in chain.from_iterable(definitions_in(inventory.concepts).values()):
        causes = [compiled(definition, knowledge).problem for knowledge in inventory.view.knowledge]
        if all(causes):
            line = inventory.concepts[definition.concept].line_of(DEFINITION_KEY)
            yield _found(f"{definition.concept}.md", line, causes[0], "Fix the definition, or deprecate it.")


def footnote_without_source(inventory: Inventory) -> Iterator[Finding]:
    for concept_id, document in inventory.concepts.items():
        if "[^" not in document.body:
            continue
        sources = [label for source in document.sources if (label := as_text(source.get("id")))]
        defined = [node for node in markdown.nodes(document.body) if node.kind == "FootnoteDefinition"]
        known = set(sources)
        if inventory.version == "0.1":  # it has no `sources`, so a definition is enough
            known.update(node.detail for node in defined)
        remedy = f"Relabel it ({_some(sources)}), or add" if sources else "Add"
        remedy += " a source with this id."
        for node in [*markdown.footnote_references(document.body), *defined]:
            if node.detail not in known:
                known.add(node.detail)
                message = f"The footnote [^{node.detail}] matches no `id` in `sources`."
                yield _found(f"{concept_id}.md", document.line_at(node.start), message, remedy)


def broken_link(inventory: Inventory) -> Iterator[Finding]:
    for link in inventory.broken_links:
        remedy = "Fix the link, or add the file."
        if link.meant:
            remedy = f"It evidently means {links.relative(link.path, link.meant)}."
        where = "leads nowhere" if link.missing else "leaves the bundle"
        yield _found(link.path, link.line, f"The link to {link.target} {where}.", remedy)


def wanted_page(inventory: Inventory) -> Iterator[Finding]:
    for page, (first, *others) in inventory.wanted.items():
        message = f"{page} is wanted by {markup.count(1 + len(others), 'concept')}, and not written."
        yield _found(first.path, first.line, message, f"Write {page}.md.")


def orphan(inventory: Inventory) -> Iterator[Finding]:
    for concept_id in inventory.orphans:
        yield _found(f"{concept_id}.md", 1, "No other concept links here.", "Link it from a related concept.")


def outdated_index(inventory: Inventory) -> Iterator[Finding]:
    for gap in index_gaps(inventory):
        faults = {"lacks": gap.missing, "lists the lost": gap.dead, "has old words for": gap.changed}
        said = [
            f"{fault} {_some([posixpath.relpath(path, gap.folder.path or '.') for path in paths])}"
            for fault, paths in faults.items()
            if paths
        ]
        message = "The folder has no index." if gap.repair.old is None else f"The index {'; '.join(said)}."
        yield _found(gap.folder.index_path, 1, message, "Run `lint --fix`.")


def stale_concept(inventory: Inventory) -> Iterator[Finding]:
    for concept_id in inventory.stale:
        document = inventory.concepts[concept_id]
        message = f"It is stale: `stale_after` is {document.fields['stale_after']}."
        remedy = "Check it, then set a later date."
        yield _found(f"{concept_id}.md", document.line_of("stale_after"), message, remedy)


def outdated_review(inventory: Inventory) -> Iterator[Finding]:
    for concept_id, document in inventory.current.items():
        if outdated := trust.outdated_review(document):
            actor, moment, changed = outdated
            message = f"{actor} reviewed it on {moment.date()}, and it changed on {changed.date()}."
            remedy = "Read it again, then run `review`."
            yield _found(f"{concept_id}.md", document.line_of("verified"), message, remedy)


def deprecated_link(inventory: Inventory) -> Iterator[Finding]:
    for retired, document in inventory.concepts.items():
        if not document.deprecated:
            continue
        named = document.text("superseded_by")
        readings = (links.id_of(links.resolve(start, named)) for start in (f"{retired}.md", ""))
        successor = next((name for name in readings if name in inventory.concepts), None)
        remedy = f"Link to {successor} instead." if successor else "Drop the link, or point it elsewhere."
        # While its table exists, the lineage and the joins that lead to it are facts.
        is_in_source = TABLE_KEY in document.fields and REMOVED_KEY not in document.fields
        for concept_id in inventory.backlinks[retired]:
            is_measured = not {TABLE_KEY, JOINS_KEY}.isdisjoint(inventory.concepts[concept_id].fields)
            if (
                concept_id in inventory.current
                and concept_id != successor
                and not (is_in_source and is_measured)
            ):
                path, lines = f"{concept_id}.md", link_lines(inventory.concepts[concept_id])
                line = next((n for to, n in lines.items() if links.resolve(path, to) == f"{retired}.md"), 1)
                yield _found(path, line, f"It links to {retired}, which is deprecated.", remedy)


def missing_description(inventory: Inventory) -> Iterator[Finding]:
    for concept_id, document in inventory.current.items():
        if not document.text("description"):
            remedy = "Add one sentence; indexes and search results show it."
            yield _found(f"{concept_id}.md", 1, "It has no `description`.", remedy)


def undescribed_column(inventory: Inventory) -> Iterator[Finding]:
    for concept_id, columns in inventory.columns.items():
        if names := [column.name for column in columns if not is_described(column)]:
            document = inventory.concepts[concept_id]
            heading = re.search(r"^#+ +schema", document.body, re.IGNORECASE | re.MULTILINE)
            message = (
                f"No description for {len(names)} of {markup.count(len(columns), 'column')}: {_some(names)}."
            )
            remedy = "Write them in, or run `enrich` with a model."
            yield _found(
                f"{concept_id}.md", document.line_at(heading.start() if heading else 0), message, remedy
            )


def duplicate_title(inventory: Inventory) -> Iterator[Finding]:
    by_title = defaultdict(list)
    for concept_id, document in inventory.current.items():
        # A dataset is often named after its main table.
        if document.text("title") and not document.is_dataset:
            # Tables of one name in several datasets are told apart by their folders.
            folder = posixpath.dirname(concept_id) if TABLE_KEY in document.fields else ""
            by_title[folder, markup.one_line(document.text("title")).casefold()].append(concept_id)
    for first, *others in by_title.values():
        for concept_id in others:
            document = inventory.concepts[concept_id]
            message = f"{first} has the title “{document.text('title')}” too."
            yield _found(f"{concept_id}.md", document.line_of("title"), message, "Retitle or merge them.")


ERRORS = (unreadable_file, unknown_sql_name, broken_definition)  # the other rules warn
RULES: tuple[LintRule, ...] = (
    unreadable_file,
    unknown_sql_name,
    doubtful_sql_name,
    misleading_sql,
    broken_definition,
    footnote_without_source,
    broken_link,
    wanted_page,
    orphan,
    outdated_index,
    stale_concept,
    outdated_review,
    deprecated_link,
    missing_description,
    undescribed_column,
    duplicate_title,
)


def _unknown_names(inventory: Inventory, is_wanted: Callable[[str], bool]) -> Iterator[Finding]:
    for path, document, code in _advised_code(inventory):
        if code.language in SQL_LANGUAGES and is_wanted(code.text):
            for found in missing_names(code.text, inventory.view.catalogs):
                yield _found(path, document.line_at(code.start), found.message, found.remedy)


def _advised_code(inventory: Inventory) -> Iterator[tuple[str, Document, markdown.Code]]:
    """Not the SQL under Facts, a view's or a join's: it is no advice, and may name outside tables."""
    for concept_id, document in inventory.current.items():
        if document.text("type") != ATTESTED and re.search("```|~~~", document.body):
            facts = {c.text for c in markdown.code_blocks(markdown.section(document.body, "Facts") or "")}
            blocks = (code for code in markdown.code_blocks(document.body) if code.text not in facts)
            yield from ((f"{concept_id}.md", document, code) for code in blocks)


def _found(path: str, line: int, message: str, remedy: str) -> Finding:
    """`lint` adds the rule's name and its severity."""
    return Finding("", path, message, remedy, line=line)
