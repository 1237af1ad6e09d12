import csv
import gzip
import io
import random
from datetime import UTC, date, datetime

import pytest

CLEAN = "id,name,zip,amount\n1,Ann,01234,1.5\n2,Zoë,90210,20.25\n3,Cy,10001,3\n"
NAMES = ["first_name", "last_name", "email"]
ROWS = [(1, "Ann", "01234", 1.5), (2, "Zoë", "90210", 20.25), (3, "Cy", "10001", 3.0)]


@pytest.fixture
def load(opened, tmp_path):
    """Save a file, and return its table and rows."""

    def load(content, name="t.CSV"):
        folder = tmp_path / "exports [new]"
        folder.mkdir(exist_ok=True)
        (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        source = opened("files", folder)
        [table] = source.read_catalog().tables
        return table, None if table.problem else source.query(f"SELECT * FROM {table.sql_name}")

    return load


SAVED_FORMS = {
    "clean": CLEAN,
    "semicolons and decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "tabs": CLEAN.replace(",", "\t"),
    "bom and crlf": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "mixed line ends": CLEAN.replace("\n", "\r\n", 2),
    "title": "Orders, all of them\n\n" + CLEAN,
    "padded title": "Orders,,,\n,,,\n" + CLEAN,
    "export details": "Exported,2024-01-01,by,\nRows,3,,\n" + CLEAN,
    "group names": "Who,,Where,What\n" + CLEAN,
    "blank rows": CLEAN.replace("\n2", "\n\n  \n,,,\n2") + ",,,\n\n",
    "spaces": CLEAN.replace(",", " , "),
    "separator line": "sep=;\n" + CLEAN.replace(",", ";"),
    "empty last column": CLEAN.replace("\n", ",\n"),
    "totals": CLEAN + "Total,,,24.75\n",
    "windows-1252": CLEAN.encode("cp1252"),
    "utf-16": CLEAN.encode("utf-16"),
    "excel's unicode text": ("\ufeff" + CLEAN.replace(",", "\t").replace("\n", "\r\n")).encode("utf-16-be"),
    "many comments": '# A remark, with "one quote\n' * 55 + CLEAN,
    "comments as wide as the table": "# a, b, c, d\n" * 200 + CLEAN,
    "commented header": "# Orders\n# " + CLEAN,
    "long title": "A line of the preface\n" * 40 + CLEAN,
    "units": CLEAN.replace("\n", "\nno.,,,EUR\n", 1),
    "one unit": CLEAN.replace("\n", "\n,-,,$\n", 1),
    "two further headers": CLEAN.replace("\n", "\nNr,Name,PLZ,Betrag\n,,,(EUR)\n", 1),
    "source line": CLEAN + "Source: statistics office,,,\n",
    "notes below totals": CLEAN + "Total,,,24.75\n\nNotes:\n* Provisional\nSource: an office, 2024\n",
    "repeated header": CLEAN.replace("\n2", "\nid,name,zip,amount\n2"),
    "left margin": "".join(f",,{line}\n" for line in CLEAN.splitlines()),
    "separator after the header": CLEAN.replace("\n", ",\n", 1),
    "decomposed accents": CLEAN.replace("ë", "e\u0308"),
}


@pytest.mark.parametrize("form", SAVED_FORMS)
def test_a_saved_form_equals_the_clean_file(load, form):
    table, rows = load(SAVED_FORMS[form])
    assert list(table.by_name) == ["id", "name", "zip", "amount"]
    assert (rows, table.rows) == (ROWS, 3)


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["1", "NA", "null", "#N/A"], [1, None, None, None]),
        (["12.0", "", "3.0"], [12, None, 3]),
        (["1e3", "NaN", "-.5"], [1000.0, None, -0.5]),
        (["2024-01-02", "NULL"], [date(2024, 1, 2), None]),
        (["TRUE", "false", "NA"], [True, False, None]),
        (["1,234.5", "12"], [1234.5, 12.0]),
        (["1.234,5", "12"], [1234.5, 12.0]),
        (["1\u00a0234,5", "0,125"], [1234.5, 0.125]),
        (["13/02/2024", "01/02/2024"], [date(2024, 2, 13), date(2024, 2, 1)]),
        (["2/13/2024", "1/2/2024"], [date(2024, 2, 13), date(2024, 1, 2)]),
        (["01.02.2024"], [date(2024, 2, 1)]),
        (["13.02.2024 09:30"], [datetime(2024, 2, 13, 9, 30)]),
        (["2024-01-02T05:30:00+05:30"], [datetime(2024, 1, 2, tzinfo=UTC)]),
        (["0.0", "0.00", "0.5", "0.50"], [0.0, 0.0, 0.5, 0.5]),
        (["1", "**", "-", ".."], [1, None, None, None]),
        (["1.5", "2.50", "2", "2.0"], [1.5, 2.5, 2.0, 2.0]),
        (["1"] * 5000 + ["1.5"], [1.0] * 5000 + [1.5]),
    ],
)
def test_typed_values(load, cells, expected):
    _, rows = load("k,v\n" + "".join(f'a,"{cell}"\n' for cell in cells))
    assert [(value, type(value)) for _, value in rows] == [(value, type(value)) for value in expected]


