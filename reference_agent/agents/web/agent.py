"""The web agent: a fresh conversation for each part of a page."""

import asyncio
from collections.abc import Collection, Sequence

from reference_agent.agents.models import Judgement, Model, WriteTool, prompt
from reference_agent.agents.read_tools import cut, read_tools
from reference_agent.agents.web.relevance import PageMentions, Signs, TableRanking, leaf
from reference_agent.catalog import Table
from reference_agent.catalog.knowledge import Knowledge
from reference_agent.documents.definitions.fields import definitions_in
from reference_agent.documents.pages.submission import PageFacts
from reference_agent.engines.protocol import Source
from reference_agent.guards.page_submission import PageSubmission
from reference_agent.guards.pages import PageGuard
from reference_agent.okf import markup
from reference_agent.store.workspace import Workspace
from reference_agent.web.pages import Page, PageLink, parts

# These keep a request from growing with the dataset or the crawl.
TABLES_OFFERED = 6
REFERENCES_OFFERED = 10
OTHERS_OFFERED = 3
NAMED_COLUMNS = 150  # of one table: those that the page names
OTHER_COLUMNS = 25
FIGURES = (1_500, 900, 600, 300, 300, 300)  # characters of types and values, for each table offered
VALUES_SHOWN = 12
OTHER_NAMES = 30


