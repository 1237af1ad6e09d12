"""An accepted query: a page with a question under our key, and its SQL in the first code block.

A person may write one by hand.
"""

from collections.abc import Mapping
from dataclasses import dataclass

from reference_agent.okf import markdown
from reference_agent.okf.document import Document, as_text
from reference_agent.store.state import words_hash

QUESTION_KEY = "x-reference-agent-question"
BROKEN_KEY = "x-reference-agent-broken"


@dataclass(frozen=True)
class AcceptedQuery:
    concept: str
    question: str
    sql: str
    line: int  # of the file, on which the SQL starts
    problem: str  # why it failed in the last run; empty if it did not, or if the SQL was changed since

    @property
    def path(self) -> str:
        """From the bundle's root."""
        return f"{self.concept}.md"


def accepted_queries(concepts: Mapping[str, Document]) -> list[AcceptedQuery]:
    """Of a bundle's concepts, as `Bundle(root).scan().concepts` gives them."""
    found = (query_in(concept_id, document) for concept_id, document in concepts.items())
    return sorted(filter(None, found), key=lambda query: query.concept)


def query_in(concept_id: str, document: Document) -> AcceptedQuery | None:
    if QUESTION_KEY not in document.fields or document.deprecated:
        return None
    blocks = (code.text.strip() for code in markdown.code_blocks(document.body))
    if not ((sql := next(blocks, "")) and (question := document.text(QUESTION_KEY).strip())):
        return None
    mark = document.fields.get(BROKEN_KEY)
    problem = as_text(mark.get("cause")) if isinstance(mark, dict) and mark.get("sql") == _hash(sql) else ""
    first = sql.partition("\n")[0]
    offset = document.body.find(first, max(document.body.find("```"), 0))
    return AcceptedQuery(concept_id, question, sql, document.line_at(max(offset, 0)), problem)


def mark_broken(document: Document, sql: str, problem: str) -> None:
    """No problem takes the mark away."""
    document.set(BROKEN_KEY, {"cause": problem, "sql": _hash(sql)} if problem else None)


def _hash(sql: str) -> str:
    return f"#{words_hash(sql)}"  # digits alone would be read as a number
