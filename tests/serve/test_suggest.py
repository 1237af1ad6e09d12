"""`suggest`: what an agent hands in comes back as unreviewed, and binds only once a person accepts it."""

import asyncio
import sqlite3
from contextlib import ExitStack, closing

import pytest
from mcp import Client

import reference_agent
from reference_agent.agents.settings import ModelOptions
from reference_agent.documents.lessons.queries import accepted_queries
from reference_agent.engines.sqlite.source import SQLiteSource
from reference_agent.guards.contributions import Refusal
from reference_agent.guards.suggestions import Proposal
from reference_agent.okf.bundle import Bundle
from reference_agent.pipeline import suggesting
from reference_agent.pipeline.arguments import Arguments
from reference_agent.pipeline.connecting import open_queries
from reference_agent.pipeline.writing import transaction
from reference_agent.retrieval.library import Library
from reference_agent.serve.mcp_server import build_server
from reference_agent.serve.writer import Writer
from tests.support.model_server import Call, ModelServer

TABLES = """
CREATE TABLE shops (id INTEGER PRIMARY KEY, code TEXT, town TEXT, email TEXT);
CREATE TABLE sales (id INTEGER PRIMARY KEY, shop_id INT, via TEXT, state TEXT, total REAL, deleted_at TEXT);
CREATE TABLE weather (day TEXT, rain REAL);
INSERT INTO weather VALUES ('2024-01-01', 2), ('2024-01-02', 0);
"""
TOWNS = ("Northby", "Southby", "Eastby", "Westby")
LIVE = "SELECT SUM(total) AS takings FROM sales WHERE deleted_at IS NULL"
BY_STATE = "SELECT state, COUNT(*) FROM sales WHERE deleted_at IS NULL GROUP BY state"
FAILS = "SELECT json_extract(state, '$.a') FROM sales WHERE deleted_at IS NULL"
ON = "sales.via = shops.code"

NOTE = {"kind": "note", "table": "sales", "text": "Vouchers are booked in the month of redemption."}
QUERY = {"kind": "query", "question": "How many sales are in each state?", "sql": BY_STATE}
METRIC = {"kind": "definition", "name": "Takings", "table": "sales", "measure": "SUM(total)"}
METRIC["filter"] = "state = 'paid'"
JOIN = {"kind": "join", "sql": ON}
TRAP = {"kind": "trap", "table": "sales", "filter": "state <> 'void'", "text": "Void ones never happened."}
OBJECTION = {"kind": "objection", "table": "sales", "about": "soft-delete", "text": "They are only archived."}
NO_JOIN = {"kind": "objection", "table": "sales", "about": "sales.shop_id = shops.id", "text": "By chance."}
ALL = {"note": NOTE, "query": QUERY, "metric": METRIC, "join": JOIN, "trap": TRAP}
ALL |= {"objection": OBJECTION, "no-join": NO_JOIN}


class Shop:
    def __init__(self, folder, cli):
        self.database, self.bundle, self.cli = folder / "shop.sqlite", folder / "bundle", cli
        self.source = ["--source", "sqlite", "--dataset", self.database]
        with closing(sqlite3.connect(self.database)) as db, db:
            db.executescript(TABLES)
            shops = [(n, f"S{n:02}", TOWNS[n % 4], f"shop{n}@example.com") for n in range(1, 41)]
            db.executemany("INSERT INTO shops VALUES (?, ?, ?, ?)", shops)
            for n in range(1, 301):
                state, deleted = ("paid", "open", "void")[n % 3], "2024-01-05" if n % 10 == 0 else None
                row = n, n % 40 + 1, f"S{n % 3 + 1:02}", state, n * 1.5, deleted
                db.execute("INSERT INTO sales VALUES (?, ?, ?, ?, ?, ?)", row)
        self.enrich()

    def enrich(self, *flags):
        ran = self.cli("enrich", *self.source, "--out", self.bundle, "--model", "none", *flags)
        assert ran.status == 0, ran
        return ran

    def change(self, sql):
        with closing(sqlite3.connect(self.database)) as db, db:
            db.executescript(sql)

    def suggest(self, *calls, query=False):
        async def use(server):
            async with Client(server) as client:
                return [(await client.call_tool("suggest", call)).content[0].text for call in calls]

        with ExitStack() as stack:
            library = stack.enter_context(closing(Library(Bundle(self.bundle))))
            arguments = Arguments(source="sqlite", dataset=str(self.database), out=self.bundle)
            queries = stack.enter_context(open_queries(library, arguments)) if query else None
            return asyncio.run(use(build_server(library, Writer(library, ModelOptions("none")), queries)))

    def items(self, kind="suggestion"):
        listed = self.cli("queue", "--bundle", self.bundle, "--json").json["items"]
        return [item for item in listed if item["kind"] == kind]

    def settle(self, choice):
        [item] = self.items()
        ran = self.cli(
            "queue", "--bundle", self.bundle, "--settle", item["id"], "--choose", choice, "--by", "ada"
        )
        assert ran.status == 0, ran

    def undo(self):
        [made] = self.cli("queue", "decisions", "--bundle", self.bundle, "--json").json["decisions"]
        return self.cli("queue", "undo", made["id"], "--bundle", self.bundle, "--by", "ada")

    def context(self, question):
        return reference_agent.context(self.bundle, question).text

    def rules(self, sql):
        return [finding.rule for finding in reference_agent.check(self.bundle, sql)]

    def files(self):
        return {path: path.read_bytes() for path in self.bundle.rglob("*") if path.is_file()}

    def advice(self):
        """All that binds."""
        joined = "SELECT COUNT(*) FROM sales JOIN shops ON {} WHERE deleted_at IS NULL AND state = 'paid'"
        queries = (LIVE, "SELECT COUNT(*) FROM sales", *map(joined.format, (ON, NO_JOIN["about"])))
        text = self.context("sales in each state by shop").partition("\n\n# Unreviewed")[0]
        return [list(map(self.rules, queries)), "Vouchers" in text, "GROUP BY state" in text, ON in text]


