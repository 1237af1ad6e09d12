"""What a person has changed in a join document since the tool last saw it."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from reference_agent.catalog import Catalog, Join, TableRef
from reference_agent.documents.join_fields import JOINS_KEY, join_from, joins_in
from reference_agent.okf import markdown, markup
from reference_agent.okf.document import Document
from reference_agent.okf.errors import DocumentError
from reference_agent.sql.conditions import BadCondition, with_columns, with_condition
from reference_agent.sql.joins import from_clause, on_clause
from reference_agent.store.draft import Draft
from reference_agent.store.joins import PairRecord, mark_of, pair_of
from reference_agent.store.measured import by_code
from reference_agent.store.state import State

# Why a join has no figures yet. `enrich` measures such a join, whether or not its tables have changed.
AWAITS_ENGINE = "it was read with no engine at hand"
AWAITS_RUN = "the next run of enrich measures it"

_CLAUSES = re.compile(r"(?is)\s*FROM\b.*?\bJOIN\b.*?\sON\b(?P<on>.*?)(?:\sWHERE\b(?P<where>.*?))?[\s;]*")


@dataclass(frozen=True)
class _ReleasedEvidence:
    """The first release kept a table's declared and inferred joins beside its profile."""

    joins: tuple[Join, ...] = ()


def released_joins(state: State, table_ids: Mapping[TableRef, str]) -> list[Join]:
    stored = (state.load(f"evidence/{concept_id}", _ReleasedEvidence) for concept_id in table_ids.values())
    return [join for evidence in stored if evidence for join in evidence.joins]


def adopted(record: PairRecord, document: Document | None, released: Sequence[Join]) -> PairRecord:
    """The record of a pair that has none: a document says what was written, unless the old state knows."""
    entries = document.items(JOINS_KEY) if document else []
    written = [join for entry in entries if (join := join_from(entry)) and entry.get("basis")]
    if released:
        written = [*released, *(join for join in written if join.basis not in ("declared", "inferred"))]
    joins = tuple(join for join in written if pair_of(join) == record.tables)
    return replace(record, joins=joins, written=tuple(map(mark_of, joins)))


def with_edits(
    record: PairRecord, document: Document, catalog: Catalog, draft: Callable[[], Draft]
) -> PairRecord:
    """Raises `DocumentError` for an edit that makes no sense, so that the file is left as it is.

    `draft` is asked for only if the SQL is not as expected.
    """
    if JOINS_KEY not in document.fields:
        return record
    if len(entries := joins_in(document)) != len(document.items(JOINS_KEY)):
        raise DocumentError(f"each of {JOINS_KEY} needs `from`, `to`, and as many `columns` as `to_columns`")
    marks = tuple(map(mark_of, entries))
    standing = [join for join in record.shown if mark_of(join) in record.written]
    known = {mark_of(join) for join in record.joins}
    try:
        removed = [join for join in standing if mark_of(join) not in marks]
        added = [
            _as_meant(entry, removed, catalog)
            for entry, mark in zip(entries, marks, strict=True)
            if mark not in record.written and (mark not in known or removed or record.rejects(entry))
        ]
        for old, new in _edited_sql(
            [join for join in standing if join not in removed], document, catalog, draft
        ):
            removed.append(old)
            added.append(new)
    except BadCondition as error:
        raise DocumentError(f"an edited join cannot be read. {str(error).rstrip('.')}") from None
    if any(pair_of(join) != record.tables for join in added):
        raise DocumentError("it holds a join of other tables. Use `reference-agent join add` for that")
    for join in removed:
        record = record.rejecting(join)
    for join in added:
        record = record.adding(replace(join, basis="person", unmeasured=AWAITS_RUN))
    return replace(record, written=marks)


def _as_meant(entry: Join, removed: Sequence[Join], catalog: Catalog) -> Join:
    """Whoever changes the columns and leaves `on` as it was means the columns."""
    if entry.on and all(entry.on != old.on for old in removed):
        return with_condition(entry, entry.on, catalog)
    return with_columns(entry, catalog)


def _edited_sql(
    joins: Sequence[Join], document: Document, catalog: Catalog, draft: Callable[[], Draft]
) -> Iterator[tuple[Join, Join]]:
    """Each join whose block of SQL has given way to another, and what that one says."""
    missing = [join for join in joins if markup.fenced(from_clause(join, catalog)) not in document.body]
    if not missing or not all(ref in catalog.by_ref for join in joins for ref in pair_of(join)):
        return
    untouched = "\n\n".join(block.text for block in by_code(draft()))
    outdated = {code.text for code in markdown.code_blocks(untouched)}
    blocks = (
        _CLAUSES.fullmatch(c.text) for c in markdown.code_blocks(document.body) if c.text not in outdated
    )
    has_filter = any("\nWHERE " in from_clause(join, catalog) for join in joins)
    texts = [
        f"({found['on']}) AND ({found['where']})" if found["where"] and not has_filter else found["on"]
        for found in filter(None, blocks)
    ]
    ours = {_one_line(on_clause(join, catalog)): join for join in joins}
    present = {ours.get(_one_line(text)) for text in texts}
    strange = [text for text in texts if _one_line(text) not in ours]
    for join, text in zip((join for join in missing if join not in present), strange, strict=False):
        if mark_of(new := with_condition(join, text, catalog)) != mark_of(join):
            yield join, new


def _one_line(text: str) -> str:
    return " ".join(text.split())
