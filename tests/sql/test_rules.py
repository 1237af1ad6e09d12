"""Each rule of `check`, on queries that break it and on their right neighbours."""

import random
from pathlib import Path

import pytest

from reference_agent.okf.bundle import Bundle
from reference_agent.retrieval.library import Library
from tests.support import query_pairs
from tests.support.trap_warehouses import SUBJECTS, warehouse


def cases():
    for line in Path(__file__).with_name("cases.txt").read_text().splitlines()[1:]:
        if line.startswith("["):
            rules = line[1:-1].split()
        elif line:
            yield pytest.param(line, rules, id=line[:90])


@pytest.mark.parametrize(("sql", "rules"), list(cases()))
def test_a_query_breaks_these_rules_and_no_other(library, sql, rules):
    findings = library.findings(sql)
    assert sorted(finding.rule for finding in findings) == rules, findings


@pytest.mark.slow
@pytest.mark.parametrize("subject", SUBJECTS[:2])
def test_naive_queries_are_told_from_right_ones(tmp_path, subject):
    house = warehouse(subject)
    query_pairs.state_traps(bundle := query_pairs.bundle_of(house, tmp_path), house.planted)
    score = query_pairs.score(query_pairs.pairs_for(house, "seen"), Library(Bundle(bundle)).findings)
    assert (score.missed, score.blamed) == ([], [])


def test_no_mangled_query_raises(library):
    chance, queries = random.Random(1), [case.values[0].split() for case in cases()]
    for _ in range(250):
        words, other = list(chance.choice(queries)), chance.choice(queries)
        place, start = chance.randrange(len(words)), chance.randrange(len(other))
        words[place : place + chance.randrange(3)] = other[start : start + chance.randrange(4)]
        assert all(each.line == 1 and each.remedy for each in library.findings(" ".join(words))), words


def test_a_chain_of_self_joins_does_not_double_the_work_at_each_link(library):
    links = ", ".join(f"t{n + 1} AS (SELECT a.id FROM t{n} a JOIN t{n} b USING (id))" for n in range(40))
    findings = library.findings(f"WITH t0 AS (SELECT id FROM products), {links} SELECT COUNT(*) FROM t40")
    assert [finding.rule for finding in findings] == ["soft-delete"]


@pytest.mark.parametrize(
    "sql", ["SELECT " + "(" * 50 + "1" + ")" * 50, "SELECT id" + " + id" * 3000 + " FROM orders"]
)
def test_what_is_too_deep_to_follow_is_a_finding(library, sql):
    assert [finding.rule for finding in library.findings(sql)] == ["unreadable-sql"]
