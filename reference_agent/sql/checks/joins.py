"""Joins that differ from the known ones."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from sqlglot import exp

from reference_agent.catalog import Join, Kind, Origin, TableRef
from reference_agent.catalog.graphs import reachable
from reference_agent.catalog.traps import TrapKind
from reference_agent.catalog.words import words
from reference_agent.findings import Finding
from reference_agent.sql.checks.query import Query, found_at, listed, named, singular_words
from reference_agent.sql.flow.model import Read, ReadColumn
from reference_agent.sql.joins import aliases, on_clause, with_aliases
from reference_agent.sql.layout import Fix, Layout, TextEdit
from reference_agent.sql.parsing import UnreadableSql, parse

_REFERENCE_WORDS = frozenset({"id", "key", "code", "no", "nr", "number", "ref", "sk", "fk", "by", "uuid"})
_FEWEST_VALUES = 5

_Pair = frozenset[ReadColumn]


@dataclass
class _QueryJoin:
    """The equalities that a query has between two uses of tables."""

    node: exp.Expr
    reads: tuple[Read, Read]
    known: list[Join]  # between the two tables
    rejected: Sequence[Join]  # by a person
    pairs: dict[_Pair, bool] = field(default_factory=dict)  # True where both columns stand bare

    def readings(self, join: Join) -> Iterator[tuple[Read, Read, set[_Pair]]]:
        """The child, the parent and the join's equalities, for each way round that it fits the two tables."""
        for child, parent in (self.reads, self.reads[::-1]):
            if (child.table.ref, parent.table.ref) == (join.table, join.to_table):
                columns = zip(join.columns, join.to_columns, strict=True)
                pairs = {frozenset([ReadColumn(child, a), ReadColumn(parent, b)]) for a, b in columns}
                yield child, parent, pairs

    def follows(self, join: Join) -> bool:
        return any(pairs <= self.pairs.keys() for _, _, pairs in self.readings(join))

    def partly_follows(self, join: Join) -> bool:
        """Whether it has some of a composite join's equalities."""
        return any(pairs & self.pairs.keys() for _, _, pairs in self.readings(join))

    @property
    def followed(self) -> list[Join]:
        return list(filter(self.follows, self.known))

    def __str__(self) -> str:
        return " and ".join(" = ".join(sorted(map(named, pair))) for pair in self.pairs)


def rejected_join(query: Query) -> Iterator[Finding]:
    for link in _links(query):
        if any(map(link.follows, link.rejected)) and not link.followed:
            message, fix = f"A person rejected the join on {link}.", _rejoined(query, link, link.known)
            yield found_at(link.node, message, _known_way(query, link), fix=fix)


def join_condition(query: Query) -> Iterator[Finding]:
    """The known columns, without the cast, range or further column that belongs to them."""
    for link in _links(query):
        known = link.followed or filter(link.partly_follows, link.known)
        gaps = [(join, _gap(query, link, join)) for join in known]
        if gaps and all(gap for _, gap in gaps):
            join, gap = gaps[0]
            yield found_at(
                link.node,
                f"The join on {link} lacks {gap}.",
                _use(query, [join]),
                fix=_rejoined(query, link, [join]),
            )


def unknown_join(query: Query) -> Iterator[Finding]:
    links = _links(query)
    sound = [link for link in links if link.followed]
    for link in links:
        if link.followed or link.reads[0].table is link.reads[1].table or _are_connected(link.reads, sound):
            continue
        if any(map(link.follows, link.rejected)) or any(map(link.partly_follows, link.known)):
            continue  # `rejected_join` and `join_condition` report these
        if not _has_other_conditions(query, link) and all(_is_unlikely(query, p, link) for p in link.pairs):
            fix = _rejoined(query, link, link.known)
            yield found_at(link.node, f"No known join is on {link}.", _known_way(query, link), fix=fix)


def empty_join(query: Query) -> Iterator[Finding]:
    for link in _links(query):
        plain = [join for join in link.followed if all(link.pairs.values()) and not join.on]
        if plain and all(join.match == 0 and not join.scope for join in plain):
            others = [join for join in link.known if join.match]
            remedy = _use(query, others) if others else "Compare the two columns' values."
            yield found_at(link.node, f"The join on {link} was measured, and no row finds a partner.", remedy)


def _rejoined(query: Query, link: _QueryJoin, joins: Sequence[Join]) -> Fix | None:
    """With the whole condition of the one known join. Among several, it takes a decision."""
    selects = {id(node.parent_select) for node in (link.node, *(read.node for read in link.reads))}
    if len(joins) != 1 or len(selects) > 1 or not isinstance(link.node, exp.EQ):
        return None
    join, catalog = joins[0], query.knowledge.catalog
    readings = sorted(link.readings(join), key=lambda reading: -len(reading[2] & link.pairs.keys()))
    if not readings or len(link.pairs.keys() - readings[0][2]) > (len(link.pairs) == 1):
        return None  # its other equalities would stay

    def fix(layout: Layout) -> list[TextEdit]:
        names = (layout.name_in_query(read.node) for read in readings[0][:2])
        condition = with_aliases(
            on_clause(join, catalog), dict(zip(aliases(join, catalog), names, strict=True))
        )
        return layout.replace(link.node, condition)

    return fix


