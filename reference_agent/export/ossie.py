"""`export --format ossie`: the bundle as a semantic model of Apache Ossie 0.1.1.

What that format has no place for goes into `ai_context` as text, and into `custom_extensions` as JSON.
"""

import json
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from itertools import chain, count
from pathlib import Path
from typing import Any

import sqlglot
import yaml

from reference_agent.catalog import TABLE, Column, Join, Table
from reference_agent.catalog.definitions import Definition
from reference_agent.catalog.knowledge import Knowledge
from reference_agent.documents.definitions import fields as definition_fields
from reference_agent.documents.descriptions.plain_text import descriptions_of
from reference_agent.documents.traps import fields as trap_fields
from reference_agent.documents.traps.lines import trap_line
from reference_agent.errors import UsageError
from reference_agent.evidence.definitions.queries import compiled
from reference_agent.export.ossie_metrics import CannotHold, Flattener, is_relationship
from reference_agent.export.report import ExportReport
from reference_agent.okf import markdown, markup
from reference_agent.okf.bundle import write_file
from reference_agent.sql.joins import on_clause
from reference_agent.store.definitions import DefinitionResults
from reference_agent.store.workspace import Workspace

VERSION = "0.1.1"

_HEADER = "# Written by reference-agent. The next export replaces this file.\n"
_NAMES_SHOWN = 12
_IN_EXTENSIONS = "They are only in `custom_extensions`"
# What the format cannot hold, as the report says it.
_NESTED = "Ossie has no nested fields. These are not listed"
_TRAPS = "Ossie has no traps or default filters. Metrics apply them; for all else they are only text, on"
_JOINS = f"A relationship is an equality that leads to one row. These joins are not. {_IN_EXTENSIONS}"
_SEGMENTS = f"Ossie has no segments. {_IN_EXTENSIONS}"
_TIMES = "A metric has no time of its own. That is only in `ai_context` and `custom_extensions` for"

Entry = dict[str, Any]


def export_ossie(workspace: Workspace, knowledge: Knowledge, out: Path) -> ExportReport:
    if out.is_dir() or out.suffix.lower() not in (".yaml", ".yml", ".json"):
        raise UsageError(f"{out} cannot hold the model. Name a .yaml or a .json file.")
    old = out.read_bytes() if out.exists() else b""
    if old.strip() and b"Written by reference-agent" not in old:
        raise UsageError(f"{out} exists, and no export wrote it. It is left as it is. Name another file.")
    report = ExportReport(str(out))
    content = {"version": VERSION, "semantic_model": [_Model(workspace, knowledge, report).entry()]}
    if out.suffix.lower() == ".json":
        text = json.dumps(content, indent=2, ensure_ascii=False) + "\n"
    else:
        text = _HEADER + yaml.safe_dump(content, sort_keys=False, allow_unicode=True, width=110)
    if (data := text.encode(errors="replace")) != old:
        write_file(out, data)
        report.files.append(out.name)
    return report


