"""Random queries over a trap warehouse, which handle its traps rightly, wrongly or not at all.

A query is right if it gives the same rows on the warehouse as on a copy from which the traps are cleaned.
"""

import random
from dataclasses import dataclass, field

import duckdb


@dataclass
class Topic:
    table: str
    measures: list
    groups: list
    others: list  # conditions that have nothing to do with the trap
    right: list  # conditions that handle it
    wrong: list  # and those that only look so


def topics(house):
    def rule(role):
        return house.traps[role][0].filter

    none = house.traps["survey"][0].values[0]
    last_day = max(row[0] for row in house.rows["stock"])
    return [
        Topic(
            "{parties}",
            ["COUNT(*)", "MIN({parties.since})", "SUM({parties.id})", "COUNT(DISTINCT {parties.since})"],
            ["{parties.segment}", "{parties.attribute}"],
            ["{parties.segment} = 'trade'", "{parties.id} > 30"],
            [rule("parties"), f"COALESCE({rule('parties')}, FALSE)", f"NOT NOT ({rule('parties')})"],
            [f"NOT ({rule('parties')})", "{parties.deleted} = NULL", f"({rule('parties')}) IS NOT NULL"],
        ),
        Topic(
            "{history}",
            ["COUNT(*)", "SUM({history.id})"],
            ["{history.level}"],
            ["{history.level} <> 'low'", "{history.party} < 60"],
            [rule("history")],
            ["{history.start} <= '2030-01-01'", "{history.start} IS NOT NULL"],
        ),
        Topic(
            "{report}",
            ["SUM({report.amount})", "AVG({report.count})", "MAX({report.amount})"],
            ["{report.month}"],
            ["{report.month} >= '2023-06-01'"],
            [rule("report"), "{report.label} IN ('N1', 'S2')", "{report.label} = 'E3'"],
            ["COALESCE({report.label}, '') <> 'N1'", "COALESCE({report.label}, '') LIKE '%'"],
        ),
        Topic(
            "{survey}",
            [
                "AVG({survey.figure})",
                "SUM({survey.figure})",
                "MAX({survey.figure}) - MIN({survey.figure})",
                f"AVG(NULLIF({{survey.figure}}, {none}))",
                "AVG(NULLIF({survey.figure}, 7))",
                f"AVG(CASE WHEN {{survey.figure}} = {none} THEN 0 ELSE {{survey.figure}} END)",
            ],
            ["{survey.score}"],
            ["{survey.score} > 2"],
            [rule("survey"), "{survey.figure} BETWEEN 1 AND 200"],
            ["{survey.figure} IS NOT NULL", "{survey.figure} <> 50"],
        ),
        Topic(
            "{stock}",
            ["SUM({stock.amount})"],
            ["{stock.item}"],
            ["{stock.item} < 9"],
            [rule("stock"), f"{{stock.day}} = '{last_day}'"],
            ["{stock.day} >= '2023-01-10'", "{stock.day} IS NOT NULL"],
        ),
    ]


def query(house, chance):
    topic = chance.choice(topics(house))
    other, measures = chance.choice(topic.others), chance.sample(topic.measures, min(2, len(topic.measures)))
    measures = measures[: chance.randint(1, 2)]
    test = f"({chance.choice(chance.choice([topic.right, topic.right, topic.wrong, ['TRUE']]))})"
    origin, start = topic.table, ""
    match chance.randrange(8):
        case 0:
            origin += f" WHERE {test} OR {other}"
        case 1:
            origin += f"\nWHERE {other} -- wanted\n  AND {test}"
        case 2:
            measures[0] = measures[0] if " - " in measures[0] else f"{measures[0]} FILTER (WHERE {test})"
        case 3:
            start, origin = f"WITH kept AS (SELECT * FROM {origin} WHERE {test})\n", "kept"
        case 4:
            used = chance.choice([" WHERE is_kept", " WHERE is_kept IS TRUE", ""])
            origin = f"(SELECT *, {test} AS is_kept FROM {origin}) AS marked{used}"
        case 5:
            origin += f" {chance.choice(['LEFT ', ''])}JOIN (SELECT 1 AS unity) AS one ON {test}"
        case 6:
            origin += f" WHERE NOT (NOT {test} OR NOT ({other}))"
        case _:
            origin += f" WHERE {test}"
    groups = chance.sample(topic.groups, chance.randint(0, 1))
    ending = " GROUP BY 1" if groups else ""
    return house.sql(f"{start}SELECT {', '.join([*groups, *measures])} FROM {origin}{ending}")


def cleaned(house, path):
    house.save(path)
    connection = duckdb.connect(str(path))
    for role in ("parties", "history", "report", "stock"):
        connection.execute(
            f"DELETE FROM {house.name(role)} WHERE ({house.traps[role][0].filter}) IS NOT TRUE"
        )
    none = house.traps["survey"][0].values[0]
    connection.execute(
        house.sql(f"UPDATE {{survey}} SET {{survey.figure}} = NULLIF({{survey.figure}}, {none})")
    )
    return connection


@dataclass
class Trial:
    passed: int = 0
    flagged: int = 0
    repairs: int = 0
    wrongly_passed: list = field(default_factory=list)
    needlessly_flagged: list = field(default_factory=list)
    bad_repairs: list = field(default_factory=list)


def trial(house, findings_in, dirty, clean, count, seed=0):
    def rows(connection, sql):
        found = connection.execute(sql).fetchall()
        return sorted(repr([round(v, 6) if isinstance(v, float) else v for v in row]) for row in found)

    chance, result = random.Random(seed), Trial()
    for sql in dict.fromkeys(query(house, chance) for _ in range(count)):
        findings, is_right = findings_in(sql), rows(dirty, sql) == rows(clean, sql)
        result.passed += not findings
        result.flagged += bool(findings)
        if is_right == bool(findings):
            (result.needlessly_flagged if is_right else result.wrongly_passed).append(sql)
        for finding in (finding for finding in findings if finding.repair):
            result.repairs += 1
            rows(dirty, finding.repair)
            if (finding.rule, finding.message) in {(f.rule, f.message) for f in findings_in(finding.repair)}:
                result.bad_repairs.append(finding.repair)
    return result
