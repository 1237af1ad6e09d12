"""Works out each model's new columns, inputs first, and judges those that the change touches."""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace

from reference_agent.catalog import Column, Kind, TableRef
from reference_agent.catalog.graphs import in_order
from reference_agent.catalog.lineage import OTHERS
from reference_agent.evidence.origins.dbt.lineage import SNAPSHOT_COLUMNS
from reference_agent.evidence.origins.dbt.revisions import words_in
from reference_agent.evidence.review import errors
from reference_agent.evidence.review.scripts import silenced_by
from reference_agent.findings import Finding, Severity
from reference_agent.gate.change import Change
from reference_agent.gate.files import line_in_template
from reference_agent.gate.grain import change_of_grain
from reference_agent.gate.reading import earlier_reading, reading_of
from reference_agent.okf import markup
from reference_agent.sql.shapes import Shape

NOT_JUDGED = "not-judged"

_CONDITIONAL = re.compile(r"\{%-?\s*if\b.*?\{%-?\s*endif\b", re.DOTALL)
_COMMENTS = re.compile(r"--([^\n]*)|/\*(.*?)\*/", re.DOTALL)


def judge_models(change: Change) -> Iterator[Finding]:
    tables, nodes = change.tables, change.nodes
    tables.rewritten.update(change.read_by(change.edited))
    # Seeds come first, since a source may name the table of one.
    first = sorted(change.refs, key=lambda node_id: nodes[node_id].resource_type != "seed")
    losing: set[str] = set()  # the names of tables that lose columns, which SQL may spell out
    for node_id in in_order(first, lambda each: change.refs.keys() & nodes[each].inputs):
        node, ref = nodes[node_id], change.refs[node_id]
        if node.resource_type == "seed" and node_id in change.edited:
            yield from _seed(change, node_id)
        elif node.resource_type in ("model", "snapshot") and _is_touched(change, node_id, losing):
            found = list(_Model(change, node_id).findings())
            if errors(found):
                change.broken[node_id] = None
            yield from found
        if tables.lost(ref):
            losing.add(tables.before(ref).name.casefold())


def _is_touched(change: Change, node_id: str, losing: set[str]) -> bool:
    node, text = change.nodes[node_id], (change.nodes[node_id].raw_code or "").casefold()
    return (
        node_id in change.edited
        or any(
            read in change.broken or change.refs.get(read) in change.tables.reshaped for read in node.inputs
        )
        or not change.removed.keys().isdisjoint(node.inputs)
        or _is_recompiled(change, node_id)
        or (any(name in text for name in losing) and not losing.isdisjoint(words_in(text)))
    )


def _is_recompiled(change: Change, node_id: str) -> bool:
    """By a new macro or variable, or only for another target."""
    old = change.old[node_id].compiled
    return bool(old) and change.revisions.compiled(change.nodes[node_id]) not in ("", old)


def _seed(change: Change, node_id: str) -> Iterator[Finding]:
    node, tables, ref = change.nodes[node_id], change.tables, change.refs[node_id]
    old = {name.casefold(): name for name in tables.before(ref).top_names}
    if header := change.files.header_of(node):
        _reshape(change, ref, {old.get(name.strip().casefold(), name.strip()): None for name in header})
    elif node_id in change.old:
        _reshape(change, ref, dict.fromkeys([*old.values(), OTHERS]))
        message = (
            f"The seed `{node.name}` has changed, and its file is not at hand, so its columns are not known."
        )
        yield Finding(
            NOT_JUDGED, change.files.of(node), message, "Keep the manifest in the project's folder."
        )


def _reshape(change: Change, ref: TableRef, columns: Mapping[str, Column | None]) -> None:
    """A column that is None stays as it was, with its fields."""
    old, new = change.tables.before(ref), list[Column]()
    for name, column in columns.items():
        kept = [] if column else [each for each in old.columns if each.path[0] == name]
        new += kept or [replace(column, path=(name,)) if column else _unknown(name)]
    if set(columns) != set(old.top_names):
        change.tables.reshaped[ref] = replace(old, columns=tuple(new))


def _unknown(name: str) -> Column:
    return Column((name,), "", Kind.OTHER)


