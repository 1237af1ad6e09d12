"""The web agent: a fresh conversation for each part of a page."""

import asyncio
from collections.abc import Collection, Sequence

from reference_agent.agents.models import Model, Verdict, WriteTool, prompt
from reference_agent.agents.read_tools import read_tools
from reference_agent.agents.web.relevance import Mentions, TableRanking, leaf
from reference_agent.documents.findings import Findings, HandedFindings
from reference_agent.evidence.warehouse import Warehouse
from reference_agent.guards.findings import Judge
from reference_agent.okf import markup
from reference_agent.store.workspace import Workspace
from reference_agent.web.pages import Link, Page, parts

# These keep a request from growing with the dataset or the crawl.
TABLES_OFFERED = 6
REFERENCES_OFFERED = 10
OTHERS_OFFERED = 3
NAMED_COLUMNS = 150  # of one table: those that the page names
OTHER_COLUMNS = 25


class WebAgent:
    def __init__(self, model: Model, workspace: Workspace, warehouse: Warehouse) -> None:
        self._model, self._concepts, self._warehouse = model, workspace.concepts, warehouse
        self._read_tools = read_tools(workspace, warehouse)
        tables = {name: table for name, table in warehouse.catalog.by_id.items() if name in self._concepts}
        self._ranking = TableRanking(
            {name: (table.name, self._title(name)) for name, table in tables.items()},
            {name: list(table.by_name) for name, table in tables.items()},
        )

    def first_messages(self, page: Page, links: Sequence[Link], earlier: Collection[str]) -> list[str]:
        """One for each part. `earlier` names the References that this page has added to before."""
        pieces, messages = parts(page.text), []
        for number, piece in enumerate(pieces, 1):
            mentions = Mentions(page.address, page.title, piece)
            position = f" (part {number} of {len(pieces)})" if len(pieces) > 1 else ""
            sections = [
                f"Page: {page.address}\nTitle: {page.title}{position}",
                self._tables(mentions),
                *self._other_concepts(mentions, earlier),
                _listed(
                    "Links that may be followed", [f"{k.url} {k.text[:80]}" for k in links if number == 1]
                ),
                f"# The page\n\n{markup.fenced(piece, 'markdown')}",
            ]
            messages.append("\n\n".join(filter(None, sections)))
        return messages

    async def read(self, page: Page, messages: Sequence[str]) -> Verdict[Findings]:
        """The sound findings of all parts. Raises `ModelFailure` if any part was not seen through."""
        judge = Judge(self._concepts, self._warehouse, page)
        conversations = [self._converse(message, judge) for message in messages]
        whole: Verdict[Findings] = Verdict(Findings(), [])
        for verdict in await asyncio.gather(*conversations, return_exceptions=True):
            if isinstance(verdict, BaseException):
                raise verdict
            if verdict.cut_short:
                raise verdict.cut_short
            whole.sound.extend(verdict.sound)
            whole.problems.extend(verdict.problems)
        return whole

    async def _converse(self, message: str, judge: Judge) -> Verdict[Findings]:
        sound = Findings()

        def verdict(handed: HandedFindings) -> Verdict[Findings]:
            nonlocal sound
            passed, problems = judge(handed)
            sound = sound.repaired(passed)
            return Verdict(sound, problems)

        purpose = "Record what the page says, and choose the links to follow."
        tool = WriteTool("record_findings", purpose, HandedFindings, verdict)
        return await self._model.converse(prompt("web"), message, tool, self._read_tools)

    def _tables(self, mentions: Mentions) -> str:
        if not self._warehouse.catalog.by_id:
            return "The bundle has no tables."
        lines = []
        for concept_id in self._ranking.best(mentions, TABLES_OFFERED):
            table = self._warehouse.catalog.by_id[concept_id]
            named = [name for name in table.by_name if leaf(name) in mentions][:NAMED_COLUMNS]
            shown = {*named, *list(table.by_name)[:OTHER_COLUMNS]}
            more = f", and {len(table.columns) - len(shown)} more" * (len(shown) < len(table.columns))
            columns = ", ".join(name for name in table.by_name if name in shown) + more
            lines.append(f"{self._line(concept_id)}\n  In SQL: {table.sql_name}\n  Columns: {columns}")
        return _listed(f"The likeliest tables (SQL dialect: {self._warehouse.catalog.dialect.name})", lines)

    def _other_concepts(self, mentions: Mentions, earlier: Collection[str]) -> list[str]:
        references: list[tuple[float, str]] = []
        others: list[tuple[float, str]] = []
        for name, document in self._concepts.items():
            if (
                name in self._warehouse.catalog.by_id
                or document.deprecated
                or name.startswith("references/joins/")
            ):
                continue
            title, kind = self._title(name), document.text("type")
            always = name in earlier or kind.endswith("Dataset")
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

    def _line(self, concept_id: str) -> str:
        description = markup.one_line(self._concepts[concept_id].text("description"))[:160]
        return f'{concept_id} "{self._title(concept_id)}": {description}'

    def _title(self, concept_id: str) -> str:
        title = self._concepts[concept_id].text("title") or concept_id.rpartition("/")[2]
        return markup.one_line(title)[:120]


def _listed(heading: str, lines: Sequence[str]) -> str:
    return "\n".join([f"# {heading}", *(f"- {line.rstrip()}" for line in lines)]) if lines else ""
