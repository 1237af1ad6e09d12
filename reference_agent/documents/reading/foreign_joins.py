"""The joins in other tools' bundles, which have no frontmatter key for them."""

import posixpath
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from reference_agent.catalog import Catalog, Join, Origin, TableRef
from reference_agent.documents.joins.fields import JOINS_KEY
from reference_agent.okf import markdown
from reference_agent.okf.document import Document

_EQUALITY = re.compile(r"\b(\w+)\.([\w.]*\w)\s*=\s*(\w+)\.([\w.]*\w)")


def may_record_joins(concept_id: str, document: Document) -> bool:
    return (
        JOINS_KEY in document.fields or is_about_a_join(concept_id, document) or any(bare_clauses(document))
    )


def is_about_a_join(concept_id: str, document: Document) -> bool:
    return "joins" in concept_id.split("/") or "join" in map(str.casefold, document.tags)


def bare_clauses(document: Document) -> Iterator[Join]:
    """The code blocks that hold only an `ON` clause, with the tables as written."""
    for code in markdown.code_blocks(document.body) if "```sql" in document.body else ():
        conditions = re.split(r"(?i)\band\b", re.sub(r"(?i)^\s*on\b", "", code.text))
        pairs = [match.groups() for text in conditions if (match := _EQUALITY.fullmatch(text.strip()))]
        if len(pairs) == len(conditions) and len({(pair[0], pair[2]) for pair in pairs}) == 1:
            tables, columns, to_tables, to_columns = zip(*pairs, strict=True)
            yield Join(TableRef(tables[0]), columns, TableRef(to_tables[0]), to_columns, Origin.PAGE)


def stated_joins(document: Document, catalog: Catalog) -> Iterator[Join]:
    for join in bare_clauses(document):
        if (table := catalog.find(join.table)) and (to_table := catalog.find(join.to_table)):
            yield replace(join, table=table.ref, to_table=to_table.ref)


def implied_join(
    concept_id: str, document: Document, catalog: Catalog, linked: Sequence[str], citing: Sequence[str]
) -> Join | None:
    """Between two tables that the document links to, is named after, or is cited by."""
    links, cites = ([catalog.by_id[i].ref for i in ids if i in catalog.by_id] for ids in (linked, citing))
    named = [
        table.ref for name in posixpath.basename(concept_id).split("__") if (table := catalog.find(name))
    ]
    clues = (links, named, list(dict.fromkeys(links + named + cites)))
    if not (pair := next((clue for clue in clues if len(clue) == 2), None)):
        return None
    for left, column, right, to_column in _EQUALITY.findall(document.body):
        for one, other in (pair, pair[::-1]):
            if left == one or right == other:
                return Join(one, (column,), other, (to_column,), Origin.PAGE)
    return Join(pair[0], (), pair[1], (), Origin.PAGE)
