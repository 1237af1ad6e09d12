"""Random questions on a trap warehouse, and their answers in plain Python over the cleaned rows.

Tables and columns go by their roles. A row also has its parents' cells, as in `row["parties.segment"]`.
"""

from collections import defaultdict
from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta
from statistics import mean

from tests.support.definitions import define

PARENTS = {
    "events": {"party": "parties"},
    "lines": {"event": "events", "item": "items"},
    "loads": {"event": "events"},
    "history": {"party": "parties"},
    "stock": {"item": "items"},
    "survey": {"item": "items"},
}


def total(column):
    return lambda rows: sum(values) if (values := cells(rows, column)) else None


def average(column):
    return lambda rows: mean(values) if (values := cells(rows, column)) else None


def cells(rows, column):
    return [row[column] for row in rows if row[column] is not None]


def once_for_each_event(rows):
    return sum({row["lines.event"]: row["lines.total"] for row in rows}.values()) if rows else None


@dataclass
class Metric:
    table: str
    measure: str
    answer: object
    filter: str = ""
    keeps: object = lambda row: True
    time: str = ""


METRICS = {
    "people": Metric("parties", "COUNT(*)", len, time="parties.since"),
    "income": Metric(
        "events",
        "SUM({events.converted})",
        total("events.converted"),
        "{events.status} <> 'cancelled'",
        lambda row: row["events.status"] != "cancelled",
        "events.at",
    ),
    "happenings": Metric("events", "COUNT(*)", len, time="events.at"),
    "buyers": Metric("events", "COUNT(DISTINCT {events.party})", lambda r: len({*cells(r, "events.party")})),
    "pieces": Metric("lines", "SUM({lines.quantity})", total("lines.quantity"), time="events.at"),
    "billed": Metric("lines", "SUM({lines.total})", once_for_each_event, time="events.at"),
    "pieces_a_line": Metric("lines", "SUM({lines.quantity}) / COUNT(*)", average("lines.quantity")),
    "loaded": Metric("loads", "SUM({loads.amount})", total("loads.amount"), time="loads.at"),
    "on_hand": Metric("stock", "SUM({stock.amount})", total("stock.amount"), time="stock.day"),
    "usual_figure": Metric("survey", "AVG({survey.figure})", average("survey.figure"), time="survey.closed"),
    "levels": Metric("history", "COUNT(*)", len),
    "reported": Metric("report", "SUM({report.count})", total("report.count"), time="report.month"),
    "taps": Metric("clicks", "COUNT(*)", len, time="clicks.at"),
}
FORMULAS = {
    "income_a_happening": ("income", "happenings"),
    "pieces_a_happening": ("pieces", "happenings"),
    "billed_a_piece": ("billed", "pieces"),
}
DIMENSIONS = [
    *("parties.segment", "parties.country", "parties.since:year", "items.category", "events.status"),
    *("events.at:month", "events.at:week", "events.at:quarter", "loads.reason", "history.level"),
    *("stock.day:week", "stock.day:day", "report.label", "survey.score", "time:month", "time:year"),
]
# The table, the SQL and the same in Python. Those with a name are segments.
CONDITIONS = {
    "in_trade": ("parties", "{parties.segment} = 'trade'", lambda row: row["parties.segment"] == "trade"),
    "unfinished": ("events", "{events.done} IS NULL", lambda row: row["events.done"] is None),
    "dear": (
        "items",
        "{items.price} > 40 OR {items.category} = 'A'",
        lambda row: row["items.price"] > 40 or row["items.category"] == "A",
    ),
    1: (
        "parties",
        "{parties}.{parties.country} = 'Germany'",
        lambda row: row["parties.country"] == "germany",
    ),
    2: ("stock", "{stock.day} < '2023-01-18'", lambda row: row["stock.day"] < date(2023, 1, 18)),
    3: (
        "events",
        "{events}.{events.currency} IN ('EUR', 'JPY')",
        lambda row: row["events.currency"] != "GBP",
    ),
}


def define_all(house, bundle):
    for name, metric in METRICS.items():
        time = metric.time and house.sql(f"{{{metric.time.partition('.')[0]}}}.{{{metric.time}}}")
        measure, condition = house.sql(metric.measure), house.sql(metric.filter)
        define(bundle, name, table=house.name(metric.table), measure=measure, filter=condition, time=time)
    for name, parts in FORMULAS.items():
        define(bundle, name.replace("_", "-"), formula=" / ".join(parts))
    for name, (table, sql, _) in CONDITIONS.items():
        if isinstance(name, str):
            define(bundle, name, table=house.name(table), filter=house.sql(sql))


