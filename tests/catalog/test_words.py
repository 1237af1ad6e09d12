import pytest

from reference_agent.catalog.words import singular, words


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("OrderDate2", "order date 2"),
        ("ORDER-DATE 2", "order date 2"),
        ("First_Name__c", "first name c"),
        ("HTTPStatus", "http status"),
        ("SKUId", "sku id"),
        ("userIDs", "user ids"),
        ("IPv4Address", "ipv 4 address"),
        ("prénomÉlève", "prenom eleve"),
        ("StraßeNr", "strasse nr"),
        ("НомерЗаказа", "номер заказа"),
        ("顧客ID", "顧客 id"),
        ("?", ""),
    ],
)
def test_an_identifier_s_words(name, expected):
    assert " ".join(words(name)) == expected


@pytest.mark.parametrize(
    "pair",
    [
        "brand brands",
        "category categories",
        "movie movies",
        "box boxes",
        "cache caches",
        "status statuses",
        "address addresses",
        "warehouse warehouses",
        "id ids",
        "sku skus",
        "day days",
        "case cases",
    ],
)
def test_a_word_and_its_plural_have_one_spelling(pair):
    assert len(set(map(singular, pair.split()))) == 1


@pytest.mark.parametrize("pair", ["plan plane", "loss lose", "stats states", "as a"])
def test_other_words_stay_apart(pair):
    assert len(set(map(singular, pair.split()))) == 2
