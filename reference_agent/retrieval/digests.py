"""A table or another concept in few words, at several lengths, for one question."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property

from reference_agent.catalog import Column, Table
from reference_agent.catalog.knowledge import Knowledge
from reference_agent.documents.definitions.fields import PARTS, as_field, definition_in
from reference_agent.documents.tables.facts import values_text
from reference_agent.documents.traps.lines import label, trap_line
from reference_agent.okf import markup
from reference_agent.okf.document import Document
from reference_agent.okf.markup import shortened
from reference_agent.retrieval.layouts import is_key
from reference_agent.retrieval.table_texts import LONGEST_PASSAGE, ByPeople, TableTexts, plain
from reference_agent.retrieval.words import phrase, stems
from reference_agent.store.body import FOOTNOTE, blocks_of


class Length(IntEnum):
    BRIEF = 0  # for a table that may bear on the question
    SHORT = 1
    MEDIUM = 2
    LONG = 3


# At each length: the columns in detail, all columns shown, and the characters of other text.
_COLUMNS_IN_DETAIL = (0, 0, 10, 30)
_COLUMNS = (12, 20, 50, 110)
_CHARACTERS = (0, 0, 500, LONGEST_PASSAGE)

_MOST_THAT_MATTER = 40  # columns, which are shown at any length
_MOST_VALUES = 6  # of one column, that the question may mean
_MOST_SUSPECTED = 3
_LONGEST_DEFINITION = 4_000
_NAMING = frozenset(map(phrase, ("name", "title", "label")))


@dataclass
class TableDigest:
    concept_id: str
    texts: TableTexts
    table: Table
    knowledge: Knowledge
    asked: frozenset[str]  # the stems of the question's words, and of the names that they may stand for
    values: Mapping[str, Sequence[str]]  # by column, those that the question may mean
    marks: Sequence[str]
    by_people: ByPeople

    def text(self, length: Length) -> str:
        columns = self._columns_by_relevance
        matter = sum(self._relevance[column.name] >= 1 for column in columns)
        shown = columns[: max(_COLUMNS[length], min(matter, _MOST_THAT_MATTER))]
        wanted = [column for column in shown if column.name in self.values][:3]
        wanted += [column for column in shown if column.name in self.by_people.columns][:10]
        facts = {c.name: self._facts(c) for c in (*wanted, *shown[: _COLUMNS_IN_DETAIL[length]])}
        summary = shortened(self.texts.summary, 300 if length else 160)
        lines = [self._heading, summary, *self._warnings, self.texts.time_range if length else ""]
        lines += self._by_people_within(LONGEST_PASSAGE + _CHARACTERS[length])
        if length >= Length.MEDIUM:
            lines += [*self._suspected, _within(self._prose, _CHARACTERS[length])]
        names = {column.name for column in shown}
        shown = [column for column in self.table.columns if column.name in names]
        lines += [f"- {self._name(c)}: {facts[c.name]}" for c in shown if facts.get(c.name)]
        named = [column for column in shown if not facts.get(column.name)]
        listed = self._by_type(named) if length is Length.BRIEF else ", ".join(map(self._name, named))
        more = len(columns) - len(shown)
        left_out = f"{markup.count(more, 'more column')} left out" if more else ""
        if rest := "; ".join(filter(None, (listed, left_out))):
            lines.append(f"{'Other columns' if len(named) < len(shown) else 'Columns'}: {rest}")
        return "\n".join(filter(None, lines))

    @cached_property
    def _heading(self) -> str:
        knowledge, ref = self.knowledge, self.table.ref
        profile = knowledge.profile(self.table)
        figures = [self.concept_id]
        if profile.rows is not None:
            figures.append(markup.count(profile.rows, "row"))
        if profile.key:
            figures.append(f"key {', '.join(profile.key)}")
        if profile.scope:
            figures.append(f"measured only on {profile.scope}")
        figures += filter(None, (knowledge.layers.get(ref), *self.marks, self.table.problem and "broken"))
        return f"## {self.table.sql_name} ({'; '.join(figures)})"

    @cached_property
    def _warnings(self) -> list[str]:
        """What no query on the table should be written without."""
        knowledge, ref = self.knowledge, self.table.ref
        return [
            *(
                shortened(trap_line(trap, knowledge.catalog.dialect), 600)
                for trap in knowledge.traps.get(ref, ())
            ),
            *self.texts.facts,
        ]

    @cached_property
    def _suspected(self) -> list[str]:
        """They are no advice, so they have no SQL."""
        return [
            f"- Only suspected, so change no query for it: {label(trap).lower()}."
            f" {shortened(markup.literal(trap.evidence), 160)}".rstrip()
            for trap in self.knowledge.suspected.get(self.table.ref, ())[:_MOST_SUSPECTED]
        ]

    def _by_people_within(self, room: int) -> Iterator[str]:
        for text in self._asked_first(self.by_people.passages):
            if len(text) > room:
                yield "(More by people is left out.)"
                return
            room -= len(text)
            yield text

    @cached_property
    def _prose(self) -> str:
        """Traps, and what people wrote, are said already."""
        knowledge, ref = self.knowledge, self.table.ref
        stated = (f"- **{label(trap)}:**" for trap in knowledge.traps.get(ref, ()))
        suspected = (f"- **{label(trap)}, suspected:**" for trap in knowledge.suspected.get(ref, ()))
        said = (*stated, *suspected, *(plain(text, LONGEST_PASSAGE) for text in self.by_people.passages))
        return "\n".join(self._asked_first([text for text in self.texts.prose if not text.startswith(said)]))

    def _asked_first(self, texts: Sequence[str]) -> list[str]:
        return sorted(texts, key=lambda text: self.asked.isdisjoint(stems(text)))

    def _facts(self, column: Column) -> str:
        figures = self.knowledge.figures(self.table, column.name)
        nulls = f"{markup.percent(figures.null_share)} null" if figures.null_share else ""
        values = self.texts.values.get(column.name) or values_text(column, figures)
        if len(values) > 300:
            values = f"{values[:300].rpartition(', ')[0]}, …"
        meant = map(markup.code, self.values.get(column.name, ())[:_MOST_VALUES])
        unlisted = ", ".join(code for code in meant if code not in values)
        description = self.texts.descriptions.get(column.name, "").removesuffix(".")
        return "; ".join(filter(None, (description, values, unlisted and f"has {unlisted}", nulls)))

    def _name(self, column: Column) -> str:
        return f"{self.knowledge.catalog.dialect.dotted(column.path)} {shortened(column.type, 30)}".strip()

    def _by_type(self, columns: Sequence[Column]) -> str:
        names = defaultdict(list)
        for column in columns:
            names[shortened(column.type, 30)].append(self.knowledge.catalog.dialect.dotted(column.path))
        return "; ".join(f"{', '.join(each)} {kind}".strip() for kind, each in names.items())

    @cached_property
    def _columns_by_relevance(self) -> list[Column]:
        return sorted(self.table.columns, key=lambda column: -self._relevance[column.name])

    @cached_property
    def _relevance(self) -> dict[str, float]:
        """By column. From 1 on it matters: the question names it, or a query joins or filters by it."""
        knowledge, table = self.knowledge, self.table
        profile, own = knowledge.profile(table), stems(table.name)
        trapped = {name for trap in knowledge.traps.get(table.ref, ()) for name in trap.columns}
        joining = set(profile.key)
        for join in knowledge.joins.get(table.ref, ()):
            joining.update(join.columns if join.table == table.ref else ())
            joining.update(join.to_columns if join.to_table == table.ref else ())
        time = profile.time_span and profile.time_span.column

        def relevance(column: Column) -> float:
            name, figures = column.name, knowledge.figures(table, column.name)
            said = stems(name)
            telling = said - own or said  # in `orders`, "orders" does not ask for `order_notes`
            described = len(self.asked & stems(self.texts.descriptions.get(name, "")) - own)
            return (
                10 * (name in self.values)
                + 4 * len(self.asked & telling) / len(telling or "1")
                + 3 * (name in joining or name in trapped or name in self.by_people.columns)
                + 2 * ((bool(said & _NAMING) and telling <= _NAMING) or name == time)
                + min(described, 3) / 2
                + is_key(phrase(name)) * (0.6 if joining else 1)
                + 0.3 * bool(figures.values or said & _NAMING or self.asked & said)
                - 0.8 * (figures.null_share == 1)
            )

        return {column.name: relevance(column) for column in table.columns}


@dataclass
class PageDigest:
    """A metric, a term or any other concept."""

    concept_id: str
    document: Document
    marks: Sequence[str]
    breakage: str  # why its SQL no longer runs

    def text(self, length: Length) -> str:
        """At its briefest, it has no more than its definition."""
        title = shortened(self.document.text("title") or self.concept_id, 120)
        marks = [*self.marks, *(["broken"] if self.breakage else [])]
        definition = ""
        if found := definition_in(self.concept_id, self.document):
            parts = (
                f"{key}: {markup.code(str(sql))}" for key, sql in as_field(found).items() if key in PARTS
            )
            kind = "Segment" if found.is_segment else "Metric"
            definition = f"{kind} {markup.code(found.name)}, for `metric_sql`: {'; '.join(parts)}"
        lines = [
            f"## {title} ({'; '.join([self.concept_id, *marks])})",
            self.breakage and f"**Broken:** {shortened(self.breakage, 300)}",
            shortened(self.document.text("description"), 300),
            definition if len(definition) <= _LONGEST_DEFINITION else "",
            *self._passages(length and 600 + 2 * _CHARACTERS[length]),
        ]
        return "\n".join(filter(None, lines))

    def _passages(self, room: int) -> Iterator[str]:
        """SQL first, and whole or not at all, since half a definition is a wrong one."""
        blocks = [block for block in blocks_of(self.document.body) if block.kind not in ("H1", FOOTNOTE)]
        blocks.sort(key=lambda block: block.kind != "CodeBlock")
        if blocks and blocks[0].kind == "CodeBlock" and len(blocks[0].text) <= _LONGEST_DEFINITION:
            yield blocks.pop(0).text
        for block in blocks:
            text = block.text if block.kind == "CodeBlock" else plain(block.text.lstrip("# "), max(room, 2))
            if len(text) > room or room < 40:
                yield "(More is left out.)"
                return
            room -= len(text)
            yield text


def _within(text: str, limit: int) -> str:
    return text if len(text) <= limit else f"{text[:limit]}…"
