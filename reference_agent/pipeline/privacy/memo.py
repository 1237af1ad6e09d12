"""Privacy is judged again after each step that could change it, and most steps change few tables."""

from collections.abc import Callable
from typing import TypeVar

from reference_agent.catalog import Table, TableRef
from reference_agent.catalog.privacy import Privacy

Figures = TypeVar("Figures")
Answer = TypeVar("Answer")
Judge = Callable[[Table, Figures, Privacy], Answer]


def remembering(judge: Judge[Figures, Answer]) -> Judge[Figures, Answer]:
    """It gives a table's last answer while it is handed the very same objects."""
    last: dict[TableRef, tuple[Table, Figures, Privacy, Answer]] = {}

    def answer(table: Table, figures: Figures, privacy: Privacy) -> Answer:
        known = last.get(table.ref)
        if not (known and known[0] is table and known[1] is figures and known[2] is privacy):
            known = last[table.ref] = table, figures, privacy, judge(table, figures, privacy)
        return known[3]

    return answer