def spelled(house, by, where):
    """A question's dimensions and conditions, in the warehouse's own names."""

    def named(dimension):
        column, colon, grain = dimension.partition(":")
        table = column.partition(".")[0]
        return dimension if column == "time" else f"{house.name(table)}.{house.name(column)}{colon}{grain}"

    return list(map(named, by)), [n if isinstance(n, str) else house.sql(CONDITIONS[n][1]) for n in where]


def within_reach(table):
    return {table}.union(*map(within_reach, PARENTS.get(table, {}).values()))


def cleaned(house):
    """By table. A row whose parent is gone has None for that parent's cells."""
    rows = {
        role: [{f"{role}.{c}": v for c, v in zip(house.types[role], row, strict=True)} for row in found]
        for role, found in house.rows.items()
    }
    rows["parties"] = [row for row in rows["parties"] if row["parties.id"] % 9]
    rows["history"] = [row for row in rows["history"] if row["history.end"] in (None, date(9999, 12, 31))]
    rows["report"] = [row for row in rows["report"] if row["report.label"] in ("N1", "S2", "E3", "W4")]
    rows["loads"] = list({row["loads.id"]: row for row in rows["loads"]}.values())
    for row in rows["parties"]:
        row["parties.country"] = row["parties.country"].strip().lower()
    for row in rows["survey"]:
        row["survey.figure"] = row["survey.figure"] if row["survey.id"] % 11 else None
        row["survey.closed"] = row["survey.closed"] if row["survey.id"] % 6 else None
    for row in rows["clicks"]:
        row["clicks.at"] = datetime.fromtimestamp(int(str(row["clicks.at"])[:10]), UTC)
    for table, parents in PARENTS.items():
        for column, parent in parents.items():
            by_id = {row[f"{parent}.id"]: row for row in rows[parent]}
            for row in rows[table]:
                row.update(by_id.get(row[f"{table}.{column}"]) or dict.fromkeys(rows[parent][0]))
    return rows


def question(chance):
    """Metrics, dimensions and conditions that go together."""
    every = [*METRICS, *FORMULAS]
    names = [chance.choice(every)]
    parts = [METRICS[part] for part in FORMULAS.get(names[0], names)]
    reach = set.intersection(*(within_reach(part.table) for part in parts))
    reach |= {"time"} if all(part.time for part in parts) else set()
    fitting = [each for each in DIMENSIONS if each.replace(":", ".").partition(".")[0] in reach]
    by = chance.sample(fitting, min(len(fitting), chance.choice([0, 1, 1, 2])))
    tests = [name for name, (table, *_) in CONDITIONS.items() if table in reach]
    where = chance.sample(tests, min(len(tests), chance.choice([0, 1, 2])))
    needed = {each.replace(":", ".").partition(".")[0] for each in by} | {CONDITIONS[n][0] for n in where}
    others = [
        name
        for name, metric in METRICS.items()
        if name not in names and needed <= within_reach(metric.table) | ({"time"} if metric.time else set())
    ]
    return names + chance.sample(others, min(len(others), chance.choice([0, 1, 3]))), by, where


def answer(rows, names, by, where):
    """By the dimensions' values, the metrics' values."""
    groups = {}
    for name in {part for each in names for part in FORMULAS.get(each, [each])}:
        metric, groups[name] = METRICS[name], defaultdict(list)
        for row in _counting(rows[metric.table], metric, by, where):
            groups[name][tuple(_cell(row, each, metric) for each in by)].append(row)

    def value(name, key):
        if name not in FORMULAS:
            return METRICS[name].answer(groups[name].get(key, []))
        above, below = (value(part, key) for part in FORMULAS[name])
        return above / below if above is not None and below else None

    keys = {key for found in groups.values() for key in found} if by else {()}
    return {key: [value(name, key) for name in names] for key in keys}


def _counting(rows, metric, by, where):
    for name in where:
        table, _, keeps = CONDITIONS[name]
        rows = [row for row in rows if row.get(f"{table}.id", 0) is not None and keeps(row)]
    if metric.table != "stock":
        return [row for row in rows if metric.keeps(row)]
    periods = [each for each in by if each.startswith(("stock.day", "time"))]
    last = {tuple(_cell(row, each, metric) for each in periods): row["stock.day"] for row in rows}
    return [row for row in rows if row["stock.day"] in last.values()]


def _cell(row, dimension, metric):
    column, _, grain = dimension.partition(":")
    value = row[metric.time if column == "time" else column]
    if not grain or value is None:
        return value if value is None else str(value)
    day = date(value.year, value.month, value.day)
    starts = {
        "day": day,
        "week": day - timedelta(day.weekday()),
        "month": day.replace(day=1),
        "quarter": date(day.year, day.month - (day.month - 1) % 3, 1),
        "year": date(day.year, 1, 1),
    }
    return str(starts[grain])
