"""Take the data out of an engine's error message and leave the cause.

Engines quote values in many ways, and some not at all, so only words known to be harmless are kept.
"""

import re
from collections.abc import Iterable

from reference_agent.catalog import Table
from reference_agent.engines.protocol import QueryError

_WORD = re.compile(r"[^\W_]+")
_QUOTED = re.compile(r"""(?<!\w)'.*?(?:'(?!\w)|$)|".*?(?:"(?!\w)|$)""")
_TIME_LIMIT = re.compile(r"The query (did not finish within [\d.]+ seconds|returns over [\d,]+ rows)\.")
# Causes that hold a name from the schema or the service, and no value.
_MISSING_PART = re.compile(
    r"no such (collation sequence|function|module|tokenizer): [\w.]{1,64}"
    r'|collation "[\w.@-]{1,64}" (for encoding "\w+" )?does not exist'
    r"|permission denied (for|to) [a-z ]{1,24} [\w\"]{1,64}"
)
_PERMISSION = re.compile(r"(roles/)?(bigquery|storage|serviceusage)(\.[a-z][A-Za-z]+){1,2}[.,]?")
_LONGEST = 400
_TYPES = """
    any array bigint bignumeric blob bool boolean bytes character date datetime decimal double float float64
    geography hugeint int int16 int32 int64 int8 integer interval json jsonb list literal numeric precision
    real smallint string struct text time timestamp tinyint unknown uuid varchar varying zone
"""
_ENGLISH = """
    a access add aggregate aggregated aggregates aggregation alias all allowed ambiguous an and appear
    applied are argument arguments as at bad be because been between big bigquery billed billing binder by
    byte call can cancelled candidate candidates cannot cast casting casts catalog clause clauses column
    columns compare connection contain conversion convert corrupt could created data database dataset
    defined denied destination did different disk distinct divide division do does element elimination empty
    enabled error escape exactly exceeded exist exists expected explicit expression failed field file filter
    finish fit for foreign format found from function functions getdata give given group grouped has have
    hint image in incompatible index input inside internal into invalid is it its join key large limit
    location locked long malformed match matches matching materialized memory might mismatch missing misuse
    module more multiple must name named near need negative neither nested no nor not null number of on one
    only open operand operator or order out outside over overflow parameter parse parser partition path
    pattern perhaps permission populated prefix query quota range rate read recursion reference referenced
    references regular relation requested required requires resources result returned row rows scalar schema
    select server service set signature signatures source statement subquery such supported syntax table
    tables tag than that the this timed timeout to too type types unable unavailable unexpected union
    unrecognized unsupported use used user using valid value values view was when where which while window
    with within without wrong you zero
    collation collations command credentials definer drive during execution illegal insufficient mix planning
    policies policy privilege privileges project protected rights security sequence
    accept answer google reached renew
"""
_TYPE_WORDS = frozenset(_TYPES.split())
_PLAIN_WORDS = frozenset(_ENGLISH.split())


def scrubbed(error: QueryError, tables: Iterable[Table], sql: str = "") -> str:
    """Only the words of the query, of these tables' schemas and of error messages in general survive."""
    if limit := _TIME_LIMIT.match(str(error)):
        return limit[0]
    if _MISSING_PART.fullmatch(str(error)):
        return str(error)
    names = [f"{t.sql_name} {' '.join(t.inputs)} {' '.join(t.by_name)}" for t in tables]
    known = _TYPE_WORDS.union(_WORD.findall(" ".join([sql, *names]).lower()))
    line = " ".join(error.message[: 5 * _LONGEST].split())
    line = _QUOTED.sub(lambda quoted: quoted[0] if _consists_of(quoted[0], known) else "…", line)
    allowed = known | _PLAIN_WORDS
    kept = (p if _consists_of(p, allowed) or _PERMISSION.fullmatch(p) else "…" for p in line.split())
    cause = re.sub("…( …)+", "…", " ".join(kept))[:_LONGEST]
    return f"{error.explanation} {cause}".strip()


def _consists_of(text: str, words: frozenset[str]) -> bool:
    return words.issuperset(_WORD.findall(text.lower()))
