"""The `push` run: a bundle's descriptions go back into its source."""

from collections.abc import Iterator
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass, field
from typing import Literal

from reference_agent.catalog import TABLE, Dialect, Origin, Table
from reference_agent.catalog.claims import BuiltFrom, Description
from reference_agent.documents.descriptions.conflicts import was_the_sources
from reference_agent.documents.descriptions.plain_text import descriptions_of
from reference_agent.documents.tables.facts import summary
from reference_agent.engines import KINDS, QueryError, dialect_of, open_writer
from reference_agent.engines.writing import DescriptionsChanged, DescriptionWriter, Texts, texts_of
from reference_agent.errors import DocumentError, UsageError
from reference_agent.findings import Finding
from reference_agent.okf import markup, trust
from reference_agent.okf.bundle import Bundle
from reference_agent.pipeline.arguments import Arguments
from reference_agent.pipeline.scope.coverage import plan_coverage, source_of
from reference_agent.pipeline.writing import transaction
from reference_agent.store.claims import ClaimStore
from reference_agent.store.pushed import Pushed
from reference_agent.store.workspace import Workspace

_ATTEMPTS = 4  # at a table that others keep changing
_NAMES_SHOWN = 8


@dataclass(frozen=True)
class DescriptionChange:
    concept: str
    column: str | None  # None for the table's own description
    action: Literal["fill", "update", "replace"]  # what stood there: nothing, our text, or someone else's
    old: str
    new: str


@dataclass
class PushReport:
    """These fields are also the `--json` output."""

    applied: bool
    changes: list[DescriptionChange] = field(default_factory=list)
    notices: list[Finding] = field(default_factory=list)
    failed: list[Finding] = field(default_factory=list)


def push(options: Arguments, *, apply: bool, overwrite: bool, reviewed_only: bool) -> PushReport:
    """`overwrite` also replaces text that someone else wrote."""
    dialect = dialect_of(options.source)
    if not dialect.takes_descriptions:
        able = ", ".join(kind for kind in KINDS if dialect_of(kind).takes_descriptions)
        raise UsageError(f"push writes only to {able}. For {options.source}, try `export --format csv`.")
    root = Bundle.existing(options.out).root
    with ExitStack() as stack:
        workspace = stack.enter_context(transaction(root)) if apply else Workspace(root)
        with source_of(workspace, options) as source:
            coverage = plan_coverage(workspace, source.read_catalog(), options.table_filter())
        tables = {coverage.ids[table.ref]: table for table in coverage.covered}
        if tables.keys().isdisjoint(workspace.concepts):
            raise UsageError(f"{root} describes no table of this source. Run `enrich` first.")
        pusher, writer = _Pusher(workspace, dialect, PushReport(apply), overwrite, reviewed_only), None
        for concept_id, table in tables.items():
            try:
                if not pusher.plan(concept_id, table):
                    continue
                if apply:
                    writer = writer or stack.enter_context(
                        closing(open_writer(options.source, options.source_options()))
                    )
                    pusher.write(writer, concept_id, table)
                pusher.report.changes += pusher.changes
            except (QueryError, DocumentError) as error:
                pusher.report.failed.append(Finding("failed", concept_id, str(error)))
    pusher.report.notices = list(dict.fromkeys(pusher.report.notices))
    return pusher.report


