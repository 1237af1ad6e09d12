import json
import random
from dataclasses import replace

import pytest
from faker import Faker

from reference_agent.catalog import Column, Kind, Profile, Reason, Table
from reference_agent.catalog.knowledge import Knowledge
from reference_agent.catalog.privacy import Privacy
from reference_agent.engines.protocol import QueryError
from reference_agent.evidence.privacy.columns import private_columns, safe_sample
from reference_agent.evidence.privacy.scrubbing import scrubbed
from reference_agent.evidence.privacy.values import holds_private_value
from reference_agent.evidence.profile.profiler import profile_table
from reference_agent.evidence.traps.starters import starter_query
from tests.support.people import cases, withheld
from tests.support.privacy import through_views
from tests.support.profile_fixtures import insert

PRIVATE_NAMES = """
    t.FirstName t.lastname t.customer_name t.owner_display_name t.EMAIL t.email_address_2 t.contactEmail
    t.HomePhone t.phone_number t.mobile t.billing_address t.address_line1 t.street t.zip t.PostalCode t.dob
    t.date_of_birth t.password_hash t.api_key t.refresh_token t.client_secret t.ssn t.ip t.ip_address t.iban
    t.created_by t.username customers.name dim_employee.Name users_v2.display_name patients.notes t.buyer.name
    t.phone:integer t.birth_date:date t.birth_year:integer t.card_number:integer t.password:bytes
    t.Customer t.patient t.cardholder t.emergency_contact t.whatsapp t.phone_e164 t.pass_hash t.user_login
    t.license_plate t.twitter_handle t.First_Name__c t.SSN__c t.last_nm t.phone_number_clean t.nameGiven
    t.requester_name t.name_on_card t.passwort t.nombre_completo t.mobile:integer customers_export.name
    t.What_is_your_name? t.KUNDENTELEFON2 t.Фамилия t.携帯電話 phones.number customer.c_name
"""
ORDINARY_NAMES = """
    products.name airports.name user_roles.name customer_orders.name t.country t.city t.status t.event_name
    t.email_verified:boolean t.email_status t.email_type t.address_id:integer t.phone_type t.token_type
    t.total_tokens:integer t.emails:integer t.user_agent t.user_id t.company_name t.file_name
    t.mobile_brand_name
    t.hash t.key t.description t.zipper t.tip t.shipping t.password_changed_at:timestamp t.card_type t.births
    airports.latitude:number t.hotel t.membership t.is_mobile t.product.name t.ship_via:integer
    t.customer:integer t.customer_segment t.last_login t.pass_rate t.license t.handle
    t.birthCountry postal_codes.postal_code t.tipo_telefono t.repo_full_name t.folder_name t.smartphone
"""
PRIVATE_VALUES = [
    "ann@example.org",
    "Write to Ann <ann.lee+x@mail.example.co.uk>, please",
    "https://shop.example/?u=ann%40example.org",
    "+49 30 9018 2045",
    "+14155550123",
    "Call (415) 555-0123.",
    "415-555-0123",
    "4111111111111111",
    "4111 1111 1111 1111",
    "078-05-1120",
    "203.0.113.7",
    "00:1A:2B:3C:4D:5E",
    "seen from 2001:db8::8a2e:370:7334",
    "06 12 34 56 70",
    "07700 900120",
    "DE89370400440532013000",
    "Server=db;Password=x;",
    "RSSMRA85T10A562S",
    "eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiIxIn0.c2ln",
    "ghp_" + "x" * 36,
    "postgres://app:hunter2@db/x",
    "q7Zk2mPv9Xw4Lr8Tn3Yb6Hs1Jd5Fg0Ca",
    '{"first_name": "Ann"}',
    '{"customer": {"name": "Ann"}}',
]
ORDINARY_VALUES = [
    "2021-01-31 12:30:45+00:00",
    "1612137600000000",
    "87.0.4280.88",
    "Chrome/120.0.0.0",
    "127.0.0.1",
    "1.2.3.4",
    "01.02.2020 10:30",
    "DE89370400440532013001",
    '{"product": {"name": "Lamp"}}',
    "logo@2x.png",
    "550e8400-e29b-41d4-a716-446655440000",
    "00000000000000000007878ec04bb2b2e12317804810f4c26033585b3f81ffaa",
    "0.4111111111111111",
    "978-0-306-40615-7",
    "Summer_Campaign_2024_Retargeting_US_v2",
    "task-management-overview",
    "@handle",
]


