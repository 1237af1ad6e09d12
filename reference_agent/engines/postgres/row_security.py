"""Which tables and views show the current role only some of their rows."""

# A view reads its tables with its owner's rights, unless it is a `security_invoker`. A policy does not
# hold for a superuser, a role with BYPASSRLS, or the table's owner, unless the table forces it.
RESTRICTED = """
WITH RECURSIVE reads(top, relation, reader) AS (
    SELECT oid, oid, (SELECT oid FROM pg_roles WHERE rolname = current_user)
    FROM pg_class WHERE relnamespace = {schema} AND relkind IN ('r', 'p', 'v')
  UNION
    SELECT top, refobjid,
           CASE WHEN EXISTS (SELECT FROM pg_options_to_table(reloptions)
                             WHERE option_name = 'security_invoker' AND option_value ~* '^(t|y|on|1)')
                THEN (SELECT oid FROM pg_roles WHERE rolname = current_user) ELSE relowner END
    FROM reads JOIN pg_class ON pg_class.oid = relation AND relkind = 'v'
    JOIN pg_rewrite ON ev_class = relation
    JOIN pg_depend ON classid = 'pg_rewrite'::regclass AND objid = pg_rewrite.oid
                  AND refclassid = 'pg_class'::regclass AND refobjid != relation
)
SELECT DISTINCT top FROM reads JOIN pg_class ON pg_class.oid = relation JOIN pg_roles ON pg_roles.oid = reader
WHERE relrowsecurity AND NOT rolsuper AND NOT rolbypassrls
  AND (relforcerowsecurity OR NOT pg_has_role(reader, relowner, 'USAGE'))
"""
