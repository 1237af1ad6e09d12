"""The tables and columns that got new names. Decisions never change, and are read through these.

So a decision also follows a rename that was noticed on another branch.
"""

import re
from dataclasses import dataclass, field, replace

from reference_agent.catalog import TableRef
from reference_agent.catalog.claims import Claim, ConfirmsTrap, Edit, HasTrap, JoinsTo, NoJoin, NoTrap
from reference_agent.store.state import fingerprint


@dataclass(frozen=True)
class Rename:
    """It has no time, so that two branches which notice it write the same file."""

    table: TableRef
    column: str  # empty if the table itself was renamed
    to: str
    sql: dict[str, str] = field(default_factory=dict)  # each way to spell the old name, with the new one
    step: int = 0  # orders the renames
    is_over: bool = False  # the old name is in use again, so it means no rename in later decisions

    @property
    def id(self) -> str:
        return fingerprint(self.table, self.column, self.to, self.step)[:8]

    def applied_to(self, claim: Claim) -> Claim:
        said, table = claim.statement, claim.table
        if isinstance(said, JoinsTo | NoJoin):
            if isinstance(said, JoinsTo) and self.table in (table, said.to_table):
                said = replace(said, on=self._in_sql(said.on))
            said = replace(
                said,
                columns=self._columns(table, said.columns),
                to_table=self._table(said.to_table),
                to_columns=self._columns(said.to_table, said.to_columns),
            )
        elif isinstance(said, HasTrap | NoTrap | ConfirmsTrap):
            trap = replace(said.trap, of=self._table(TableRef(said.trap.of)))
            if self.table == table:
                trap = replace(
                    trap,
                    columns=self._columns(table, trap.columns),
                    key=self._columns(table, trap.key),
                    amounts=self._columns(table, trap.amounts),
                    filter=self._in_sql(trap.filter),
                    evidence=trap.evidence.replace(f"`{self.column}`", f"`{self.to}`"),
                    expression=self._in_sql(trap.expression),
                )
            said = replace(said, trap=trap)
        elif isinstance(said, Edit):
            said = replace(said, column=self._columns(table, (said.column,))[0])
        return replace(claim, table=self._table(table), statement=said)

    def _table(self, ref: TableRef) -> TableRef:
        return TableRef(self.to) if ref == self.table and not self.column else ref

    def _columns(self, table: TableRef, names: tuple[str, ...]) -> tuple[str, ...]:
        is_meant = self.column and table == self.table
        return tuple(self.to if is_meant and name == self.column else name for name in names)

    def _in_sql(self, text: str) -> str:
        """A table's name stands before a dot, and a column's does not. Other text in quotes is skipped."""
        names = {old.lower(): new for old, new in self.sql.items()}
        ending = r"(?![\w.(])" if self.column else r"(?=\.)"
        pattern = rf"(?<![\w.])(?:{'|'.join(map(re.escape, self.sql))}){ending}|'[^']*'|\"[^\"]*\"|`[^`]*`"
        return re.sub(pattern, lambda found: names.get(found[0].lower(), found[0]), text, flags=re.IGNORECASE)
