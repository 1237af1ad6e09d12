"""The table agent's first message. Its size depends on the concept, never on the dataset."""

import json
import re
from collections.abc import Iterator, Sequence
from typing import Any

from reference_agent.agents.read_tools import cut
from reference_agent.agents.table import excerpts
from reference_agent.agents.table.inputs import Inputs
from reference_agent.catalog import Column, ColumnProfile, Dataset, Join, Profile, Table
from reference_agent.catalog.claims import (
    BuiltFrom,
    CheckedClaim,
    Key,
    Metric,
    Outcome,
    RowRule,
    Statement,
    UsualFilter,
    Values,
)
from reference_agent.catalog.knowledge import Knowledge
from reference_agent.catalog.traps import OBJECTED, TrapKind, row_filter
from reference_agent.documents.descriptions.labels import explained_by_model, is_only_labelled
from reference_agent.documents.tables.facts import values_text
from reference_agent.documents.tables.schema_table import SchemaTable
from reference_agent.documents.traps.beware import BEWARE
from reference_agent.documents.traps.lines import trap_line
from reference_agent.engines.protocol import Source
from reference_agent.evidence.claims import wording
from reference_agent.evidence.lineage.descriptions import as_written
from reference_agent.evidence.privacy.columns import safe_sample
from reference_agent.guards.objections import Target, objections_on
from reference_agent.okf import markup
from reference_agent.sql.joins import on_clause
from reference_agent.store.draft import Draft
from reference_agent.store.joins import pair_of
from reference_agent.store.workspace import Workspace

SAMPLE_ROWS = 3
ENOUGH_SAMPLE = 500  # characters, after which no further row is shown
MAX_JOINS = 10
MAX_RELATED = 4
MAX_DATASET_TABLES = 40
MAX_SQL = 1_800  # characters
MAX_METRICS = 6

_FURTHER_BATCH = "This is a further batch of a wide table: give only `columns`, and leave the rest empty."
_SPOIL_A_JOIN = (
    TrapKind.COPY,
    TrapKind.SNAPSHOT,
    TrapKind.DUPLICATES,
    TrapKind.REPEATED_AMOUNT,
    TrapKind.MIXED_UNITS,
)


def table_message(
    draft: Draft,
    knowledge: Knowledge,
    source: Source | None,
    table: Table,
    batch: Sequence[Column],
    targets: Sequence[Target],
    inputs: Inputs,
) -> str:
    profile, joins = knowledge.profiles[table.ref], knowledge.joins.get(table.ref, ())
    is_first = batch[0] is table.columns[0]
    schema = SchemaTable(draft)
    explained = explained_by_model(knowledge.claims.get(table.ref, ()))
    due = [column for column in batch if _needs_words(column, schema, column.name in explained)]
    others = [column.name for column in table.columns if column not in batch] if is_first else []
    needed = row_filter(profile.example_filter, knowledge.traps.get(table.ref, ()))
    head = [
        f"Concept: {draft.id}",
        "" if is_first else _FURTHER_BATCH,
        f"SQL name: {table.sql_name}",
        f"SQL dialect: {knowledge.catalog.dialect.title}",
        *(f"Guessed key: {each.subject}" for each in targets if each.about == "key" and not each.witness),
        f"Filter for examples: {needed}" if needed else "",
    ]
    parts = {
        "Traps": _traps(draft, knowledge, table, targets),
        "Your earlier objections, which lapse unless you hand them in again": _objections(
            knowledge, table, targets
        )
        if is_first
        else "",
        "Facts": excerpts.facts(draft),
        "The view's SQL": _shortened_sql(sql) if (sql := knowledge.view_sql.get(table.ref)) else "",
        **dict(_claimed_parts(knowledge.claims.get(table.ref, ()), table)),
        "Columns to describe": "\n".join(f"- {_column(c, profile, schema)}" for c in due),
        "Columns already described, which stay as they are": "\n".join(
            _column(c, profile, schema) for c in batch if c not in due
        ),
        "Further columns, described in other batches": cut(", ".join(others), 3_000),
        "Sample rows": _sample(knowledge, source, table, batch),
        "The tables that it is made from": inputs.tables() if is_first else "",
        "What is said of the columns that its columns come from": inputs.columns(due),
        "Measured joins and related tables": "\n".join(_joins(knowledge, table, joins)) if is_first else "",
        "Tables that its columns may refer to": _possible_parents(knowledge, table, joins)
        if is_first
        else "",
        "What the document already says": excerpts.existing_text(draft),
    }
    return _message(head, table.description, parts)


