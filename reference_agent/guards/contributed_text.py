"""Guards on free markdown from an agent, which may hold subheadings and code as well as prose."""

from collections.abc import Mapping
from functools import cached_property

from reference_agent.catalog.knowledge import Knowledge
from reference_agent.documents.reading.view import BundleView
from reference_agent.evidence.review import review
from reference_agent.evidence.review.code_blocks import SQL_LANGUAGES, is_statement, missing_names
from reference_agent.findings import Finding
from reference_agent.guards.problems import within
from reference_agent.guards.text import Destination, check_plain, check_text, urls_in
from reference_agent.okf import markdown, markup
from reference_agent.okf.document import Document
from reference_agent.sql.checks import SAFETY
from reference_agent.store.body import Block
from reference_agent.store.draft import ATTESTED


class TextGuard:
    """Text may point only to what the bundle already holds: its concepts, URLs, tables and columns."""

    def __init__(self, view: BundleView, path: str) -> None:
        self.view = view
        self.place = Destination(path, view.concepts, _KnownUrls(view.concepts))

    def check(self, block: Block) -> tuple[Block, list[Finding]]:
        """The block as it will be written, and what is wrong with it."""
        if block.kind == "CodeBlock":
            [code] = markdown.code_blocks(block.text)
            language = code.language if code.language.isalnum() else ""
            text = markup.fenced(code.text, language)
            problems = self._faults_in(code.text, language)
        elif block.kind in ("H1", "Heading"):
            [heading] = markdown.headings(block.text)
            title, problems = check_plain(heading.title, self.place, limit=200)
            text = f"{'#' * max(heading.level, 2)} {markup.literal(title)}"
        else:
            text, problems = check_text(block.text, "body", self.place)
            for span in (node.detail for node in markdown.nodes(text) if node.kind == "Code"):
                if span.upper().startswith("SELECT "):
                    problems += missing_names(span, self.view.catalogs)
        opening = markup.one_line(block.text)[:40]
        return Block(block.kind, text), within(f"In “{opening}…”: ", problems)

    def _faults_in(self, sql: str, language: str) -> list[Finding]:
        if language not in SQL_LANGUAGES and (language or not is_statement(sql)):
            return []
        sanctioned = (doc.body for doc in self.view.concepts.values() if doc.text("type") == ATTESTED)
        if any(
            sql.split() == code.text.split() for body in sanctioned for code in markdown.code_blocks(body)
        ):
            return []
        catalogs = self.view.catalogs
        if not (catalogs and is_statement(sql)):
            return missing_names(sql, catalogs)
        return min((review(sql, Knowledge(catalog), rules=SAFETY) for catalog in catalogs), key=len)


class _KnownUrls:
    """Gathered only if a text has a URL."""

    def __init__(self, concepts: Mapping[str, Document]) -> None:
        self._concepts = concepts

    @cached_property
    def _urls(self) -> set[str]:
        return {url for document in self._concepts.values() for url in urls_in(str(document))}

    def __contains__(self, url: object) -> bool:
        return url in self._urls
