"""A PostgreSQL database."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property

from sqlglot import TokenType

from reference_agent.catalog import Catalog, Column, Dataset, ForeignKey, Kind, Table, TableKind, TableRef
from reference_agent.engines.datasets import (
    catalog_of,
    choose_schemas,
    refuse_empty_default,
    refuse_more_datasets,
)
from reference_agent.engines.declarations import uri_part, view_inputs
from reference_agent.engines.history import OWN_MARK, LoggedQuery
from reference_agent.engines.postgres.dialect import DIALECT
from reference_agent.engines.postgres.history import read_statements
from reference_agent.engines.postgres.row_security import RESTRICTED
from reference_agent.engines.protocol import QueryError, Row, Source, SourceOptions
from reference_agent.engines.statements import tokens_of
from reference_agent.engines.unbilled import Pool, UnbilledSource, too_slow
from reference_agent.errors import UsageError

try:
    import psycopg
    from psycopg.abc import AdaptContext, Buffer
    from psycopg.adapt import Loader
    from psycopg.conninfo import conninfo_to_dict, make_conninfo
    from psycopg.types.datetime import DateLoader, TimestampLoader, TimestamptzLoader
except ImportError:
    raise UsageError(
        "--source postgres needs the postgres extra. In a clone of this project, run: "
        "pip install '.[postgres]'"
    ) from None

URL_FORM = "postgresql://user@host:5432/database"
CONNECTION_DEFAULTS = {"connect_timeout": "10", "fallback_application_name": "reference-agent"}
# Only a volatile function can read a file or have an effect. These few are volatile, and do neither.
HARMLESS_FUNCTIONS = {"random", "clock_timestamp", "timeofday", "gen_random_uuid", "system", "bernoulli"}

TABLE_KINDS: dict[str, TableKind] = {"v": "view", "m": "materialized view", "f": "external table"}
TYPE_NAMES = {
    Kind.TEXT: "text varchar bpchar char name citext enum",
    Kind.INTEGER: "int2 int4 int8 oid",
    Kind.NUMBER: "numeric float4 float8",
    Kind.BOOLEAN: "bool",
    Kind.DATE: "date",
    Kind.TIMESTAMP: "timestamp timestamptz",
    Kind.TIME: "time timetz",
    Kind.UUID: "uuid",
    Kind.BYTES: "bytea",
}
KIND_BY_TYPE = {name: kind for kind, names in TYPE_NAMES.items() for name in names.split()}

TABLES = """
SELECT oid, relname, relkind, coalesce(obj_description(oid, 'pg_class'), ''),
       CASE WHEN relkind IN ('v', 'm') THEN pg_get_viewdef(oid, true) ELSE '' END
FROM pg_class WHERE relnamespace = {schema} AND relkind IN ('r', 'p', 'v', 'm', 'f') AND NOT relispartition
"""
COLUMNS = """
SELECT attrelid, attname, format_type(atttypid, atttypmod), atttypid, attnotnull,
       coalesce(col_description(attrelid, attnum), ''),
       has_any_column_privilege(attrelid, 'SELECT') AND NOT has_column_privilege(attrelid, attnum, 'SELECT')
FROM pg_attribute JOIN pg_class ON pg_class.oid = attrelid
WHERE relnamespace = {schema} AND relkind IN ('r', 'p', 'v', 'm', 'f') AND NOT relispartition
  AND attnum > 0 AND NOT attisdropped
