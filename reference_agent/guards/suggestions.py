"""The guards on what an agent hands in with `suggest`."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace

from reference_agent.catalog import Origin, Table, TableRef
from reference_agent.catalog.claims import NoTrap
from reference_agent.catalog.definitions import Definition
from reference_agent.catalog.knowledge import Knowledge
from reference_agent.catalog.suggestions import Suggestion, SuggestionKind
from reference_agent.catalog.traps import Trap, TrapKind
from reference_agent.documents.editing.parts import notes_of
from reference_agent.documents.lessons.queries import accepted_queries
from reference_agent.errors import DocumentError, UsageError
from reference_agent.evidence.claims.suggestions import quotes_private, trap_query
from reference_agent.evidence.joins.stated import with_written_condition
from reference_agent.evidence.privacy.values import holds_private_value
from reference_agent.evidence.review import review
from reference_agent.guards.definitions import checked_name
from reference_agent.guards.objections import ObjectionText, checked_objection, targets_in
from reference_agent.guards.problems import BadPiece
from reference_agent.guards.text import Destination, as_spelled, check_plain, nearest
from reference_agent.guards.traps import TRAP_KINDS, complete_trap
from reference_agent.okf import markup
from reference_agent.sql.checks import RUNNABLE, filters
from reference_agent.sql.conditions import BadCondition, read_join
from reference_agent.sql.joins import on_clause
from reference_agent.sql.metrics.compiling import query_for
from reference_agent.sql.parsing import resolve, tables_in, trimmed, unfenced
from reference_agent.store.draft import ATTESTED, subject_of
from reference_agent.store.joins import statement_of
from reference_agent.store.state import fingerprint
from reference_agent.store.workspace import Workspace

MAX_TEXT = 600  # characters
MAX_QUESTION = 300
MAX_SQL = 4_000
MAX_PART = 1_000
MAX_COLUMNS = 20

_COMMENT = re.compile(r"""('(?:[^']|'')*'|"[^"]*"|`[^`]+`)|[ \t]*--[^\n]*|/\*.*?\*/""", re.DOTALL)
_QUOTED = re.compile(r"'((?:[^']|'')*)'")


@dataclass(frozen=True)
class Proposal:
    """The arguments of `suggest`."""

    kind: SuggestionKind
    text: str = ""
    table: str = ""
    question: str = ""
    sql: str = ""
    name: str = ""
    measure: str = ""
    filter: str = ""
    time: str = ""
    formula: str = ""
    trap: str = ""
    columns: tuple[str, ...] = ()
    of: str = ""
    about: str = ""


class AlreadyKnown(Exception):
    """The bundle has it, or a person has decided against it."""


def checked_suggestion(given: Proposal, workspace: Workspace, knowledge: Knowledge) -> Suggestion:
    """Raises `BadPiece`, which says what to fix, or `AlreadyKnown`."""
    texts = {
        key: markup.printable(text).strip() for key, text in vars(given).items() if isinstance(text, str)
    }
    for key, text in texts.items():
        if len(text) > (
            most := {"text": MAX_TEXT, "question": MAX_QUESTION, "sql": MAX_SQL}.get(key, MAX_PART)
        ):
            raise BadPiece("too-long", f"`{key}` is longer than {most:,} characters; shorten it")
        if any(holds_private_value([each]) for each in (text, *_QUOTED.findall(text))):
            raise BadPiece(
                "private", f"`{key}` holds what looks like personal data or a secret; leave that out"
            )
    # A comment could silence `check`, or hide from the person what follows it on a line.
    texts["sql"] = unfenced(texts["sql"])
    for key in ("sql", "measure", "filter", "time", "formula"):
        texts[key] = _COMMENT.sub(lambda found: found[1] or " ", texts[key]).strip()
    read, needed, optional = _KINDS[given.kind]
    sent = {key for key, value in (vars(given) | texts).items() if value and key != "kind"}
    if missing := [key for key in needed if key not in sent]:
        raise BadPiece("malformed", f"a suggestion of the kind {given.kind} needs {markup.codes(missing)}")
    if extra := sorted(sent - {*needed, *optional}):
        taken = markup.codes((*needed, *optional))
        raise BadPiece("malformed", f"the kind {given.kind} takes {taken}, and not {markup.codes(extra)}")
    for key in ("text", "question"):
        texts[key], problems = check_plain(texts[key], Destination("", workspace.concepts), MAX_TEXT)
        if problems:
            raise BadPiece(problems[0].rule, f"in `{key}`: {problems[0].text}")
    suggestion = read(_Reader(replace(given, **texts), workspace, knowledge))  # type: ignore[arg-type]
    if quotes_private(suggestion, knowledge):
        raise BadPiece(
            "private", "it compares a column whose values are withheld with a value; leave that out"
        )
    return suggestion