class _Model:
    def __init__(self, change: Change, node_id: str) -> None:
        self._change, self._id, self._tables = change, node_id, change.tables
        self._node, self._ref = change.nodes[node_id], change.refs[node_id]
        self._name = f"`{change.name(node_id)}`"
        self._is_edited = node_id in change.edited
        self._has_other_sql = self._is_edited or _is_recompiled(change, node_id)
        self._asks = change.revisions.asks_the_warehouse(self._node)
        self._new = reading_of(change, node_id, is_whole=self._is_edited)
        self._earlier = earlier_reading(change, node_id, self._is_edited) if self._has_other_sql else None

    def findings(self) -> Iterator[Finding]:
        yield from self._of_inputs()
        _reshape(self._change, self._ref, self._columns())
        if not self._new.query:
            yield from self._unread()
            return
        yield from self._of_sql()
        yield from self._of_settings()
        if self._is_edited:
            yield from self._of_unseen_columns()
            yield from self._of_grain()

    def _of_grain(self) -> Iterator[Finding]:
        old, new = self._earlier and self._earlier.query, self._new.query
        # A renamed key is no longer known as one, so any join on it would seem to multiply rows.
        is_unsure = errors(self._new.findings) or any(map(self._tables.lost, self._new.reads))
        if (
            old
            and new
            and not is_unsure
            and "grain" not in self._silenced()
            and (how := change_of_grain(old, new))
        ):
            remedy = "Check the sums and joins of all that reads it."
            yield self._finding("grain", f"The grain of {self._name} changes. {how}", remedy)

    def _of_inputs(self) -> Iterator[Finding]:
        change = self._change
        for read in self._node.inputs:
            if read in change.removed:
                message = f"{self._name} reads `{change.name(read)}`, which is removed."
                yield self._finding("broken-model", message, "Read another model.", "error")
            elif read in change.broken and not change.nodes[read].is_table:
                message = (
                    f"{self._name} has the ephemeral model `{change.name(read)}` inside, which is broken."
                )
                yield self._finding("broken-model", message, "Fix that model.", "error")

    def _unread(self) -> Iterator[Finding]:
        if self._is_edited:
            yield self._finding(
                NOT_JUDGED, f"{self._name} {self._why_unread()}, so it was not checked.", self._remedy
            )
        elif losing := [ref for ref in self._new.refs if self._tables.lost(ref)]:
            causes = self._tables.causes(losing, self._node.raw_code or "")
            message = f"{causes} {self._name} {self._why_unread()}, so it may be broken."
            yield self._finding(NOT_JUDGED, message, self._remedy)

    def _why_unread(self) -> str:
        if self._node.language not in (None, "sql"):
            return "is not written in SQL"
        return (
            "has SQL that cannot be read" if self._node.compiled_code else "is a template that cannot be read"
        )

    def _of_sql(self) -> Iterator[Finding]:
        new, silenced = self._new, self._silenced()
        is_sure = self._has_other_sql and not self._asks and (self._is_edited or self._earlier)
        for each in new.beyond(self._earlier if self._has_other_sql else new.before):
            if each.rule in silenced or (each.rule == "outside-table" and not self._is_edited):
                continue
            line = line_in_template(self._node.raw_code or new.sql, new.sql, each.line)
            if each.severity != "error":
                yield self._finding(each.rule, each.message, each.remedy, line=line)
                continue
            is_caused = not self._has_other_sql or each in new.beyond(new.before)
            causes = self._tables.causes(new.reads, each.message) if is_caused else ""
            if not (is_sure or is_caused) or not self._is_written(each):
                if self._is_edited or is_caused:
                    message = f"{self._name} may be broken, depending on what its Jinja gives. {each.message}"
                    yield self._finding(NOT_JUDGED, f"{message} {causes}".strip(), self._remedy, line=line)
            elif self._is_edited:
                yield self._finding(each.rule, f"{each.message} {causes}".strip(), each.remedy, "error", line)
            else:
                message = f"{self._name} breaks. {each.message} {causes}".strip()
                yield self._finding("broken-model", message, each.remedy, "error", line)

    def _is_written(self, error: Finding) -> bool:
        """Whether dbt will surely run the SQL with the name that the error is about."""
        template = self._node.raw_code or ""
        if self._node.compiled_code and not self._asks:
            return True
        if not (name := re.search(r"`(?:[^`]*\.)?([^`]+)`", error.message)):
            return not self._asks
        sure = template if self._node.compiled_code else _CONDITIONAL.sub("", template)
        return name[1].casefold() in words_in(sure)

    def _columns(self) -> dict[str, Column | None]:
        """Only what the SQL shows to differ is changed, since a table may have more than its SQL gives."""
        table, outputs = self._tables.before(self._ref), self._new.outputs
        query = self._new.query
        key = query.names.key if query else str.lower
        names = {key(name): name for name in table.top_names}
        spelt = {name.casefold(): name for name in names.values()}

        def as_stored(outputs: Mapping[str, Shape]) -> dict[str, Shape]:
            return {n if n in names else key(spelt.get(n, n)): shape for n, shape in outputs.items()}

        outputs, before = as_stored(outputs), self._earlier if self._has_other_sql else self._new.before
        earlier = as_stored(before.outputs) if before else {OTHERS: Shape()}
        if OTHERS not in outputs:
            lost = (names if OTHERS in earlier else earlier).keys() - outputs.keys()
        else:  # other SQL may have the column among those that are not known
            lost = earlier.keys() - outputs.keys() if OTHERS in earlier and not self._has_other_sql else set()
        if self._asks and self._has_other_sql:
            old = self._change.old.get(self._id)
            lost &= {key(name) for name in old.spelled_out} if old else set()
        if self._node.resource_type == "snapshot":  # it keeps every column that it has had
            lost = set()
            outputs |= dict.fromkeys([*SNAPSHOT_COLUMNS, "dbt_scd_id"] if OTHERS in names else (), Shape())
        if self._id not in self._change.old:
            lost.add(OTHERS)
        columns: dict[str, Column | None] = {name: None for each, name in names.items() if each not in lost}
        for name in (name for name in outputs if name not in earlier or self._id not in self._change.old):
            if name not in names or name in lost:
                columns[name] = self._copied(outputs[name]) or _unknown(name)
        # Compiled for a target that lacks its inputs, a macro finds no columns.
        is_blind = self._is_edited and (OTHERS in names or not outputs.keys() >= names.keys() - lost)
        if self._asks and (is_blind or not self._tables.reshaped.keys().isdisjoint(self._new.refs)):
            columns |= {} if self._has_every_name(outputs) else {OTHERS: None}
        return columns

    def _has_every_name(self, outputs: Iterable[str]) -> bool:
        """Whether its author has spelt out all its columns, so that the warehouse adds none."""
        return words_in(self._node.raw_code or "") >= {name.casefold() for name in outputs}

    def _copied(self, shape: Shape) -> Column | None:
        ref, name = min(shape.origins) if shape.is_copy and shape.origins else (self._ref, "")
        return self._tables.after(ref).by_name.get(name)

    def _of_unseen_columns(self) -> Iterator[Finding]:
        """Those that are taken to stay, although the SQL no longer shows them."""
        outputs = {name.casefold() for name in self._new.outputs}
        earlier = {name.casefold() for name in self._earlier.outputs} if self._earlier else {OTHERS}
        lost = (*self._tables.lost(self._ref), OTHERS)
        kept = (name for name in self._tables.before(self._ref).top_names if name not in lost)
        unseen = [n for n in kept if n.casefold() not in outputs and {n.casefold(), OTHERS} & earlier]
        if unseen and (OTHERS in outputs or self._asks):
            message = f"It is not known whether {self._name} still has {markup.codes(unseen, 5)}."
            yield self._finding(NOT_JUDGED, message, self._remedy)

    @property
    def _remedy(self) -> str:
        is_a_template = not self._node.compiled_code and self._node.language in (None, "sql")
        return "Give the manifest of `dbt compile`." if is_a_template else "Only `dbt build` can tell."

    def _of_settings(self) -> Iterator[Finding]:
        node, config, outputs = self._node, self._node.settings, {n.casefold() for n in self._new.outputs}
        may_differ = self._is_edited or self._ref in self._tables.reshaped or node.resource_type == "snapshot"
        if OTHERS in outputs or self._asks or not may_differ:
            return
        named = [name for name in config.named_columns if name.isidentifier()]
        if absent := [name for name in named if name.casefold() not in outputs]:
            message = f"The settings of {self._name} name {markup.codes(absent)}, which it no longer has."
            yield self._finding("broken-model", message, "Change its settings too.", "error")
        promised = {name.casefold().strip('"`').partition(".")[0] for name in node.columns or ()}
        if node.has_contract and (odd := sorted(promised ^ outputs)):
            message = f"The contract of {self._name} and its SQL differ in {markup.codes(odd, 5)}."
            yield self._finding("broken-model", message, "Make both list the same columns.", "error")
        if config.materialized == "incremental" and self._id in self._change.old:
            yield from self._of_increments()

    def _of_increments(self) -> Iterator[Finding]:
        policy = self._node.settings.on_schema_change or "ignore"
        if policy in ("ignore", "fail") and (causes := self._tables.causes([self._ref], "")):
            message = f"{causes} It is incremental, and `on_schema_change` is `{policy}`."
            yield self._finding("full-refresh", message, "Build it once with `--full-refresh`.")

    def _silenced(self) -> set[str]:
        return silenced_by(a or b for a, b in _COMMENTS.findall(self._new.sql))

    def _finding(
        self, rule: str, message: str, remedy: str, severity: Severity = "warning", line: int = 1
    ) -> Finding:
        files = self._change.files
        return Finding(
            rule, files.of(self._node), message, remedy, severity, line + files.first_line(self._node) - 1
        )