@pytest.mark.parametrize(
    "cells",
    [
        ["DE", "NA", "NULL"],
        ["NA", "NA"],
        ["007", "12"],
        ["+4930123456"],
        ["12345678901234567890123"],
        ["1E5", "2E7"],
        ["01/02/2024", "03/04/2024"],
        ["1,234", "12"],
        ["1.234", "12"],
        ["2024-02-30"],
        ["250.1", "250.10", "401.9"],
        ["1"] * 5000 + ["late"],
    ],
)
def test_codes_and_ambiguous_values_stay_text(load, cells):
    _, rows = load("k;v\n" + "".join(f"a;{cell}\n" for cell in cells))
    assert [value for _, value in rows] == cells


@pytest.mark.parametrize(
    ("content", "names", "count"),
    [
        ("a,b\n", ["a", "b"], 0),
        ("note\nup; down\nleft\nright\n", ["note"], 3),
        (",a,A\n0,x,y\n", ["column1", "a", "A_1"], 1),
        ("land,2020,2021\nDE,1,2\n", ["land", "2020", "2021"], 1),
        ("a,,c\nx,1,z\n", ["a", "column2", "c"], 1),
        ("kind,n\nPart,1\nOther,2\nTotal,9\n", ["kind", "n"], 3),
        ("Report,Sales\nRows,2\n\nitem,n\nx,1\ny,2\n", ["item", "n"], 2),
        ("Counts\n\nn\n1\n2\n", ["n"], 2),
        ("item,n\n\nx,unknown\ny,1\nz,2\n", ["item", "n"], 3),
        ("first_name,last_name,email,\nAnn,Lee,a@x.org,new\nBob,Ray,b@x.org,old\n", [*NAMES, "column4"], 2),
        ("given,family,\nAnn,Lee,new\nBob,Ray,old\nCy,Fox,old\n", ["given", "family", "column3"], 3),
        ("login,password,role\njsmith,hunter2pass,admin\n", ["login", "password", "role"], 1),
        ("laji,sijainti\n" + "mänty,etelä\nkuusi,itä\n" * 3, ["laji", "sijainti"], 6),
        ("Agency,Bureau\nSpace Agency,Launch Bureau\nMint,Coins\n", ["Agency", "Bureau"], 2),
        ("Name,Town\nAnn,Bonn\nBob,Linz\n", ["Name", "Town"], 2),
        ("Hersteller,Sitz,Umsatz\nAcme,Bonn,1\n", ["Hersteller", "Sitz", "Umsatz"], 1),
        ("Firm,2020,2021\nAcme,1,2\nInit,3,4\n", ["Firm", "2020", "2021"], 2),
        ("#,name\n1,Ann\n2,Bob\n", ["#", "name"], 2),
        ("colour,n\n#fff,1\n#000,2\n", ["colour", "n"], 2),
        ("name,n\nAnn,1\nMary Ann Lee,\n", ["name", "n"], 2),
        ("name,a,b\nAnn,unknown,unknown\nBob,1,2\nCy,3,4\n", ["name", "a", "b"], 3),
        ("area,men,women\nGebiet,Männer,Frauen\nN,1,-\nS,**,4\nW,5,6\n", ["area", "men", "women"], 3),
        ("item,n,price\n,-,$\nx,1,2.5\ny,2,3\n", ["item", "n", "price"], 2),
        ("area,n\nNorth,1\nSouth,2\nSource: statistics office,\n", ["area", "n"], 2),
        ('id\ttitle\n1\tA\n2\t"Open quote\n3\tC\n4\tThe 12"\n5\tE\n', ["id", "title"], 5),
        ('id\ttitle\n1\t"Two\nlines"\n2\tB\n', ["id", "title"], 2),
        ("rowid,c0\n7,1\n", ["rowid", "c0"], 1),
    ],
)
def test_odd_but_sound_tables(load, content, names, count):
    table, _ = load(content)
    assert (list(table.by_name), table.rows) == (names, count)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "is empty"),
        (CLEAN.encode("utf-16-le"), "--encoding"),
        ("Ann,secret@x.org,new\nBob,b@x.org,old\n", "Add a header row"),
        ("Ann,Lee,Bonn\nBob,Ray,Linz\nCy,Fox,Graz\n", "Add a header row"),
        ("secret,hunter2pass,admin\n", "Add a header row"),
        ("secret,hunter2pass,admin\nmlee,letmein,viewer\n", "Add a header row"),
        ("secret,letmein,admin\nmlee,sunshine,viewer\nbkim,dragon,editor\n", "Add a header row"),
        ("secret,qwerty12,user\nmlee,s3same,admin\n", "Add a header row"),
        ("secret,admin\n" + "".join(f"{'ab' * n},viewer\n" for n in range(1, 30)), "Add a header row"),
        ("secret,ann lee\nsecret,ann lee\nopen,bob ray\n", "Add a header row"),
        ("Business Analyst,1,45000\nJunior Consultant,2,50000\n", "Add a header row"),
        ("ann,34,paid\nbob,51,paid\n", "Add a header row"),
        ("Ann Lee,Mexico City\nBob Ray,Kansas City\n", "Add a header row"),
        (CLEAN + "4,secret,1,2,3\n", "line 5 has 5 fields"),
        (CLEAN + '4,"secret,1,2\n', "quotes"),
        (CLEAN.partition("\n")[2], "Add a header row"),
    ],
)
def test_an_unreadable_file_names_its_cause_and_no_value(load, content, cause):
    table, _ = load(content)
    assert cause in table.problem and "secret" not in table.problem and not table.columns