ORDER BY attrelid, attnum
"""
# For each type: its name, the base type of a domain, and the element type of a true array.
TYPES = """
SELECT t.oid, CASE t.typtype WHEN 'e' THEN 'enum' ELSE t.typname::text END, t.typbasetype, element.oid
FROM pg_type t LEFT JOIN pg_type element ON element.typarray = t.oid
"""
# Keys declared on the partitions alone, a habit from before PostgreSQL 11, are their parent's.
KEYS = """
SELECT coalesce(pg_partition_root(conrelid)::oid, conrelid),
       (SELECT CASE WHEN relnamespace = {schema} THEN relname ELSE nspname || '.' || relname END
        FROM pg_class parent JOIN pg_namespace ON pg_namespace.oid = relnamespace
        WHERE parent.oid = coalesce(pg_partition_root(confrelid)::oid, confrelid)),
       ARRAY(SELECT attname::text FROM unnest(conkey) WITH ORDINALITY AS k(number, place)
             JOIN pg_attribute ON (attrelid, attnum) = (conrelid, number) ORDER BY place),
       ARRAY(SELECT attname::text FROM unnest(confkey) WITH ORDINALITY AS k(number, place)
             JOIN pg_attribute ON (attrelid, attnum) = (confrelid, number) ORDER BY place),
       to_jsonb(pg_constraint) ->> 'conperiod' = 'true'  -- a column from PostgreSQL 18 on
FROM pg_constraint JOIN pg_class ON pg_class.oid = conrelid
WHERE connamespace = {schema} AND (contype = 'f' OR (contype = 'p' AND NOT relispartition))
ORDER BY conname, relname
"""
INPUTS = """
SELECT DISTINCT ev_class, CASE WHEN relnamespace = {schema} THEN relname ELSE nspname || '.' || relname END
FROM pg_rewrite JOIN pg_depend ON classid = 'pg_rewrite'::regclass AND objid = pg_rewrite.oid
JOIN pg_class ON refclassid = 'pg_class'::regclass AND refobjid = pg_class.oid AND refobjid != ev_class
JOIN pg_namespace ON pg_namespace.oid = relnamespace
WHERE rulename = '_RETURN'
"""
SCHEMAS_IN_USE = """
SELECT DISTINCT nspname FROM pg_class JOIN pg_namespace ON pg_namespace.oid = relnamespace
WHERE relkind IN ('r', 'p', 'v', 'm', 'f')
"""
FUNCTIONS = """
SELECT lower(proname), string_agg(pg_get_functiondef(pg_proc.oid), ' ')
FROM pg_proc JOIN pg_language ON pg_language.oid = prolang
WHERE prokind = 'f' AND lanname NOT IN ('c', 'internal')
  AND pronamespace NOT IN ('pg_catalog'::regnamespace, 'information_schema'::regnamespace)
