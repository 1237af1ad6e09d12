"""What the table agent hands in, and the guards that each of its pieces must pass."""

from collections import ChainMap
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from typing import Any

from pydantic import BaseModel, Field, create_model

from reference_agent.catalog import Join, Origin, Table
from reference_agent.catalog.claims import RowRule
from reference_agent.catalog.knowledge import Knowledge, by_table
from reference_agent.documents.tables.concepts import Prose
from reference_agent.engines.protocol import Source
from reference_agent.evidence.joins.meter import Meter
from reference_agent.evidence.joins.stated import measure_stated, with_written_condition
from reference_agent.evidence.joins.verdicts import why_not_borne_out
from reference_agent.evidence.review import errors, on_its_page, review
from reference_agent.findings import Finding
from reference_agent.guards.objections import MAX_OBJECTIONS, ObjectionText, Target, checked_objection
from reference_agent.guards.problems import BadPiece, judging, refused, within
from reference_agent.guards.text import Destination, as_spelled, check_plain, check_text, nearest
from reference_agent.sql.conditions import BadCondition
from reference_agent.sql.parsing import unfenced

MAX_QUERIES = 3
MAX_TAGS = 8
MAX_JOINS = 10
MAX_RULES = 8
MOST_RULES_TESTED = 30  # where a server does not enforce the bound
COLUMNS_PER_BATCH = 120


def _text(characters: int) -> Any:
    """A bound for servers that enforce it: a small local model may never end a text or a list."""
    return Field(json_schema_extra={"maxLength": characters})


class ColumnText(BaseModel):
    name: str = _text(300)
    description: str = _text(400)


class QueryText(BaseModel):
    title: str = _text(200)
    sql: str = _text(1_500)


class JoinProposal(BaseModel):
    columns: list[str] = Field(json_schema_extra={"maxItems": 4})
    table: str
    to_columns: list[str] = Field(json_schema_extra={"maxItems": 4})
    on: str = Field("", json_schema_extra={"maxLength": 600})


class RuleText(BaseModel):
    text: str = _text(300)
    condition: str = _text(600)


class Submission(BaseModel):
    title: str = _text(200)
    description: str = _text(400)
    overview: str = _text(1_800)
    tags: list[str] = Field([], json_schema_extra={"maxItems": MAX_TAGS})
    columns: list[ColumnText] = []
    queries: list[QueryText] = Field([], json_schema_extra={"maxItems": MAX_QUERIES})
    joins: list[JoinProposal] = Field([], json_schema_extra={"maxItems": MAX_JOINS})
    rules: list[RuleText] = Field([], json_schema_extra={"maxItems": MAX_RULES})
    objections: list[ObjectionText] = Field([], json_schema_extra={"maxItems": MAX_OBJECTIONS})


@cache
def submission_for(columns: int) -> type[Submission]:
    """With room for this many columns and no more."""
    bounded: Any = Field([], json_schema_extra={"maxItems": columns})
    return create_model("Submission", __base__=Submission, columns=(list[ColumnText], bounded))