def _links(query: Query) -> list[_QueryJoin]:
    links: dict[frozenset[Read], _QueryJoin] = {}
    for condition in query.flow.conditions:
        origins = condition.origins
        if len(reads := frozenset(one.read for one in origins)) == 2:
            one, other = (each.read for each in origins)
            known = query.knowledge.joins_between(one.table, other.table)
            rejected = query.knowledge.rejected_joins.get(one.table.ref, ())
            link = links.setdefault(reads, _QueryJoin(condition.node, (one, other), known, rejected))
            link.pairs[frozenset(origins)] = all(side.copied for side in condition.sides)
    return list(links.values())


def _gap(query: Query, link: _QueryJoin, join: Join) -> str:
    """What the link lacks of the join's whole condition; empty if nothing."""
    child, parent, pairs = max(link.readings(join), key=lambda reading: len(reading[2] & link.pairs.keys()))
    if missing := [one for pair in pairs - link.pairs.keys() for one in pair if one.read is parent]:
        is_narrowed = parent in query.fixed_by([child]) or query.conditions_on(frozenset(missing))
        # A part of the key may be meant, where a subquery has grouped by it or only asks what exists.
        together = (query.flow.listed, *(each.reads for each in query.flow.aggregates))
        if is_narrowed or not any(child in reads and parent in reads for reads in together):
            return ""
        return f"{listed(sorted(one.column for one in missing))}, so a row finds several parents"
    respelled, others = _extras(query, join)
    if any(link.pairs[pair] for pair in pairs if any(one.column.lower() in respelled for one in pair)):
        return "the conversion without which its values do not match"
    kinds = child.fields(name for name in child.table.by_name if name.lower() in others)
    if (
        kinds
        and kinds.isdisjoint(query.flow.used)
        and others.isdisjoint(map(str.lower, parent.table.by_name))
    ):
        names = listed(sorted(one.column for one in kinds))
        return f"its condition on {names}, so other kinds of row are joined too"
    bounds = {name for name in parent.table.by_name if name.lower() in others}
    bounds |= {n for t in query.traps_of(parent) if t.kind is TrapKind.VERSIONS and bounds for n in t.marks}
    if bounds and not parent.fields(bounds) & query.flow.used and not query.is_thinned(parent):
        together = (query.flow.listed, *(a.reads for a in query.flow.aggregates if a.counts_repeats))
        if any(child in reads and parent in reads for reads in together):
            return (
                f"its condition on {listed(sorted(bounds))}, so a row meets several of `{parent.table.name}`"
            )
    return ""


def _extras(query: Query, join: Join) -> tuple[set[str], set[str]]:
    """Of a join's whole condition, in lower case: the compared columns inside a function, and the others."""
    try:
        columns = list(parse(join.on, query.knowledge.catalog.dialect).find_all(exp.Column))
    except UnreadableSql:
        return set(), set()
    compared = {name.lower() for name in (*join.columns, *join.to_columns)}
    inside = {c.name.lower() for c in columns if not isinstance(c.parent, exp.EQ | exp.Paren)}
    return inside & compared, {column.name.lower() for column in columns} - compared


def _are_connected(reads: tuple[Read, Read], links: list[_QueryJoin]) -> bool:
    """Between tables that known joins connect already, a further equality is a filter."""
    neighbours = defaultdict(set)
    for one, other in (link.reads for link in links):
        neighbours[one].add(other)
        neighbours[other].add(one)
    return reads[1] in reachable([reads[0]], neighbours.__getitem__)


def _has_other_conditions(query: Query, link: _QueryJoin) -> bool:
    """Such as an equality of computed values, which may be the real join."""
    return any(
        {one.read for one in condition.value.fields} >= set(link.reads)
        and not (condition.sides and all(side.origin for side in condition.sides))
        and isinstance(condition.node, exp.EQ | exp.Or)
        for condition in query.conditions_of(link.reads[0])
    )


def _is_unlikely(query: Query, pair: _Pair, link: _QueryJoin) -> bool:
    """Not every true join is known, so something must speak against this one."""
    if any(not one.declared or one.kind.has_day for one in pair):
        return False
    one, other = sorted(pair, key=lambda each: _is_key(query, each))
    if _with_ancestors(query, one) & _with_ancestors(query, other):
        return False  # as where two children of one parent meet
    if _have_the_same_texts(query, one, other):
        return False
    is_same_attribute = words(one.column)[-1:] == words(other.column)[-1:]
    if is_same_attribute and not any(_identifies(query, each) for each in pair):
        return False  # as in matching customers and suppliers by their country
    if known := link.known:
        return not (_may_refer_to(query, one, other, known) or _may_refer_to(query, other, one, known))
    if one.column.lower() == other.column.lower() and one.column.lower() not in _REFERENCE_WORDS:
        return False
    if _is_key(query, one):  # then both are, and a table that extends another has no more rows than it
        rows = [query.knowledge.profile(each.read.table).rows for each in pair]
        return rows[0] != rows[1] and not _is_derived(query, pair) and _are_of_two_things(query, pair)
    mean_other_things = _surely_refers(query, one) and (_has_parent(query, other) or _is_key(query, other))
    return mean_other_things and not _is_derived(query, pair)


