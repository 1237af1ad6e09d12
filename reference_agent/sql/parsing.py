"""Checks of untrusted SQL that need a dataset's schemas and no engine."""

import re
from collections.abc import Iterator
from itertools import accumulate

import sqlglot
from sqlglot import TokenType, exp
from sqlglot.errors import ParseError, SqlglotError

from reference_agent.catalog import Catalog, Dialect, Profile, Table, TableRef
from reference_agent.sql.partitions import required_conditions
from reference_agent.sql.resolution import Resolution

MAX_CHARACTERS = 20_000
MAX_NESTING = 20  # of brackets

_ONE_QUERY = "Write exactly one read-only SELECT query."

_BRACKETS = {TokenType.L_PAREN: 1, TokenType.L_BRACKET: 1, TokenType.R_PAREN: -1, TokenType.R_BRACKET: -1}
_WRITES = (
    exp.DML,
    exp.DDL,
    exp.Command,
    exp.Drop,
    exp.Alter,
    exp.Into,
    exp.Lock,
    exp.Describe,
    exp.Summarize,
)
_ROW_GENERATORS = re.compile(
    r"unnest|explode|(exploding_)?generate_(series|subscripts)|range"
    r"|string_to_table|regexp_(split_to_table|matches)"
    r"|jsonb?_(each|tree|array_elements|object_keys|to_record|to_recordset|path_query)(_text)?"
    r"|aclexplode|pg_(options_to_table|partition_tree|partition_ancestors)"
)
# The engine's lock-down is the real barrier. This list gives a clear reason, and serves where no engine is.
_REACHES_OUTSIDE = re.compile(
    r"read_\w+|\w+_scan|parquet_\w+|sniff_csv|getenv|query|query_table|json_execute_serialized_sql|write_log"
    r"|readfile|writefile|edit|load_extension|fts3_tokenizer|external_\w+|sleep\w*|(next|set)val|set_config"
    r"|setseed|dblink\w*|lo_\w+|lo(read|write)|\w+_to_xml\w*|ts_stat|txid_current|brin_\w+|gin_clean\w+"
    r"|pg_(?!get_|typeof|size_|\w+_size$|\w+_is_visible|has_role|describe_|encoding_|options_|partition_)\w+"
)


class UnreadableSql(Exception):
    """The text is not one query."""

    def __init__(self, message: str, remedy: str = _ONE_QUERY, line: int = 1) -> None:
        super().__init__(f"{message} {remedy}")
        self.message, self.remedy, self.line = message, remedy, line


def too_deep() -> UnreadableSql:
    return UnreadableSql("The query is nested too deeply.", "Write a simpler one.")


def static_problems(sql: str, catalog: Catalog) -> list[str]:
    """Why this is not one read-only query over the dataset's tables and columns."""
    try:
        return problems_of(*resolve(sql, catalog), catalog)
    except UnreadableSql as error:
        return [str(error)]


def problems_of(tree: exp.Query, names: Resolution, catalog: Catalog) -> list[str]:
    """`static_problems`, of a query that is resolved already."""
    effects = list(_effects(tree, catalog.dialect))
    unknown = names.unknown + names.system
    if not effects and not names.tables and not unknown:
        return ["The query reads no table. Select from a table of this dataset."]
    return list(dict.fromkeys(effects or [*unknown, *_bare_reserved_words(tree, catalog.dialect)]))


def unknown_names(sql: str, catalog: Catalog) -> list[str]:
    """A sentence for each table or column that the dataset certainly lacks."""
    try:
        return list(dict.fromkeys(resolve(sql, catalog)[1].unknown))
    except UnreadableSql:
        return []


def tables_in(sql: str, catalog: Catalog) -> set[TableRef]:
    """The names of the dataset's tables that the query reads."""
    try:
        return {table.ref for _, table in resolve(sql, catalog)[1].tables}
    except UnreadableSql:
        return set()


def unfenced(text: str) -> str:
    """SQL without the markdown fence that a model may put around it."""
    return re.sub(r"\A```\w*\n(.*)```\Z", r"\1", text.strip(), flags=re.DOTALL).strip()


def as_query(sql: str, table: Table, catalog: Catalog, profile: Profile | None) -> str:
    """A bare expression, such as a metric, as a query over `table`. A whole query is returned as it is."""
    sql = sql.strip().rstrip(";").rstrip()
    try:
        if isinstance(parse(sql, catalog.dialect).unnest(), exp.Query):
            return sql
    except UnreadableSql:
        if re.match(r"(select|with)\b", sql, re.IGNORECASE):
            return sql
    where = (profile and profile.example_filter) or " AND ".join(required_conditions(catalog, table))
    # The alias lets the expression say `table.column`, also where the full name is a quoted path.
    alias = f" AS {catalog.dialect.quote(table.name)}" if f"{table.name}." in sql else ""
    return f"SELECT {sql}\nFROM {table.sql_name}{alias}" + (f"\nWHERE {where}" if where else "")