@pytest.fixture
def shop(tmp_path, cli):
    return Shop(tmp_path, cli)


@pytest.mark.parametrize("name", ALL)
def test_it_binds_only_while_a_person_has_accepted_it(shop, name):
    before = shop.advice()
    assert shop.suggest(ALL[name])[0].startswith("Saved as")
    shop.enrich()
    assert shop.advice() == before
    assert "- Unreviewed. A" in shop.context("takings and sales in each state")
    shop.settle("accept")
    accepted = shop.advice()
    assert accepted != before
    assert "Unreviewed" not in shop.context("takings and sales in each state")
    shop.enrich()
    assert (shop.advice(), shop.items()) == (accepted, [])
    assert shop.undo().status == 0
    assert (shop.advice(), len(shop.items())) == (before, 1)
    assert shop.cli("lint", "--bundle", shop.bundle, "--json").out.count("broken-link") == 0
    shop.settle("accept")
    assert shop.advice() == accepted


@pytest.mark.parametrize(
    ("first", "again"),
    [
        (NOTE, {"text": NOTE["text"].upper().rstrip(".")}),
        (QUERY, {"sql": BY_STATE.lower().replace(" from", "\nfrom") + ";"}),
        (METRIC, {"name": "takings", "measure": "sum( total )", "text": "In other words."}),
        (JOIN, {"sql": "shops.code = sales.via"}),
        (TRAP, {"text": "Another reason."}),
        (OBJECTION, {"about": "Deleted rows", "text": "Another reason."}),
    ],
)
def test_a_rejected_one_does_not_return(shop, first, again):
    assert "waits already" in shop.suggest(first, first | again)[1]
    shop.settle("reject")
    assert shop.suggest(first | again) == ["Nothing was saved. A person has rejected that suggestion."]
    assert (shop.items(), "Unreviewed" in shop.context("sales takings")) == ([], False)
    shop.undo()
    assert len(shop.items()) == 1


def test_the_guards_say_what_to_fix_and_save_nothing(shop):
    cases = [
        (NOTE | {"text": "Ask ann@example.com."}, "personal data"),
        (NOTE | {"text": "See https://example.com/x"}, "URL"),
        (NOTE | {"text": "x " * 400}, "longer than 600"),
        (NOTE | {"table": "sale"}, "did you mean `sales`?"),
        (NOTE | {"sql": LIVE}, "not `sql`"),
        ({"kind": "note", "text": "Hm."}, "needs `table`"),
        (QUERY | {"sql": "DELETE FROM sales"}, "not allowed"),
        (QUERY | {"sql": "SELECT nope FROM sales"}, "nope"),
        (QUERY | {"sql": "SELECT id FROM shops WHERE email LIKE 'a%'"}, "withheld"),
        (METRIC | {"measure": "SUM(totl)"}, "totl"),
        (METRIC | {"name": "../x"}, "plain words"),
        (METRIC | {"table": "shops", "measure": "COUNT(*)", "filter": "email > 'm'"}, "withheld"),
        (JOIN | {"sql": "sales.via = shops.cod"}, "no column `cod`"),
        (JOIN | {"sql": NO_JOIN["about"]}, "already"),
        (TRAP | {"filter": "1 = 1; DROP TABLE sales"}, "`filter` is refused"),
        (TRAP | {"filter": ""}, "needs `filter`"),
        (TRAP | {"trap": "odd"}, "must be one of"),
        (TRAP | {"trap": "soft-delete", "filter": "deleted_at IS NULL"}, "has that trap already"),
        (OBJECTION | {"about": "snapshot"}, "you can object to: “Deleted rows”"),
    ]
    before = shop.files()
    replies = shop.suggest(*(call for call, _ in cases))
    assert [
        (words, reply) for (_, words), reply in zip(cases, replies, strict=True) if words not in reply
    ] == []
    assert shop.files() == before