class _Model:
    def __init__(self, workspace: Workspace, knowledge: Knowledge, report: ExportReport) -> None:
        self._workspace, self._knowledge, self._report = workspace, knowledge, report
        self._catalog, self._dialect = knowledge.catalog, knowledge.catalog.dialect
        tables, counts = self._catalog.tables, Counter(t.name.casefold() for t in self._catalog.tables)
        wanted = (table.name if counts[table.name.casefold()] == 1 else table.ref for table in tables)
        self._names = dict(zip((table.ref for table in tables), _unique(wanted), strict=True))
        self._unheld: dict[str, list[str]] = defaultdict(list)  # names, by what is said of them
        self._extra: dict[str, list[Entry]] = defaultdict(list)

    def entry(self) -> Entry:
        name = self._workspace.bundle.root.name
        entry = _entry(
            name=next(_unique([name])),
            description=f"Written by reference-agent from the bundle {name}.",
            datasets=list(map(self._dataset, self._catalog.tables)),
            relationships=self._relationships(),
            metrics=list(self._metrics()),
            custom_extensions=_extension(self._extra),
        )
        subject = Path(self._report.out).name
        for text, names in self._unheld.items():
            self._report.notice(subject, f"{text}: {markup.some(names, _NAMES_SHOWN)}.")
        if "metrics" in entry and self._dialect.name != "snowflake":
            text = f"Ossie has no dialect for {self._dialect.title}, so its functions stand under ANSI_SQL."
            self._report.notice(subject, text)
        self._report.notice(subject, "Ossie has no place for figures, values, examples or other documents.")
        return entry

    def _dataset(self, table: Table) -> Entry:
        texts = descriptions_of(self._workspace.draft(self._catalog.ids[table.ref]), table)
        traps, own = self._knowledge.traps.get(table.ref, ()), {*table.top_names}
        keys = [
            key for key in (table.primary_key, self._knowledge.profile(table).key) if key and {*key} <= own
        ]
        parents = (j for j in self._knowledge.joins.get(table.ref, ()) if j.to_table == table.ref)
        keys += (j.to_columns for j in parents if j.cardinality and is_relationship(j, self._knowledge))
        first, *others = dict.fromkeys(keys or [()])
        if len(own) < len(table.columns):
            self._unheld[_NESTED] += (f"{table.ref}.{name}" for name in table.by_name if name not in own)
        if traps:
            self._unheld[_TRAPS].append(table.ref)
        self._report.descriptions += sum(bool(texts[name]) for name in (TABLE, *own))
        advice = " ".join(markdown.plain(trap_line(trap, self._dialect)) for trap in traps)
        return _entry(
            name=self._names[table.ref],
            source=table.sql_name,
            primary_key=list(first),
            unique_keys=list(map(list, others)),
            description=texts[TABLE],
            ai_context=_entry(instructions=advice),
            fields=[
                self._field(column, texts[column.name]) for column in table.columns if column.name in own
            ],
            custom_extensions=_extension({"traps": list(map(trap_fields.as_field, traps))}),
        )

    def _field(self, column: Column, description: str) -> Entry:
        return _entry(
            name=column.name,
            expression=self._expression(self._dialect.quote(column.name)),
            dimension={} if column.repeated else {"is_time": column.kind.has_day},
            description=description,
        )

    def _relationships(self) -> list[Entry]:
        plain: list[Join] = []
        for join in (join for table in self._catalog.tables for join in self._knowledge.joins_from(table)):
            if is_relationship(join, self._knowledge):
                plain.append(join)
            elif join.to_table in self._names:
                self._unheld[_JOINS].append(f"{join.table} to {join.to_table}")
                ends = {"from": self._names[join.table], "to": self._names[join.to_table]}
                on = on_clause(join, self._catalog)
                self._extra["joins"].append(_entry(**ends, on=on, cardinality=join.cardinality))
        names = _unique(
            f"{self._names[j.table]}_{'_'.join(j.columns)}_to_{self._names[j.to_table]}" for j in plain
        )
        return [
            {"name": name, "from": self._names[join.table], "to": self._names[join.to_table]}
            | {"from_columns": list(join.columns), "to_columns": list(join.to_columns)}
            for name, join in zip(names, plain, strict=True)
        ]

    def _metrics(self) -> Iterator[Entry]:
        flattener, results = Flattener(self._knowledge, self._names), DefinitionResults(self._workspace.state)
        for name, (definition, *_) in sorted(self._knowledge.definitions.items()):
            query = compiled(definition, self._knowledge)
            result = results.of(name, query.sql)
            description = markup.one_line(self._workspace.concepts[definition.concept].text("description"))
            whole = _entry(name=name, description=description, **definition_fields.as_field(definition))
            if definition.unreviewed:
                self._report.notice(definition.concept, "Left out, since no person has accepted it.")
            elif problem := query.problem or (result.problem if result else ""):
                self._report.notice(definition.concept, f"Left out, since it fails. {problem}")
            elif definition.is_segment:
                self._unheld[_SEGMENTS].append(name)
                self._extra["segments"].append(whole)
            else:
                try:
                    yield self._metric(definition, flattener.expression(query.sql), description)
                except CannotHold as error:
                    text = f"No one expression can hold it, since {error}. It is only in `custom_extensions`."
                    self._report.notice(definition.concept, text)
                    self._extra["metrics"].append(whole | {"sql": query.sql})

    def _metric(self, definition: Definition, sql: str, description: str) -> Entry:
        if definition.time:
            self._unheld[_TIMES].append(definition.name)
        self._report.descriptions += bool(description)
        dated = f"Date its rows by {definition.time}." if definition.time else ""
        doubt = (
            "" if definition.binds else f"It comes from {definition.origin.speaker}; nobody has agreed on it."
        )
        return _entry(
            name=definition.name,
            expression=self._expression(sql),
            description=description,
            ai_context=_entry(instructions=f"{dated} {doubt}".strip()),
            custom_extensions=_extension({"definition": definition_fields.as_field(definition)}),
        )

    def _expression(self, sql: str) -> Entry:
        """Only quoting is changed: a translated function might mean something else."""
        if self._dialect.name == "snowflake":
            return {"dialects": [{"dialect": "SNOWFLAKE", "expression": sql}]}
        for token in reversed(sqlglot.tokenize(sql, self._dialect.name) if "`" in sql else []):
            if sql[token.start] == "`":
                quoted = sqlglot.exp.to_identifier(token.text, quoted=True).sql()
                sql = sql[: token.start] + quoted + sql[token.end + 1 :]
        return {"dialects": [{"dialect": "ANSI_SQL", "expression": sql}]}


def _entry(**keys: Any) -> Entry:
    return {key: value for key, value in keys.items() if value}


def _extension(data: Mapping[str, object]) -> list[Entry]:
    if not (ours := _entry(**data)):
        return []
    return [{"vendor_name": "COMMON", "data": json.dumps({"reference-agent": ours}, ensure_ascii=False)}]


def _unique(names: Iterable[str]) -> Iterator[str]:
    taken: set[str] = set()
    for name in (re.sub(r"\W", "_", name) for name in names):
        choices = chain([name], (f"{name}_{number}" for number in count(2)))
        free = next(each for each in choices if each.casefold() not in taken)
        taken.add(free.casefold())
        yield free
