"""Tell personal data and secrets by all the words of a column's name."""

from collections.abc import Iterable
from functools import lru_cache
from itertools import takewhile

from reference_agent.catalog import Column, Kind, Table
from reference_agent.catalog.words import Words, is_plural, singulars, words
from reference_agent.evidence.privacy import vocabulary
from reference_agent.evidence.privacy.terms import Terms, name_words

_NUMBERS = Terms(vocabulary.NUMBERS, vocabulary.POSTCODES)
_NUMBERS_AT_END = Terms(vocabulary.NUMBERS_AT_END, vocabulary.POSTCODES_AT_END)
_NUMBERS_ALONE = Terms(vocabulary.NUMBERS_ALONE)
_TEXTS = Terms(vocabulary.TEXTS)
_TEXTS_AT_END = Terms(vocabulary.TEXTS_AT_END)
_TEXTS_ALONE = Terms(vocabulary.TEXTS_ALONE)
_POSTCODES = Terms(vocabulary.POSTCODES, vocabulary.POSTCODES_AT_END)
_BIRTH = Terms(vocabulary.BIRTH)
_NOT_A_BIRTH_DATE = Terms(vocabulary.NOT_A_BIRTH_DATE)
_NAME = Terms(vocabulary.NAME)
_NAME_PARTS = Terms(vocabulary.NAME_PARTS)
_NAME_FORMS = Terms(vocabulary.NAME_FORMS)
_ASKS_FOR_A_NAME = Terms(vocabulary.ASKS_FOR_A_NAME)
_PEOPLE = Terms(vocabulary.PEOPLE)
_PEOPLE_OR_ROLES = Terms(vocabulary.PEOPLE, vocabulary.ROLES)
_ADDRESSEES = Terms(vocabulary.ADDRESSEES)
_CODES = Terms(vocabulary.CODES)
_THINGS = Terms(vocabulary.THINGS)
_WARES = Terms(vocabulary.WARES)
_PLACES = Terms(vocabulary.PLACES)
_ABOUT = Terms(vocabulary.ABOUT)
_ABOUT_IN_FRONT = Terms(vocabulary.ABOUT_IN_FRONT)
_OPINIONS = Terms(vocabulary.OPINIONS)
_NEUTRAL = Terms(vocabulary.NEUTRAL, vocabulary.LINKS)
_TABLE_EXTRAS = Terms(vocabulary.TABLE_EXTRAS, vocabulary.NEUTRAL)
_LINKS = Terms(vocabulary.LINKS)
_ASIDES = Terms(vocabulary.ASIDES)
_OF_A_PERSON = Terms(vocabulary.OF_A_PERSON)
_FORMS = Terms(vocabulary.FORMS)
_MARKS_PEOPLE = Terms(vocabulary.MARKS_PEOPLE)

IDENTIFIERS = ("id", "key", "sk", "pk", "fk", "uuid", "guid")

_COUNTING = ("num", "number", "no", "nombre")
_CONTENTS = ("number", "no", "value", "line", "hash")  # of a table named for a term, as in `phones.number`
_POINTERS = ("url", "path", "file")
_SHORTEST_QUESTION = 4  # words
_LONGEST_ABBREVIATION = 4


@lru_cache(maxsize=16_384)  # a run asks about each table several times
def named_as_private(table: str, columns: tuple[Column, ...]) -> frozenset[str]:
    """The columns whose own name says so, or says so together with that of their table or record."""
    found: set[str] = set()
    for holder, fields in by_holder(table, columns):
        of_people = holds_people(holder, [field.path[-1] for field in fields])
        found.update(f.name for f in fields if is_private_in(holder, f.path[-1], f.kind, of_people))
    return frozenset(found)


def by_holder(table: str, columns: Iterable[Column]) -> list[tuple[str, list[Column]]]:
    """The name of the table and of each record, with the columns that lie directly in it."""
    siblings: dict[tuple[str, ...], list[Column]] = {}
    for column in columns:
        siblings.setdefault(column.path[:-1], []).append(column)
    return [(parent[-1] if parent else table, fields) for parent, fields in siblings.items()]


def is_private_in(holder: str, name: str, kind: Kind, of_people: bool) -> bool:
    """`holder` is the table or record. `name` and `latitude` are personal only among people."""
    said, held = name_words(name), subject_of(holder)
    if is_public_postcode(holder, name) and not of_people:
        return False
    if is_private_name(name, kind):
        return True
    if said and all(word in _NEUTRAL for word in said) and not of_people:
        is_content = any(word in _CONTENTS for word in said)
        return is_content and is_private_name("_".join((*held, *said)), kind)
    if not of_people or kind is Kind.BOOLEAN or kind.is_time:
        return False
    if said[1:] and held and _abbreviates(said[0], held[-1]):  # `c_name` in `customer`
        said = said[1:]
    core = [word for word in said if word not in _NEUTRAL and word not in _POINTERS] or said
    if kind.is_number and core[-1:] in (["first"], ["last"]):
        return False
    return "".join(core) in _OF_A_PERSON or ("".join(core) in _NAME and not kind.is_number)


