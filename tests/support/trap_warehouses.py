"""Generated warehouses with planted traps, and near misses that look like them.

house = warehouse("clinic")
house.save(folder / "clinic.duckdb")  # or .sqlite
house.sql("SELECT SUM({events.amount}) FROM {events}")  # by role, so one query serves every subject
house.planted  # {table: [Trap, …]}, with an empty list for each clean table
"""

import random
import re
import sqlite3
from contextlib import closing
from dataclasses import dataclass, field, replace
from datetime import UTC, date, datetime, timedelta
from statistics import mean

from reference_agent.catalog.traps import Trap, TrapKind
from tests.support.trap_names import NAMES, TOTAL_LABELS

SUBJECTS = tuple(NAMES)
_PAYMENT = "id:int event:int at:time amount:money method:text"
# By the role of a table, the roles and types of its columns.
TYPES = {
    "parties": "id:int segment:text country:text since:date attribute:bool deleted:time",
    "items": "id:int category:text price:money weight:float attribute:bool",
    "events": "id:int party:int at:time status:text amount:money currency:text converted:money done:time",
    "lines": "id:int event:int item:int quantity:int price:money amount:money total:money",
    "history": "id:int party:int level:text start:date end:date",
    "stays": "id:int party:int start:date end:date amount:money",
    "periods": "id:int party:int start:date end:date amount:money",
    "stock": "day:date item:int amount:int",
    "flow": "day:date item:int amount:int price:money",
    "report": "month:date label:text amount:money count:int",
    "plain_report": "month:date label:text count:int",
    "payments": _PAYMENT,
    "backup": _PAYMENT,
    "slice": _PAYMENT,
    "loads": "id:int event:int at:time amount:money reason:text",
    "survey": "id:int item:int score:int figure:int closed:date",
    "readings": "id:int at:time degrees:int trend:int price:int",
    "clicks": "id:int at:int day:text channel:text device:int",
    "rates": "day:date currency:text rate:float",
    "sheet": "label:text count:int size:float",
    "imports": "id:int code:text figure:text measure:int serial:text",
}
_SQL_TYPES = {
    "int": "BIGINT",
    "text": "TEXT",
    "date": "DATE",
    "time": "TIMESTAMP",
    "bool": "BOOLEAN",
    "money": "NUMERIC(12, 2)",
    "float": "DOUBLE PRECISION",
}
_START = datetime(2023, 1, 1)
_NEVER = date(9999, 12, 31)
_RATES = {"EUR": 1.0, "GBP": 0.85, "JPY": 160.0}
_PARTIES, _ITEMS, _EVENTS = 120, 20, 300


@dataclass
class Warehouse:
    subject: str
    rows: dict = field(default_factory=dict)  # by the role of a table
    types: dict = field(default_factory=dict)  # by the role of a table, then of a column
    traps: dict = field(default_factory=dict)  # by the role of a table

    def name(self, role):
        """What `events` or `events.amount` is called here."""
        table, _, column = role.partition(".")
        name, columns = NAMES[self.subject][table]
        return columns[list(self.types[table]).index(column)] if column else name

    def sql(self, template):
        return re.sub(r"\{([\w.]+)\}", lambda match: self.name(match[1]), template)

    @property
    def planted(self):
        return {self.name(role): self.traps.get(role, []) for role in self.rows}

    def statements(self, table=str, column=str, types=None):
        """CREATE and INSERT for each table. `table` and `column` spell a name for an engine."""
        for role, rows in self.rows.items():
            name, columns = NAMES[self.subject][role]
            declared = ((_SQL_TYPES | (types or {}))[kind] for kind in self.types[role].values())
            listed = ", ".join(f"{column(c)} {kind}" for c, kind in zip(columns, declared, strict=True))
            yield f"CREATE TABLE {table(name)} ({listed})"
            values = ", ".join(f"({', '.join(map(_literal, row))})" for row in rows)
            yield f"INSERT INTO {table(name)} VALUES {values}"

    def save(self, path):
        """As SQLite or DuckDB, by the path's suffix."""
        import duckdb

        is_duckdb = path.suffix == ".duckdb"
        with closing(duckdb.connect(str(path)) if is_duckdb else sqlite3.connect(path)) as connection:
            for statement in self.statements(column='"{}"'.format):
                connection.execute(statement)
            connection.commit()
        return path

    def plant(self, role, kind, columns="", **more):
        """Columns are given by role. The trap holds what the query rules need, as a detector would say it."""

        def named(roles):
            return tuple(self.name(f"{role}.{column}") for column in roles.split())

        for key in more.keys() & {"key", "amounts"}:
            more[key] = named(more[key])
        for key in more.keys() & {"filter", "of"}:
            more[key] = self.sql(more[key])
        trap = replace(Trap(TrapKind(kind), named(columns), **more), evidence="Planted.")
        self.traps.setdefault(role, []).append(trap)