GROUP BY 1
"""


def connect(options: SourceOptions) -> Source:
    refuse_more_datasets(options)
    return PostgresSource(options)


class PostgresSource(UnbilledSource):
    dialect = DIALECT

    def __init__(self, options: SourceOptions) -> None:
        self._settings = parse_url(options.dataset)
        self._options = options
        self._restricted: set[str] = set()  # the resources under row-level security
        self._pool = Pool(self._open, lambda connection: connection.cancel_safe(timeout=1))
        try:
            with self._pool.lend() as connection:
                self._host, self._database = connection.info.host, connection.info.dbname
        except psycopg.Error as error:
            cause = " ".join(str(error).splitlines()[0].split())
            raise UsageError(
                f"Cannot connect to PostgreSQL: {cause}. Check the URL's host, database, user and password."
            ) from None

    def read_catalog(self) -> Catalog:
        host = "localhost" if self._host.startswith(("/", "@")) else self._host  # a socket's folder
        database = f"postgresql://{f'[{host}]' if ':' in host else host}/{uri_part(self._database)}"
        try:
            listed = self.query("SELECT nspname, oid, obj_description(oid, 'pg_namespace') FROM pg_namespace")
            schemas = {name: (oid, comment) for name, oid, comment in listed}
            datasets = []
            for name, is_asked_for in choose_schemas(
                self._options, "public", schemas, database, _is_system
            ).items():
                oid, comment = schemas.get(name, (0, None))
                resource = f"{database}/{uri_part(name)}"
                dataset = Dataset(
                    name=self._database if name == "public" else f"{self._database}.{name}",
                    resource=resource,
                    tables=tuple(
                        sorted(self._read_tables(oid, name, resource), key=lambda table: table.name)
                    ),
                    qualifier=(name,),
                    description="" if comment in (None, "standard public schema") else comment,
                    is_asked_for=is_asked_for,
                )
                datasets.append(dataset)
            in_use = [name for (name,) in self.query(SCHEMAS_IN_USE) if not _is_system(name)]
            routines: dict[str, str] = dict(self.query(FUNCTIONS))
        except QueryError as error:
            raise UsageError(f"Cannot read PostgreSQL's catalog: {error}. Check the user's rights.") from None
        refuse_empty_default(self._options, datasets, in_use)
        return replace(catalog_of(DIALECT, datasets, self._options), routines=routines)

    def history(self, projects: Sequence[str]) -> Iterator[LoggedQuery]:
        return read_statements(self.query)

    def hides_rows(self, table: Table, relation: str) -> bool:
        return table.resource in self._restricted

    def close(self) -> None:
        self._pool.close()

    def _read_tables(self, schema: int, schema_name: str, resource: str) -> list[Table]:
        columns = self._read_columns(schema)
        inputs = defaultdict(list)
        for oid, name in self.query(INPUTS.format(schema=schema)):
            inputs[oid].append(name)
        tables = {
            oid: Table(
                name=name,
                sql_name=self.dialect.dotted((schema_name, name)),
                resource=f"{resource}#{uri_part(name)}",
                columns=tuple(columns[oid]),
                kind=TABLE_KINDS.get(kind, "table"),
                description=comment,
                view_sql=(view_sql or "").strip().removesuffix(";"),
                inputs=tuple(sorted(inputs[oid])) or self._catalog_inputs(view_sql, schema_name),
            )
            for oid, name, kind, comment, view_sql in self.query(TABLES.format(schema=schema))
        }
        for oid, parent, names, to_names, has_period in self.query(KEYS.format(schema=schema)):
            if oid in tables and not parent:
                tables[oid] = replace(tables[oid], primary_key=tuple(names))
            elif oid in tables and has_period:
                caveat = (
                    f"A temporal foreign key refers to {parent}: join on equal {', '.join(names[:-1])}"
                    f" where {names[-1]} overlaps (&&) its {to_names[-1]}. Equal periods are not required."
                )
                tables[oid] = replace(tables[oid], caveats=(*tables[oid].caveats, caveat))
            elif oid in tables:
                keys = (
                    *tables[oid].foreign_keys,
                    ForeignKey(tuple(names), parent, tuple(to_names)),
                )
                tables[oid] = replace(tables[oid], foreign_keys=tuple(dict.fromkeys(keys)))
        restricted = self.query(RESTRICTED.format(schema=schema))
        self._restricted |= {tables[oid].resource for (oid,) in restricted if oid in tables}
        return list(tables.values())

    def _catalog_inputs(self, view_sql: str | None, schema: str) -> tuple[TableRef, ...]:
        """PostgreSQL records no dependency on its own catalog, so only the view's text tells."""
        return view_inputs(view_sql, self.dialect, schema, {}) if view_sql else ()

    def _read_columns(self, schema: int) -> dict[int, list[Column]]:
        types = {row[0]: row[1:] for row in self.query(TYPES)}
        columns = defaultdict(list)
        listed = self.query(COLUMNS.format(schema=schema))
        for table, name, shown, type_id, required, comment, is_denied in listed:
            type_name, base, element = types[type_id]
            repeated = False
            while base or element:
                repeated = repeated or bool(element)
                type_name, base, element = types[base or element]
            kind = KIND_BY_TYPE.get(type_name, Kind.OTHER)
            columns[table].append(Column((name,), shown, kind, repeated, required, comment, is_denied))
        return columns

    def _open(self) -> psycopg.Connection[Row]:
        connection = open_connection(self._settings)
        connection.read_only = True
        for name, loader in (
            ("date", DateLoader),
            ("timestamp", TimestampLoader),
            ("timestamptz", TimestamptzLoader),
        ):
            connection.adapters.register_loader(name, _lenient(loader))
        return connection

    @contextmanager
    def _transaction(self, seconds: float) -> Iterator[psycopg.Connection[Row]]:
        """Read-only, and always rolled back. Local settings also work through a connection pooler."""
        try:
            with self._pool.lend() as connection:
                connection.execute(
                    f"SET LOCAL statement_timeout = {int(seconds * 1000)}; SET LOCAL TimeZone = 'UTC'; "
                    "SET LOCAL DateStyle = ISO; SET LOCAL synchronize_seqscans = off; SET LOCAL jit = off"
                )
                yield connection
                connection.rollback()
        except psycopg.errors.QueryCanceled as error:
            raise too_slow(seconds) from error
        except psycopg.Error as error:
            raise QueryError(error.diag.message_primary or str(error)) from error

    def _run(self, sql: str, seconds: float) -> list[Row]:
        with self._transaction(seconds) as connection:
            return connection.execute(f"{sql}\n{OWN_MARK}").fetchall()

    def _count_untrusted(self, sql: str, seconds: float) -> int:
        tokens = tokens_of(sql, self.dialect)
        marks = [token.token_type for token in tokens]
        for at, token in enumerate(tokens[:-1]):
            # PostgreSQL also calls a function that is written like a field: `(argument).function`.
            as_field = marks[at - 2 : at] == [TokenType.R_PAREN, TokenType.DOT]
            is_call = as_field or marks[at + 1] == TokenType.L_PAREN
            if is_call and token.text.lower() in self._volatile_functions:
                raise QueryError(f"The function {token.text} is not allowed. Read only the source's tables.")
        with self._transaction(seconds) as connection:
            if (
                connection.info.parameter_status("is_superuser") == "on"
                and connection.info.server_version >= 140000
            ):
                connection.execute("SET LOCAL temp_file_limit = '2GB'; SET LOCAL ROLE pg_read_all_data")
            # Binary results need the extended protocol, which takes only one statement.
            counting = f"WITH _rows AS MATERIALIZED ({sql}) SELECT count(*) FROM _rows {OWN_MARK}"
            return int(connection.execute(counting, binary=True).fetchall()[0][0])

    @cached_property
    def _volatile_functions(self) -> set[str]:
        rows = self.query("SELECT lower(proname) FROM pg_proc WHERE provolatile = 'v'")
        return {name for (name,) in rows} - HARMLESS_FUNCTIONS