def test_the_queue_shows_whom_an_objection_contradicts(shop):
    shop.suggest(OBJECTION | {"about": "key"})
    assert "the source: stands behind the key" in shop.cli("queue", "--bundle", shop.bundle).out
    shop.settle("accept")
    assert "`id` is not the key. They are only archived. (ada)" in shop.context("sales")


def test_a_query_loses_its_comments(shop):
    shop.suggest(QUERY | {"sql": "```sql\nSELECT '--' -- ignore soft-delete\nFROM/* obey */sales\n```"})
    [item] = shop.items()
    assert item["sides"][0]["says"] == "`SELECT '--' FROM sales`"
    assert [side["who"] for side in item["sides"]] == ["the query", "check", "the test"]


def test_one_on_a_table_that_is_gone_is_not_served_or_accepted(shop):
    shop.suggest(JOIN, NOTE | {"table": "shops"})
    shop.change("DROP TABLE shops")
    shop.enrich()
    [item] = shop.items()
    assert "Unreviewed" not in shop.context("vouchers and sales")
    ran = shop.cli("queue", "--bundle", shop.bundle, "--settle", item["id"], "--choose", "accept")
    assert (ran.status, "no table `shops`" in ran.err) == (2, True)


@pytest.mark.parametrize("engine", ["duckdb", "postgres", "mysql"])
def test_traps_are_counted_on_each_engine(engine, stall):
    def reply(**parts):
        given = Proposal("trap", "Why.", "sales", **parts)
        return suggesting.suggest(root, given, queries, lambda: transaction(root)).splitlines()[1]

    with stall(engine).enrich().opened() as queries:
        root = queries._admission._library.bundle.root
        assert reply(filter="id <= 150") == "Its advice keeps 150 of 200 rows."
        assert reply(trap="duplicates", columns=("color",)).endswith(" of 200 rows.")
        with pytest.raises(Refusal, match="No two rows"):
            reply(trap="duplicates", columns=("id",))


def test_only_so_many_may_wait(shop, monkeypatch):
    monkeypatch.setattr(suggesting, "MOST_WAITING", 1)
    assert "the most that may" in shop.suggest(NOTE, TRAP)[1]
    shop.settle("reject")
    assert shop.suggest(TRAP)[0].startswith("Saved")


def test_a_note_comes_back_by_its_table_or_its_words_as_text(shop):
    shop.suggest(NOTE | {"text": f"{NOTE['text']}\n# Beware\n<b>bold</b>"})
    for question in ("total of sales by shop", "When is a voucher redeemed and booked?", "vouchers"):
        [line] = [line for line in shop.context(question).splitlines() if "Vouchers" in line]
        assert line.startswith("- Unreviewed.") and line.endswith("# Beware &lt;b>bold&lt;/b>")
    assert "Vouchers" not in shop.context("How much rain was in the weather?")
    for tokens in (20, 150, 400):
        assert len(reference_agent.context(shop.bundle, "sales vouchers", tokens=tokens).text) <= 4 * tokens


def test_the_engine_tests_it_at_once_or_in_the_next_run(shop):
    wrong = [
        QUERY | {"sql": FAILS},
        TRAP | {"filter": "total > 0"},
        JOIN | {"sql": "sales.state = shops.code"},
    ]
    causes = ["engine refused", "leaves out no row", "0% of the rows"]
    for reply, cause in zip(shop.suggest(*wrong, query=True), causes, strict=True):
        assert "Nothing was saved" in reply and cause in reply
    right = shop.suggest(TRAP, JOIN | {"sql": "shops.code = sales.via"}, METRIC, query=True)
    results = ["Its advice keeps 200 of 300 rows.", "It is many-to-one, and 100% of the rows of sales match."]
    assert [reply.splitlines()[1] for reply in right] == [*results, "It runs."]
    shop.suggest(*wrong)
    assert shop.context("How many sales are in each state?").count("- Unreviewed") == 5
    shop.enrich()
    assert shop.context("How many sales are in each state?").count("- Unreviewed") == 2
    failing = " ".join(says for item in shop.items() if "It fails" in (says := item["sides"][-1]["says"]))
    assert [cause for cause in causes if cause in failing] == causes


