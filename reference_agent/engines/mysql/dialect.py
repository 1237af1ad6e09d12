"""The SQL that MySQL and MariaDB have in common."""

import re
from collections.abc import Sequence

from reference_agent.catalog import Column, Kind
from reference_agent.catalog.dialect import MYSQL_TIME_FIELDS, Dialect, respelled, word_set

_RESERVED = """
    accessible add analyze asensitive before bigint binary blob both by call cascade change char character
    column condition continue convert cume_dist current_role cursor database databases day_hour
    day_microsecond day_minute day_second dec decimal declare delayed delete delete_domain_id dense_rank
    deterministic distinctrow div do_domain_ids double dual each elseif empty enclosed escaped exists exit
    explain external first_value float float4 float8 force fulltext function general generated get grouping
    groups high_priority hour_microsecond hour_minute hour_second ignore ignore_domain_ids index infile inout
    insensitive int int1 int2 int3 int4 int8 integer io_after_gtids io_before_gtids iterate json_table key
    keys kill lag last_value lead leading leave library linear lines load localtime localtimestamp long
    longblob longtext loop low_priority manual master_bind master_demote_to_replica master_demote_to_slave
    master_ssl_verify_server_cert match maxvalue mediumblob mediumint mediumtext member middleint
    minute_microsecond minute_second mod modifies no_write_to_binlog nth_value ntile numeric of optimize
    optimizer_costs option optionally out outfile over page_checksum parallel parse_vcol_expr partition
    percent_rank portion precision procedure purge range rank read read_write reads real recursive
    ref_system_id release rename repeat replace require resignal restrict return row row_number rows schema
    schemas second_microsecond sensitive separator set sets show signal slow smallint spatial specific sql
    sql_big_result sql_buffer_result sql_cache sql_calc_found_rows sql_no_cache sql_small_result sqlexception
    sqlstate sqlwarning ssl starting stats_auto_recalc stats_persistent stats_sample_pages stored
    straight_join system terminated tinyblob tinyint tinytext trailing trigger undo unlock unsigned update
    usage use utc_date utc_time utc_timestamp varbinary varchar varcharacter varying vector virtual while
    write year_month zerofill
"""
_SEARCHED_CHARACTERS = 2000
_ESCAPES = str.maketrans({"\\": "\\\\", "'": "''", "\0": "\\0"})


class MySQL(Dialect):
    """Our sessions have a binary collation, which a cast to text takes on. So such text compares exactly."""

    name = "mysql"
    title = "MySQL (also for MariaDB)"
    engine = "MySQL"
    resource_prefix = "mysql://"
    default_schema = ""  # it is whatever database the connection names
    system_schemas = "information_schema|mysql|performance_schema|sys"
    reserved = Dialect.reserved | word_set(_RESERVED)
    implicit_columns = word_set("_rowid utc_date utc_time utc_timestamp")
    implicit_tables = "dual"
    nested_parts_see_aliases = True
    has_exact_table_names = compares_text_loosely = True
    nested_ctes_may_miss_outer = True  # MariaDB does, unlike MySQL
    numbers_enums = True
    text_type = "CHAR"
    real_type = "DOUBLE"
    enforces_lengths = True
    queries_at_once = 2

    @property
    def engine_title(self) -> str:
        return "MySQL or MariaDB"

    def quote(self, name: str) -> str:
        # A name such as `_utf8` or `_binary` would introduce a character set.
        return self.quoted(name) if re.match("_[a-z]{3}", name, re.IGNORECASE) else super().quote(name)

    def quoted(self, name: str) -> str:
        return "`" + name.replace("`", "``") + "`"

    def literal(self, text: str) -> str:
        return f"'{text.translate(_ESCAPES)}'"

    def column_as_text(self, sql: str, column: Column) -> str:
        return self.as_text(f"{sql} + 0" if column.kind is Kind.BOOLEAN else sql)  # a BIT casts to a byte

    def exactly(self, sql: str, column: Column) -> str:
        return self.as_text(sql) if column.kind is Kind.TEXT else sql

    def length(self, text: str) -> str:
        return f"CHAR_LENGTH({text})"

    def narrowed(self, sql: str, column: Column, characters: int) -> str:
        """MariaDB gives each group the room that the type allows, and so soon spills to disk."""
        is_wider = column.type not in ("enum", "set") and self.most_characters(column) > characters
        return f"LEFT({sql}, {characters})" if is_wider else sql

    def can_search(self, column: Column) -> bool:
        return column.kind is Kind.TEXT or column.type in ("json", "inet4", "inet6")

    def greatest_of_all(self, value: str) -> str:
        """MariaDB would read all rows again for each row's MAX."""
        return f"FIRST_VALUE({value}) OVER (ORDER BY {value} DESC)"

    def matches(self, text: str, pattern: str) -> str:
        return f"{text} REGEXP '{pattern}'"

    def may_match(self, value: str, text: str, pattern: str, globs: Sequence[str]) -> str:
        """MySQL fails a query whose search takes too many steps, so a long text's rest is only skimmed."""
        start = self.matches(f"LEFT({text}, {_SEARCHED_CHARACTERS})", pattern)
        return f"{start} OR LOCATE('@', {text}, {_SEARCHED_CHARACTERS}) > 0"

    def may_be_a_figure(self, text: str) -> str:
        return f"ASCII({text}) BETWEEN 45 AND 57"

    def is_finite(self, number: str) -> str:
        return ""

    def is_real_day(self, value: str) -> str:
        return f"MONTH({value}) > 0 AND DAY({value}) > 0"  # unlike 0000-00-00

    def month(self, value: str) -> str:
        return f"DATE_FORMAT({value}, '%Y-%m')"

    def period_start(self, time: str, grain: str) -> str:
        return {
            "day": f"DATE({time})",
            "week": f"DATE({time}) - INTERVAL WEEKDAY({time}) DAY",
            "month": f"DATE({time}) - INTERVAL (DAYOFMONTH({time}) - 1) DAY",
            "quarter": f"MAKEDATE(YEAR({time}), 1) + INTERVAL (QUARTER({time}) - 1) QUARTER",
            "year": f"MAKEDATE(YEAR({time}), 1)",
        }[grain]

    def as_dividend(self, sql: str) -> str:
        """A quotient of decimals has only four more digits."""
        return f"1e0 * {sql}"

    def as_time(self, text: str) -> str:
        return f"CAST({text} AS DATETIME)"

    def parse_time(self, text: str, pattern: str) -> str:
        return f"STR_TO_DATE({text}, '{respelled(pattern, MYSQL_TIME_FIELDS)}')"

    def to_epoch(self, time: str) -> str:
        return f"TIMESTAMPDIFF(SECOND, '1970-01-01', {time})"

    def from_epoch(self, seconds: str) -> str:
        return f"FROM_UNIXTIME({seconds})"


DIALECT = MySQL()
