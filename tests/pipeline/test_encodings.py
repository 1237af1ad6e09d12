"""Each kind of text file is read in its own encoding, or in the one that --encoding names."""

import pytest

import reference_agent
from reference_agent.formats.text import decode

CITIES = {
    "cp1251": ["Москва", "Казань", "Самара"],
    "koi8-r": ["Москва", "Казань", "Самара"],
    "cp1250": ["Łódź", "Gdańsk", "Białystok"],
    "cp1252": ["Zürich", "Málaga", "Besançon"],
    "cp1253": ["Αθήνα", "Πάτρα", "Λάρισα"],
    "cp932": ["東京都", "大阪府", "さいたま"],
    "mac-roman": ["Zürich", "Málaga", "Besançon"],
    "utf-16": ["Москва", "Łódź", "東京都"],
}
BALTIC = ["Šiauliai", "Panevėžys", "Klaipėda"]  # saved as cp775, which is never detected


def trips(cities):
    return "trip,region\n" + "".join(f"{n},{cities[n % 3]}\n" for n in range(30))


@pytest.fixture
def exports(cli, tmp_path):
    """Save a file of trips, and run a command on its folder."""

    def run(command, data, *flags):
        (tmp_path / "exports").mkdir(exist_ok=True)
        (tmp_path / "exports/trips.csv").write_bytes(data)
        source = ["--source", "files", "--dataset", tmp_path / "exports", "--bundle", tmp_path / "bundle"]
        return cli(command, *source, *(["--model", "none"] if command == "enrich" else []), *flags)

    return run


def document(tmp_path):
    return (tmp_path / "bundle/tables/trips.md").read_text()


@pytest.mark.parametrize("encoding", CITIES)
def test_a_csv_file_is_read_in_its_encoding(exports, tmp_path, encoding):
    assert exports("enrich", trips(CITIES[encoding]).encode(encoding)).status == 0
    assert [city for city in CITIES[encoding] if city not in document(tmp_path)] == []


def test_names_in_windows_1251_are_withheld(exports, tmp_path):
    names = ["Иван Петров", "Мария Сидорова", "Ольга Смирнова"]
    exports("enrich", trips(names).replace("trip,region", "номер,фамилия").encode("cp1251"))
    [row] = [line for line in document(tmp_path).splitlines() if line.startswith("| `фамилия`")]
    assert "private" in row


@pytest.mark.parametrize("encoding", ["utf-8", "cp1251"])
def test_letters_that_come_late_in_a_large_file_still_count(encoding):
    text = "1,plain\n" * 100_000 + trips(CITIES["cp1251"])
    assert decode(text.encode(encoding)) == text


def test_the_flag_overrules_detection(exports, tmp_path):
    data = trips(BALTIC).replace("trip", "kelionė").encode("cp775")
    assert exports("enrich", data, "--encoding", "cp775").status == 0
    assert "Panevėžys" in document(tmp_path)
    assert exports("diff", data, "--encoding", "cp775").status == 0
    assert exports("diff", data).status == 1


def test_the_settings_file_and_python_name_an_encoding_too(exports, tmp_path):
    (tmp_path / "settings.toml").write_text('encoding = "cp775"')
    exports("enrich", trips(BALTIC).encode("cp775"), "--config", tmp_path / "settings.toml")
    assert "Panevėžys" in document(tmp_path)
    reference_agent.enrich("files", tmp_path / "exports", tmp_path / "other", model="none", encoding="cp775")
    assert "Panevėžys" in (tmp_path / "other/tables/trips.md").read_text()


def test_a_named_encoding_takes_no_byte_order_mark_for_a_name(exports, tmp_path):
    exports("enrich", (trips(BALTIC) + "Source: us\n").encode("utf-8-sig"), "--encoding", "utf8")
    assert "| `trip` |" in document(tmp_path)
    assert "not UTF-8" not in document(tmp_path)


@pytest.mark.parametrize(
    ("name", "status", "cause"),
    [("utf-8", 1, "not utf-8 throughout"), ("klingon", 2, "is no encoding"), ("hex", 2, "is no encoding")],
)
def test_a_wrong_encoding_is_named(exports, name, status, cause):
    ran = exports("enrich", trips(BALTIC).encode("cp775"), "--encoding", name)
    assert ran.status == status
    assert cause in ran.out + ran.err


TEXTS = [
    ("Состояние заказа после оплаты покупателем", "cp1251", []),
    ("Užsakymo būsena", "cp775", ["--encoding", "cp775"]),
]


@pytest.mark.parametrize(("text", "encoding", "flags"), TEXTS)
def test_guidance(team, tmp_path, text, encoding, flags):
    (tmp_path / "rules.md").write_bytes(text.encode(encoding))
    team.enrich("--guidance", tmp_path / "rules.md", *flags)
    assert text in team.model.requests[0].instruction


@pytest.mark.parametrize(("text", "encoding", "flags"), TEXTS)
def test_a_dictionary(team, tmp_path, text, encoding, flags):
    team.enrich("--model", "none")
    (tmp_path / "d.csv").write_bytes(f"table,column,description\norders,status,{text}\n".encode(encoding))
    team.cli("ingest", tmp_path / "d.csv", "--bundle", team.bundle, *flags)
    assert text in team.columns("tables/orders")["status"]


@pytest.mark.parametrize(("text", "encoding", "flags"), TEXTS)
def test_a_file_of_sql(team, tmp_path, text, encoding, flags):
    team.enrich("--model", "none")
    (tmp_path / "q.sql").write_bytes(f'SELECT o."{text}" FROM orders o'.encode(encoding))
    assert text.lower() in team.cli("check", tmp_path / "q.sql", "--bundle", team.bundle, *flags).out.lower()


@pytest.mark.parametrize(("text", "encoding", "flags"), TEXTS)
def test_a_query_log(team, tmp_path, text, encoding, flags):
    name = text.lower().replace(" ", "_")
    rows = [f"SELECT SUM(total) AS {name} FROM orders WHERE id > {n},user{n},5\n" for n in range(5)]
    (tmp_path / "log.csv").write_bytes("".join(["query,user,count\n", *rows]).encode(encoding))
    team.enrich("--model", "none", "--query-log", tmp_path / "log.csv", *flags)
    assert team.holds(name)
