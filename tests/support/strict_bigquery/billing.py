"""On-demand prices: the fields that a query reads, in the shards, partitions or blocks that it reads."""

from collections import defaultdict
from datetime import datetime, timedelta

from tests.support.strict_bigquery.judge import leaves, leaves_read, partition_column
from tests.support.strict_bigquery.scans import may_hold

MIB = 2**20
MINIMUM_BILL = 10 * MIB  # for each table
BLOCK = 2**30  # the least that a sample reads

_FIXED_SIZES = {"BOOLEAN": 1, "BOOL": 1, "NUMERIC": 16, "BIGNUMERIC": 32, "INTERVAL": 16, "RANGE": 16}
_PARTITION_IDS = {4: ("%Y", 366), 6: ("%Y%m", 31), 8: ("%Y%m%d", 1), 10: ("%Y%m%d%H", 1 / 24)}  # and days


def processed_bytes(query):
    """A field costs once in a statement, however often the statement reads it."""
    by_leaf = defaultdict(float)
    for scan in query.scans:
        table = query.tables[scan.table]
        weights, stored = _weights(table), _stored_bytes(scan, table)
        for leaf in leaves_read(scan, table["schema"]["fields"]):
            size = stored * weights[leaf] / sum(weights.values())
            by_leaf[scan.table, leaf] = max(by_leaf[scan.table, leaf], size)
    return round(sum(by_leaf.values()))


def billed_bytes(query):
    return max(-(-processed_bytes(query) // MIB) * MIB, MINIMUM_BILL * len(query.tables))


def _stored_bytes(scan, table):
    size = int(table.get("numBytes", 0))
    if "members" in table:
        conditions = scan.filters.get("_TABLE_SUFFIX", ())
        read = [s for s in table["members"] if all(may_hold(each, s, s) for each in conditions)]
        size = sum(int(table["members"][suffix].get("numBytes", 0)) for suffix in read)
    elif partitions := table.get("partitions"):
        conditions = scan.filters.get(partition_column(table), ())
        read = [p for p in partitions if all(may_hold(each, *_span(table, p)) for each in conditions)]
        size = size * len(read) / len(partitions)
    return size if scan.percent is None else max(min(size, BLOCK), size * scan.percent / 100)


def _span(table, partition):
    if by_range := table.get("rangePartitioning"):
        return int(partition), int(partition) + int(by_range["range"]["interval"]) - 1
    form, days = _PARTITION_IDS[len(partition)]
    start = datetime.strptime(partition, form)
    return start, start + timedelta(days, microseconds=-1)


def _weights(table):
    """How the table's bytes spread over its fields: as those of its rows do, or evenly without any."""
    fields = leaves(table["schema"]["fields"])
    sizes = {path: _size(table.get("rows", []), path, chain[-1]["type"]) for path, chain in fields.items()}
    return sizes if any(sizes.values()) else dict.fromkeys(fields, 1)


def _size(value, path, kind):
    if isinstance(value, list):
        return sum(_size(each, path, kind) for each in value)
    if value is None:
        return 0
    if path:
        return _size(value.get(path[0]), path[1:], kind)
    return 2 + len(str(value).encode()) if kind in ("STRING", "BYTES", "JSON") else _FIXED_SIZES.get(kind, 8)
