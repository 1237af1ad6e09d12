"""What a query reads, by the analyzer's tree: which tables, which fields, and under which filters."""

from collections import defaultdict
from dataclasses import dataclass, field
from itertools import chain

from tests.support.strict_bigquery.values import plain

_FLIPPED = {"$less": "$greater", "$less_or_equal": "$greater_or_equal"}
_FLIPPED |= {after: before for before, after in _FLIPPED.items()}


class Node:
    """A resolved node without its wrappers, and with the fields of its parent classes."""

    def __init__(self, message):
        while message.DESCRIPTOR.name.startswith("Any"):
            message = getattr(message, message.WhichOneof("node"))
        self.kind = message.DESCRIPTOR.name.removeprefix("Resolved").removesuffix("Proto")
        self.fields, self.children = {}, []
        self._read(message)

    def _read(self, message):
        for descriptor, value in message.ListFields():
            name = descriptor.message_type.name if descriptor.message_type else ""
            if descriptor.name == "parent":
                self._read(value)
            elif "Resolved" in name and name != "ResolvedColumnProto":
                nodes = [Node(each) for each in (value if descriptor.is_repeated else [value])]
                self.fields[descriptor.name] = nodes if descriptor.is_repeated else nodes[0]
                self.children += nodes
            else:
                self.fields[descriptor.name] = value

    def __getitem__(self, name):
        return self.fields.get(name, [])

    @property
    def function(self):
        return self["function"].name.rpartition(":")[2] if self["function"] else ""

    def walk(self):
        yield self
        for child in self.children:
            yield from child.walk()


@dataclass
class Scan:
    table: str
    named: set[str]  # the columns that the query names, with `*` too
    read: set[tuple]  # those that reach its result, each with the positions of any fields within it
    filters: dict[str, list[Node]]  # by column: the conditions on nothing but that column
    percent: float | None = None  # if it is sampled


@dataclass
class Reading:
    scans: list[Scan] = field(default_factory=list)  # a CTE counts as often as it is used
    misplaced_samples: list[str] = field(default_factory=list)


def read_tree(statement):
    return _Reader(Node(statement)).reading