def dataset_message(draft: Draft, dataset: Dataset, workspace: Workspace, knowledge: Knowledge) -> str:
    catalog = knowledge.catalog
    # The best-joined tables say most about a dataset that is too large to list.
    documented = [table.ref for table in dataset.tables if table.ref in catalog.ids]
    names = sorted(
        knowledge.profiles.keys() & documented, key=lambda name: (-len(knowledge.joins.get(name, ())), name)
    )[:MAX_DATASET_TABLES]
    lines = []
    for name in sorted(names):
        document, rows = workspace.concepts.get(catalog.ids[name]), knowledge.profiles[name].rows
        size = "" if rows is None else f", {markup.count(rows, 'row')}"
        lines.append(f"{catalog.ids[name]}{size}: {document.text('description')[:300] if document else ''}")
    if unlisted := len(documented) - len(names):
        lines.append(f"({unlisted:,} more tables; list_concepts finds them)")
    own = (join for name in names for join in knowledge.joins.get(name, ()) if join.table == name)
    joins = sorted((join for join in own if join.to_table in names), key=pair_of)[:MAX_DATASET_TABLES]
    spans = [(name, span) for name in sorted(names) if (span := knowledge.profiles[name].time_span)]
    engine = catalog.dialect.engine
    head = [
        f"Concept: {draft.id}",
        f"This is the whole {engine} dataset {dataset.name}. Give no columns, queries or joins.",
    ]
    parts = {
        "Tables": "\n".join(lines),
        "Measured joins": "\n".join(on_clause(join, catalog) for join in joins),
        "Time ranges": "\n".join(f"{name}.{s.column}: {s.first} to {s.last}" for name, s in spans[:10]),
        "What the document already says": excerpts.existing_text(draft),
    }
    return _message(head, dataset.description, parts)


def _message(head: list[str], description: str, parts: dict[str, str]) -> str:
    if description.strip():
        head.append(f"Description in the source: {cut(markup.one_line(description), 2_000)}")
    sections = (f"## {title}\n{text}" for title, text in parts.items() if text)
    return "\n\n".join(["\n".join(filter(None, head)), *sections])


def _needs_words(column: Column, schema: SchemaTable, is_explained: bool) -> bool:
    if not schema.owns(column.name) or (column.description.strip() and not is_only_labelled(column)):
        return False
    notes = sum(map(bool, schema.segments(column.name)[1:]))
    return notes <= is_explained  # its own earlier note is no documentation


def _traps(draft: Draft, knowledge: Knowledge, table: Table, targets: Sequence[Target]) -> str:
    """As the document has them, with people's comments, but without the effect of earlier objections."""
    text, dialect = draft.section_text(BEWARE), knowledge.catalog.dialect
    for trap in knowledge.traps.get(table.ref, ()):
        text = text.replace(trap_line(trap.doubted(OBJECTED), dialect), trap_line(trap, dialect))
    firm = ", ".join(str(each) for each in targets if each.about == "trap" and each.witness)
    return cut(text, 3_000) + (f"\nConfirmed, so beyond objection: {cut(firm, 400)}" if firm else "")


def _objections(knowledge: Knowledge, table: Table, targets: Sequence[Target]) -> str:
    open_to_it = {each.subject: each for each in targets if not each.witness}
    earlier = (each for each in objections_on(table, knowledge) if each.subject in open_to_it)
    return "\n".join(f"{open_to_it[each.subject]}: {each.reason}" for each in earlier)


def _claimed_parts(claims: Sequence[CheckedClaim], table: Table) -> Iterator[tuple[str, str]]:
    """The claims that the document does not show, under their titles. The strongest origin's come first."""
    said = [(checked.claim.statement, checked.claim.origin.speaker, checked.verdict) for checked in claims]
    for sql, speaker in [(each.sql, who) for each, who, _ in said if isinstance(each, BuiltFrom)][:1]:
        if sql and not table.view_sql:
            yield f"The SQL by which {speaker} builds it", _shortened_sql(sql)
    filters = (
        f"{markup.code(each.condition)}, says {speaker}"
        for each, speaker, verdict in said
        if isinstance(each, UsualFilter) and verdict.outcome is Outcome.HOLDS
    )
    yield "Usual filters", cut("\n".join(filters), 600)
    rules = [(each, v.outcome) for each, _, v in said if isinstance(each, Key | Values | RowRule)]
    for title, outcome in (
        ("Rules that hold", Outcome.HOLDS),
        ("Rules that the data refutes", Outcome.REFUTED),
    ):
        texts = (
            wording.stated(each) for each, found in rules if found is outcome and not _is_null_test(each)
        )
        yield title, cut("\n".join(texts), 800)
    metrics = [each for each, _, _ in said if isinstance(each, Metric)][:MAX_METRICS]
    meanings = (m.description or "; ".join(m.defined_as.sql_parts if m.defined_as else ()) for m in metrics)
    named = zip((m.title or m.name for m in metrics), meanings, strict=True)
    lines = (markup.shortened(f"{name}: {meaning}", 200) for name, meaning in named)
    yield "Metrics that are defined on it", "\n".join(lines)


