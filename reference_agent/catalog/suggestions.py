"""What an agent has learnt and handed in. It binds nothing until a person accepts it."""

from dataclasses import dataclass, field
from typing import Literal

from reference_agent.catalog.claims import JoinsTo, Objection, Verdict
from reference_agent.catalog.definitions import Definition
from reference_agent.catalog.metadata import TableRef
from reference_agent.catalog.traps import Trap

SuggestionKind = Literal["note", "query", "definition", "join", "trap", "objection"]


@dataclass(frozen=True)
class Suggestion:
    """It is stored, so a new field needs a default."""

    id: str  # the same for the same advice in another layout; also that of its item in the queue
    kind: SuggestionKind
    table: TableRef  # for a note on another concept, its id
    concept: str
    text: str = ""  # plain: the note, the question, or the reason
    sql: str = ""  # the query, a join's condition, or the query that tests a trap or a definition
    join: JoinsTo | None = None
    trap: Trap | None = None
    definition: Definition | None = None
    objection: Objection | None = None  # to a join, with that as `join`
    verdict: Verdict = field(default_factory=Verdict)
