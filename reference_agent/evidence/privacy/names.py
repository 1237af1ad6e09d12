"""Tell personal data and secrets by a column's name."""

import re
from collections.abc import Iterator

from reference_agent.catalog import Column, Kind, Table
from reference_agent.evidence.joins.names import words


def _any(phrases: str) -> str:
    """A pattern for any of the phrases, whose words may be run together."""
    return "(" + "|".join(phrases.replace("_", "_?").split()) + ")"


_PERSON = _any("""
    actor applicant assignee attendee author beneficiary borrower buyer candidate card_holder
    client colleague contact contractor customer cust director doctor donor driver emp employee
    father guardian guest holder individual instructor lead manager member mother nurse officer owner
    participant passenger patient payee payer people person physician player profile prospect recipient rep
    representative resident respondent reviewer rider sales_person sender shopper spouse staff student
    subscriber supervisor teacher tenant user visitor volunteer voter worker
    kunde kunden mitarbeiter cliente usuario empleado utilisateur
""")
# A name says what it holds in its last word, so `email_status` is no address. These words change nothing.
_FORM = _any("""
    [0-9]+ e_[0-9]+ addr address alt array backup billing business code digest enc encrypted ext hash hashed
    history home json last line list lower masked md new no norm normalized nr num number old orig personal
    plain primary raw secondary sha shipping str string text txt v value work kana
""")
_END = rf"(e?s)?(_?{_FORM}(e?s)?)*(_(of|for|to|from|at|on)_.+)?$"

_BIRTH = re.compile(
    r"birth(?!_?(rate|weight|count$)|s(_|$))|(^|_)(dob|bday|born)(_|$)|geburts|nacimiento|naissance|生年月日"
)
_DIGITS = re.compile(
    _any("phone telefon[eo]? passport postal_code post_code zip_code 電話番号 郵便番号")
    + _END
    + "|(^|_)"
    + _any("""
        tel fax msisdn whatsapp mobile_(no|num|number) cell_(no|num|number) contact_(no|num|number) zip plz
        ssn social_security national_(id|insurance) tax_(id|number) drivers?_licen[cs]e imei
        licen[cs]e_plate number_plate
        (credit|debit)_card card_(no|num|number) cc_(no|num|number) cvv cvc pin otp iban bank_account
        routing_number account_number
    """)
    + _END
)
_TEXT = re.compile(
    _any("e_mail password passwd passphrase address street 氏名 住所 メールアドレス")
    + _END
    + "|(^|_)"
    + _any(rf"""
        (first|last|middle|given|family|maiden|full|nick|legal|real|screen|sur|fore|f|l|login|preferred)_name
        ({_PERSON}|ship|shipping|billing|ship_to|bill_to|editor|by)_(display_)?name name_(first|last|middle)
        vorname nachname apellido prenom nom_de_famille correo courriel adresse direccion strasse
        mail addr ip ipv ip_addr pwd pw secret token credential salt cookie jwt authorization_header
        (api|access|secret|private|auth|encryption|signing|license|ssh)_key security_answer connection_string
        pass_hash emergency_contact contact_person next_of_kin {_PERSON}_login
        (twitter|instagram|social)_handle
        (created|updated|modified|approved|reviewed|submitted|assigned|signed)_(by|to)
    """)
    + _END
)
_TEXT_IF_ALONE = re.compile(
    _any("""
        mobile cell login pass applicant assignee author beneficiary candidate card_holder contact customer
        doctor employee guardian guest manager passenger patient person physician recipient sales_person
        sender spouse student teacher
    """)
)
_A_FLAG_OR_COUNT = re.compile(r"(is|has|n|num|count|total|allow|allows|use|uses)_")
_PLAIN_NAME = re.compile(r"(display_?)?name|nom|nombre|名前|first|last")
_ABOUT_A_PERSON = re.compile(
    _any("lat latitude lon lng long longitude coordinates location notes? bio biography about_me website")
    + "(_url)?|(profile_)?(photo|picture|avatar|image)(_?(url|path|file))?"
)
_TABLE_SUFFIX = _any(
    "[0-9]+ v vw view list master data info details dim tbl table raw history archive backup all"
)
_HOLDS_PEOPLE = re.compile(rf"(^|_){_PERSON}s?(_{_TABLE_SUFFIX})*$")
_MARKS_PEOPLE = re.compile(r"(^|_)(e_?mail(_?address)?|birth_?(date|day)|date_of_birth|dob|ssn|surname)$")


def _plain(name: str) -> str:
    return "_".join(words(name))


def is_private_name(name: str, kind: Kind = Kind.TEXT) -> bool:
    """Whatever table it is in."""
    plain = _plain(name)
    if kind is Kind.BOOLEAN or _A_FLAG_OR_COUNT.match(plain):
        return False
    if _BIRTH.search(plain):
        return True
    if kind in (Kind.DATE, Kind.TIMESTAMP, Kind.TIME):
        return False
    if kind in (Kind.INTEGER, Kind.NUMBER):
        return bool(_DIGITS.search(plain)) and not plain.endswith("s")
    if kind is not Kind.RECORD and _TEXT_IF_ALONE.fullmatch(plain):
        return True
    return bool(_DIGITS.search(plain) or _TEXT.search(plain))


def named_as_private(table: Table) -> Iterator[Column]:
    """`name`, `notes` and `latitude` are personal only in a table or record of people."""
    of_people = {c.path[:-1] for c in table.columns if _MARKS_PEOPLE.search(_plain(c.path[-1]))}
    for column in table.columns:
        name, parent = _plain(column.path[-1]), column.path[:-1]
        is_name = column.kind in (Kind.TEXT, Kind.OTHER, Kind.RECORD) and _PLAIN_NAME.fullmatch(name)
        if is_private_name(column.path[-1], column.kind):
            yield column
        elif is_name or _ABOUT_A_PERSON.fullmatch(name):
            holder = _plain(parent[-1] if parent else table.name)
            if parent in of_people or _HOLDS_PEOPLE.search(holder):
                yield column