def resolve(sql: str, catalog: Catalog) -> tuple[exp.Query, Resolution]:
    """The query's tree and what its names stand for. Raises `UnreadableSql`."""
    tree = parse(sql, catalog.dialect)
    if not isinstance(tree, exp.Query):
        raise UnreadableSql("This is not a query.")
    try:
        return tree, Resolution(tree, catalog)
    except RecursionError:
        raise too_deep() from None


def parse(sql: str, dialect: Dialect, longest: int = MAX_CHARACTERS) -> exp.Expr:
    if len(sql) > longest:
        raise UnreadableSql(f"The query is longer than {longest:,} characters.", "Write a shorter one.")
    if "\n<<<<<<< " in sql:  # even in a comment, it would make its document look half merged
        raise UnreadableSql("The SQL has a merge conflict's marker.", "Remove it.")
    reader = sqlglot.Dialect.get_or_raise(dialect.name)
    try:
        tokens = reader.tokenize(sql)
        while tokens and tokens[-1].token_type is TokenType.SEMICOLON:
            tokens.pop()
        kinds = [token.token_type for token in tokens]
        if not kinds or TokenType.SEMICOLON in kinds:
            raise UnreadableSql(f"This is {'more than one statement' if kinds else 'empty'}.")
        # sqlglot logs a statement that it cannot parse, so only queries and expressions reach it.
        if kinds[0] in reader.parser_class.STATEMENT_PARSERS or kinds[0] in reader.tokenizer_class.COMMANDS:
            raise UnreadableSql(f"{tokens[0].text.upper()} is not allowed.")
        if max(accumulate(_BRACKETS.get(kind, 0) for kind in kinds)) > MAX_NESTING:
            raise too_deep()
        (tree,) = reader.parser().parse(tokens, sql)
    except ParseError as error:
        if isinstance(error.__cause__, RecursionError):
            raise too_deep() from None
        where = "".join(f" near `{e['highlight']}` (line {e['line']})" for e in error.errors[:1])
        raise UnreadableSql(
            f"The SQL has a syntax error{where}.",
            f"Write it in the {dialect.name} dialect.",
            next((each["line"] for each in error.errors), 1),
        ) from None
    except (SqlglotError, AttributeError, IndexError, RecursionError, TypeError, ValueError):  # sqlglot's
        raise UnreadableSql("The SQL cannot be read.", "Check its quotes, comments and arguments.") from None
    if tree is None:
        raise UnreadableSql("This is empty.")
    return tree


def conjuncts(tree: exp.Expr) -> Iterator[exp.Expr]:
    """The tests that must all hold, in the order written. One with OR keeps its parentheses."""
    inner = tree.unnest()
    if isinstance(inner, exp.And):
        for test in inner.flatten(unnest=False):
            yield from conjuncts(test)
    else:
        yield tree if isinstance(inner, exp.Or) else inner


def _effects(tree: exp.Query, dialect: Dialect) -> Iterator[str]:
    for node in tree.walk():
        if isinstance(node, _WRITES):
            clause = "A locking clause" if isinstance(node, exp.Lock) else node.key.upper()
            yield f"{clause} is not allowed. {_ONE_QUERY}"
        elif isinstance(node, exp.Placeholder | exp.Parameter):
            yield "The query has a parameter. Write a literal value in its place."
        elif isinstance(node, exp.Func) and (name := _forbidden_function(node, dialect)):
            yield f"The function `{name}` is not allowed. Only read this dataset's tables."


def _forbidden_function(node: exp.Func, dialect: Dialect) -> str:
    name = (node.name if isinstance(node, exp.Anonymous) else node.sql_name()).lower()
    if node.arg_key == "this" and isinstance(node.parent, exp.Table | exp.Lateral):
        return "" if _ROW_GENERATORS.fullmatch(name) else name
    if dialect.builtin_namespaces and isinstance(node.parent, exp.Dot) and node.arg_key == "expression":
        namespace = node.parent.this.name  # a dataset's routine may be remote, and cost money
        return "" if namespace.lower() in dialect.builtin_namespaces else f"{namespace}.{name}"
    return name if _REACHES_OUTSIDE.fullmatch(name) else ""


def _bare_reserved_words(tree: exp.Query, dialect: Dialect) -> Iterator[str]:
    """An engine may refuse names that sqlglot accepts, except after a dot."""
    if dialect.reserved_unknown_to_sqlglot:
        for node in tree.find_all(exp.Column, exp.Alias):
            name = node.parts[0] if isinstance(node, exp.Column) else node.args["alias"]
            if not name.args.get("quoted") and name.name.lower() in dialect.reserved_unknown_to_sqlglot:
                yield f"`{name.name}` is a reserved word. Put it in backticks."