def reasons(case, globs=()):
    path, _, kind = case.partition(":")
    table, *path = path.split(".")
    records = [Column(tuple(path[:depth]), "", Kind.RECORD) for depth in range(1, len(path))]
    columns = (*records, Column(tuple(path), "", Kind(kind or "text")))
    return private_columns(Table(table, table, "", columns), Privacy(globs))


@pytest.mark.parametrize("case", PRIVATE_NAMES.split())
def test_private_names(case):
    assert reasons(case)


@pytest.mark.parametrize("case", ORDINARY_NAMES.split())
def test_ordinary_names(case):
    assert reasons(case) == {}


def test_globs_are_case_blind_and_cover_a_records_fields():
    assert list(reasons("Staff.Salary", ("staff.sal*",))) == ["Salary"]
    assert list(reasons("t.pay.gross", ("PAY",))) == ["pay", "pay.gross"]
    assert list(reasons("t.pay[1]", ("pay[1]",))) == ["pay[1]"]
    assert reasons("other.sales", ("staff.*",)) == {}


@pytest.mark.parametrize("value", PRIVATE_VALUES)
def test_private_values(value):
    assert holds_private_value([value])


@pytest.mark.parametrize("value", ORDINARY_VALUES)
def test_ordinary_values(value):
    assert not holds_private_value([value])


def test_a_public_column_overrules_a_name_and_a_mark_but_no_policy():
    columns = [Column((name,), "", Kind.TEXT, policy_tagged=name == "c") for name in ("email", "b", "c")]
    table, privacy = Table("t", "t", "", tuple(columns)), Privacy(marked=frozenset({("t", "b")}))
    assert list(private_columns(table, privacy).values()) == [Reason.NAME, Reason.MARK, Reason.POLICY]
    assert private_columns(table, replace(privacy, public_columns=("*",))) == {"c": Reason.POLICY}


def test_an_address_to_write_to_makes_people_of_its_rows_unless_they_are_things():
    columns = tuple(Column((name,), "", Kind.TEXT) for name in ("name", "email"))
    assert list(private_columns(Table("stores", "", "", columns), Privacy())) == ["email"]
    assert list(private_columns(Table("sheet1", "", "", columns), Privacy())) == ["name", "email"]


def test_generated_people_are_withheld_and_look_alikes_are_not(tmp_path):
    _, set_aside = cases()
    hidden = withheld(set_aside, tmp_path)
    personal = [case in hidden for case in set_aside if case.is_personal]
    harmless = [case in hidden for case in set_aside if not case.is_personal]
    assert sum(personal) >= 0.95 * len(personal) and sum(harmless) <= 0.05 * len(harmless)


@pytest.mark.parametrize(
    ("locale", "maker", "is_private"),
    [
        ("en_US", "name", True),
        ("zh_CN", "name", True),
        ("en_US", "street_address", True),
        ("pl_PL", "pesel", True),
        ("nl_NL", "ssn", True),
        ("en_US", "city", False),
        ("en_US", "job", False),
        ("en_US", "ean13", False),
    ],
)
def test_some_values_show_only_in_a_crowd(locale, maker, is_private):
    fake = Faker(locale)
    fake.seed_instance(1)
    assert holds_private_value([getattr(fake, maker)() for _ in range(20)], "c7") is is_private


def test_bare_mobile_numbers_differ_from_serial_numbers():
    rng = random.Random(1)
    assert holds_private_value([f"06{rng.randrange(10**7, 8 * 10**7)}" for _ in range(20)])
    assert not holds_private_value([f"06{10**7 + place}" for place in range(20)])


def test_long_ids_and_versions_are_no_cards_or_addresses():
    rng = random.Random(1)
    assert not holds_private_value([str(rng.randrange(4 * 10**15, 5 * 10**15)) for _ in range(100)])
    assert not holds_private_value(["1.2.3.4"], "app_version")


def all_that_leaves(database, name, privacy):
    source, dataset = database
    table = dataset.by_ref[name]
    privacy = through_views(dataset, privacy)
    profile = profile_table(source, dataset, table, privacy)
    assert not profile.missing
    rows = safe_sample(source, table, profile, privacy, 50)
    starter = starter_query(
        Knowledge(replace(dataset, ids={name: "t"}), {name: profile}, privacy=privacy), source, table
    )
    return profile, rows, repr(profile) + json.dumps(rows) + repr(starter)


