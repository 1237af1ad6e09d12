"""Whatever a table holds, the detectors' SQL runs, and so does the SQL that they advise."""

import random

import pytest

from tests.support.trap_trials import traps_of

NAMES = (
    *("id", "order_id", "select", "%", "é 1", 'a"b', "_t", "_rows", "deleted", "del_dt", "valid_from", "to"),
    *("amount", "currency", "unit", "stock", "day", "time", "total", "birth_date", "loaded_at", "日付"),
)
DAYS = [f"'2024-0{month}-1{day}'" for month in (1, 2, 3) for day in range(4)]
POOLS = {
    "BIGINT": (
        ["0", "1"],
        ["-1", "3", "4", "5", "999"],
        ["0", "20240101", "20240102", "20240301", "99991231"],
        ["1700000000", "1710000000", "1720000000", "-1"],
        ["9223372036854775807", "-9223372036854775807", "7"],
        [str(number) for number in range(30)],
    ),
    "DOUBLE": (
        ["1e308", "-1e308", "0", "1"],
        ["-999.9", "1.5", "2.25", "1e-9"],
        ["0.1", "0.7", "99.99", "5"],
    ),
    "TEXT": (
        ["'ALL'", "'it''s'", "'It''s '", "''", "'a\\b'"],
        ["'EUR'", "'usd'", "'USD'"],
        ["'kg'", "'lb'", "'N/A'"],
        ["'Y'", "'N'"],
        ["'31/12/2020'", "'01/02/2021'", "'2020-02-30'", "'soon'"],
        [*DAYS, "'9999-12-31'", "''"],
        [f"'K-{number:03}'" for number in range(30)],
    ),
    "DATE": (DAYS, [*DAYS, "'0001-01-01'", "'9999-12-31'"], [*DAYS, "'infinity'"]),
    "TIMESTAMP": (DAYS, [*DAYS, "'1970-01-01'"]),
    "BOOLEAN": (["TRUE", "FALSE"],),
}


def odd_tables(seed, count):
    dice = random.Random(seed)
    for number in range(count):
        kinds = {name: dice.choice(list(POOLS)) for name in dice.sample(NAMES, dice.randint(1, 7))}
        pools = [[*dice.choice(POOLS[kind]), *dice.choice([[], [], ["NULL"] * 5])] for kind in kinds.values()]
        columns = ", ".join('"{}" {}'.format(name.replace('"', '""'), kind) for name, kind in kinds.items())
        rows = (", ".join(map(dice.choice, pools)) for _ in range(dice.choice([1, 6, 40, 120])))
        yield f"CREATE TABLE t{number} ({columns})"
        yield f"INSERT INTO t{number} VALUES ({'), ('.join(rows)})"
        if number % 9 == 0:
            yield f"CREATE TABLE t{number}_old AS SELECT * FROM t{number}"


@pytest.mark.parametrize(
    ("engine", "count"), [("sqlite", 80), pytest.param("duckdb", 30, marks=pytest.mark.slow)]
)
def test_odd_tables_break_no_detector(database_on, engine, count):
    source, catalog = database_on(engine, *odd_tables(0, count))
    found = traps_of(source, catalog)
    assert len({trap.kind for traps in found.values() for trap in traps}) >= 4
    for name, traps in found.items():
        for trap in traps:
            source.query(f"SELECT {trap.expression or 1} FROM {name} WHERE {trap.filter or 'TRUE'}")
