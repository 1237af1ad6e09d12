"""A dataset's tables, views and shard families, from free metadata calls."""

import hashlib
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from urllib.parse import quote

from google.cloud import bigquery

from reference_agent.catalog import Column, ForeignKey, Kind, Partitioning, Table, TableKind, TableRef
from reference_agent.engines.bigquery.dialect import DIALECT
from reference_agent.engines.bigquery.service import Metadata, TableId, full_id
from reference_agent.engines.bigquery.shards import find_families, narrowing_digits
from reference_agent.engines.bigquery.views import inherited_filter
from reference_agent.engines.declarations import tables_read

CALLS_AT_ONCE = 16
SHARDS_TO_TOTAL = 400  # a longer family gets no totals, and only its newest shards are read
NEWEST_SHARDS = 7
NO_WILDCARD = (
    "The wildcard also matches a view or a table with other columns, so BigQuery may refuse it or take"
    " the wrong schema. Name single shards then."
)

TABLE_KINDS: dict[str | None, TableKind] = {
    "VIEW": "view",
    "MATERIALIZED_VIEW": "materialized view",
    "EXTERNAL": "external table",
}
TYPE_NAMES = {
    Kind.TEXT: "STRING",
    Kind.INTEGER: "INTEGER INT64",
    Kind.NUMBER: "FLOAT FLOAT64 NUMERIC BIGNUMERIC",
    Kind.BOOLEAN: "BOOLEAN BOOL",
    Kind.DATE: "DATE",
    Kind.TIMESTAMP: "TIMESTAMP DATETIME",
    Kind.TIME: "TIME",
    Kind.BYTES: "BYTES",
    Kind.RECORD: "RECORD STRUCT",
}
KIND_BY_TYPE = {name: kind for kind, names in TYPE_NAMES.items() for name in names.split()}


def dataset_url(project: str, dataset: str) -> str:
    return f"{DIALECT.resource_prefix}projects/{project}/datasets/{dataset}"


