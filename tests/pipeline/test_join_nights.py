"""A join's document says what is true tonight, also where little has changed."""

from reference_agent.documents.joins.fields import JOINS_KEY

NUMBERS = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < {})"
DEPOTS = f"""
DROP TABLE orders; DROP TABLE customers; DROP TABLE coupons;
CREATE TABLE depots (id INTEGER, size REAL);
CREATE TABLE parcels (id INTEGER, depot_id INTEGER);
{NUMBERS.format(20)} INSERT INTO depots SELECT i, i * 1.5 FROM n;
{NUMBERS.format(1000)} INSERT INTO parcels SELECT i, i % 20 + 1 FROM n;
"""


def night(team, *flags):
    """The joins of `parcels` after it."""
    team.wait(days=8)
    team.enrich("--model", "none", *flags)
    documents = (team.document(path.removesuffix(".md")) for path in team.concept_files())
    return [
        join for each in documents for join in each.fields.get(JOINS_KEY, []) if join["from"] == "parcels"
    ]


def test_the_first_row_without_a_parent_ends_the_claim_that_all_have_one(team):
    team.sql(DEPOTS)
    assert night(team, "--no-samples")[0]["match"] == 1
    team.sql("INSERT INTO parcels VALUES (1001, 77)")
    assert night(team, "--no-samples")[0]["match"] < 1


def test_a_parent_that_gains_duplicates_does_not_lose_its_children_to_its_own_copy(team):
    team.sql(DEPOTS)
    night(team)
    team.sql(f"""
        CREATE TABLE old_depots AS SELECT * FROM depots;
        {NUMBERS.format(5)} INSERT INTO depots SELECT depots.* FROM depots, n""")
    assert [(join["to"], join["had_unique_parent"]) for join in night(team)] == [("depots", True)]
