"""The analyzer's verdict on a query, and then BigQuery's own rules, which the analyzer does not know."""

import re
from collections import Counter
from dataclasses import dataclass

from tests.support.strict_bigquery.calls import Calls
from tests.support.strict_bigquery.googlesql import googlesql
from tests.support.strict_bigquery.rest import Refused, denied, not_found
from tests.support.strict_bigquery.scans import read_tree

PARTITIONS = ".INFORMATION_SCHEMA.PARTITIONS"
PROTECTIONS = ("policyTags", "dataPolicies", "dataPolicyList", "dataGovernanceTagsInfo")

_LONGEST_QUERY = 2**20
_PART = r"(?:`[^`]+`|[A-Za-z_][\w-]*\*?)"
_TOKEN = re.compile(rf"""--[^\n]*|/\*.*?\*/|'(?:\\.|[^'])*'|"(?:\\.|[^"])*"|{_PART}(?:\.{_PART})*""", re.S)
_NO_ALIAS = re.compile(
    r"\s*(?:$|[,);]|--|(?:WHERE|GROUP|ORDER|LIMIT|HAVING|QUALIFY|WINDOW|UNION|INTERSECT|EXCEPT|TABLESAMPLE"
    r"|JOIN|INNER|LEFT|RIGHT|FULL|CROSS|ON|USING|PIVOT|UNPIVOT)\b)",
    re.IGNORECASE,
)


@dataclass
class Query:
    sql: str  # with each view written out
    tables: dict  # the resources of all else that it names, by full name
    scans: list
    calls: Calls
    is_masked: bool = False  # it reads a protected field, as an account that may


def judge(sql, project, warehouse, location=None, may_read_protected=False):
    """The analyzed query, or `Refused`.

    `warehouse` has `tables_in(dataset)`, `table(name)`, `routine(name)`, `model(name)` and
    `location(dataset)`, which take full names.
    """
    if len(sql) > _LONGEST_QUERY:
        raise Refused("The query is too large. The maximum standard SQL query length is 1024.00K characters.")
    named, calls = {}, Calls(warehouse)
    expanded = _expand(sql, project, warehouse, named, calls)
    for name in named:
        dataset = name.removesuffix(PARTITIONS) if name.endswith(PARTITIONS) else name.rpartition(".")[0]
        location = location or warehouse.location(dataset)
        if warehouse.location(dataset).lower() != location.lower():
            raise not_found(f"Dataset {dataset} was not found in location {location}")
    tables = {name: table for name, table in named.items() if "view" not in table}
    reading = read_tree(googlesql().analyze(expanded, tables))
    for place in reading.misplaced_samples:
        raise Refused(f"Sampling of {place} is not supported.")
    times_read = Counter(scan.table for scan in reading.scans)
    for scan in reading.scans:
        if scan.percent is not None and times_read[scan.table] > 1:
            raise Refused(f"Sampling of table {scan.table} not supported: it is referenced more than once.")
        _judge_scan(scan, tables[scan.table])
    protected = [name for scan in reading.scans for name in _protected_in(scan, tables[scan.table])]
    if protected and not may_read_protected:
        raise denied(
            "BigQuery BigQuery: User has neither fine-grained reader nor masked get permission to get data "
            f"protected by policy tag on column {protected[0]}."
        )
    return Query(expanded, tables, reading.scans, calls, bool(protected))


def _judge_scan(scan, table):
    if table.get("refusal"):
        raise denied(table["refusal"])
    if scan.percent is not None and table.get("has_row_policy"):
        raise Refused(f"Sampling of table {scan.table} not supported: it has row-level security.")
    if (required := _required_filter(table)) and not any(scan.filters.get(name) for name in required):
        raise Refused(
            f"Cannot query over table '{scan.table}' without a filter over column(s) "
            f"{', '.join(map(repr, required))} that can be used for partition elimination"
        )


def _protected_in(scan, table):
    fields = table["schema"]["fields"]
    named = [(field["name"],) for field in fields if field["name"] in scan.named and _is_protected(field)]
    read = [path for path, chain in leaves_read(scan, fields).items() if any(map(_is_protected, chain))]
    return [".".join((scan.table, *path)) for path in named + read]


def _is_protected(field):
    return any(field.get(key) not in (None, [], {}, {"names": []}) for key in PROTECTIONS)


def partition_column(table):
    if (by_time := table.get("timePartitioning")) is not None:
        return by_time.get("field") or "_PARTITIONTIME"
    return table.get("rangePartitioning", {}).get("field")


def _required_filter(table):
    """The columns of which one must be filtered."""
    hive = table.get("externalDataConfiguration", {}).get("hivePartitioningOptions", {})
    if hive.get("requirePartitionFilter"):
        return hive["fields"]
    if not any(place.get("requirePartitionFilter") for place in (table, table.get("timePartitioning", {}))):
        return []
    column = partition_column(table)
    return [column, "_PARTITIONDATE"] if column == "_PARTITIONTIME" else [column]