class TableReader:
    def __init__(self, project: str, dataset: str, types: dict[str, str | None], metadata: Metadata) -> None:
        """`types` holds the type of every table that the dataset lists."""
        self._project, self._dataset, self._types, self._metadata = project, dataset, types, metadata
        self._families = find_families(name for name, kind in types.items() if kind not in TABLE_KINDS)
        # Our name for each listed table. A family is named by its prefix, unless a table has that name.
        self._names = {name: name for name in types} | {
            prefix + suffix: prefix if prefix and prefix not in types else f"{prefix}*"
            for prefix, suffixes in self._families.items()
            for suffix in suffixes
        }
        self._members: dict[str, list[TableId]] = {}
        for listed, name in sorted(self._names.items()):
            self._members.setdefault(name, []).append(TableId(project, dataset, listed))
        self._versions: dict[str, str | None] = {}
        self._partitionings: dict[TableId, Partitioning | None] = {}

    def read(self) -> tuple[Table, ...]:
        pool = ThreadPoolExecutor(CALLS_AT_ONCE)
        try:
            wanted = [each for name in self._members for each in self._to_read(name)]
            list(pool.map(self._metadata.get, wanted))  # fills the cache
        finally:
            pool.shutdown(cancel_futures=True)  # so that Ctrl-C does not wait for all the others
        return tuple(self._describe(name) for name in sorted(self._members))

    def _to_read(self, name: str) -> list[TableId]:
        members = self._members[name]
        return members if len(members) <= SHARDS_TO_TOTAL else members[-NEWEST_SHARDS:]

    def _readable(self, name: str) -> list[bigquery.Table]:
        return [table for table in map(self._metadata.get, self._to_read(name)) if not isinstance(table, str)]

    def _describe(self, name: str) -> Table:
        newest = self._members[name][-1]
        prefix = name.removesuffix("*")
        dates = self._families[prefix] if newest.name != name else []
        digits = narrowing_digits(dates, self._misfits(prefix, newest)) if dates else ""
        identity = f"{prefix}*" if dates else newest.name
        spelled = newest._replace(name=f"{prefix}{digits or ''}*") if dates else newest
        table = Table(
            name=name,
            sql_name=f"`{spelled}`",
            resource=f"{dataset_url(self._project, self._dataset)}/tables/{quote(identity, safe='*')}",
            columns=(),
            kind=TABLE_KINDS.get(self._types[newest.name], "table"),
            shards=tuple(date.removeprefix(digits or "") for date in dates),
        )
        found = self._metadata.get(newest)
        if isinstance(found, str):
            return replace(table, problem=found)
        parts = self._readable(name)
        is_sized = table.kind in ("table", "materialized view") and len(parts) == len(self._members[name])
        # A new shard may lack the tags that the older ones were given.
        tagged = {c.name for part in parts for c in flatten(part.schema) if c.policy_tagged}
        key = found.table_constraints.primary_key if found.table_constraints else None
        return replace(
            table,
            columns=tuple(replace(c, policy_tagged=c.name in tagged) for c in flatten(found.schema)),
            description=found.description or "",
            labels=dict(sorted(found.labels.items())),
            rows=_total([part.num_rows for part in parts]) if is_sized else None,
            bytes=_total([part.num_bytes for part in parts]) if is_sized else None,
            data_version=self._version(name),
            primary_key=tuple(key.columns) if key else (),
            foreign_keys=tuple(self._foreign_keys(found)),
            partitioning=self._partitioning(newest),
            clustering=tuple(found.clustering_fields or ()),
            view_sql=found.view_query or found.mview_query or "",
            inputs=self._inputs(found),
            caveats=(*([NO_WILDCARD] if digits is None else []), *_caveats(found)),
        )

    def _misfits(self, prefix: str, newest: TableId) -> list[str]:
        """The suffixes of other tables that would break a family's wildcard, or lend it their schema."""
        ours = self._metadata.get(newest)
        misfits = []
        for members in self._members.values():
            if members[-1] != newest and members[-1].name.startswith(prefix):
                theirs = self._metadata.get(members[-1])
                if self._types[members[-1].name] in TABLE_KINDS or not _stands_in_for(theirs, ours):
                    misfits += [member.name.removeprefix(prefix) for member in members]
        return misfits

    def _our_name(self, table: TableId) -> str:
        """The name of the table or family here that an id or wildcard means, or else the full id."""
        if table[:2] != (self._project, self._dataset):
            return str(table)
        if table.name.endswith("*"):
            prefix = (
                table.name[:-1] if table.name[:-1] in self._families else table.name.rstrip("*0123456789")
            )
            if prefix in self._families:
                return self._names[prefix + self._families[prefix][-1]]
        return self._names.get(table.name, str(table))

    def _inputs(self, table: bigquery.Table) -> tuple[TableRef, ...]:
        if not (sql := table.view_query or table.mview_query):
            return ()
        read = (full_id(parts, self._project, self._dataset) for parts in tables_read(sql, DIALECT))
        return tuple(sorted({TableRef(self._our_name(each)) for each in read}))

    def _foreign_keys(self, table: bigquery.Table) -> Iterator[ForeignKey]:
        for key in (table.table_constraints and table.table_constraints.foreign_keys) or ():
            parent = key.referenced_table
            name = self._our_name(TableId(parent.project, parent.dataset_id, parent.table_id))
            own = tuple(each.referencing_column for each in key.column_references)
            theirs = tuple(each.referenced_column for each in key.column_references)
            yield ForeignKey(own, TableRef(name), theirs)

    def _version(self, name: str) -> str | None:
        if name not in self._versions:
            self._versions[name] = None  # also the answer for views that read each other in a circle
            parts = self._readable(name) if name in self._members else []
            if not parts or parts[-1].table_type == "EXTERNAL":
                return None
            inputs = [self._version(each) for each in self._inputs(parts[-1])]
            if parts[-1].table_type in TABLE_KINDS and not (inputs and all(inputs)):
                return None
            # Streamed rows change neither the time nor the count until they leave the buffer.
            marks = [
                (
                    self._metadata.rows_changed_at(part),
                    part.num_rows,
                    part.streaming_buffer and part.streaming_buffer.estimated_rows,
                )
                for part in parts
            ]
            state = [[list(map(str, mark)) for mark in marks], inputs, list(map(str, self._members[name]))]
            self._versions[name] = hashlib.sha256(str(state).encode()).hexdigest()[:16]
        return self._versions[name]

    def _partitioning(self, table_id: TableId) -> Partitioning | None:
        if table_id.name.endswith("*"):
            family = self._members.get(self._our_name(table_id))
            return self._partitioning(family[-1]) if family else None
        if table_id not in self._partitionings:
            self._partitionings[table_id] = None
            table = self._metadata.get(table_id)
            if not isinstance(table, str):
                is_view = table.view_query or table.mview_query
                inherited = inherited_filter(table, self._partitioning) if is_view else None
                self._partitionings[table_id] = inherited or _declared_partitioning(table)
        return self._partitionings[table_id]