def _have_the_same_texts(query: Query, *columns: ReadColumn) -> bool:
    """By their first and last. Those of two counters agree by chance."""
    ranges = {(figures.low or "", figures.high) for figures in map(query.figures, columns)}
    is_text = all(one.read.table.by_name[one.column].kind is Kind.TEXT for one in columns)
    return is_text and len(ranges) == 1 and any(map(str.isalpha, ranges.pop()[0]))


def _may_refer_to(query: Query, one: ReadColumn, other: ReadColumn, known: list[Join]) -> bool:
    """Whether a column such as `approved_by` may be a reference that has gone unnoticed."""
    if _has_parent(query, one) or _is_key(query, one) or _REFERENCE_WORDS.isdisjoint(words(one.column)[-1:]):
        return False
    targets = {(join.to_table, join.to_columns) for join in known}
    if _is_key(query, other) or (other.read.table.ref, (other.column,)) in targets:
        return True
    # Two references may meet. A column that hardly repeats is rather a look-alike of its table's key.
    repeats = query.knowledge.rows_per_value(one.read.table, one.column) or 2
    return _has_parent(query, other) and repeats > 1.5


def _with_ancestors(query: Query, one: ReadColumn) -> set[tuple[TableRef, str]]:
    """The column, and those that it refers to, directly or through others."""

    def parents(column: tuple[TableRef, str]) -> Iterator[tuple[TableRef, str]]:
        if table := query.knowledge.catalog.by_ref.get(column[0]):
            for join in query.knowledge.joins_from(table):
                pairs = zip(join.columns, join.to_columns, strict=True)
                yield from ((join.to_table, to) for name, to in pairs if name == column[1])

    return set(reachable([(one.read.table.ref, one.column)], parents))


def _has_parent(query: Query, one: ReadColumn) -> bool:
    return len(_with_ancestors(query, one)) > 1


def _surely_refers(query: Query, one: ReadColumn) -> bool:
    """A guess from a handful of values speaks against no other join."""
    is_varied = (query.figures(one).distinct or 0) >= _FEWEST_VALUES
    joins = (join for join in query.knowledge.joins_from(one.read.table) if one.column in join.columns)
    return any(is_varied or join.origin is not Origin.DATA for join in joins)


def _is_key(query: Query, one: ReadColumn) -> bool:
    """Where none was measured, as in another tool's bundle, `id` is taken for it."""
    key = query.knowledge.profile(one.read.table).key
    return key == (one.column,) if key else one.column.lower() == "id"


def _identifies(query: Query, one: ReadColumn) -> bool:
    """Whether the column names a row, of its own table or of another."""
    is_unique = (one.column,) in query.knowledge.keys(one.read.table)
    return is_unique or _has_parent(query, one) or words(one.column)[-1:] == ("id",)


def _are_of_two_things(query: Query, pair: _Pair) -> bool:
    """Of two keys: each is a counter, or is what other columns refer to."""

    def is_referred_to(one: ReadColumn) -> bool:
        joins = query.knowledge.joins.get(one.read.table.ref, ())
        return any((join.to_table, join.to_columns) == (one.read.table.ref, (one.column,)) for join in joins)

    are_counters = all(one.kind is Kind.INTEGER for one in pair)
    return are_counters or all(map(is_referred_to, pair))


def _is_derived(query: Query, pair: _Pair) -> bool:
    """Whether a table may repeat another's rows: a view, a copy, or one with a related name."""
    one, other = (each.read for each in pair)
    names = [singular_words(each.read.table.name) for each in pair]
    if any(name & singular_words(each.column) for each, name in zip(pair, names[::-1], strict=True)):
        return True
    is_copy = any(trap.kind is TrapKind.COPY for read in (one, other) for trap in query.traps_of(read))
    return is_copy or bool(names[0] & names[1]) or any(read.table.is_view for read in (one, other))


def _known_way(query: Query, link: _QueryJoin) -> str:
    if link.known:
        return _use(query, link.known)
    return "The bundle knows no direct join of the two: go through other tables."


def _use(query: Query, joins: list[Join]) -> str:
    def shown(join: Join) -> str:
        match = None if join.match is None else f"{int(join.match * 100)}% match"
        figures = join.cardinality, match, join.origin.basis
        return f"`{on_clause(join, query.knowledge.catalog)}` ({', '.join(filter(None, figures))})"

    return f"Join on {' or '.join(map(shown, joins[:3]))}."