def warehouse(subject, seed=0):
    house, chance = Warehouse(subject), random.Random(f"{subject} {seed}")
    house.types = {role: dict(each.split(":") for each in text.split()) for role, text in TYPES.items()}
    for build in (_parties, _sales, _intervals, _panels, _reports, _payments, _figures, _clicks, _sheets):
        build(house, chance, SUBJECTS.index(subject))
    return house


def _literal(value):
    if value is None or isinstance(value, bool):
        return {None: "NULL", True: "TRUE", False: "FALSE"}[value]
    return str(value) if isinstance(value, int | float) else f"'{value}'"


def _moment(chance, days=540):
    return _START + timedelta(seconds=chance.randrange(days * 86_400))


def _day(number):
    return _START.date() + timedelta(days=number)


def _parties(house, chance, style):
    """Near miss: a rare attribute beside the mark of deletion."""
    mark, live, gone, test = [
        ("time", None, None, "IS NULL"),
        ("text", "N", "Y", "= 'N'"),
        ("time", None, None, "IS NULL"),
        ("bool", False, True, "IS NOT TRUE"),
        ("time", None, None, "IS NULL"),
    ][style]
    house.types["parties"]["deleted"] = mark
    countries = ["Germany"] * 8 + ["France"] * 6 + ["Spain"] * 4 + ["germany", "GERMANY ", "france"]
    house.rows["parties"] = [
        (
            number,
            chance.choice(["retail", "trade", "public"]),
            countries[number % len(countries)],
            _day(-chance.randrange(900)),
            chance.random() < 0.1,
            (gone or _moment(chance)) if number % 9 == 0 else live,
        )
        for number in range(1, _PARTIES + 1)
    ]
    house.plant("parties", "soft-delete", "deleted", filter=f"{{parties.deleted}} {test}")
    spellings = (("Germany", "GERMANY ", "germany"), ("France", "france"))
    house.plant("parties", "variants", "country", spellings=spellings)


def _sales(house, chance, style):
    """Near misses: a converted amount, a time that is often null, and an item's price on each line."""
    prices = {item: chance.randrange(200, 9000) / 100 for item in range(1, _ITEMS + 1)}
    house.rows["items"] = [
        (item, chance.choice("ABCD"), price, chance.randrange(5, 900) / 10, item % 7 == 0)
        for item, price in prices.items()
    ]
    events, lines = house.rows.setdefault("events", []), house.rows.setdefault("lines", [])
    for event, at in enumerate(sorted(_moment(chance) for _ in range(_EVENTS)), 1001):
        bought = [(item, chance.randint(1, 5)) for item in chance.sample(list(prices), chance.randint(1, 4))]
        total = round(sum(prices[item] * quantity for item, quantity in bought), 2)
        for item, quantity in bought:
            amount = round(prices[item] * quantity, 2)
            lines.append((len(lines) + 1, event, item, quantity, prices[item], amount, total))
        currency, status = chance.choice(list(_RATES)), chance.choice(["open", "done", "done", "cancelled"])
        done = at + timedelta(hours=chance.randint(2, 90)) if status == "done" else None
        local = round(total * _RATES[currency], 2)
        events.append((event, chance.randint(1, _PARTIES), at, status, local, currency, total, done))
    house.plant("events", "mixed-units", "amount currency", amounts="amount", values=tuple(_RATES))
    house.plant("lines", "repeated-amount", "total event", amounts="total", key="event", of="{events}")


