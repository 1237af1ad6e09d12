"""A table or another concept in few words, at three lengths, for one question."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from reference_agent.catalog import Column, Table
from reference_agent.catalog.knowledge import Knowledge
from reference_agent.documents.tables.facts import values_text
from reference_agent.documents.traps.lines import label, trap_line
from reference_agent.evidence.claims.wording import DISAGREES
from reference_agent.okf import markup
from reference_agent.okf.document import Document
from reference_agent.okf.markup import one_line, shortened
from reference_agent.okf.schema import schema_entries
from reference_agent.retrieval.words import stems
from reference_agent.store.body import FOOTNOTE, QUERIES, blocks_of

# At each length: the columns in detail, the further columns by name, and the characters of other text.
_COLUMNS_IN_DETAIL = (0, 10, 30)
_COLUMNS_BY_NAME = (20, 40, 80)
_CHARACTERS = (0, 500, 1_500)
LENGTHS = len(_CHARACTERS)

_NOISE = re.compile(r"(?<=\])\([^()\s]*\)|\[\^[^\]]*\](:.*)?|<!--.*?-->", re.DOTALL)
# The sections and facts that the digest says in its own way, or that help no query.
_LINK_SECTIONS = ("Joins", "Metrics", "References", "Lineage", "Used by", "Citations")
_LESSER_SECTIONS = ("Facts", "Schema", "Removed columns", QUERIES, "Queries in use", *_LINK_SECTIONS)
_LESSER_LABELS = "SQL name,Dataset,Rows,Key,Size,Labels,Clustering,Definition,Measured,Owner,Use"
_LESSER_FACTS = tuple(f"- **{label}:**" for label in _LESSER_LABELS.split(","))


class TableTexts:
    """The texts of a table's document, ready for any question."""

    def __init__(self, document: Document) -> None:
        self.summary = shortened(document.text("description"), 300)
        entries = schema_entries(document.body)
        self.descriptions = {each.name: _plain(each.description, 300) for each in entries}
        self.values = {each.name: each.values for each in entries}  # with the labels that a profile lacks
        self.facts: list[str] = []
        notes: list[str] = []
        overview: list[str] = []
        refuted: list[str] = []
        title = ""
        for block in blocks_of(document.body):
            if block.kind == "H1":
                title = block.text.strip("#= \n")
            elif title == "Facts" and not block.text.startswith(_LESSER_FACTS):
                self.facts.append(_plain(block.text, 300))
            elif title not in _LESSER_SECTIONS and block.kind != FOOTNOTE:
                claimed, disagrees, _ = block.text.partition(f": dbt {DISAGREES}")
                if disagrees:  # the figures beside its columns say what is true
                    refuted.append(claimed[2:])
                else:
                    texts = overview if title in ("", "Rules") else notes
                    texts.append(_plain(block.text, _CHARACTERS[-1]))
        if refuted:
            notes.append(f"- The data fails dbt's tests on {markup.some(list(dict.fromkeys(refuted)), 5)}.")
        # The overview and the tested rules come last, since they mostly repeat what the columns say.
        self.prose = [*notes, *overview]


@dataclass
class TableDigest:
    concept_id: str
    texts: TableTexts
    table: Table
    knowledge: Knowledge
    asked: frozenset[str]  # the stems of the question's words

    def text(self, length: int) -> str:
        columns = self._columns_by_relevance
        detailed = columns[: max(_COLUMNS_IN_DETAIL[length], min(len(self._named_by_a_value), 3))]
        named = columns[len(detailed) :][: _COLUMNS_BY_NAME[length]]
        in_detail, by_name = ({column.name for column in each} for each in (detailed, named))
        lines = [*self._head, self._prose_within(_CHARACTERS[length])]
        lines += [self._column(column) for column in self.table.columns if column.name in in_detail]
        if named:
            names = ", ".join(self._name(column) for column in self.table.columns if column.name in by_name)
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
        return [
            f"## {self.table.sql_name} ({'; '.join(figures)})",
            self.texts.summary,
            *(
                shortened(trap_line(trap, self.knowledge.catalog.dialect), 600)
                for trap in self.knowledge.traps.get(self.table.ref, ())
            ),
            *self.texts.facts,
        ]

    def _prose_within(self, limit: int) -> str:
        if not limit:
            return ""
        return self._prose if len(self._prose) <= limit else f"{self._prose[:limit]}…"

    @cached_property
    def _prose(self) -> str:
        """The passages that share a word with the question come first. Traps are in the head already."""
        labels = tuple(f"- **{label(trap)}:**" for trap in self.knowledge.traps.get(self.table.ref, ()))
        texts = [text for text in self.texts.prose if not text.startswith(labels)]
        return "\n".join(sorted(texts, key=lambda text: self.asked.isdisjoint(stems(text))))

    def _column(self, column: Column) -> str:
        figures = self.knowledge.figures(self.table, column.name)
        nulls = f"{markup.percent(figures.null_share)} null" if figures.null_share else ""
        named = [value for value in figures.values if self._is_named(value)]
        values = self.texts.values.get(column.name) or values_text(column, figures)
        if len(values) > 300:
            first = values[:300].rpartition(", ")[0]
            values = ", ".join(
                [first, *(code for code in map(markup.code, named[:5]) if code not in first), "…"]
            )
        facts = "; ".join(
            filter(None, (self.texts.descriptions.get(column.name, "").removesuffix("."), values, nulls))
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
                + min(len(self.asked & stems(self.texts.descriptions.get(column.name, ""))), 2)
                + 2 * (column.name in trapped)
                + 1 * (column.name in joining)
                + 0.5 * bool(knowledge.figures(table, column.name).values)
            )

        return sorted(table.columns, key=relevance, reverse=True)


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
        """SQL first, and whole or not at all, since half a definition is a wrong one."""
        blocks = [block for block in blocks_of(self.document.body) if block.kind not in ("H1", FOOTNOTE)]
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
