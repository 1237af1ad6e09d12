"""What a person has changed in a join document since the tool last saw it."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace

from reference_agent.catalog import Catalog, Join, Origin
from reference_agent.documents.joins.fields import JOINS_KEY, joins_in
from reference_agent.errors import DocumentError
from reference_agent.okf import markdown, markup
from reference_agent.okf.document import Document
from reference_agent.sql.conditions import BadCondition, read_join, with_columns, with_condition
from reference_agent.sql.joins import from_clause, on_clause
from reference_agent.store.draft import Draft
from reference_agent.store.joins import JoinStore, Pair, is_deletion, join_of, mark_of, pair_of, statement_of
from reference_agent.store.measured import by_code

_LONGEST_BLOCK = 4_000
_CLAUSES = re.compile(r"(?is)\s*FROM\b.*?\bJOIN\b.*?\sON\b(?P<on>.*?)(?:\sWHERE\b(?P<where>.*?))?[\s;]*")


@dataclass
class Edits:
    seen: tuple[str, ...]  # the mark of each of the pair's joins that the document holds
    removed: list[Join] = field(default_factory=list)
    added: list[Join] = field(default_factory=list)  # perhaps between other tables


def edits_in(
    document: Document, pair: Pair, store: JoinStore, catalog: Catalog, draft: Callable[[], Draft]
) -> Edits:
    """Raises `DocumentError` for an edit that makes no sense, so that the file is left as it is.

    `draft` is asked for only if the SQL is not as expected.
    """
    record = store.record(pair)
    if JOINS_KEY not in document.fields:
        return Edits(record.written)
    if len(entries := joins_in(document)) != len(document.items(JOINS_KEY)):
        raise DocumentError(f"each of {JOINS_KEY} needs `from`, `to`, and as many `columns` as `to_columns`")
    edits = Edits(tuple(mark_of(join) for join in entries if pair_of(join) == pair))
    written = [join for join in store.shown(pair) if mark_of(join) in record.written]
    kept = [join for join in written if mark_of(join) in edits.seen]
    edits.removed = [join for join in written if join not in kept]
    known = {mark_of(join) for join in store.between(pair) if not store.rejects(join)}
    rejected = [join_of(claim) for claim in store.rejections.get(pair, ()) if not is_deletion(claim)]
    try:
        for entry, fields in zip(entries, document.items(JOINS_KEY), strict=True):
            # A crash or a merge may leave an entry of ours that is not recorded as written.
            is_ours = mark_of(entry) in known or ("basis" in fields and any(map(entry.is_same, rejected)))
            if mark_of(entry) not in record.written and (edits.removed or not is_ours):
                now = _renamed(entry, store)
                is_known = now != entry and mark_of(now) in map(mark_of, store.between(pair_of(now)))
                if edits.removed or not is_known:
                    edits.added.append(_as_meant(now, edits.removed, catalog))
        for old, new in _edited_sql(kept, document, catalog, draft):
            edits.removed.append(old)
            edits.added.append(new)
    except BadCondition as error:
        raise DocumentError(f"an edited join cannot be read. {str(error).rstrip('.')}") from None
    return edits


def _renamed(entry: Join, store: JoinStore) -> Join:
    """With today's names. A merge may bring an entry from before a rename."""
    said, table = (
        store.decisions.renamed(entry.table, statement_of(entry)),
        store.decisions.ref_now(entry.table),
    )
    return replace(
        entry,
        table=table,
        columns=said.columns,
        to_table=said.to_table,
        to_columns=said.to_columns,
        on=said.on,
    )


def _as_meant(entry: Join, removed: Sequence[Join], catalog: Catalog) -> Join:
    """An edited entry as a join. If its `on` is unchanged, the columns were edited, and they count."""
    if entry.on and all(entry.on != old.on for old in removed):
        return with_condition(entry, entry.on, catalog)
    return with_columns(entry, catalog)


def _edited_sql(
    joins: Sequence[Join], document: Document, catalog: Catalog, draft: Callable[[], Draft]
) -> Iterator[tuple[Join, Join]]:
    """Each join whose block of SQL a person has rewritten, with the join that the block now states."""
    missing = [join for join in joins if markup.fenced(from_clause(join, catalog)) not in document.body]
    if not missing or not all(ref in catalog.by_ref for join in joins for ref in pair_of(join)):
        return
    untouched = "\n\n".join(block.text for block in by_code(draft()))
    outdated = {code.text for code in markdown.code_blocks(untouched)}
    others = (code.text for code in markdown.code_blocks(document.body) if code.text not in outdated)
    blocks = (_CLAUSES.fullmatch(text) for text in others if len(text) <= _LONGEST_BLOCK)
    has_filter = any("\nWHERE " in from_clause(join, catalog) for join in joins)
    texts = [
        f"({found['on']}) AND ({found['where']})" if found["where"] and not has_filter else found["on"]
        for found in filter(None, blocks)
    ]
    ours = {markup.one_line(on_clause(join, catalog)): join for join in joins}
    present = {ours.get(markup.one_line(text)) for text in texts}
    strange = [text for text in texts if markup.one_line(text) not in ours]
    for join, text in zip((join for join in missing if join not in present), strange, strict=False):
        try:
            new = with_condition(join, text, catalog)
        except BadCondition:
            new = read_join(text, catalog, Origin.PERSON)  # it may lead to another table
        if mark_of(new) != mark_of(join):
            yield join, new