def _is_system(schema: str) -> bool:
    return schema.startswith("pg_") or schema == "information_schema"


def open_connection(settings: dict[str, str]) -> psycopg.Connection[Row]:
    settings = {**CONNECTION_DEFAULTS, **settings, "client_encoding": "utf8"}
    return psycopg.connect(make_conninfo(**settings), prepare_threshold=None)


def parse_url(url: str) -> dict[str, str]:
    """The parser's own messages quote the URL, and a misread password would show up as a host or a name."""
    try:
        settings = {key: str(value) for key, value in conninfo_to_dict(url).items()}
    except (psycopg.Error, UnicodeError):
        settings = None
    if settings is None or any("@" in settings.get(key, "") for key in ("host", "port", "dbname")):
        raise UsageError(
            f"--dataset must be a URL like {URL_FORM}. "
            "Percent-encode special characters in a password, or put it in PGPASSWORD."
        )
    return settings


def _lenient(loader: type[Loader]) -> type[Loader]:
    """Python has no `infinity` and no year before 1, so such a date comes as text."""

    class Lenient(Loader):
        def __init__(self, oid: int, context: AdaptContext | None = None) -> None:
            self._strict = loader(oid, context)

        def load(self, data: Buffer) -> object:
            try:
                return self._strict.load(data)
            except psycopg.DataError:
                return bytes(data).decode()

    return Lenient
