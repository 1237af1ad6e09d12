"""All that SQL reads and calls, through views and routines at any depth."""

import re
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from typing import Literal, NamedTuple

import sqlglot
from sqlglot import exp

from reference_agent.catalog.dialect import word_set
from reference_agent.catalog.graphs import reachable
from reference_agent.engines.bigquery.dialect import DIALECT
from reference_agent.engines.bigquery.service import Metadata, TableId, full_id
from reference_agent.engines.statements import PARSER_ERRORS

_HARMLESS_NAMESPACES = word_set("aead hll_count keys kll_quantiles ml net")  # ML is judged by its model
_SERVICE_NAMESPACES = word_set("ai obj")

# Calls are found in the text, since sqlglot does not parse every view, and renames the functions it knows.
_PART = r"(?:`[^`]+`|[^\W\d]\w*(?:-\w+)*\*?)"
_NOT_CODE = re.compile(r"""(`[^`]+`)|(?:--|#)[^\n]*|/\*.*?\*/|('''|\"""|'|")(?:\\.|.)*?\2""", re.DOTALL)
_NAME = re.compile(
    rf"(?P<lead>,|\.\s*\(|\b(?:FROM|JOIN|TABLE|MODEL)\b)?\s*(?P<path>{_PART}(?:\s*\.\s*{_PART})*)"
    r"(?=(?P<call>\s*\()?)",
    re.IGNORECASE,
)


class TableUse(NamedTuple):
    kind: Literal["table", "routine", "model", "service"]  # the last is a built-in call to another product
    id: TableId


class Reach:
    def __init__(self, metadata: Metadata) -> None:
        self._metadata = metadata
        self._used_in_code = cache(self.used_in)

    def behind(
        self, starts: Iterable[TableUse], stops_at: Callable[[TableUse], object] = lambda _: False
    ) -> list[TableUse]:
        """These and all that they lead to, the nearest first."""
        return reachable(starts, lambda use: () if stops_at(use) else self.used_by(use))

    def used_by(self, use: TableUse) -> list[TableUse]:
        code = self.code_of(use)
        return self._used_in_code(code, use.id.project, use.id.dataset) if code else []

    def code_of(self, use: TableUse) -> str:
        """The SQL of a view or a routine, if we may read it."""
        if use.kind == "routine" and not isinstance(routine := self._metadata.routine(use.id), str):
            return (routine.body or "") if routine.language in (None, "SQL") else ""
        if use.kind == "table" and not isinstance(table := self._metadata.get(use.id), str):
            return "" if table.view_use_legacy_sql else table.view_query or table.mview_query or ""
        return ""

    def used_in(self, sql: str, project: str, dataset: str) -> list[TableUse]:
        uses: list[TableUse] = []
        names = []
        for name in _NAME.finditer(_NOT_CODE.sub(lambda found: found[1] or " ", sql)):
            lead, path = (name["lead"] or "").upper(), ".".join(re.findall(_PART, name["path"]))
            if name["call"] or lead.startswith("."):  # the latter as in `(x).(dataset.f)()`
                uses += _call(path, project, dataset)
            elif lead and "." in path:
                names.append((lead, path.replace("`", "")))
        models = [path for lead, path in names if lead == "MODEL"]
        uses += [TableUse("model", full_id([path], project, dataset)) for path in models]
        try:
            tables = list(_tables(sqlglot.parse_one(sql, dialect=DIALECT.name)))
        except PARSER_ERRORS:
            tables = [(path, lead != ",") for lead, path in names]
        for path, is_sure in tables:
            table = full_id([path], project, dataset)
            if path not in models and (is_sure or not isinstance(self._metadata.get(table), str)):
                uses.append(TableUse("table", table))
        return list(dict.fromkeys(uses))


def _call(path: str, project: str, dataset: str) -> Iterator[TableUse]:
    if path.count(".") < 2 and "`" not in path:
        path = path.rpartition("-")[2]  # only a project has dashes, so this is a subtraction
    path = re.sub(r"(?i)^SAFE\.", "", path.replace("`", ""))
    namespace = path.rpartition(".")[0].lower()
    if namespace in _SERVICE_NAMESPACES or (path.upper().startswith("EXTERNAL_") and not namespace):
        yield TableUse("service", TableId("", "", path.upper()))
    elif namespace and namespace not in _HARMLESS_NAMESPACES:
        yield TableUse("routine", full_id([path], project, dataset))


def _tables(tree: exp.Expr) -> Iterator[tuple[str, bool]]:
    """The names in FROM, each with whether it must be a table: `o.lines` may be an array of the alias `o`."""
    ctes = {cte.alias for cte in tree.find_all(exp.CTE)}
    tables = list(tree.find_all(exp.Table))
    aliases = [(each, each.alias_or_name) for each in tables] + [
        (alias.parent, name.name)
        for alias in tree.find_all(exp.TableAlias)
        for name in alias.find_all(exp.Identifier)
    ]
    for table in tables:
        path = ".".join(part.name for part in table.parts)
        if isinstance(table.this, exp.Identifier | exp.Dot) and path not in ctes:
            first = path.partition(".")[0].lower()
            is_array = any(node is not table and name.lower() == first for node, name in aliases)
            yield path, "." in path and not is_array