class _Pusher:
    """Works on one table at a time."""

    def __init__(
        self, workspace: Workspace, dialect: Dialect, report: PushReport, overwrite: bool, reviewed_only: bool
    ) -> None:
        self._workspace, self._dialect = workspace, dialect
        self._overwrite, self._reviewed_only = overwrite, reviewed_only
        self._pushed, self._claims = Pushed(workspace.state), ClaimStore(workspace.state)
        self.report = report
        self.changes: list[DescriptionChange] = []

    def plan(self, concept_id: str, table: Table) -> bool:
        """Whether there is anything to write."""
        if problem := table.problem or self._workspace.unreadable.get(f"{concept_id}.md"):
            raise QueryError(f"Cannot be read: {problem}")
        if reason := self._why_skipped(concept_id, table):
            self._notice(concept_id, f"Skipped: {reason}.")
            return False
        return bool(self._decide(concept_id, table, texts_of(table)))

    def write(self, writer: DescriptionWriter, concept_id: str, table: Table) -> None:
        def decide(present: Texts) -> Texts:
            texts = self._decide(concept_id, table, present)
            draft = self._workspace.draft(concept_id)
            seen = {name: present[name] for name in texts if was_the_sources(draft, name, present[name])}
            self._pushed.note_texts(table, present, texts, seen)
            return texts

        for _ in range(_ATTEMPTS):
            with suppress(DescriptionsChanged):
                if touch := writer.describe(table, decide):
                    self._pushed.note_touch(table, touch)
                return
        raise QueryError(f"Someone else changed the table during each of {_ATTEMPTS} attempts. Try again.")

    def _why_skipped(self, concept_id: str, table: Table) -> str:
        document = self._workspace.concepts.get(concept_id)
        if document is None:
            return "the bundle has no document on it yet"
        if table.shards:
            return "it is a family of shards, and each new shard would lack the text"
        if any(each.claim.origin is Origin.DBT for _, each in self._claims.said(table.ref, BuiltFrom)):
            return "dbt builds it, and would overwrite the text. Use `export --format dbt`"
        if self._reviewed_only and trust.trust_of(document) != "human-reviewed":
            return "no person has reviewed it since it last changed"
        return ""

    def _decide(self, concept_id: str, table: Table, present: Texts) -> Texts:
        self.changes, kept = [], []
        for name, new in self._texts(concept_id, table):
            if name not in present:
                continue  # dropped since the catalog was read
            old = present[name]
            is_ours = self._pushed.wrote(table, name, old)
            if new == markup.one_line(old) or (name == TABLE and not is_ours and new == summary(old)):
                continue
            if not old.strip():
                self.changes.append(DescriptionChange(concept_id, name or None, "fill", old, new))
            elif is_ours:
                self.changes.append(DescriptionChange(concept_id, name or None, "update", old, new))
            elif new and self._overwrite:
                self.changes.append(DescriptionChange(concept_id, name or None, "replace", old, new))
            elif new:
                kept.append(name or "the table")
        if kept:
            names = markup.some(kept, _NAMES_SHOWN)
            self._notice(concept_id, f"Someone else's text stays on {names}. --overwrite replaces it.")
        return {change.column or TABLE: change.new for change in self.changes}

    def _texts(self, concept_id: str, table: Table) -> Iterator[tuple[str, str]]:
        """What the source should say, within its limits. Its own earlier words are not sent back."""
        draft, dialect = self._workspace.draft(concept_id), self._dialect
        claimed = {said.column for said, _ in self._claims.said(table.ref, Description)}
        texts = descriptions_of(draft, table)
        fields = [c.name for c in table.columns if len(c.path) > 1 and not dialect.describes_fields]
        if left_out := [name for name in fields if texts.pop(name)]:
            names = markup.some(left_out, _NAMES_SHOWN)
            self._notice(concept_id, f"{dialect.engine} has no comments on nested fields: {names}.")
        if table.kind == "materialized view" and not dialect.describes_materialized_columns:
            if any(text for name, text in texts.items() if name != TABLE):
                self._notice(
                    concept_id, f"{dialect.engine} has no comments on a materialized view's columns."
                )
            texts = {name: text for name, text in texts.items() if name == TABLE}
        for name, text in texts.items():
            if name in claimed or not was_the_sources(draft, name, text):
                longest = dialect.longest_table_description if name == TABLE else dialect.longest_description
                yield name, markup.shortened(markup.printable(text), longest)

    def _notice(self, concept_id: str, message: str) -> None:
        self.report.notices.append(Finding("notice", concept_id, message))