class WebAgent:
    def __init__(
        self, model: Model, workspace: Workspace, knowledge: Knowledge, source: Source | None
    ) -> None:
        self._model, self._workspace, self._knowledge = model, workspace, knowledge
        self._concepts = workspace.concepts
        self._source, self._read_tools = source, read_tools(workspace, knowledge, source)
        tables = {name: table for name, table in knowledge.catalog.by_id.items() if name in self._concepts}
        self._ranking = TableRanking({name: self._signs(name, table) for name, table in tables.items()})

    def first_messages(self, page: Page, links: Sequence[PageLink], earlier: Collection[str]) -> list[str]:
        """One for each part. `earlier` names the References that this page has added to before."""
        pieces, messages = parts(page.text), []
        for number, piece in enumerate(pieces, 1):
            mentions = PageMentions(page.address, page.title, piece)
            position = f" (part {number} of {len(pieces)})" if len(pieces) > 1 else ""
            offered = [f"{link.url} {link.text[:80]}" for link in links if number == 1]
            sections = [
                f"Page: {page.address}\nTitle: {page.title}{position}",
                self._tables(mentions),
                *self._other_concepts(mentions, earlier),
                _listed("Defined already", self._defined(mentions)),
                _listed("Links that may be followed", offered),
                f"# The page\n\n{markup.fenced(piece, 'markdown')}",
            ]
            messages.append("\n\n".join(filter(None, sections)))
        return messages

    async def read(self, page: Page, messages: Sequence[str]) -> Judgement[PageFacts]:
        """The sound findings of all parts. Raises `ModelFailure` if any part was not seen through."""
        judge = PageGuard(self._concepts, self._knowledge, self._source, page)
        conversations = [self._converse(message, judge) for message in messages]
        whole: Judgement[PageFacts] = Judgement(PageFacts(), [])
        for judgement in await asyncio.gather(*conversations, return_exceptions=True):
            if isinstance(judgement, BaseException):
                raise judgement
            if judgement.cut_short:
                raise judgement.cut_short
            whole.sound.extend(judgement.sound)
            whole.problems.extend(judgement.problems)
        return whole

    async def _converse(self, message: str, judge: PageGuard) -> Judgement[PageFacts]:
        sound = PageFacts()

        def judgement(given: PageSubmission) -> Judgement[PageFacts]:
            nonlocal sound
            passed, problems = judge(given)
            sound = sound.repaired(passed)
            return Judgement(sound, problems)

        purpose = "Record what the page says, and choose the links to follow."
        tool = WriteTool("record_findings", purpose, PageSubmission, judgement)
        return await self._model.converse(prompt("web"), message, tool, self._read_tools)

    def _tables(self, mentions: PageMentions) -> str:
        if not self._knowledge.catalog.by_id:
            return "The bundle has no tables."
        catalog, lines = self._knowledge.catalog, []
        ranked = self._ranking.best(mentions, TABLES_OFFERED + OTHER_NAMES)
        for concept_id, room in zip(ranked[:TABLES_OFFERED], FIGURES, strict=False):
            table = catalog.by_id[concept_id]
            named = [name for name in table.by_name if leaf(name) in mentions][:NAMED_COLUMNS]
            shown = {*named, *list(table.by_name)[:OTHER_COLUMNS]}
            columns = ", ".join(name for name in table.by_name if name in shown)
            if len(shown) < len(table.columns):
                columns += f", and {len(table.columns) - len(shown)} more"
            figures = cut("; ".join(self._figures(table, named, shown)), room)
            lines.append(
                f"{self._line(concept_id)}\n  In SQL: {table.sql_name}\n  Columns: {columns}\n"
                f"  Types and values: {figures}"
            )
        listed = _listed(f"The likeliest tables (SQL dialect: {catalog.dialect.name})", lines)
        # The model knows every language, so it may see in a name what the ranking missed.
        others = ", ".join(ranked[TABLES_OFFERED:])
        return f"{listed}\n\nLess likely: {cut(others, 900)}" if others else listed

    def _figures(self, table: Table, named: Collection[str], shown: Collection[str]) -> list[str]:
        """First those of the columns that the page names, then those with listed values."""
        texts = []
        for column in (column for column in table.columns if column.name in shown):
            figures = self._knowledge.figures(table, column.name)
            values = markup.codes(figures.values, VALUES_SHOWN)
            if not values and figures.low is not None and figures.high is not None:
                values = markup.shortened(f"{figures.low} to {figures.high}", 60)
            text = f"{column.name} {column.type}" + (f" ({values})" if values else "")
            texts.append(((column.name not in named, not figures.values), text))
        return [text for _, text in sorted(texts, key=lambda pair: pair[0])]

    def _signs(self, concept_id: str, table: Table) -> Signs:
        profile = self._knowledge.profile(table)
        values = [value for figures in profile.columns.values() for value in figures.values]
        description = self._concepts[concept_id].text("description")
        return Signs((table.name, self._title(concept_id)), list(table.by_name), values, description)

    def _other_concepts(self, mentions: PageMentions, earlier: Collection[str]) -> list[str]:
        references: list[tuple[float, str]] = []
        others: list[tuple[float, str]] = []
        for name, document in self._concepts.items():
            is_offered = name not in self._knowledge.catalog.by_id and not document.deprecated
            if not is_offered or name.startswith("references/joins/"):
                continue
            title, kind = self._title(name), document.text("type")
            always = name in earlier or document.is_dataset
            score = 100 * always + mentions.prominence(title) + mentions.share_of(title)
            if score >= 0.5:
                (references if kind == "Reference" else others).append((-score, name))
        return [
            _listed(heading, [self._line(name) for _, name in sorted(scored)[:limit]])
            for heading, scored, limit in (
                ("Other concepts", others, OTHERS_OFFERED),
                ("Existing References", references, max(REFERENCES_OFFERED, len(earlier))),
            )
        ]

    def _defined(self, mentions: PageMentions) -> list[str]:
        """The metrics that a formula may name, as far as the page mentions them."""
        held = (same[0] for same in definitions_in(self._concepts).values() if not same[0].is_segment)
        shares = ((mentions.share_of(each.name.replace("_", " ")), each) for each in held)
        best = sorted((pair for pair in shares if pair[0] >= 0.5), key=lambda pair: -pair[0])
        return [
            f"{each.name}, of {each.table or 'other metrics'}: {self._description(each.concept)}"
            for _, each in best[:REFERENCES_OFFERED]
        ]

    def _line(self, concept_id: str) -> str:
        return f'{concept_id} "{self._title(concept_id)}": {self._description(concept_id)}'

    def _description(self, concept_id: str) -> str:
        return markup.one_line(self._concepts[concept_id].text("description"))[:160]

    def _title(self, concept_id: str) -> str:
        return markup.one_line(self._workspace.title(concept_id))[:120]


def _listed(heading: str, lines: Sequence[str]) -> str:
    return "\n".join([f"# {heading}", *(f"- {line.rstrip()}" for line in lines)]) if lines else ""