def is_public_postcode(holder: str, name: str) -> bool:
    """Whether this is a column of postal codes in a table of places, such as `zip_codes` or `cities`."""
    held, said = name_words(holder), name_words(name)
    if not (_POSTCODES.occur_in(said) or (said == ("code",) and _POSTCODES.occur_in(held))):
        return False
    is_of_places = any(end >= len(subject_of(holder)) for _, end in _PLACES.spans(held))
    return is_of_places and not (_PEOPLE_OR_ROLES.occur_in((*held, *said)) or _TEXTS.occur_in(held))


@lru_cache(maxsize=4096)
def is_private_name(name: str, kind: Kind = Kind.TEXT) -> bool:
    """Whatever table it is in."""
    said = name_words(name)
    if kind is Kind.BOOLEAN or not said or _is_flag_or_count(said):
        return False
    if _BIRTH.occur_in(said) and said[-1] != "births" and not _NOT_A_BIRTH_DATE.occur_in(said):
        return True
    if kind.is_time:
        return False
    if kind.is_number:  # a number under a longer name is mostly a measure: `phone_calls`, `mobile_users`
        is_count = is_plural(said[-1]) and said[-1] != "digits"
        ends = _ends_with(said, _NUMBERS) or _ends_with(said, _NUMBERS_AT_END)
        return not is_count and (ends or (kind is Kind.INTEGER and _is_only(said, _NUMBERS_ALONE)))
    if any(_holds(said, terms) for terms in (_NUMBERS, _TEXTS)) or _is_a_persons_name(said):
        return True
    if _ends_with(said, _NUMBERS_AT_END) or _ends_with(said, _TEXTS_AT_END):
        return True
    if kind is Kind.RECORD:  # its fields are judged one by one
        return False
    return _is_only(said, _NUMBERS_ALONE) or _is_only(said, _TEXTS_ALONE) or _names_a_person(said)


def holds_people(holder: str, columns: Iterable[str]) -> bool:
    """By the name of the table or record, or else by the company that its columns keep."""
    held = subject_of(holder)
    if held and (is_person(held[-1]) or held[-1] in _FORMS):
        return True
    for _, end in _PEOPLE_OR_ROLES.spans(held):  # `customers_emea`, but not `customer_orders`
        if singulars(held[end - 1])[1:] and not _THINGS.occur_in(held[end:]):
            return True
    if held and held[-1] in _THINGS and held[-1] not in ("account", "accounts"):
        return False
    own = [tuple(word for word in name_words(column) if word not in _LINKS) for column in columns]
    return any("".join(name) in _MARKS_PEOPLE or _is_email(name) for name in own)


def is_of_people(table: Table) -> bool:
    return _is_of_people(table.name, tuple(table.top_names))


@lru_cache(maxsize=16_384)
def _is_of_people(table: str, columns: tuple[str, ...]) -> bool:
    """A name that only ends as a role does, such as `gender`, is not enough. Nor is one that the first
    column belies, as `product_id` does in `best_sellers`.
    """
    held = subject_of(table)
    is_a_guess = bool(held) and is_person(held[-1]) and held[-1] not in _PEOPLE_OR_ROLES
    is_a_guess |= _WARES.occur_in(name_words("".join(columns[:1])))
    return holds_people(table, columns) and (not is_a_guess or any(map(is_private_name, columns)))


def is_identifier(table: Table, column: Column) -> bool:
    """Whether it is declared or named as a key, of its own table or another."""
    said, keys = words(column.path[-1]), (table.primary_key, *(key.columns for key in table.foreign_keys))
    is_named = bool(said) and (said[-1].endswith(("id", "key")) or said[-1] in (*IDENTIFIERS, "no", "nr"))
    return (is_named and said[-1] != "paid") or said[:1] == ("id",) or any(column.name in key for key in keys)


def names_a_thing(name: str) -> bool:
    """`store`, `school_name`: whatever such a column holds, it is not the name of a person."""
    said = [word for word in name_words(name) if word not in _NAME and word not in _NEUTRAL]
    return bool(said) and said[-1] in _THINGS


def is_name_of_a_thing(name: str) -> bool:
    """`company_name`, but not `account_name`, which may be a person's."""
    return has_the_word_name(name) and names_a_thing(name) and "account" not in name_words(name)


def is_a_thing(word: str) -> bool:
    return word in _THINGS


def has_the_word_name(name: str) -> bool:
    return _NAME.occur_in(name_words(name))