@pytest.mark.parametrize("seed", range(12))
def test_any_text_survives_any_dialect(load, seed):
    chance = random.Random(seed)
    rows = [
        (n, *("x" + "".join(chance.choices(",;\t|\"\n'\\ é", k=4)) + "y" for _ in "ab")) for n in range(20)
    ]
    saved = io.StringIO(chance.choice(["", "A title\n\n"]))
    saved.seek(0, io.SEEK_END)
    csv.writer(saved, delimiter=chance.choice(",;\t|")).writerows([("n", "a", "b"), *rows])
    assert load(saved.getvalue())[1] == rows


def test_each_file_is_a_table_even_if_broken_or_of_the_same_stem(opened, tmp_path):
    for name in ["a.csv", "a.tsv", "bad.parquet", ".hidden.csv", "notes.txt"]:
        (tmp_path / name).write_text(f"file\n{name}\n")
    source = opened("files", tmp_path)
    first, second, bad = source.read_catalog().tables
    assert [source.query(f"FROM {table.sql_name}") for table in (first, second)] == [
        [("a.csv",)],
        [("a.tsv",)],
    ]
    assert first.resource == f"files:{tmp_path.name}#a.csv"
    assert bad.problem and str(tmp_path) not in bad.problem


def test_the_data_version_follows_the_content(load):
    first, again, changed = (
        load(content)[0].data_version for content in (CLEAN, CLEAN, CLEAN + "4,Di,1,1\n")
    )
    assert first == again != changed


