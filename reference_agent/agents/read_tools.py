"""The tools with which an agent looks beyond its first message. Their docstrings are for the model."""

import re
from collections.abc import Callable
from typing import Any

from reference_agent.catalog import Table
from reference_agent.catalog.knowledge import Knowledge
from reference_agent.documents.tables.facts import values_text
from reference_agent.engines.protocol import Source
from reference_agent.evidence.privacy.columns import safe_sample
from reference_agent.guards.text import nearest
from reference_agent.store.workspace import Workspace

MAX_LISTED = 25
MAX_ROWS = 10
MAX_CHARACTERS = 20_000


def read_tools(
    workspace: Workspace,
    knowledge: Knowledge,
    source: Source | None,
    on_read: Callable[[Table], object] = lambda table: None,
) -> list[Callable[..., Any]]:
    """`on_read` is told of each table whose values the model gets."""
    catalog = knowledge.catalog

    def table_of(concept_id: str) -> Table:
        if (table := catalog.find(concept_id)) and table.ref in catalog.ids:
            on_read(table)
            return table
        raise LookupError(f"{concept_id} is no table{nearest(concept_id, catalog.by_id)}")

    def list_concepts(query: str = "") -> dict[str, Any]:
        """Find concepts by words in their id, title, description or column names."""
        words = re.findall(r"\w+", query.casefold())
        scored = []
        for concept_id, document in dict(workspace.concepts).items():
            columns = catalog.by_id[concept_id].by_name if concept_id in catalog.by_id else ()
            names = f"{concept_id} {document.text('title')}".casefold()
            rest = " ".join((document.text("description"), *columns)).casefold()
            score = sum(3 * (word in names) + (word in rest) for word in words)
            if (score or not words) and not document.deprecated:
                scored.append((-score, concept_id, document.text("description")[:200]))
        found = [{"id": name, "description": text} for _, name, text in sorted(scored)[:MAX_LISTED]]
        return {"concepts": found, "not_shown": len(scored) - len(found)}

    def read_concept_raw(concept_id: str) -> dict[str, Any]:
        """A table's SQL name, key and columns, with their measured values."""
        table = table_of(concept_id)
        profile = knowledge.profiles.get(table.ref)
        lines = (
            f"{c.name} {c.type} {values_text(c, knowledge.figures(table, c.name))} {c.description}"
            for c in table.columns
        )
        return {
            "sql_name": table.sql_name,
            "description": table.description,
            "key": profile.key if profile else table.primary_key,
            "filter_for_examples": knowledge.profile(table).example_filter,
            "columns": cut("\n".join(lines), MAX_CHARACTERS),
        }

    def sample_rows(concept_id: str, n: int = 5) -> dict[str, Any]:
        """Up to 10 rows of a table, without its private columns."""
        table = table_of(concept_id)
        if source is None or table.ref not in knowledge.profiles:
            raise LookupError("The rows of this table are not at hand.")
        limit = max(1, min(n, MAX_ROWS))
        return {"rows": safe_sample(source, table, knowledge.profiles[table.ref], knowledge.privacy, limit)}

    def read_existing_doc(concept_id: str) -> dict[str, Any]:
        """A concept's document as it stands."""
        if (document := workspace.concepts.get(concept_id)) is None:
            raise LookupError(
                f"There is no concept {concept_id}{nearest(concept_id, list(workspace.concepts))}"
            )
        table = catalog.by_id.get(concept_id)
        if source and (document.deprecated or (table and table.ref not in knowledge.profiles)):
            # It may show values that today's privacy settings withhold.
            raise LookupError("This document is out of date. Use read_concept_raw.")
        if table:
            on_read(table)
        return {"document": cut(str(document), MAX_CHARACTERS)}

    return [list_concepts, read_concept_raw, sample_rows, read_existing_doc]


def cut(text: str, limit: int) -> str:
    return text if len(text) <= limit else f"{text[:limit]}… [cut from {len(text):,} characters]"