@dataclass
class _Reader:
    given: Proposal
    workspace: Workspace
    knowledge: Knowledge

    def note(self) -> Suggestion:
        concept_id, concepts = self.given.table.strip("/").removesuffix(".md"), self.workspace.live_concepts
        if concept_id not in concepts:
            concept_id = self.knowledge.catalog.ids[self._table(self.given.table).ref]
        try:
            if concepts[concept_id].text("type") == ATTESTED:
                raise DocumentError("it is an Attested Computation")
            notes = notes_of(self.workspace.draft(concept_id))
        except DocumentError as error:
            raise BadPiece("not-yours", f"{concept_id} can take no note: {error}") from None
        subject, said = subject_of(concept_id, concepts[concept_id]), _words(self.given.text)
        if any(_words(re.sub(r" \([^()]*\)$", "", note)) == said for note in notes):
            raise AlreadyKnown(f"{concept_id} has that note already.")
        return Suggestion(self._id(subject, said), "note", subject, concept_id, self.given.text)

    def query(self) -> Suggestion:
        sql, catalog = trimmed(self.given.sql), self.knowledge.catalog
        if found := review(sql, self.knowledge, rules=(*RUNNABLE, filters.partition_filter)):
            raise BadPiece("bad-sql", " ".join(each.text for each in found[:5]))
        question = _words(self.given.question)
        for known in accepted_queries(self.workspace.concepts):
            if (_words(known.question), _plain_sql(known.sql)) == (question, _plain_sql(sql)):
                raise AlreadyKnown(f"{known.concept} has that query already.")
        tables = [table.ref for _, table in resolve(sql, catalog).tables]
        return replace(self._on(tables[0], question, _plain_sql(sql)), text=self.given.question, sql=sql)

    def definition(self) -> Suggestion:
        given, knowledge = self.given, self.knowledge
        table = self._table(given.table).ref if given.measure or not given.formula else ""
        parts = (given.measure, given.filter, given.time, given.formula)
        definition = Definition(checked_name(given.name), table, *parts, Origin.MODEL, unreviewed=True)
        meaning = _meaning(definition)
        for known in knowledge.definitions.get(definition.name, ())[:1]:
            if _meaning(known) == meaning:
                raise AlreadyKnown(f"{known.concept} defines it so already.")
        sql = compiled_with(definition, knowledge)
        home = table or min(tables_in(sql, knowledge.catalog))
        suggestion = self._on(TableRef(home), definition.name, meaning)
        return replace(suggestion, sql=sql, definition=definition)

    def join(self) -> Suggestion:
        catalog, knowledge = self.knowledge.catalog, self.knowledge
        try:
            join = read_join(self.given.sql, catalog, Origin.MODEL)
            join = with_written_condition(join, join.on, catalog, knowledge.profiles)
        except BadCondition as error:
            raise BadPiece("bad-sql", str(error)) from None
        if any(map(join.is_same, knowledge.rejected_joins.get(join.table, ()))):
            raise AlreadyKnown("A person has rejected that join.")
        if any(map(join.is_same, knowledge.joins.get(join.table, ()))):
            raise AlreadyKnown("The bundle joins those columns already. If it does so wrongly, object to it.")
        pairs = zip(join.columns, join.to_columns, strict=True)
        ends = sorted(sorted([(join.table, one), (join.to_table, other)]) for one, other in pairs)
        suggestion = replace(self._on(join.table), id=self._id(ends, _plain_sql(join.on)))
        return replace(suggestion, sql=on_clause(join, catalog), join=statement_of(join))

    def trap(self) -> Suggestion:
        given, knowledge, table = self.given, self.knowledge, self._table(self.given.table)
        if given.trap not in ("", *TRAP_KINDS):
            raise BadPiece("malformed", f"`trap` must be one of {', '.join(TRAP_KINDS)}")
        kind, other = (
            TrapKind(given.trap or TrapKind.USUAL_FILTER),
            self._table(given.of).ref if given.of else "",
        )
        trap = Trap(kind, self._columns(table), given.filter, other, evidence=given.text, origin=Origin.MODEL)
        trap = complete_trap(trap, table, knowledge.catalog)
        if any(each.identity == trap.identity for each in knowledge.traps.get(table.ref, ())):
            raise AlreadyKnown(f"{table.ref} has that trap already. If it is wrong, object to it.")
        dismissed = self.workspace.state.decisions.said(table.ref, NoTrap)
        if any(said.trap.identity == trap.identity for said in dismissed):
            raise AlreadyKnown("A person has rejected that trap.")
        suggestion = self._on(table.ref, trap.identity, _plain_sql(trap.filter), other)
        return replace(suggestion, sql=trap_query(trap, table, knowledge), trap=trap)

    def objection(self) -> Suggestion:
        given, knowledge, table = self.given, self.knowledge, self._table(self.given.table)
        # A person decides on it, and so may overrule any witness.
        targets = [replace(each, witness=None) for each in targets_in(table, knowledge, ())]
        sent = {"about": given.about, "columns": " ".join(self._columns(table)), "reason": given.text}
        try:
            said = checked_objection(
                ObjectionText.model_validate(sent), targets, Destination("", self.workspace.concepts)
            )
        except BadPiece as bad:
            listed = markup.some([str(each) for each in targets], 20) or "nothing"
            advice = f"In {table.ref} you can object to: {listed}. On anything else, suggest a note"
            message = str(bad).replace("the message states", "the bundle states")
            raise BadPiece(bad.problem.rule, f"{message}. {advice}") from None
        joins = knowledge.joins.get(table.ref, ()) if said.about == "join" else ()
        join = next((each for each in joins if on_clause(each, knowledge.catalog) == said.subject), None)
        suggestion = self._on(join.table if join else table.ref, said.about, said.subject)
        return replace(
            suggestion, objection=replace(said, reason=""), join=statement_of(join) if join else None
        )

    def _on(self, table: TableRef, *essence: object) -> Suggestion:
        concept_id = self.knowledge.catalog.ids[table]
        return Suggestion(self._id(table, *essence), self.given.kind, table, concept_id, self.given.text)

    def _id(self, *essence: object) -> str:
        return fingerprint(self.given.kind, essence)[:8]

    def _table(self, written: str) -> Table:
        catalog = self.knowledge.catalog
        if not written:
            raise BadPiece("malformed", "it needs `table`")
        if table := catalog.by_id.get(written.strip("/").removesuffix(".md")) or catalog.find(written):
            return table
        hint = nearest(written, catalog.ids)
        raise BadPiece("unknown-name", f"there is no table {markup.code(written[:200])}{hint}")

    def _columns(self, table: Table) -> tuple[str, ...]:
        if self.given.columns[MAX_COLUMNS:]:
            raise BadPiece("too-long", f"name at most {MAX_COLUMNS} `columns`")
        found = {name: as_spelled(name, table.by_name) for name in self.given.columns}
        for name in (name for name, true_name in found.items() if not true_name):
            hint = nearest(name, table.by_name)
            raise BadPiece("unknown-name", f"{table.ref} has no column {markup.code(name[:200])}{hint}")
        return tuple(dict.fromkeys(filter(None, found.values())))