def _intervals(house, chance, style):
    """Near misses: real durations, some still running, and billing periods that follow each other."""
    open_end, step = (_NEVER if style % 2 else None), style // 2 % 2
    history, stays, periods = (house.rows.setdefault(role, []) for role in ("history", "stays", "periods"))
    for party in range(1, _PARTIES + 1):
        starts = sorted(chance.sample(range(0, 500, 5), chance.choice([1, 1, 2, 3, 4])))
        for start, following in zip(starts, [*starts[1:], None], strict=True):
            end = _day(following - step) if following else open_end
            history.append((len(history) + 1, party, chance.choice(["low", "mid", "high"]), _day(start), end))
        day = chance.randrange(60)
        for left in reversed(range(chance.randint(1, 4))):
            length = chance.randint(1, 20)
            end = None if not left and chance.random() < 0.6 else _day(day + length)
            stays.append((len(stays) + 1, party, _day(day), end, length * 12.5))
            day += length + chance.randint(1, 90)
        for month in range(chance.randint(1, 5)):
            ends = _day(party + 30 * month), _day(party + 30 * month + 30)
            periods.append((len(periods) + 1, party, *ends, chance.randrange(900, 9000) / 100))
    current = f"{{history.end}} = '{_NEVER}'" if open_end else "{history.end} IS NULL"
    house.plant("history", "versions", "start end", key="party", filter=current)
    if open_end:
        nulled = house.sql(f"NULLIF({{history.end}}, '{_NEVER}')")
        house.plant("history", "placeholder", "end", values=(str(_NEVER),), expression=nulled)


def _panels(house, chance, style):
    """Near misses: a flow on the same grid as the stock, and exchange rates, which drift as a stock does."""
    stock, flow, rates = (house.rows.setdefault(role, []) for role in ("stock", "flow", "rates"))
    levels = {item: chance.randint(200, 900) for item in range(1, _ITEMS + 1)}
    drifting = dict(_RATES)
    for day in range(30):
        for item, _, price, *_ in house.rows["items"]:
            levels[item] = max(0, levels[item] + chance.randint(-20, 20))
            stock.append((_day(day), item, levels[item]))
            flow.append((_day(day), item, chance.randint(item, 3 * item + 5) * (1 + (day % 7 > 4)), price))
        for currency in drifting:
            drifting[currency] *= chance.uniform(0.99, 1.01)
            rates.append((_day(day), currency, round(drifting[currency], 5)))
    latest = "{stock.day} = (SELECT MAX({stock.day}) FROM {stock})"
    house.plant("stock", "snapshot", "day amount", amounts="amount", key="item", filter=latest)