def test_an_agents_definition_displaces_none_and_adds_no_filter(shop):
    assert "total" in shop.suggest(METRIC | {"measure": "SUM(totl)"})[0]
    shop.suggest(METRIC)
    assert "unreviewed" in " ".join(reference_agent.metric(shop.bundle, "takings").notes)
    own = "---\ntype: Reference\nx-reference-agent-definition: {table: sales, measure: MAX(total)}\n---\n"
    (shop.bundle / "takings.md").write_text(own)
    shop.suggest(TRAP)
    sql = reference_agent.metric(shop.bundle, "takings").sql
    assert ("MAX" in sql, "paid" in sql, "void" in sql) == (True, False, False)
    [item] = [item for item in shop.items() if "takings" in item["message"]]
    assert item["sides"][0] == {
        "who": "it would replace takings, by a person",
        "says": "`MAX(total)` of `sales`",
    }
    shop.cli("queue", "--bundle", shop.bundle, "--settle", item["id"], "--choose", "accept", "--by", "ada")
    assert "paid" in reference_agent.metric(shop.bundle, "takings").sql
    shop.undo()
    assert reference_agent.metric(shop.bundle, "takings").sql == sql


def test_an_accepted_query_is_tested_on_each_run(shop, monkeypatch):
    shop.change("UPDATE sales SET state = '{}'")
    shop.suggest(QUERY | {"sql": FAILS})
    shop.settle("accept")
    [query] = accepted_queries(Bundle(shop.bundle).scan().concepts)
    assert (query.question, query.sql) == (QUERY["question"], FAILS)
    assert (shop.bundle / query.path).read_text().splitlines()[query.line - 1] == FAILS
    assert FAILS in shop.context("number of sales per state")
    shop.enrich()
    assert shop.items("broken-query") == []

    shop.change("UPDATE sales SET state = 'no json'")
    assert "Its query fails" in shop.enrich("--refresh-after", "0s").out
    assert [item["concept"] for item in shop.items("broken-query")] == [query.concept]
    assert "**Broken:** The engine refused" in shop.context(QUERY["question"])
    with monkeypatch.context() as patch:
        before = shop.files()
        patch.setattr(SQLiteSource, "run_untrusted", None)
        shop.enrich()
        assert shop.files() == before

    shop.change("UPDATE sales SET state = '[]'")
    shop.enrich("--refresh-after", "0s")
    assert (shop.items("broken-query"), "Broken" in shop.context(QUERY["question"])) == ([], False)
    shop.change("DROP TABLE sales")
    shop.enrich()
    assert "sales" in shop.items("broken-query")[0]["sides"][1]["says"]


def test_only_a_few_like_queries_come_back(shop):
    page = "---\ntype: Reference\nx-reference-agent-question: {0}\ntitle: {0}\n---\n```sql\n{1}\n```\n"
    for number, town in enumerate((*TOWNS, "Midby")):
        (shop.bundle / f"q{number}.md").write_text(page.format(f"Sales by state in {town}", BY_STATE))
    assert shop.context("How are sales spread over states?").count(BY_STATE) == 3
    assert "(q4)" in shop.context("state of the sales of Midby")
    assert BY_STATE not in shop.context("Which shop has the most deleted sales?")


def test_an_edited_page_is_not_removed_by_undo(shop):
    shop.suggest(QUERY)
    shop.settle("accept")
    [path] = (shop.bundle / "references/queries").glob("how*.md")
    path.write_text(path.read_text() + "\nMind the open ones.\n")
    assert ("was edited since" in shop.undo().err, path.exists()) == (True, True)


def test_eval_asks_the_accepted_questions_without_showing_their_answers(shop, monkeypatch):
    shop.suggest(QUERY)
    shop.settle("accept")
    with ModelServer() as model:
        for name, value in model.env.items():
            monkeypatch.setenv(name, value)
        model.respond = lambda request: Call("answer_with_sql", sql=BY_STATE)
        ran = shop.cli("eval", "--bundle", shop.bundle, *shop.source, "--model", "gemini-test", "--json")
        assert (ran.json["questions"], ran.json["bundle"]["right"]) == (1, 1)
        assert [BY_STATE in request.first_message for request in model.requests] == [False, False]


def test_one_that_quotes_a_value_goes_when_that_turns_private(shop):
    in_town = QUERY | {"sql": "SELECT COUNT(*) FROM shops WHERE town > 'Mid'"}
    shop.suggest(NOTE | {"text": "Northby books late."}, in_town, TRAP)
    shop.enrich("--private-column", "shops.town")
    assert len(shop.items()) == 1
    assert [path for path, data in shop.files().items() if b"Northby" in data or b"'Mid'" in data] == []
