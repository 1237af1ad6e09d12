import pytest

from reference_agent.catalog.words import words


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
