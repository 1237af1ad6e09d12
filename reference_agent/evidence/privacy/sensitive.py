"""Tell the columns that hold people's pay, health, belief, ethnicity, politics, sexuality or criminal record.

The secret is who has which value. So a list of diagnoses is public, and a patient's diagnosis is not.
"""

from collections.abc import Iterable
from functools import lru_cache

from reference_agent.catalog import Column, Kind, Table
from reference_agent.catalog.words import Words, split_words, words
from reference_agent.evidence.privacy import sensitive_words, vocabulary
from reference_agent.evidence.privacy.names import IDENTIFIERS, by_holder, holds_people, is_person
from reference_agent.evidence.privacy.terms import Terms

_PAY = Terms(sensitive_words.PAY)
_PAY_RECORDS = Terms(sensitive_words.PAY, sensitive_words.PAY_RECORDS, "bonus compensation")
_ANYWHERE = Terms(sensitive_words.PAY, sensitive_words.ANYWHERE)
_OF_INDIVIDUALS = Terms(sensitive_words.OF_INDIVIDUALS)
_ALONE = Terms(sensitive_words.OF_INDIVIDUALS_ALONE)
_RECORDS = Terms(sensitive_words.RECORDS, sensitive_words.OF_INDIVIDUALS)
_EVENTS = Terms("encounter observation measurement incident specimen careplan prescription")
_FINDINGS = Terms(sensitive_words.FINDINGS)
_BESIDE = Terms(sensitive_words.BESIDE)
_INDIVIDUALS = Terms(sensitive_words.INDIVIDUALS)
_CODE_TABLES = Terms(sensitive_words.CODE_TABLES)
_VALUES = Terms(sensitive_words.VALUES)
_FORMS = Terms(vocabulary.NEUTRAL, "id concept source name description amount kg lb lbs cm")
_PRICES = ("cost", "price", "fee", "coverage", "quantity")
_BOUNDS = ("min", "max", "minimum", "maximum")
_LINKS = (*IDENTIFIERS, "no", "nr", "num", "number", "ref", "name")
_SHORTEST_INSIDE = 6  # a shorter term occurs inside other words by chance
_INSIDE = [
    term for term in map("".join, _ANYWHERE.phrases) if len(term) >= _SHORTEST_INSIDE or not term.isascii()
]


@lru_cache(maxsize=16_384)
def named_as_sensitive(table: str, columns: tuple[Column, ...]) -> frozenset[str]:
    found: set[str] = set()
    for name, fields in by_holder(table, columns):
        holder = _holder(name, tuple(field.path[-1] for field in fields))
        found.update(field.name for field in fields if holder.is_sensitive(field))
    return frozenset(found)


def is_about_people(table: Table) -> bool:
    """Whether its rows are people, or refer to them."""
    return _holder(table.name, tuple(table.by_name)).is_about_people


def holds_sensitive_values(table: Table, values: Iterable[str]) -> bool:
    return _holder(table.name, tuple(table.by_name)).is_about_individuals and any(
        word in _VALUES for word in {word for value in set(values) for word in split_words(value[:200])}
    )


class _Holder:
    """A table or a record."""

    def __init__(self, name: str, columns: tuple[str, ...]) -> None:
        self._name = _plain(name)
        self._holds_people = holds_people(name, columns)
        referred = {said[-1] for said in map(_referred_to, columns) if said}
        self.is_about_individuals = self._holds_people or any(
            word in _INDIVIDUALS for word in (*referred, *self._name)
        )
        self._refers_to_people = any(word in _INDIVIDUALS or is_person(word) for word in referred)
        self.is_about_people = self.is_about_individuals or self._refers_to_people
        ends = {said[-1] for said in map(_plain, columns) if said}
        self._has_codes_and_labels = "code" in ends and not ends.isdisjoint(("name", "label", "description"))

    def is_sensitive(self, column: Column) -> bool:
        said = _plain(column.path[-1])
        if not said or column.kind.is_time or said[-1] in _BESIDE or self._is_own_key(said):
            return False
        if self._has_codes_and_labels and _says(self._name, _ANYWHERE) and not self._refers_to_people:
            return False
        if _says(said, _ANYWHERE) and not self._is_a_list(said):
            return True
        if column.kind.is_number and said[-1] not in _LINKS and self._holds_pay():
            return True
        if not self.is_about_individuals or said[-1] in _PRICES:
            return self.is_about_people and "income" in said
        core = tuple(word for word in said if word not in _FORMS and word not in _INDIVIDUALS)
        if (_OF_INDIVIDUALS.occur_in(said) and not _is_of_the_record(said)) or "".join(core) in _ALONE:
            return True
        return not self._holds_people and self._is_a_finding(said, column.kind)

    def _is_own_key(self, said: Words) -> bool:
        """Such as `diagnosis_id` in `diagnoses`, but not in `patient_diagnoses`, which links the two."""
        stem, own = "".join(said[:-1]), "".join(self._name)
        return (
            said[-1] in IDENTIFIERS and bool(stem) and own.startswith(stem[:-2]) and len(own) < len(stem) + 3
        )

    def _is_a_list(self, said: Words) -> bool:
        """Of codes, or of the pay that each job may have."""
        is_named_as_list = any(word in _CODE_TABLES for word in (*self._name[:1], *self._name[-1:]))
        return not self.is_about_people and (is_named_as_list or any(word in _BOUNDS for word in said))

    def _holds_pay(self) -> bool:
        if self.is_about_people:
            return _says(self._name, _PAY) or _PAY_RECORDS.occur_in(self._name)
        return bool(self._name) and self._name[-1] in _PAY_RECORDS and self._name[-1] not in ("pay", "bonus")

    def _is_a_finding(self, said: Words, kind: Kind) -> bool:
        if not (_says(self._name, _ANYWHERE) or _RECORDS.occur_in(self._name)) or self._holds_pay():
            return False
        if kind is Kind.BOOLEAN or _is_of_the_record(said):
            return False
        if said[-1] in IDENTIFIERS:  # a code, such as `drug_id` in `prescriptions`
            told = [word for word in said[:-1] if word not in _FORMS]
            is_coded = bool(told) and (told[-1] in _RECORDS or told[0] in _FINDINGS)
            return is_coded and ("concept" in said or told[-1] not in _EVENTS)
        is_its_own = not said[1:] or any(word in _RECORDS or word in _FINDINGS for word in said[:-1])
        return said[0] in ("value", "result") or (said[-1] in _FINDINGS and is_its_own)


_holder = lru_cache(maxsize=4096)(_Holder)


def _is_of_the_record(said: Words) -> bool:
    """As in `drug_type_concept_id`, which says where the record came from."""
    return not {"type", "status", "unit"}.isdisjoint(said[1:-1])


@lru_cache(maxsize=4096)
def _plain(name: str) -> Words:
    return tuple(word for word in words(name) if not word.isdigit())


@lru_cache(maxsize=4096)
def _says(said: Words, terms: Terms) -> bool:
    if terms.occur_in(said):
        return True
    return any(term in word and term in terms for word in said for term in _INSIDE)


@lru_cache(maxsize=4096)
def _referred_to(column: str) -> Words:
    """`patient`, for `patient_id`, `PatientNo` and `patient`."""
    said = _plain(column)
    if len(said) == 1 and said[0].endswith("id") and said[0][:-2] in _INDIVIDUALS:
        return (said[0][:-2],)
    return said[:-1] if said[1:] and said[-1] in _LINKS else said if len(said) == 1 else ()