class _Reader:
    def __init__(self, root):
        self.reading = Reading()
        nodes = list(root.walk())
        self._ctes = {n["with_query_name"]: n["with_subquery"] for n in nodes if n.kind == "WithEntry"}
        self._origins = defaultdict(list)  # a column's id -> the expressions or columns that give its value
        self._needed = defaultdict(set)  # a column's id -> the paths into it that are used
        for node in nodes:
            self._note_origins(node)
        for node in nodes:
            self._note_needs(node)
        self._visit(root, [])

    def _note_origins(self, node):
        pairs = []
        if node.kind == "ComputedColumn":
            pairs = [(node["column"], node["expr"])]
        elif node.kind == "ArrayScan":
            pairs = zip(node["element_column_list"], node["array_expr_list"], strict=True)
        elif node.kind == "WithRefScan":
            pairs = zip(node["column_list"], self._ctes[node["with_query_name"]]["column_list"], strict=True)
        elif node.kind == "SetOperationScan":
            branches = [item["output_column_list"] for item in node["input_item_list"]]
            pairs = chain(*(zip(node["column_list"], each, strict=True) for each in branches))
        for column, origin in pairs:
            self._origins[column.column_id].append(origin)

    def _note_needs(self, node):
        """Results, filters, groups and orders need their columns. A select list alone needs none."""
        if node.kind == "OutputColumn":
            self._need(node["column"])
        if node.kind == "ArrayScan":
            self._need(node["element_column_list"][0], ("any",))
        if node.kind == "SetOperationScan" and node["op_type"]:  # all but UNION ALL compare whole rows
            for column in node["column_list"]:
                self._need(column)
        for name in ("filter_expr", "join_expr", "group_by_list", "order_by_item_list"):
            for each in node[name] if isinstance(node[name], list) else [node[name]]:
                self._need(each)
        if node.kind in ("WindowPartitioning", "AnalyticFunctionCall"):
            self._need(node)

    def _need(self, what, path=()):
        if not isinstance(what, Node):
            if path not in self._needed[what.column_id]:
                self._needed[what.column_id].add(path)
                for origin in self._origins[what.column_id]:
                    self._need(origin, path)
        elif what.kind == "ColumnRef":
            self._need(what["column"], path)
        elif what.kind == "GetStructField":
            self._need(what["expr"], (what["field_idx"] or 0, *path))
        elif what.kind == "MakeStruct" and path:
            self._need(what["field_list"][0 if path[0] == "any" else path[0]], path[1:])
        elif what.kind == "SubqueryExpr":
            for each in [*what["subquery"]["column_list"], *filter(None, [what["in_expr"]])]:
                self._need(each, path)
        else:
            for child in what.children:
                self._need(child)

    def _visit(self, node, conditions, percent=None, is_within_in=False):
        if node.kind == "TableScan":
            self.reading.scans.append(self._scan(node, conditions, percent))
            return
        children = node.children
        if node.kind == "SampleScan":
            percent = plain(node["size"]["value"].value)
            if node["input_scan"].kind != "TableScan":
                self.reading.misplaced_samples.append("a view, a subquery or an array")
            if is_within_in:
                self.reading.misplaced_samples.append("a table within IN")
        elif node.kind == "WithScan":
            children = [node["query"]]
        elif node.kind == "WithRefScan":
            children = [self._ctes[node["with_query_name"]]]
        elif node.kind == "SubqueryExpr":
            conditions, is_within_in = [], is_within_in or bool(node["in_expr"])
        elif node.kind == "LimitOffsetScan":
            conditions = []
        elif condition := node["filter_expr"] or node["join_expr"]:
            conditions = [*conditions, *_conjuncts(condition)]
        for child in children:
            self._visit(child, conditions, percent, is_within_in)

    def _scan(self, node, conditions, percent):
        names = {column.column_id: column.name for column in node["column_list"]}
        filters = defaultdict(list)
        for condition in conditions:
            columns = [each["column"] for each in condition.walk() if each.kind == "ColumnRef"]
            is_constant = all(each.kind != "SubqueryExpr" for each in condition.walk())
            if columns and is_constant:
                for number in names.keys() & set.intersection(*map(self._aliases, columns)):
                    filters[names[number]].append(condition)
        read = {(name, *path) for number, name in names.items() for path in self._needed[number]}
        return Scan(node["table"].name, set(names.values()), read, filters, percent)

    def _aliases(self, column):
        """The ids of the columns whose values this one passes on unchanged."""
        found = {column.column_id}
        for origin in self._origins[column.column_id]:
            if not isinstance(origin, Node):
                found |= self._aliases(origin)
            elif origin.kind == "ColumnRef":
                found |= self._aliases(origin["column"])
        return found


def _conjuncts(condition):
    if condition.function != "$and":
        return [condition]
    return [part for each in condition["argument_list"] for part in _conjuncts(each)]


def may_hold(condition, first, last):
    """Whether a condition on one column can hold for a value from `first` to `last`. In doubt it can."""
    name, arguments = condition.function, condition["argument_list"]
    if name in ("$and", "$or"):
        return (all if name == "$and" else any)(may_hold(each, first, last) for each in arguments)
    if name == "$is_null":
        return False
    if len(arguments) == 2 and arguments[0].kind == "Literal":
        name, arguments = _FLIPPED.get(name, name), arguments[::-1]
    if not arguments or arguments[0].kind != "ColumnRef" or any(a.kind != "Literal" for a in arguments[1:]):
        return True
    bounds = [plain(each["value"].value) for each in arguments[1:]]
    match name:
        case "$equal" | "$in":
            return any(first <= bound <= last for bound in bounds)
        case "$between":
            return bounds[0] <= last and first <= bounds[1]
        case "$greater":
            return last > bounds[0]
        case "$greater_or_equal":
            return last >= bounds[0]
        case "$less":
            return first < bounds[0]
        case "$less_or_equal":
            return first <= bounds[0]
    return True
