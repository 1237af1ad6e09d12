"""A table or another concept in few words, at three lengths, for one question."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from reference_agent.catalog import Column, Table
from reference_agent.documents.facts import values_text
from reference_agent.documents.trap_lines import trap_line
from reference_agent.okf import markdown, markup
from reference_agent.okf.document import Document
from reference_agent.okf.markup import one_line, shortened
from reference_agent.okf.schema import schema_entries
from reference_agent.retrieval.relevance import stems
from reference_agent.sql.knowledge import Knowledge
from reference_agent.store.body import QUERIES, Body

# At each length: the columns in detail, the further columns by name, and the characters of other text.
_COLUMNS_IN_DETAIL = (0, 10, 30)
_COLUMNS_BY_NAME = (20, 40, 80)
_CHARACTERS = (0, 500, 1_500)
LENGTHS = len(_CHARACTERS)

_NOISE = re.compile(r"(?<=\])\([^()\s]*\)|\[\^[^\]]*\](:.*)?|<!--.*?-->", re.DOTALL)
_SAID_OTHERWISE = ("Facts", "Schema", "Joins", "Metrics", "Lineage", "Removed columns", "Citations", QUERIES)
_LESSER_FACTS = tuple(
    f"- **{label}:**"
    for label in (
        "SQL name",
        "Dataset",
        "Rows",
        "Key",
        "Size",
        "Labels",
        "Clustering",
        "Definition",
        "Measured",
    )
)


@dataclass
class TableDigest:
    concept_id: str
    document: Document
    table: Table
    knowledge: Knowledge
    asked: set[str]  # the stems of the question's words

    def text(self, length: int) -> str:
        columns = self._columns_by_relevance
        detailed = columns[: max(_COLUMNS_IN_DETAIL[length], min(len(self._named_by_a_value), 3))]
        named = columns[len(detailed) :][: _COLUMNS_BY_NAME[length]]
        lines = [*self._head, self._prose(_CHARACTERS[length])]
        lines += [self._column(column) for column in self.table.columns if column in detailed]
        if named:
            names = ", ".join(self._name(column) for column in self.table.columns if column in named)
            more = len(columns) - len(detailed) - len(named)
            rest = f"; {markup.count(more, 'more column')} left out" if more else ""
            lines.append(f"{'Other columns' if detailed else 'Columns'}: {names}{rest}")
        return "\n".join(filter(None, lines))

    @cached_property
    def _head(self) -> list[str]:
        """What no query on the table should be written without."""
        profile = self.knowledge.profile(self.table)
        figures = [self.concept_id]
        if profile.rows is not None:
            figures.append(markup.count(profile.rows, "row"))
        if profile.key:
            figures.append(f"key {', '.join(profile.key)}")
        if profile.scope:
            figures.append(f"measured only on {profile.scope}")
        facts = (
            block.text
            for section in self._body.sections
            if section.title == "Facts"
            for block in section.content
        )
        return [
            f"## {self.table.sql_name} ({'; '.join(figures)})",
            shortened(self.document.text("description"), 300),
            *(
                shortened(trap_line(trap, self.knowledge.catalog.dialect), 600)
                for trap in self.knowledge.traps.get(self.table.ref, ())
            ),
            *(_plain(fact, 300) for fact in facts if not fact.startswith(_LESSER_FACTS)),
        ]

    def _prose(self, limit: int) -> str:
        """Notes and people's sections first, since the overview mostly repeats what the columns say."""
        traps = {markdown.plain(line)[:25] for line in self._head}
        sections = [section for section in self._body.sections if section.title not in _SAID_OTHERWISE]
        blocks = (
            [block.text for section in sections[1:] + sections[:1] for block in section.content]
            if limit
            else []
        )
        texts = [
            text for text in (_plain(block, limit) for block in blocks) if text.lstrip("- ")[:25] not in traps
        ]
        texts.sort(key=lambda text: self.asked.isdisjoint(stems(text)))
        return shortened(" ".join(texts), limit) if texts else ""

    def _column(self, column: Column) -> str:
        figures = self.knowledge.figures(self.table, column.name)
        nulls = f"{markup.percent(figures.null_share)} null" if figures.null_share else ""
        named = [value for value in figures.values if self._is_named(value)]
        values = values_text(column, figures)
        if len(values) > 300:
            values = f"{shortened(values, 300)} {', '.join(map(markup.code, named[:5]))}".strip()
        facts = "; ".join(
            filter(
                None, (_plain(self._descriptions.get(column.name, ""), 300).removesuffix("."), values, nulls)
            )
        )
        return f"- {self._name(column)}{': ' if facts else ''}{facts}"

    def _name(self, column: Column) -> str:
        return f"{self.knowledge.catalog.dialect.dotted(column.path)} {shortened(column.type, 30)}".strip()

    def _is_named(self, value: str) -> bool:
        return bool(self.asked) and bool(words := stems(value)) and words <= self.asked

    @cached_property
    def _named_by_a_value(self) -> set[str]:
        columns = self.knowledge.profile(self.table).columns
        return {name for name, figures in columns.items() if any(map(self._is_named, figures.values))}

    @cached_property
    def _columns_by_relevance(self) -> list[Column]:
        knowledge, table = self.knowledge, self.table
        trapped = {name for trap in knowledge.traps.get(table.ref, ()) for name in trap.columns}
        joining = {
            *knowledge.profile(table).key,
            *(n for join in knowledge.joins_from(table) for n in join.columns),
        }

        def relevance(column: Column) -> float:
            return (
                10 * (column.name in self._named_by_a_value)
                + 3 * len(self.asked & stems(column.name))
                + min(len(self.asked & stems(self._descriptions.get(column.name, ""))), 2)
                + 2 * (column.name in trapped)
                + 1 * (column.name in joining)
                + 0.5 * bool(knowledge.figures(table, column.name).values)
            )

        return sorted(table.columns, key=relevance, reverse=True)

    @cached_property
    def _descriptions(self) -> dict[str, str]:
        return {entry.name: entry.description for entry in schema_entries(self.document.body)}

    @cached_property
    def _body(self) -> Body:
        return Body(self.document.body)


@dataclass
class PageDigest:
    """A metric, a term or any other concept."""

    concept_id: str
    document: Document

    def text(self, length: int) -> str:
        title = shortened(self.document.text("title") or self.concept_id, 120)
        lines = [f"## {title} ({self.concept_id})", shortened(self.document.text("description"), 300)]
        return "\n".join(filter(None, [*lines, *self._passages(600 + 2 * _CHARACTERS[length])]))

    def _passages(self, room: int) -> Iterator[str]:
        """Its SQL whole or not at all, since half a definition is a wrong one."""
        blocks = [block for section in Body(self.document.body).sections for block in section.content]
        for block in sorted(blocks, key=lambda block: block.kind != "CodeBlock"):
            text = block.text if block.kind == "CodeBlock" else _plain(block.text, max(room, 2))
            if len(text) > room or room < 40:
                yield "(More is left out.)"
                return
            room -= len(text)
            yield text


def _plain(text: str, limit: int) -> str:
    """One line, without link targets or footnote marks."""
    return shortened(one_line(_NOISE.sub("", text[: 4 * limit])), limit)
