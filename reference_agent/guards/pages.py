"""The guards on what the model found in a page. A note or a reference lands whole or not at all."""

import re
from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace

from reference_agent.catalog import Join, Origin, Table, TableRef
from reference_agent.catalog.claims import Claim, Deprecated, Metric, UsualFilter, Values
from reference_agent.catalog.definitions import Definition, definition_name
from reference_agent.catalog.knowledge import Knowledge
from reference_agent.documents.definitions.fields import definitions_in
from reference_agent.documents.pages.notes import Note
from reference_agent.documents.pages.submission import PageFacts, Reference, folder, sql_standing
from reference_agent.documents.pages.value_lists import column_for, listed_values
from reference_agent.documents.reading.view import with_stated_traps
from reference_agent.engines.protocol import Source
from reference_agent.evidence.claims.conditions import condition_problem
from reference_agent.evidence.claims.screening import Screen
from reference_agent.evidence.review import errors, review
from reference_agent.findings import Finding
from reference_agent.guards.definitions import as_definition, checked_claim
from reference_agent.guards.page_submission import (
    PageSubmission,
    SubmittedDefinition,
    SubmittedJoin,
    SubmittedNote,
    SubmittedReference,
)
from reference_agent.guards.problems import BadPiece, judging, refused, within
from reference_agent.guards.quotes import Quotable
from reference_agent.guards.submission import with_checked_condition
from reference_agent.guards.text import Destination, as_spelled, check_plain, check_text, nearest, urls_in
from reference_agent.okf.document import Document
from reference_agent.okf.markup import shortened
from reference_agent.okf.schema import schema_entries
from reference_agent.sql.checks import NAMES, SAFETY
from reference_agent.sql.parsing import as_query, trimmed, unfenced
from reference_agent.web import urls
from reference_agent.web.pages import Page

MAX_NOTES = 500  # from one part of a page
MAX_REFERENCES = 60

_NO_THING = re.compile(
    r"(.*\s)?(overview|tutorial|faqs?|change ?log|release notes|quick ?start|frequently asked questions)"
    r"|(introduction( to\s.*)?|(overview of|getting started|how to)(\s.*)?)",
    re.IGNORECASE,
)
_OUTSIDE_NAME = re.compile(r"[\w][\w .$*:-]{0,199}")
_ANY_TABLE = Table("any_table", "any_table", "", ())