@pytest.mark.parametrize(
    ("content", "said"),
    [
        (SAVED_FORMS["totals"], "last row holds totals"),
        (SAVED_FORMS["title"], "header is on line 3"),
        (SAVED_FORMS["export details"], "header is on line 3"),
        (SAVED_FORMS["many comments"], "header is on line 56"),
        ("id,city\n1,São Paulo\n2,Málaga\n".encode("cp1252"), "read as Windows-1252"),
        (SAVED_FORMS["utf-16"], "read as UTF-16"),
        (SAVED_FORMS["units"], "row of units, up to line 2, is left out"),
        (SAVED_FORMS["source line"], "notes below"),
        (SAVED_FORMS["repeated header"], "header stands again"),
        ("id,code\n1,250.1\n2,250.10\n", "code is read as text, because some of its values differ"),
        ("id,n\n1,2\n2,**\n", "n has marks such as **"),
        ("id,load\n1,12 kg\n2,$5\n3,7\n", "load is read as text, because its figures have a unit"),
        ("id,n\n1,１２\n", "digits of full width"),
        ("id,due\n1,45293\n", "may be a spreadsheet's dates"),
        ('id\tt\n1\t"a\n2\tb"\n', "A quote that opens a cell"),
        ("id,due\n1,01/02/2024\n", "due is read as text, because day and month"),
        ("id;cost\n1;1.234\n", "cost is read as text, because the point"),
        ('id,cost\n1,"1,234"\n', "cost is read as text, because the comma"),
    ],
)
def test_what_is_left_out_or_in_doubt_is_said(load, content, said):
    (caveat,) = load(content)[0].caveats
    assert said in caveat


def test_a_caveat_reaches_the_bundle_and_a_clean_file_has_none(cli, tmp_path):
    for name in ("totals", "separator line", "blank rows"):
        (tmp_path / f"{name}.csv").write_text(SAVED_FORMS[name])
    cli("enrich", "--source", "files", "--dataset", tmp_path, "--model", "none", "--out", tmp_path / "out")
    warned = [path.stem for path in tmp_path.glob("out/tables/*.md") if "left out" in path.read_text()]
    assert warned == ["totals"]


def test_a_gzipped_file_is_named_by_its_stem(load):
    table, rows = load(gzip.compress(SAVED_FORMS["windows-1252"]), "t.csv.gz")
    assert (table.name, rows) == ("t", ROWS)
    assert "cut short" in load(gzip.compress(CLEAN.encode())[:-12], "t.csv.gz")[0].problem


@pytest.mark.parametrize("length", [220_000, 3_000_000])
def test_a_very_long_quoted_cell_is_read(load, length):
    cell = "a;b,\n" * (length // 5) + "z"
    assert load(f'id;text\n1;"{cell}"\n2;b\n')[1] == [(1, cell), (2, "b")]


def test_stray_quotes_stay_in_their_cells(load):
    _, rows = load('id\ttitle\n1\t"Open quote\n2\t"Whole"\n3\t"Yes" she said\n4\tThe 12"\n')
    assert [title for _, title in rows] == ['"Open quote', "Whole", '"Yes" she said', 'The 12"']


def test_prices_may_differ_in_their_last_zeros(load):
    assert load("id,unit_price\n1,1.5\n2,1.50\n")[1] == [(1, 1.5), (2, 1.5)]


@pytest.mark.parametrize("cell", ['  "ab ""c"""', ' "a, b"', '"ab" ', 'a"b', '\t"ab"', '"a""b"', '"a"b'])
def test_a_footer_does_not_change_how_a_cell_is_read(load, cell):
    content = f"id,name,amount\n1,Ann,2\n2,{cell},3\n3,Cy,4\n"
    assert load(content)[1] == load(content + "\nSource: the shop\n")[1]