def _declared_partitioning(table: bigquery.Table) -> Partitioning | None:
    required = bool(table.require_partition_filter)
    if by_time := table.time_partitioning:
        # Older tables hold the flag inside the partitioning, where the client's property warns.
        required = required or bool(by_time.to_api_repr().get("requirePartitionFilter"))
        return Partitioning(by_time.field or "_PARTITIONTIME", by_time.type_ or "DAY", required)
    if by_range := table.range_partitioning:
        return Partitioning(by_range.field, "RANGE", required)
    hive = table.to_api_repr().get("externalDataConfiguration", {}).get("hivePartitioningOptions", {})
    keys = [field for field in table.schema if field.name in hive.get("fields", ())]
    if keys and hive.get("requirePartitionFilter"):
        unit = {"INTEGER": "RANGE", "INT64": "RANGE", "STRING": "VALUE"}.get(keys[0].field_type, "DAY")
        return Partitioning(keys[0].name, unit, filter_required=True)
    return None


def _stands_in_for(other: bigquery.Table | str, shard: bigquery.Table | str) -> bool:
    """Whether a wildcard that takes the other table's schema still has all of the shard's columns."""
    if isinstance(other, str) or isinstance(shard, str):
        return isinstance(shard, str)
    theirs, ours = ({(c.path, c.type) for c in flatten(each.schema)} for each in (other, shard))
    layouts = [(_declared_partitioning(each), each.clustering_fields) for each in (other, shard)]
    return ours <= theirs and layouts[0] == layouts[1]


def _caveats(table: bigquery.Table) -> Iterator[str]:
    if table.view_use_legacy_sql:
        yield "The view is written in legacy SQL, so no GoogleSQL query can read it."
    external = table.to_api_repr().get("externalDataConfiguration", {})
    if external.get("sourceFormat") == "GOOGLE_SHEETS":
        yield "Its rows lie in a Google Sheet: a query needs credentials with the Drive scope."


def _is_protected(field: bigquery.SchemaField) -> bool:
    """Each of these denies the field to us, or masks its values."""
    declared = field.to_api_repr()
    return bool(
        (field.policy_tags and field.policy_tags.names)
        or declared.get("dataPolicies")
        or declared.get("dataPolicyList", {}).get("dataPolicies")
        or declared.get("dataGovernanceTagsInfo", {}).get("dataGovernanceTags")
    )


def flatten(fields: Sequence[bigquery.SchemaField], parent: tuple[str, ...] = ()) -> Iterator[Column]:
    for field in fields:
        repeated = field.mode == "REPEATED"
        column = Column(
            path=(*parent, field.name),
            type=f"ARRAY<{field.field_type}>" if repeated else field.field_type,
            kind=KIND_BY_TYPE.get(field.field_type, Kind.OTHER),
            repeated=repeated,
            required=field.mode == "REQUIRED",
            description=field.description or "",
            policy_tagged=_is_protected(field),
        )
        yield column
        yield from flatten(field.fields, column.path)


def _total(figures: list[int | None]) -> int | None:
    return None if None in figures else sum(figure or 0 for figure in figures)