def _reports(house, chance, style):
    """Near miss: a real category that is called `All`."""
    total = TOTAL_LABELS[house.subject]
    report, plain = house.rows.setdefault("report", []), house.rows.setdefault("plain_report", [])
    for month in (date(2023 + number // 12, number % 12 + 1, 1) for number in range(18)):
        parts = [
            (month, label, chance.randrange(10**5, 10**6) / 100, chance.randint(20, 200))
            for label in ("N1", "S2", "E3", "W4")
        ]
        report += [*parts, (month, total, round(sum(p[2] for p in parts), 2), sum(p[3] for p in parts))]
        plain += [(month, label, chance.randint(50, 900)) for label in ("All", "Adults", "Teens", "Children")]
    details = f"{{report.label}} <> '{total}'" if total else "{report.label} IS NOT NULL"
    values = (total,) if total else ()
    house.plant(
        "report", "rollup", "label amount count", amounts="amount count", values=values, filter=details
    )


def _payments(house, chance, style):
    """Near miss: an earlier year's rows, under the same columns and numbers."""

    def rows(count, labels, years_ago=0):
        times = sorted(_moment(chance) - timedelta(days=365 * years_ago) for _ in range(count))
        return [
            (
                n,
                1001 + chance.randrange(_EVENTS),
                at,
                chance.randrange(500, 50_000) / 100,
                chance.choice(labels),
            )
            for n, at in enumerate(times, 1)
        ]

    payments = house.rows["payments"] = rows(280, ["card", "cash", "transfer"])
    house.rows["backup"] = payments[: 200 if style % 2 else None]
    house.rows["slice"] = rows(150, ["card", "cash", "transfer"], years_ago=4)
    house.plant("backup", "copy", of="{payments}")
    loads = rows(150, ["late", "broken", "other"])
    house.rows["loads"] = loads + loads[60:75]
    house.plant("loads", "duplicates", "id", key="id")


def _figures(house, chance, style):
    """Near misses: -1 as a real temperature and a real trend, and 999 as a real price."""
    none, far = [-1, 999, -999, 9999, -1][style], [date(1900, 1, 1), _NEVER][style % 2]
    house.rows["survey"] = [
        (
            number,
            chance.randint(1, _ITEMS),
            chance.randint(1, 5),
            none if number % 11 == 0 else chance.randint(18, 120),
            far if number % 6 == 0 else _day(chance.randrange(500)),
        )
        for number in range(1, 251)
    ]
    house.plant("survey", "placeholder", "figure", values=(str(none),), filter=f"{{survey.figure}} <> {none}")
    house.plant("survey", "placeholder", "closed", values=(str(far),), filter=f"{{survey.closed}} <> '{far}'")
    house.rows["readings"] = [
        (
            number,
            _moment(chance),
            max(-1, round(chance.triangular(-2, 12, 5))),
            chance.choice([-1, 0, 1]),
            chance.choice([49, 99, 199, 499, 999]),
        )
        for number in range(1, 301)
    ]


def _clicks(house, chance, style):
    """Near miss: an identifier with as many digits as a time in seconds."""
    unit, scale = [("seconds", 1), ("milliseconds", 1000)][style % 2]
    shown, pattern = [("DD/MM/YYYY", "%d/%m/%Y"), ("MM/DD/YYYY", "%m/%d/%Y"), ("YYYYMMDD", "%Y%m%d")][
        style % 3
    ]
    house.rows["clicks"] = [
        (
            number,
            int(at.replace(tzinfo=UTC).timestamp()) * scale,
            at.strftime(pattern),
            chance.choice(["web", "app", "phone"]),
            chance.randrange(1_500_000_000, 1_700_000_000),
        )
        for number, at in enumerate(sorted(_moment(chance) for _ in range(300)), 1)
    ]
    house.plant("clicks", "encoded-time", "at", encoding=f"epoch {unit}")
    house.plant("clicks", "encoded-time", "day", encoding=shown)


def _sheets(house, chance, style):
    """Near miss: serial numbers as text, which are no figures."""
    details = [(f"Site {n}", chance.randint(3, 90), chance.randrange(500, 9000) / 10) for n in range(40)]
    _, counts, sizes = zip(*details, strict=True)
    summaries = [("Max", max(counts), max(sizes)), ("Mean", round(mean(counts)), round(mean(sizes), 1))]
    house.rows["sheet"] = details + summaries
    kept = "{sheet.label} NOT IN ('Max', 'Mean')"
    house.plant(
        "sheet", "rollup", "label count size", amounts="count size", values=("Max", "Mean"), filter=kept
    )

    def figure(number):
        value = chance.randrange(100, 9_000_000)
        return f"{value:,}" if style % 2 else "M" if number % 7 == 0 else str(value / 100)

    house.rows["imports"] = [
        (
            number,
            " " * (number % 3 == 0) + f"K{chance.randrange(900)}",
            figure(number),
            chance.randint(150, 200) if number % 5 else 0,
            str(chance.randrange(10**6, 10**8)),
        )
        for number in range(1, 201)
    ]
    house.plant("imports", "padded", "code")
    house.plant("imports", "number-as-text", "figure")
    house.plant("imports", "placeholder", "measure", values=("0",), filter="{imports.measure} <> 0")
