"""Generated people in many locales, under the names of `column_names.txt`."""

import random
import sqlite3
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass
from itertools import cycle
from pathlib import Path

from faker import Faker

from reference_agent.catalog.privacy import Privacy
from reference_agent.engines import SourceOptions, open_source
from reference_agent.evidence.profile.profiler import profile_table

LOCALES = (
    "en_US",
    "en_GB",
    "de_DE",
    "fr_FR",
    "es_ES",
    "pt_BR",
    "it_IT",
    "nl_NL",
    "pl_PL",
    "ru_RU",
    "ja_JP",
    "zh_CN",
)
SEED = 13

_WORDS = ("basic", "plus", "premium", "legacy", "other")
# By what a column holds: its SQL type, and how to make one value.
_MAKERS: dict[str, tuple[str, Callable[[Faker], object]]] = {
    "first_name": ("TEXT", lambda fake: fake.first_name()),
    "last_name": ("TEXT", lambda fake: fake.last_name()),
    "name": ("TEXT", lambda fake: fake.name()),
    "user_name": ("TEXT", lambda fake: fake.user_name()),
    "email": ("TEXT", lambda fake: fake.email()),
    "phone": ("TEXT", lambda fake: fake.phone_number()),
    "digits": ("BIGINT", lambda fake: fake.random_int(6 * 10**9, 10**10 - 1)),
    "street": ("TEXT", lambda fake: fake.street_address()),
    "postcode": ("TEXT", lambda fake: fake.postcode()),
    "birth": ("DATE", lambda fake: fake.date_of_birth()),
    "national_id": ("TEXT", lambda fake: fake.ssn()),
    "account": ("TEXT", lambda fake: fake.numerify("#########")),
    "secret": ("TEXT", lambda fake: fake.password()),
    "ip": ("TEXT", lambda fake: fake.ipv4()),
    "plate": ("TEXT", lambda fake: fake.license_plate()),
    "word": ("TEXT", lambda fake: fake.random_element(_WORDS)),
    "number": ("BIGINT", lambda fake: fake.random_int(0, 5000)),
    "date": ("DATE", lambda fake: fake.date_this_decade()),
    "flag": ("BOOLEAN", lambda fake: fake.boolean()),
    "yes_no": ("TEXT", lambda fake: fake.random_element("YN")),
    "section": ("TEXT", lambda fake: fake.numerify("%.%.%.%")),
    "code": (
        "TEXT",
        lambda fake: fake.numerify(fake.random_element(("%########", "AB-######", "978##########"))),
    ),
}


@dataclass(frozen=True)
class Case:
    table: str
    column: str
    holds: str
    is_personal: bool

    @property
    def type(self) -> str:
        return _MAKERS[self.holds][0]

    def values(self, fake: Faker, count: int) -> list[object]:
        return [_MAKERS[self.holds][1](fake) for _ in range(count)]


def cases() -> tuple[list[Case], list[Case]]:
    """The two thirds that the rules were tuned on, and the third that was set aside."""
    found = []
    for line in Path(__file__).with_name("column_names.txt").read_text(encoding="utf-8").splitlines():
        if line.startswith(("+", "-")):
            holds, _, names = line[2:].partition(" = ")
            for name in names.split(" | "):
                table, _, column = name.rpartition(":")
                found.append(Case(table or "records", column, holds, line[0] == "+"))
    random.Random(SEED).shuffle(found)
    third = len(found) // 3
    return found[third:], found[:third]


def fakers() -> list[Faker]:
    made = [Faker(locale) for locale in LOCALES]
    for fake in made:
        fake.seed_instance(SEED)
    return made


def withheld(chosen: list[Case], folder: Path, rows: int = 24) -> set[Case]:
    """Each case is profiled alone in its table, in one locale, so that no neighbour gives it away."""
    found = set()
    for place, (case, fake) in enumerate(zip(chosen, cycle(fakers()), strict=False)):
        with closing(sqlite3.connect(path := folder / f"{place}.sqlite", isolation_level=None)) as connection:
            connection.execute("PRAGMA synchronous = OFF")
            connection.execute(f'CREATE TABLE "{case.table}" ("{case.column}" {case.type})')
            values = [(str(value),) for value in case.values(fake, rows)]
            connection.executemany(f'INSERT INTO "{case.table}" VALUES (?)', values)
        with closing(open_source("sqlite", SourceOptions(str(path)))) as source:
            catalog = source.read_catalog()
            if profile_table(source, catalog, catalog.tables[0], Privacy()).columns[case.column].private:
                found.add(case)
    return found
