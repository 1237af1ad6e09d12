"""The joins that a concept records: in our frontmatter key, or as another tool's bare `ON` clause."""

import re
from collections.abc import Iterator

from reference_agent.catalog import Join
from reference_agent.documents.join_fields import joins_in
from reference_agent.okf import markdown
from reference_agent.okf.document import Document

_EQUALITY = re.compile(r"\s*(\w+)\.([\w.]+)\s*=\s*(\w+)\.([\w.]+)\s*")


def recorded_joins(document: Document) -> list[Join]:
    if document.deprecated:
        return []
    return joins_in(document) or list(_from_clauses(document.body) if "```sql" in document.body else ())


def _from_clauses(body: str) -> Iterator[Join]:
    for code in markdown.code_blocks(body):
        conditions = re.split(r"\band\b", re.sub(r"(?i)^\s*on\b", "", code.text), flags=re.IGNORECASE)
        pairs = [match.groups() for match in map(_EQUALITY.fullmatch, conditions) if match]
        if len(pairs) == len(conditions) and len({(pair[0], pair[2]) for pair in pairs}) == 1:
            tables, columns, to_tables, to_columns = zip(*pairs, strict=True)
            yield Join(tables[0], columns, to_tables[0], to_columns, "documented")
