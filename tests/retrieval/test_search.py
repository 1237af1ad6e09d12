import os
import random
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from reference_agent.retrieval.ranking import search


def ids(bundle, query, **options):
    return [hit.id for hit in search(bundle, query, **options)]


@pytest.mark.parametrize(
    ("text", "query"),
    [
        ("昨日の注文を数える", "注文"),
        ("昨日の注文", "文"),
        ("返品率の定義", "返品率はどう計算しますか"),
        ("주문번호입니다", "번호"),
        ("ｶﾀｶﾅとＡＢＣ", "カタカナ abc"),
        ("Crème BRÛLÉE", "creme brulee"),
        ("creme", "Crème"),
        ("Straße in Łódź", "STRASSE lodz"),
        ("ग्राहक सूची", "ग्राहक"),
        ("`user_pseudo_id`", "pseudo"),
        ("`InvoiceLineId`", "invoice line"),
        ("`InvoiceLineId`", "invoicelineid"),
        ("`invoice_line_id`", "InvoiceLineId"),
        ("HTTPServer", "server"),
        ("bigquery", "BigQuery"),
        ("geo.country", "geo.country"),
        ("the user id", "user-id"),
        ("an order was refunded", "refunds"),
        ("NOT near", 'NOT "near* (x:'),
    ],
)
def test_finds(wiki, text, query):
    wiki.concept("a", text, title="x1", description=None)
    wiki.concept("b", "注 ほか something else", title="x2", description=None)
    assert ids(wiki, query) == ["a"]


def test_titles_and_columns_weigh_most_and_only_concepts_are_found(wiki):
    wiki.concept("body", "The margin is mentioned here.")
    wiki.concept("column", "# Schema\n\n| Column | Type |\n|---|---|\n| `margin` | REAL |")
    wiki.concept("titled", "Some words stand here.", title="Margin")
    for path in ("index.md", "log.md", "README.md", ".old/a.md"):
        wiki.write(path, "# margin" if path == "README.md" else "---\ntype: Note\n---\n# margin")
    assert ids(wiki, "margin") == ["titled", "column", "body"]
    assert ids(wiki, "margin", limit=1) == ["titled"]


def test_a_table_comes_before_the_shorter_concepts_that_name_it(lending):
    assert ids(lending, "loan")[0] == "tables/loans"
    assert ids(lending, "Book Copies")[0] == "tables/book copies"


@pytest.mark.parametrize(
    ("title", "query"),
    [
        ("Orders Items", "order_item"),
        ("Émile Straße", "emile strasse"),
        ("注文書", "注文書"),
        ("2024", "2024"),
    ],
)
def test_a_whole_name_comes_before_names_that_hold_it(wiki, title, query):
    wiki.concept("whole", "Filler words. " * 200, title=title)
    for number, longer in enumerate([f"{title} old", f"old {title}", f"{title} {title}"]):
        wiki.concept(f"part{number}", title, title=longer)
    assert ids(wiki, query)[0] == "whole"


def test_concepts_with_every_word_come_first(wiki):
    wiki.concept("one", title="Gross")
    wiki.concept("both", "gross and margin")
    assert ids(wiki, "gross margin") == ["both", "one"]


def test_a_very_common_word_still_finds_everything(wiki, monkeypatch):
    monkeypatch.setattr("reference_agent.retrieval.ranking.MAX_SCORED", 2)
    for number in range(5):
        wiki.concept(f"c{number}", "common", title="Common" if number == 3 else "Other")
    assert ids(wiki, "common") == ["c3", "c0", "c1", "c2", "c4"]


def test_filters_and_snippets(wiki, cli):
    body = f"Opening.\n\n{'Filler words. ' * 30}The **Café** [margin](x.md)\nis wrapped."
    wiki.concept("a", body, type="Gross Metric", tags="[Finance, b]", status="deprecated")
    wiki.concept("b", "margin", tags="finance, b")
    assert ids(wiki, "margin", type="gross metric") == ids(wiki, "margin", tag="finance") == ["a"]
    assert ids(wiki, "margin", type="Note", tag="b") == []
    [hit] = cli("search", "cafe", "--bundle", wiki, "--json").json
    assert hit["snippet"].startswith("…") and hit["snippet"].endswith("The Café margin is wrapped.")
    assert hit["deprecated"]


def test_any_punctuation_is_text(wiki):
    wiki.concept("a", "needle")
    rng = random.Random(1)
    pieces = [*"\"'*^:(){}[]+-.,;\\%_\0\ud800\u0301注ー・é😀", "AND", "OR", "NEAR", "title:", "aB"]
    for _ in range(150):
        assert ids(wiki, "needle " + "".join(rng.choices(pieces, k=rng.randint(1, 8)))) == ["a"]
    assert ids(wiki, '"*') == []


def test_the_cache_follows_edits_and_lies_outside(wiki, cli):
    wiki.concept("a", "first")
    wiki.concept("b", "first")
    assert ids(wiki, "first") == ["a", "b"]
    before = (wiki.root / "a.md").stat()
    wiki.replace("a.md", "first", "later")
    os.utime(wiki.root / "a.md", ns=(before.st_atime_ns, before.st_mtime_ns))
    (wiki.root / "b.md").rename(wiki.root / "c.md")
    wiki.write("bad.md", b"\xff")
    assert (ids(wiki, "first"), ids(wiki, "later")) == (["c"], ["a"])
    assert "bad.md is skipped: the file is not UTF-8" in cli("search", "x", "--bundle", wiki).err
    assert wiki.snapshot().keys() == {"a.md", "c.md", "bad.md"}


def test_the_cache_follows_a_renamed_folder(wiki):
    wiki.concept("old/a", "needle")
    assert ids(wiki, "needle") == ["old/a"]
    (wiki.root / "old").rename(wiki.root / "new")
    assert ids(wiki, "needle") == ["new/a"]


def test_a_damaged_or_unwritable_cache_does_no_harm(wiki, monkeypatch):
    wiki.concept("a", "needle")
    search(wiki, "needle")
    [cache] = Path(os.environ["XDG_CACHE_HOME"]).glob("*/*.sqlite")
    cache.write_bytes(b"rubbish" * 1000)
    assert ids(wiki, "needle") == ["a"]
    monkeypatch.setenv("XDG_CACHE_HOME", str(wiki.root / "a.md"))
    assert ids(wiki, "needle") == ["a"]


def test_threads_share_a_cold_cache(wiki):
    wiki.concept("a", "needle")
    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(lambda _: ids(wiki, "needle"), range(8))) == [["a"]] * 8