def leaves(fields, path=(), chain=()):
    """Each field that holds values: its path, and the fields along it."""
    found = {}
    for field in fields:
        inner = (*path, field["name"]), (*chain, field)
        found |= leaves(field["fields"], *inner) if field.get("fields") else dict([inner])
    return found


def leaves_read(scan, fields):
    """BigQuery stores, bills and protects each leaf of a record by itself."""
    every, found = leaves(fields), {}
    by_name = {field["name"]: field for field in fields}
    for name, *positions in scan.read:
        if not (field := by_name.get(name)):
            continue  # a pseudo-column
        path = (name,)
        for position in positions:
            if position == "any" or not field.get("fields"):
                break
            field = field["fields"][position]
            path += (field["name"],)
        if positions[-1:] != ["any"] or not field.get("fields"):
            found |= {leaf: chain for leaf, chain in every.items() if leaf[: len(path)] == path}
    return found


def _expand(sql, project, warehouse, named, calls):
    sql = calls.written_out(sql, project)
    written = googlesql().table_names(sql)

    def replace(token):
        name = token[0].replace("`", "")
        if name not in written:
            return token[0]
        if "." not in name:
            raise Refused(f'Table "{name}" must be qualified with a dataset (e.g. dataset.table).', "invalid")
        if name.replace(PARTITIONS, ".PARTITIONS").count(".") == 1:
            name = f"{project}.{name}"
        table = named[name] = named.get(name) or _look_up(name, warehouse)
        alias = f" AS `{name.rpartition('.')[2]}`" if _NO_ALIAS.match(sql, token.end()) else ""
        if "view" not in table:
            return f"`{name}`{alias}"
        if table["view"].get("useLegacySql"):
            raise Refused(f"Cannot reference a legacy SQL view in a standard SQL query: {name}")
        query = table["view"]["query"].strip().removesuffix(";")
        return f"({_expand(query, name.rsplit('.', 2)[0], warehouse, named, calls)}\n){alias}"

    return _TOKEN.sub(replace, sql)


def _look_up(name, warehouse):
    if name.endswith(PARTITIONS):
        return _partitions(warehouse.tables_in(name.removesuffix(PARTITIONS)))
    table = _wildcard(name, warehouse) if name.endswith("*") else warehouse.table(name)
    pseudo = list(table.get("pseudo", ()))
    if partition_column(table) == "_PARTITIONTIME":
        pseudo.append({"name": "_PARTITIONTIME", "type": "TIMESTAMP"})
        pseudo.append({"name": "_PARTITIONDATE", "type": "DATE"})
    if "materializedView" in table:
        inputs = map(warehouse.table, googlesql().table_names(table["materializedView"]["query"]))
        for base in filter(_required_filter, inputs):
            table = {
                "timePartitioning": base.get("timePartitioning"),
                **table,
                "requirePartitionFilter": True,
            }
    return {**table, "pseudo": pseudo}


def _wildcard(name, warehouse):
    """All tables with the prefix, under the schema of the one that was created last."""
    dataset, _, prefix = name[:-1].rpartition(".")
    listed = {table["tableReference"]["tableId"]: table for table in warehouse.tables_in(dataset)}
    members = {each.removeprefix(prefix): table for each, table in listed.items() if each.startswith(prefix)}
    if not members:
        raise Refused(f"{name} does not match any table.", "invalid")
    for suffix, table in members.items():
        if table["type"] in ("VIEW", "MATERIALIZED_VIEW", "EXTERNAL"):
            kind = "EXTERNAL tables" if table["type"] == "EXTERNAL" else "Views"
            raise Refused(f"{kind} cannot be queried through prefix. First: {dataset}.{prefix}{suffix}.")
        if table.get("has_row_policy"):
            raise Refused("Wildcard queries are not supported over tables with row access policies.")
    newest = max(members, key=lambda suffix: (int(members[suffix].get("creationTime", 0)), suffix))
    rows = [
        {**row, "_TABLE_SUFFIX": suffix} for suffix, each in members.items() for row in each.get("rows", ())
    ]
    pseudo = [{"name": "_TABLE_SUFFIX", "type": "STRING"}]
    return {**warehouse.table(name[:-1] + newest), "members": members, "rows": rows, "pseudo": pseudo}


def _partitions(tables):
    columns = {"table_name": "STRING", "partition_id": "STRING", "total_rows": "INTEGER"}
    return {
        "schema": {"fields": [{"name": name, "type": kind} for name, kind in columns.items()]},
        "rows": [
            {"table_name": table["tableReference"]["tableId"], "partition_id": partition, "total_rows": 1}
            for table in tables
            for partition in table.get("partitions", ())
        ],
    }