def test_one_private_value_deep_in_a_column_is_found_on_each_engine(database_on, each_engine):
    values = PRIVATE_VALUES[:-3]
    filler = [(f"{'az'[i % 2]} harmless {i}",) * len(values) for i in range(300)]
    listed = ", ".join(f"c{i} TEXT" for i in range(len(values)))
    rows = [*filler, tuple(f"m {value}" for value in values), *filler]
    database = database_on(each_engine, f"CREATE TABLE <t> ({listed})", insert("t", rows))
    profile, _, _ = all_that_leaves(database, "t", Privacy())
    found = {value: figures.private for value, figures in zip(values, profile.columns.values(), strict=True)}
    assert found == dict.fromkeys(values, Reason.VALUES)


def test_planted_markers_never_leave(database_on, each_engine):
    rows = [
        (i, f"MARK{i % 2}", f"mark{i % 2}@example.org", "1931-07-19", 987650 + i % 2, ["DE", "FR"][i % 2])
        for i in range(10)
    ]
    database = database_on(
        each_engine,
        "CREATE TABLE <customers> (id BIGINT, name TEXT, c3 TEXT, birth_date DATE, pay BIGINT, country TEXT)",
        insert("customers", rows),
        "CREATE VIEW <renamed> AS SELECT id, UPPER(name) AS label, pay AS n, country FROM <customers>",
        "CREATE VIEW <again> AS WITH r AS (SELECT * FROM <renamed>) SELECT label AS x, country FROM r",
    )
    for name in ("customers", "renamed", "again"):
        profile, sample, text = all_that_leaves(database, name, Privacy(("customers.pay",)))
        assert not any(marker in text.lower() for marker in ("mark0", "mark1", "1931", "98765"))
        assert profile.columns["country"].values == ("DE", "FR")
        has_free_rows = each_engine != "bq" or name == "customers"
        assert {row["country"] for row in sample} == ({"DE", "FR"} if has_free_rows else set())
    assert (profile.columns["x"].private, profile.columns["x"].distinct) == (Reason.ORIGIN, 2)


def test_markers_inside_records_maps_json_and_key_value_arrays(database_on):
    database = database_on(
        "duckdb",
        """CREATE TABLE t AS SELECT {'plan': 'pro', 'email': 'MARK', 'c': 'MARK@example.org'} AS account,
            [{'key': 'first_name', 'value': 'MARK'}] AS properties, MAP {'MARK@example.org': 1} AS scores,
            MAP {'surname': 'MARK', 'size': 'XL'} AS extras, '{"a": {"password": "MARK"}}'::JSON AS payload,
            ['x', 'MARK@example.org'] AS cc, 4111111111111111 AS n""",
        "CREATE VIEW v AS SELECT account AS a, to_json(account) AS whole, properties AS p FROM t",
    )
    for name in ("v", "t"):
        _, sample, text = all_that_leaves(database, name, Privacy())
        assert "MARK" not in text
    assert sample == [
        {"account": {"plan": "pro"}, "properties": [{"key": "first_name"}], "extras": {"size": "XL"}}
    ]
    source, dataset = database
    assert safe_sample(source, dataset.by_ref["t"], Profile(), Privacy(), 5) == sample
    assert safe_sample(source, dataset.by_ref["v"], Profile(), Privacy(), 5) == []


def test_samples_are_short_and_plain(database_on):
    source, dataset = database_on(
        "duckdb",
        "CREATE TABLE t AS SELECT repeat('a-', 999) s, range(9) l, 'ab'::BLOB b,"
        " 'nan'::DOUBLE f, DATE '2020-01-02' d",
    )
    table = dataset.tables[0]
    assert safe_sample(source, table, Profile(), Privacy(), 5) == [
        {"s": "a-" * 50 + "…", "l": [0, 1, 2, "…"], "b": "(2 bytes)", "f": "nan", "d": "2020-01-02"}
    ]
    assert safe_sample(source, table, Profile(), Privacy(no_samples=True), 5) == []


@pytest.mark.parametrize(
    ("message", "kept"),
    [
        ("Bad int64 value: Ann Long-Quux", "Bad int64 value: …"),
        ("Could not convert string 'O'Neil is long' to INT32", "Could not convert string … to INT32"),
        ('invalid input syntax for type integer: "Big\nDay"', "invalid input syntax for type integer: …"),
        ('column "totl" does not exist', 'column "totl" does not exist'),
        ("The query did not finish within 5 seconds.", "The query did not finish within 5 seconds."),
    ],
)
def test_an_error_keeps_its_cause_and_loses_its_data(message, kept):
    assert scrubbed(QueryError(message), [], "SELECT totl FROM t") == kept
