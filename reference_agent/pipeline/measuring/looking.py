"""What can be learnt of a table on every run, at no cost or next to none."""

from contextlib import suppress
from secrets import token_hex

from reference_agent.catalog import Measurement, Profile, Table
from reference_agent.engines.protocol import QueryError
from reference_agent.evidence.profile.checksum import checksum_sql
from reference_agent.evidence.profile.scope import counting_sql
from reference_agent.pipeline.run import Run
from reference_agent.store.state import fingerprint

_MOST_COUNTED = 20_000_000  # rows; counting more would load a server
_SHARE_OF_THE_TIME = 0.1  # so that the tables which are due have the rest


class Lookout:
    """A query that fails here tells nothing. The next measuring reports it."""

    def __init__(self, run: Run) -> None:
        assert run.source
        self._run, self._source = run, run.source
        self._is_billed = run.source.bytes_left is not None
        self._now = token_hex(8)  # in place of a version, for what holds only in this run
        self.is_free = run.catalog.dialect.is_local and not self._is_billed

    def rows(self, table: Table, old: Measurement) -> int | None:
        """From the metadata, or by a count. A view is not counted, since that would run all of its SQL."""
        if old.profile.rows is None or table.is_view:
            return None
        if table.rows is not None or self._is_billed:
            return table.rows
        if table.data_version is not None and table.data_version == old.data_version:
            return old.profile.rows
        if table.kind != "table" or old.profile.rows > _MOST_COUNTED:
            return None
        if (budget := self._source.time_budget) and budget.spent > _SHARE_OF_THE_TIME * budget.limit:
            return None
        try:
            return int(self._source.query(counting_sql(table, self._run.catalog.dialect))[0][0])
        except QueryError:
            return None

    def has_checksum(self, table: Table) -> bool:
        """Not where it would cost something, or the source itself tells of changes."""
        return self.is_free and table.data_version is None

    def checksum(self, table: Table, profile: Profile) -> str:
        if profile.failed or not self.has_checksum(table):
            return ""
        sql = checksum_sql(table, profile, self._run.catalog.dialect, not self._run.privacy.no_samples)
        # A view may read the clock, so the same file does not vouch for it.
        version = self._run.catalog.data_version if table.kind == "table" else ""
        recall = self._run.workspace.recall
        task, inputs = f"checksum {table.ref}", fingerprint(version or self._now, sql)
        if recall.answer(task, inputs) is None:
            with suppress(QueryError):
                recall.keep(task, inputs, fingerprint(self._source.query(sql))[:8])
        return recall.answer(task, inputs) or ""