@dataclass
class Inspection:
    """Judges the submissions of one conversation. A sound piece is kept even if a repair leaves it out."""

    knowledge: Knowledge
    source: Source | None
    table: Table | None  # None for the dataset's concept
    place: Destination
    targets: Sequence[Target] = ()  # that the model may object to
    sound: Prose = field(default_factory=Prose)
    idle_objections: list[Finding] = field(default_factory=list)  # why each changes nothing
    _problems: list[Finding] = field(default_factory=list)
    _sql_errors: dict[str, list[Finding]] = field(default_factory=dict)  # so the engine is asked once

    def problems_in(self, given: Submission, *, columns_only: bool = False) -> list[Finding]:
        """Add the sound pieces to `sound`, and say what is wrong with the others."""
        self._problems = []
        # Looking for the name that was meant is slow, so a flood of invented ones is not gone through.
        most = 2 * COLUMNS_PER_BATCH
        known = self.table.by_name if self.table else {}
        unknown = [column for column in given.columns if column.name not in known]
        if unknown[most:]:
            flood = f"columns: {len(unknown):,} names are not spelled as in the table; give only its own"
            self._problems.append(refused("unknown-name", flood))
        for column in (*(column for column in given.columns if column.name in known), *unknown[:most]):
            self._column(column)
        if not columns_only:
            self._heading(given)
            if self.table:
                self._rules(given.rules)
                self._objections(given.objections)
            for proposal in given.joins[:MAX_JOINS]:
                piece = f"join of {', '.join(proposal.columns)} to {proposal.table}"[:300]
                with judging(piece, self._problems):
                    self._join(proposal)
            before = len(self._problems)
            self._queries(given.queries)  # which may use those joins
            if self._problems[before:]:
                self._problems += self.idle_objections
        return self._problems

    def _passed(self, piece: str, checked: tuple[str, list[Finding]]) -> str:
        text, findings = checked
        self._problems += within(f"{piece}: ", findings)
        return "" if findings else text

    def _heading(self, given: Submission) -> None:
        sound, place = self.sound, self.place
        sound.title = self._passed("title", check_plain(given.title, place, 200)) or sound.title
        description = self._passed("description", check_plain(given.description, place))
        overview = self._passed("overview", check_text(given.overview, "prose", place))
        sound.description, sound.overview = description or sound.description, overview or sound.overview
        tags = (self._passed("tags", check_plain(tag, place, 60)) for tag in given.tags[:MAX_TAGS])
        sound.tags = list(dict.fromkeys(filter(None, tags))) or sound.tags

    def _column(self, column: ColumnText) -> None:
        piece = f"column `{column.name[:300]}`"
        with judging(piece, self._problems):
            name = _column_of(self.table, column.name)
            if text := self._passed(piece, check_text(column.description, "line", self.place)):
                self.sound.columns[name] = text

    def _queries(self, queries: list[QueryText]) -> None:
        sound: dict[str, str] = {}
        for query in queries[: 3 * MAX_QUERIES]:
            if len(sound) == MAX_QUERIES:
                break
            sql = unfenced(query.sql)
            title, findings = check_plain(query.title.strip() or "Example", self.place, 200)
            findings += self._review(sql)
            if title := self._passed(f"query “{query.title[:80]}”", (title, findings)):
                sound.setdefault(sql, title)
        self.sound.queries = [(title, sql) for sql, title in sound.items()] or self.sound.queries

    def _review(self, sql: str) -> list[Finding]:
        """It may use the joins that the model proposed. No comment silences a rule here."""
        if refusals := self._sql_errors.get(sql):
            return refusals
        known = self.knowledge.joins
        more = {ref: [*known.get(ref, ()), *joins] for ref, joins in by_table(self.sound.joins).items()}
        knowledge = replace(self.knowledge, joins=ChainMap(more, known))  # type: ignore[arg-type]
        if self.table and (objected := {each.subject for each in self.sound.objections}):
            binding = [t for t in knowledge.traps.get(self.table.ref, ()) if t.identity not in objected]
            knowledge = replace(knowledge, traps={**knowledge.traps, self.table.ref: binding})
        findings = review(sql, knowledge, None if sql in self._sql_errors else self.source)
        self._sql_errors[sql] = errors(findings)
        return self._sql_errors[sql] or on_its_page(self.table.ref if self.table else None, findings)

    def _rules(self, rules: list[RuleText]) -> None:
        """A rule is never sent back for repair. One whose sentence fails the guards stands without it."""
        sound = []
        for rule in rules[:MOST_RULES_TESTED]:
            text, findings = check_plain(rule.text, self.place, 300)
            sound.append(RowRule(rule.condition.strip().rstrip(";"), "" if findings else text))
        self.sound.rules = sound or self.sound.rules

    def _objections(self, objections: list[ObjectionText]) -> None:
        """None is sent back for its own sake, since that would cost a call."""
        sound = {each.subject: each for each in self.sound.objections}
        self.idle_objections = []
        for given in objections[:MAX_OBJECTIONS]:
            with judging(f"objection “{(given.about or given.reason)[:80]}”", self.idle_objections):
                objection = checked_objection(given, self.targets, self.place)
                sound[objection.subject] = objection
        self.sound.objections = list(sound.values())

    def _join(self, proposal: JoinProposal) -> None:
        child, knowledge = self.table, self.knowledge
        parent = knowledge.catalog.find(proposal.table)
        if child is None:
            raise BadPiece("out-of-place", "a dataset has no joins of its own; leave `joins` empty")
        if parent is None or parent.ref not in knowledge.profiles:
            hint = nearest(proposal.table, knowledge.profiles)
            raise BadPiece("unknown-name", f"there is no such table to join{hint}")
        if not proposal.columns or len(proposal.columns) != len(proposal.to_columns):
            raise BadPiece("malformed", "`columns` and `to_columns` must name the same number of columns")
        columns = tuple(_column_of(child, name, f"`{name}`: ") for name in proposal.columns)
        to_columns = tuple(_column_of(parent, name, f"`{name}`: ") for name in proposal.to_columns)
        join = Join(child.ref, columns, parent.ref, to_columns, Origin.MODEL)
        join = with_checked_condition(join, proposal.on, knowledge)
        known = (*knowledge.joins.get(join.table, ()), *self.sound.joins)
        if not any(join.is_same(each) and join.on in ("", each.on) for each in known):
            join = measure_stated(join, Meter.of(knowledge, self.source))
            if reason := why_not_borne_out(join, knowledge.catalog, knowledge.profiles):
                raise BadPiece("refuted", f"{reason.rstrip('.')}. Leave it out.")
            self.sound.joins.append(join)


def with_checked_condition(join: Join, on: str, knowledge: Knowledge) -> Join:
    try:
        return with_written_condition(join, on, knowledge.catalog, knowledge.profiles)
    except BadCondition as error:
        raise BadPiece("bad-sql", f"its `on` is refused. {error}") from None


def _column_of(table: Table | None, name: str, opening: str = "") -> str:
    """The column's true name."""
    if table is None:
        raise BadPiece("unknown-name", "this concept has no columns")
    if true_name := as_spelled(name, table.by_name):
        return true_name
    raise BadPiece("unknown-name", f"{opening}{table.name} has no such column{nearest(name, table.by_name)}")