def compiled_with(definition: Definition, knowledge: Knowledge) -> str:
    """The query for its total, as it would be once it is accepted."""
    try:
        return query_for(definition, knowledge.defining(definition)).sql
    except UsageError as error:
        raise BadPiece("bad-sql", str(error)) from None


def _meaning(definition: Definition) -> list[str]:
    parts = (definition.table, definition.measure, definition.filter, definition.time, definition.formula)
    return list(map(_plain_sql, parts))


def _words(text: str) -> str:
    return " ".join(re.findall(r"[^\W_]+|[<>=]", text.casefold()))


def _plain_sql(sql: str) -> str:
    """The same for any layout, and for any case outside of quotes."""
    tokens = re.findall(r"'(?:[^']|'')*'|\w+|\S", sql)
    return " ".join(token if token[0] == "'" else token.casefold() for token in tokens)


# How each kind is read, the arguments that it needs, and those that it may have.
_KINDS: Mapping[SuggestionKind, tuple[Callable[[_Reader], Suggestion], tuple[str, ...], tuple[str, ...]]] = {
    "note": (_Reader.note, ("table", "text"), ()),
    "query": (_Reader.query, ("question", "sql"), ("table",)),
    "definition": (_Reader.definition, ("name",), ("table", "measure", "filter", "time", "formula", "text")),
    "join": (_Reader.join, ("sql",), ("text", "table")),
    "trap": (_Reader.trap, ("table", "text"), ("trap", "filter", "columns", "of")),
    "objection": (_Reader.objection, ("table", "about", "text"), ("columns",)),
}
