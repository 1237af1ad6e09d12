import pytest

from reference_agent.errors import UsageError

SCRIPT = "CREATE SCHEMA raw; CREATE SCHEMA marts; CREATE SCHEMA unused; CREATE TABLE raw.t (a INT);"


@pytest.mark.parametrize("kind", ["duckdb", "postgres"])
def test_with_every_table_outside_the_default_schema_the_others_are_listed(database, kind):
    source = database(kind, SCRIPT + "CREATE VIEW marts.v AS SELECT 1 AS a")
    with pytest.raises(UsageError, match="Give --schema one or more of: marts, raw;"):
        source.read_catalog()
