"""Phone, account and identity numbers, as `phonenumbers` and `python-stdnum` know them.

The patterns only find candidates. They keep to the syntax that every engine's regular expressions share.
"""

import re
from collections.abc import Callable, Sequence
from functools import cache, partial
from importlib import import_module
from itertools import filterfalse, islice
from math import ceil

from stdnum import iban, luhn

NATIONAL_PHONE = "(?:[(]?0[1-9][0-9]{0,4}[)]?|8 [(]?[0-9]{3}[)]?)(?:[ ./-][0-9]{2,8}){1,4}"
IBAN = "[A-Z]{2}[0-9]{2}(?: ?[A-Z0-9]{4}){2,7}(?: ?[A-Z0-9]{1,3})?"
BARE = "(?:[0-9]{9,13}|[0-9]{3,6}[ -][0-9]{3,7}(?:[ -][0-9]{3,4})?|[0-9XYZ][0-9]{7}[A-Z])"  # as a whole value

# Numbers whose form is so special that one of them, with the right check digit, is enough.
_MARKED_IDS = {
    "[0-9]{3}[.][0-9]{3}[.][0-9]{3}-[0-9]{2}": "br.cpf",
    "[A-Z]{6}[0-9]{2}[A-Z][0-9]{2}[A-Z][0-9]{3}[A-Z]": "it.codicefiscale",
    "[A-Z]{4}[0-9]{6}[HM][A-Z]{5}[0-9A-Z][0-9]": "mx.curp",
    "[12] [0-9]{2} [0-9]{2} [0-9][0-9AB] [0-9]{3} [0-9]{3} [0-9]{2}": "fr.nir",
    "756[.][0-9]{4}[.][0-9]{4}[.][0-9]{2}": "ch.ssn",
    "[0-9]{2}[.][0-9]{2}[.][0-9]{2}-[0-9]{3}[.][0-9]{2}": "be.nn",
    "[0-9]{1,2}[.][0-9]{3}[.][0-9]{3}-[0-9K]": "cl.rut",
    "[1-8][0-9]{5}(?:19|20)[0-9]{9}[0-9X]": "cn.ric",
    "[A-Z]{2} ?[0-9]{2} ?[0-9]{2} ?[0-9]{2} ?[A-D]": "",  # British; it has no check digit
}
NATIONAL_ID = "|".join(_MARKED_IDS)
# One number in ten passes such a check by chance, so nearly all of a column must.
_CHECKED_IDS = """
    at.vnr be.nn br.cpf ca.sin ch.ssn cz.rc de.idnr ee.ik es.dni es.nie fi.hetu fr.nir ie.pps il.idnr
    in_.aadhaar in_.pan jp.in_ kr.rrn nl.bsn no.fodselsnummer pl.pesel ro.cnp se.personnummer th.pin
    tr.tckimlik za.idnr
"""
_REGIONS = "US GB DE FR ES IT NL BE CH AT PL SE NO DK FI IE PT CZ RU TR BR MX AR IN CN JP KR ID AU NZ ZA NG"
_NUMBER = re.compile(r"[0-9A-Z][0-9A-Z ./+-]{7,19}")
_DATE = re.compile(r"(19|20)?\d\d([./-])\d\d?\2\d\d?([ T]|$)|\d\d?([./-])\d\d?\4(19|20)\d\d|\d+\.\d+$")
_GROUPS = re.compile(r"[0-9]+")
_MOST_JUDGED = 20  # of a column's values: a phone number takes some 3 ms to try in every region
_FEWEST = 5
_NEARLY_ALL = 0.9


def has_an_iban(candidates: Sequence[str]) -> bool:
    return any(iban.is_valid(text, check_country=False) for text in candidates)


def has_a_national_id(candidates: Sequence[str]) -> bool:
    return any(
        re.fullmatch(form, text) and (_validator(kind)(text) if kind else text[0] not in "DFIQUV")
        for text in candidates
        for form, kind in _MARKED_IDS.items()
    )


def are_cards(candidates: Sequence[str]) -> bool:
    """One long number in ten passes the check by chance, so most of them must."""
    return 2 * sum(map(luhn.is_valid, candidates)) > len(candidates)


def has_a_phone(candidates: Sequence[str]) -> bool:
    """Whether one is written as some country writes its own numbers, with the prefix that it dials first."""
    dialled = [text for text in candidates if text.startswith(("0", "(0", "8 ")) and _may_be_a_phone(text)]
    return any(
        _is_written_as_in(region, text) for text in dialled[:_MOST_JUDGED] for region in _REGIONS.split()
    )


def are_phones_or_ids(values: Sequence[str]) -> bool:
    """Whether nearly all values are one country's mobile or identity numbers, however they are written."""
    numbers = [value for value in values if _NUMBER.fullmatch(value) and not _DATE.match(value)]
    if len(numbers) < max(_FEWEST, len(values) / 2):
        return False
    numbers = numbers[:: ceil(len(numbers) / _MOST_JUDGED)]
    if any(_nearly_all(_validator(kind), numbers) for kind in _CHECKED_IDS.split()):
        return True
    digits = ["".join(_GROUPS.findall(number)) for number in numbers if _may_be_a_phone(number)]
    is_serial = len({number[:5] for number in digits}) < min(_FEWEST, len(numbers))  # such as order numbers
    return not is_serial and any(
        _nearly_all(partial(_is_mobile_in, region), numbers) for region in _REGIONS.split()
    )


def _nearly_all(is_valid: Callable[[str], bool], numbers: Sequence[str]) -> bool:
    """Stops at the first failure too many, since a check is slow."""
    allowed = int(len(numbers) * (1 - _NEARLY_ALL) + 1e-9)
    return len(list(islice(filterfalse(is_valid, numbers), allowed + 1))) <= allowed


@cache
def _validator(kind: str) -> Callable[[str], bool]:
    is_valid: Callable[[str], bool] = import_module(f"stdnum.{kind}").is_valid
    return is_valid


def _may_be_a_phone(text: str) -> bool:
    return (
        9 <= sum(map(str.isdigit, text)) <= 12 and not _DATE.match(text) and not any(map(str.isalpha, text))
    )


def _is_written_as_in(region: str, text: str) -> bool:
    return _national_groups(region, text, mobile_only=False) == _GROUPS.findall(text)


def _is_mobile_in(region: str, text: str) -> bool:
    groups = _national_groups(region, text, mobile_only=True)
    return _may_be_a_phone(text) and "".join(groups) == "".join(_GROUPS.findall(text))


def _national_groups(region: str, text: str, mobile_only: bool) -> list[str]:
    """The groups of digits in which the region writes this number, or none if it has no such number."""
    import phonenumbers  # slow to load, and most tables do not need it

    try:
        number = phonenumbers.parse(text, region)
    except phonenumbers.NumberParseException:
        return []
    mobile = (phonenumbers.PhoneNumberType.MOBILE, phonenumbers.PhoneNumberType.FIXED_LINE_OR_MOBILE)
    if not phonenumbers.is_possible_number(number) or (
        mobile_only and phonenumbers.number_type(number) not in mobile
    ):
        return []
    return _GROUPS.findall(phonenumbers.format_number(number, phonenumbers.PhoneNumberFormat.NATIONAL))