class PageGuard:
    """Judges what was found in one page."""

    def __init__(
        self, concepts: Mapping[str, Document], knowledge: Knowledge, source: Source | None, page: Page
    ) -> None:
        self._concepts, self._knowledge, self._source, self._page = concepts, knowledge, source, page
        self._catalog = knowledge.catalog
        self._quotable = Quotable(f"{page.title}\n{page.text}")
        self._links = {link.url for link in page.links}
        self._urls = urls_in(" ".join([page.address, page.text, *self._links]))
        self._defined: list[Definition] = []

    def __call__(self, given: PageSubmission) -> tuple[PageFacts, list[Finding]]:
        sound, problems = PageFacts(), list[Finding]()
        for note in given.notes[:MAX_NOTES]:
            place = shortened(f"{note.concept_id} {note.column}", 120)
            with judging(f"The note {_short(note.text)} on {place}", problems):
                sound.extend(self._note(note))
        # Formulas come last, since they may name the others.
        for term in sorted(given.definitions[:MAX_REFERENCES], key=lambda each: bool(each.formula.strip())):
            with judging(f"The definition {_short(term.name)}", problems):
                sound.definitions[definition_name(term.name)] = self._definition(term)
        for reference in given.references[:MAX_REFERENCES]:
            with judging(f"The reference {_short(reference.title)}", problems):
                if definition_name(reference.title) in sound.definitions:  # which gives it its query
                    reference = reference.model_copy(update={"sql": ""})
                sound.references.append(self._reference(reference))
        for target in given.follow:
            with judging(f"The link {_short(target)}", problems):
                sound.follow.append(self._link(target))
        if (
            len(given.notes) > MAX_NOTES
            or max(len(given.references), len(given.definitions)) > MAX_REFERENCES
        ):
            message = (
                f"Only the first {MAX_NOTES} notes and {MAX_REFERENCES} references or definitions are taken"
            )
            problems.append(refused("too-long", message))
        return sound, list(dict.fromkeys(problems))

    def _link(self, target: str) -> str:
        url = urls.shown(urls.absolute(target, self._page.address) or "")
        if url not in self._links:
            raise BadPiece("unknown-url", "the page has no such link; follow only those that are offered")
        return url

    def _note(self, note: SubmittedNote) -> PageFacts:
        _refuse(self._quotable.problems(note.quote))
        concept_id = self._concept(note.concept_id)
        column = note.column.strip() and _among(note.column, self._columns(concept_id), "column")
        text = _text("text", *check_text(note.text, "line", self._place(f"{concept_id}.md")))
        values = self._quoted_values(note.values) or listed_values(text)
        facts, table = PageFacts([(concept_id, Note(text, column))]), self._catalog.by_id.get(concept_id)
        if table and column and values:
            listed = Claim(table.ref, Values(column, values), Origin.PAGE)
            facts.value_lists.append(((concept_id, column), listed))
        if note.filter.strip() or note.deprecated:
            facts.advice += self._advice(note, concept_id)
        return facts

    def _advice(self, note: SubmittedNote, concept_id: str) -> Iterator[Claim]:
        catalog, condition = self._catalog, note.filter.strip()
        if not (table := catalog.by_id.get(concept_id)):
            raise BadPiece("out-of-place", "only a note on a table can have `filter` or `deprecated`")
        if note.deprecated and note.column.strip():
            message = "`deprecated` retires the whole table; for a column, the note's text is enough"
            raise BadPiece("out-of-place", message)
        if condition:
            if problem := condition_problem(condition, table, catalog):
                raise BadPiece("bad-sql", f"its filter is refused. {problem}")
            claim = Claim(table.ref, UsualFilter(condition), Origin.PAGE)
            if Screen(self._knowledge).withholds(claim):
                raise BadPiece("private", "its filter quotes a value that is withheld; leave `filter` out")
            yield claim
        if note.deprecated:
            named = self._concept(note.superseded_by) if note.superseded_by.strip() else concept_id
            successor = catalog.by_id.get(named) if named != concept_id else None
            yield Claim(
                table.ref, Deprecated(superseded_by=successor.ref if successor else None), Origin.PAGE
            )

    def _definition(self, given: SubmittedDefinition) -> Claim:
        _refuse(self._quotable.problems(given.quote))
        if not self._catalog.by_id:
            raise BadPiece("out-of-place", "the bundle has no tables, so give it as a Reference")
        definition = as_definition(given, self._knowledge)
        self._refuse_unknown_urls(" ".join(definition.sql_parts))
        text = _text(
            "description", *check_plain(given.description, self._place(f"{folder('metric')}/new.md"))
        )
        metric = Metric(definition.name, definition.name.replace("_", " ").capitalize(), text, definition)
        knowledge = with_stated_traps(self._knowledge, self._concepts)
        knowledge = replace(knowledge, definitions=definitions_in(self._concepts))
        claim = checked_claim(metric, self._defined, knowledge, self._source)
        self._defined.append(definition)
        return claim

    def _reference(self, given: SubmittedReference) -> Reference:
        _refuse(self._quotable.problems(given.quote))
        join = self._join(given.join) if given.join and self._catalog.by_id else None
        kind = "join" if join else "convention" if given.kind == "join" else given.kind
        place = self._place(f"{folder(kind)}/new.md")
        title = _text("title", *check_plain(given.title, place, limit=120))
        if _NO_THING.fullmatch(title) and not join:
            message = "an overview, tutorial, FAQ or changelog is no Reference; record the things it names"
            raise BadPiece("out-of-place", message)
        concepts = tuple(dict.fromkeys(map(self._concept, given.concepts)))
        if self._catalog.by_id and not (concepts or join):
            raise BadPiece("malformed", "no concept would cite it; list those that need it in `concepts`")
        reference = Reference(
            kind=kind,
            title=title,
            description=_text("description", *check_plain(given.description, place)),
            body=_text("body", *check_text(given.body.strip() or given.description, "body", place)),
            concepts=concepts,
            join=join,
            value_lists=tuple(self._value_lists(given, concepts)),
        )
        # A join's own document shows its SQL, with the measurements.
        if given.sql.strip() and not join:
            sql, standing = self._checked_sql(given.sql, concepts)
            reference = replace(reference, sql=sql, sql_standing=standing)
        return reference

    def _checked_sql(self, sql: str, concepts: Collection[str]) -> tuple[str, str]:
        catalog = self._catalog
        sql = unfenced(sql)
        self._refuse_unknown_urls(sql)
        if not self._catalog.by_id:
            rules = [rule for rule in SAFETY if rule not in NAMES]
            _refuse(review(as_query(sql, _ANY_TABLE, catalog, None), self._knowledge, rules=rules))
            return sql, "Not run, and the bundle has no schema to check it against."
        tables = [self._catalog.by_id[name] for name in concepts if name in self._catalog.by_id]
        if not tables and as_query(sql, _ANY_TABLE, catalog, None) != trimmed(sql):
            raise BadPiece(
                "malformed", "its SQL is an expression; list the table that it reads in `concepts`"
            )
        profiles, failures = self._knowledge.profiles, []
        for query in dict.fromkeys(
            as_query(sql, t, catalog, profiles.get(t.ref)) for t in tables or [_ANY_TABLE]
        ):
            findings = review(query, with_stated_traps(self._knowledge, self._concepts), self._source)
            if not errors(findings):
                return query, sql_standing(findings, was_run=self._source is not None)
            failures.append(" ".join(each.text for each in errors(findings)))
        hint = " An expression reads one table; for more, write a whole query." if len(failures) > 1 else ""
        raise BadPiece("bad-sql", f"its SQL is refused. {failures[0]}{hint}")

    def _refuse_unknown_urls(self, sql: str) -> None:
        if unknown := sorted(urls_in(sql) - self._urls):
            raise BadPiece("unknown-url", f"its SQL holds the URL {unknown[0]}, which is not in the page")

    def _join(self, given: SubmittedJoin) -> Join:
        if len(given.columns) != len(given.to_columns):
            raise BadPiece("malformed", "its join needs as many `columns` as `to_columns`")
        table, columns = self._end(given.table, given.columns)
        to_table, to_columns = self._end(given.to_table, given.to_columns)
        if self._catalog.by_ref.keys().isdisjoint((table, to_table)):
            raise BadPiece("unknown-name", "neither table of its join is in this dataset")
        if (table, columns) == (to_table, to_columns) and not given.on.strip():
            raise BadPiece("malformed", "it joins a column to itself")
        join = Join(table, columns, to_table, to_columns, origin=Origin.PAGE)
        return with_checked_condition(join, given.on, self._knowledge)

    def _end(self, name: str, columns: list[str]) -> tuple[TableRef, tuple[str, ...]]:
        """One side of a join as the source spells it. A table outside it cannot be checked."""
        name = name.strip('`" ')
        if table := self._catalog.find(name):
            return table.ref, tuple(_among(column, table.by_name, "column") for column in columns)
        if not all(map(_OUTSIDE_NAME.fullmatch, (name, *columns))):
            raise BadPiece("malformed", f"{_short(name)} and its columns are no plain names")
        return TableRef(name), tuple(columns)

    def _value_lists(self, given: SubmittedReference, concepts: Collection[str]) -> Iterator[Claim]:
        values = self._quoted_values(given.values)
        if given.kind == "enum":
            values = values or listed_values(given.body) or listed_values(given.quote)
        if not values:
            return
        about = f"{given.title} {given.description} {given.body} {given.quote}"
        for concept_id in concepts:
            if table := self._catalog.by_id.get(concept_id):
                profile = self._knowledge.profile(table)
                column = given.column if given.column in table.by_name else column_for(values, about, profile)
                if column:
                    yield Claim(table.ref, Values(column, values), Origin.PAGE)

    def _quoted_values(self, values: list[str]) -> tuple[str, ...]:
        absent = (value for value in values if not self._quotable.has(value))
        _refuse([refused("unsupported", f"the value {_short(v)} is not in the page") for v in absent])
        return tuple(dict.fromkeys(values))

    def _concept(self, name: str) -> str:
        if name in self._concepts:
            return name
        name = name.strip().removeprefix("/").removesuffix(".md")
        table = None if name in self._concepts else self._catalog.find(name)
        return _among(self._catalog.ids.get(table.ref, name) if table else name, self._concepts, "concept")

    def _columns(self, concept_id: str) -> Collection[str]:
        if table := self._catalog.by_id.get(concept_id):
            return table.by_name
        return [entry.name for entry in schema_entries(self._concepts[concept_id].body)]

    def _place(self, path: str) -> Destination:
        return Destination(path, self._concepts, self._urls)


def _among(name: str, known: Collection[str], noun: str) -> str:
    """The name as the bundle spells it."""
    if true_name := as_spelled(name, known):
        return true_name
    raise BadPiece("unknown-name", f"there is no {noun} {_short(name)}{nearest(name, known)}")


def _text(name: str, text: str, problems: list[Finding]) -> str:
    _refuse(within(f"in its {name}, ", problems))
    if not text:
        raise BadPiece("malformed", f"its {name} is empty")
    return text


def _refuse(problems: list[Finding]) -> None:
    if problems:
        raise BadPiece(problems[0].rule, "; ".join(problem.text.rstrip(".") for problem in problems))


def _short(text: str) -> str:
    return f'"{shortened(text, 80)}"'