def _is_null_test(said: Statement) -> bool:
    """The columns' null shares tell the same."""
    return isinstance(said, RowRule) and bool(re.fullmatch(r"\S+ IS NOT NULL", said.condition))


def _shortened_sql(sql: str) -> str:
    """A long model names its inputs first and its columns last, so the middle goes."""
    text = "\n".join(filter(None, map(str.strip, sql.splitlines())))
    if len(text) > MAX_SQL:
        text = f"{text[: MAX_SQL // 3]}\n…\n{text[-2 * MAX_SQL // 3 :]}"
    return markup.fenced(text)


def _column(column: Column, profile: Profile, schema: SchemaTable) -> str:
    figures = profile.columns.get(column.name, ColumnProfile())
    nulls = f"{markup.percent(figures.null_share)} null" if figures.null_share else ""
    values = schema.values(column.name) if column.name in schema else values_text(column, figures)
    values = values.replace(r"\|", "|").replace("**", "")
    is_empty = figures.null_share == 1
    facts = "; ".join(filter(None, (column.type, "" if is_empty and values else nulls, values)))
    said = schema.cell(column.name) if column.name in schema else ""
    # What a person or a page wrote is news. A declared description is most often boilerplate after its start.
    is_declared = schema.owns(column.name) and not any(schema.segments(column.name)[1:])
    said = markup.shortened(as_written(said), (60 if is_empty else 160) if is_declared else 400)
    return f"{markup.code(column.name)} {facts}" + (f" — {said}" if said else "")


def _sample(knowledge: Knowledge, source: Source | None, table: Table, batch: Sequence[Column]) -> str:
    assert source
    shown = {column.path[0] for column in batch}
    lines: list[str] = []
    for row in safe_sample(source, table, knowledge.profile(table), knowledge.privacy, SAMPLE_ROWS):
        values = _without_nulls({name: value for name, value in row.items() if name in shown})
        if values and sum(map(len, lines)) < ENOUGH_SAMPLE:
            lines.append(cut(json.dumps(values, ensure_ascii=False, separators=(",", ":")), 2_000))
    return "\n".join(lines)


def _without_nulls(value: Any) -> Any:
    """In a nested row they take most of the room, and the columns' null shares tell the same."""
    if isinstance(value, dict):
        return {name: _without_nulls(item) for name, item in value.items() if item is not None}
    return list(map(_without_nulls, value)) if isinstance(value, list) else value


def _joins(knowledge: Knowledge, table: Table, joins: Sequence[Join]) -> Iterator[str]:
    catalog = knowledge.catalog
    for join in joins[:MAX_JOINS]:
        match = "unmeasured" if join.match is None else f"{markup.percent(join.match)} match"
        figures = ", ".join(filter(None, (join.cardinality, match, join.origin.basis)))
        yield f"{on_clause(join, catalog)} ({figures})"
    ends = (name for join in joins for name in (join.table, join.to_table))
    related = [name for name in dict.fromkeys(ends) if name != table.ref and name in catalog.ids]
    for name in related[:MAX_RELATED]:
        other = catalog.by_ref[name]
        columns = markup.shortened(", ".join(column.name for column in other.columns), 300)
        needed = row_filter(knowledge.profile(other).example_filter, knowledge.traps.get(name, ()))
        where = f" WHERE {needed}" if needed else ""
        yield f"Related: {catalog.ids[name]} is {other.sql_name}{where}, with columns {columns}"
        # An example that joins it must avoid its traps too.
        for trap in [trap for trap in knowledge.traps.get(name, ()) if trap.kind in _SPOIL_A_JOIN][:2]:
            yield f"  {cut(trap_line(trap, catalog.dialect), 300)}"


def _possible_parents(knowledge: Knowledge, table: Table, joins: Sequence[Join]) -> str:
    """What a join might be proposed to: the tables that a column without one is named after."""
    joined = {name for join in joins if join.table == table.ref for name in join.columns}
    free = table.by_name.keys() - joined - {*knowledge.profile(table).key}
    stems = (re.fullmatch(r"(.+?)_?(?:id|key|code|no)", name.casefold()) for name in free)
    ends = {stem[1][start:] for stem in filter(None, stems) for start in range(len(stem[1]) - 2)}
    ends |= {name.casefold() for name in free}
    known = {table.ref, *(name for join in joins for name in (join.table, join.to_table))}
    named = (
        each.ref
        for each in knowledge.catalog.tables
        if each.ref not in known and not ends.isdisjoint((name := each.name.casefold(), name[:-1]))
    )
    keys = ((ref, knowledge.profiles[ref].key) for ref in sorted(named) if ref in knowledge.profiles)
    return ", ".join([f"{ref} ({', '.join(key)})" for ref, key in keys if key][:MAX_RELATED])