def subject_of(holder: str) -> Words:
    held = name_words(holder)
    while held and held[-1] in _TABLE_EXTRAS:
        held = held[:-1]
    return held


def _is_email(said: Words) -> bool:
    return "".join(said).removesuffix("address").endswith("email")


def _abbreviates(prefix: str, word: str) -> bool:
    letters = iter(word)
    is_short = len(prefix) <= _LONGEST_ABBREVIATION and prefix[0] == word[0]
    return is_short and all(letter in letters for letter in prefix)


def _is_flag_or_count(said: Words) -> bool:
    if said[0] in _COUNTING and said[1:] and is_plural(said[-1]):  # in French, `nombre` is "number"
        return said[0] not in _NAME or not _TEXTS.occur_in(said)
    if said[0] in _OPINIONS and len(said) >= _SHORTEST_QUESTION:
        return not any(word in ("name", "address", "number", "reach") for word in said)
    is_term = any(start == 0 for terms in (_NUMBERS, _NUMBERS_AT_END) for start, _ in terms.spans(said))
    return said[0] in _ABOUT_IN_FRONT and len(said) > 1 and not is_term


def _what_follows(said: Words, end: int) -> Words:
    """The words after a term, up to an aside. A last `at` or `on` is no aside: it marks a time."""
    rest = said[end:]
    if rest[-1:] in (("at",), ("on",)):
        return (*rest, "time")
    return tuple(takewhile(lambda word: word not in _ASIDES, rest))


def _is_about(said: Words, start: int, end: int) -> bool:
    """Whether the name only says something of the term at this place: `phone_type`, `type_of_phone`."""
    before = said[:start]
    return _ABOUT.occur_in(_what_follows(said, end)) or (
        before[-1:] == ("of",) and _ABOUT.occur_in(before[-2:-1])
    )


def _holds(said: Words, terms: Terms) -> bool:
    return any(not _is_about(said, start, end) for start, end in terms.spans(said))


def _ends_with(said: Words, terms: Terms) -> bool:
    return any(
        _say_nothing(_what_follows(said, end)) and not _is_about(said, start, end)
        for start, end in terms.spans(said)
    )


def _is_only(said: Words, terms: Terms) -> bool:
    return any(
        _say_nothing(said[:start])
        and said[:start] != ("last",)  # `last_login` is a time
        and all(word in _NEUTRAL or word in _PEOPLE for word in said[end:])
        for start, end in terms.spans(said)
    )


def _say_nothing(said: Words) -> bool:
    """Whether these words at most say whose a value is, or in what form."""
    return all(word in _NEUTRAL or word in _PEOPLE_OR_ROLES for word in said)


def is_person(word: str) -> bool:
    if word in _PEOPLE_OR_ROLES:
        return True
    is_role = any(len(form) > 4 and form.endswith(vocabulary.ROLE_ENDINGS) for form in singulars(word))
    return is_role and word not in _THINGS


def _is_a_persons_name(said: Words) -> bool:
    """Whether the name has the word "name", and says that it is a person's."""
    return _ASKS_FOR_A_NAME.occur_in(said) or any(
        _is_named_a_person(said, place) for place, word in enumerate(said) if word in _NAME
    )


def _is_named_a_person(said: Words, place: int) -> bool:
    before = [word for word in reversed(said[:place]) if word != "s"]  # nearest first, as is `after`
    after = [word for word in said[place + 1 :] if word not in _LINKS and word not in _ASIDES]
    if _ABOUT.occur_in(_what_follows(said, place + 1)[:1]):
        return False
    if any(word in _NAME_PARTS for word in (*before[:1], *after[:1])):
        return True
    owner, further, *_ = (*_telling(before), "", "")
    if owner in _NAME_FORMS:
        return further not in _THINGS
    if owner == "to":  # `ship_to_name`
        owner = further
    if is_person(owner) or owner in _ADDRESSEES:
        return True
    follower, *_ = (*_telling(after), "")
    is_theirs = (
        follower in _NAME_FORMS or follower in _ADDRESSEES or follower == "card" or is_person(follower)
    )
    return is_theirs and owner not in _THINGS


def _telling(said: list[str]) -> list[str]:
    return [word for word in said if word not in _NEUTRAL or word in _NAME_FORMS or word in _ADDRESSEES]


def _names_a_person(said: Words) -> bool:
    """`attending_physician` and `spouse_first`, but not `customer_no` or `employees`."""
    if _CODES.occur_in(said):
        return False
    last, *_ = (*_telling([word for word in reversed(said) if word not in _NAME_PARTS]), "")
    return last in _PEOPLE and not is_plural(last) and not _is_software(said)


def _is_software(said: Words) -> bool:
    return said[-2:] in (("package", "manager"), ("tag", "manager"), ("window", "manager"))
