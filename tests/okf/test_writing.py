import random
from datetime import date
from functools import partial

import pytest
import yaml

from reference_agent.errors import BundleError, ChangedMeanwhile
from reference_agent.okf import ids, index, links, log, markdown, markup
from reference_agent.okf.bundle import Bundle
from reference_agent.okf.document import Document

HEAD = "# by hand\ntype: T\ntitle: no # sic\nversion: 1.10\nat: 2026-06-30T14:00:00Z\n"
AWKWARD = [*"ab é注|`*_[]<>&#\\-+.!~:()1'\"", "&lt;", "<b>", "1. ", "\n", "---", "[^x]", "no", "1e3"]


def awkward_text(rng):
    return "".join(rng.choices(AWKWARD, k=rng.randint(1, 10)))


@pytest.mark.parametrize("bom", ["", "\ufeff"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_an_edit_keeps_every_other_byte(bom, newline):
    def saved(head):
        return (bom + f"---\n{head}---\nBody\n".replace("\n", newline)).encode()

    document = Document.parse(saved(HEAD))
    assert (document.text("title"), document.body) == ("no", "Body\n")
    document.set("x-new", "a")
    assert document.to_bytes() == saved(HEAD + "x-new: a\n")


@pytest.mark.parametrize("ending", ["", "\n", "  \n", "\r\n", "...\n", "...\n \n", "# last\n"])
def test_a_new_key_follows_the_last_one(ending):
    document = Document.parse(f'---\ntype: "T"\n{ending}---\n'.encode())
    document.set("title", "a")
    assert document.head == f'type: "T"\ntitle: a\n{ending}'


def test_comments_survive_a_change_of_their_own_key():
    document = Document.parse(
        "---\ntitle: 注 # one\ntags:\n  - a # two\n  - b\n# three\nz: 1\n---\n".encode()
    )
    document.set("title", "new")
    document.set("tags", ["c"])
    assert document.head == "title: new # one\n# two\ntags: [c]\n# three\nz: 1\n"


@pytest.mark.parametrize(
    "head",
    [
        "sources:\n  - resource: a # kept\n    x: 010\nz: 1\n",
        "sources: [{resource: a, x: 010}] # kept\n",
        "sources: # kept\n  resource: a\n  x: 010\n",
        "{sources: {resource: a, x: 010}} # kept\n",
    ],
)
def test_appending_to_a_list_in_any_spelling(head):
    document = Document.parse(f"---\n{head}---\n".encode())
    document.append("sources", {"resource": "b"})
    assert Document.parse(document.to_bytes()).sources == [{"resource": "a", "x": "010"}, {"resource": "b"}]
    assert "# kept" in document.head


@pytest.mark.parametrize("seed", range(10))
def test_frontmatter_holds_whatever_was_set(seed):
    rng = random.Random(seed)
    document, expected = Document.parse(b"---\n# first\ntype: T\n# last\n---\n"), {"type": "T"}
    for _ in range(30):
        key = rng.choice(["title", "tags", "generated", "x-a", "x-b"])
        value = rng.choice([None, awkward_text(rng), [awkward_text(rng)], {"by": awkward_text(rng)}])
        document.set(key, value)
        expected = {name: item for name, item in {**expected, key: value}.items() if item is not None}
        assert Document.parse(document.to_bytes()).fields == yaml.safe_load(document.head) == expected
    assert "# first" in document.head and "# last" in document.head


@pytest.mark.parametrize("seed", range(10))
def test_text_stays_text_in_a_table(seed):
    rng = random.Random(seed)
    for _ in range(100):
        text = markup.one_line(awkward_text(rng))
        for shown in (markup.code(text), markup.literal(text)) if text else ():
            table = f"| a | b |\n|---|---|\n| {markup.cell(shown)} | end |\n"
            assert {n.kind for n in markdown.nodes(table)} <= {
                "Table",
                "TableHead",
                "TableRow",
                "TableCell",
                "Text",
                "Code",
            }
            assert markdown.plain(table).endswith(" end")
            assert "`" in text or markdown.plain(shown) == text


def test_ids_are_safe_and_distinct():
    names = [
        "index",
        "log",
        "Orders",
        "orders",
        "café",
        "cafe\u0301",
        "my table",
        "con",
        "a/b",
        "..",
        "é" * 150,
    ]
    taken = set()
    for name in names:
        concept_id = ids.new_id("tables", name, taken)
        assert ids.is_safe(concept_id.removeprefix("tables/"))
        taken.add(ids.fold(concept_id))
    assert len(taken) == len(names)
    assert ids.new_id("tables", "注文") == "tables/注文"


def regenerated(folder, files):
    for path, text in files.items():
        (folder / path).parent.mkdir(exist_ok=True)
        (folder / path).write_text(text)
    bundle = Bundle(folder)
    folders = index.folders_of(bundle.scan().concepts)
    sentences = {path: index.plain_sentence(each) for path, each in folders.items()}
    update = partial(index.updated_index, bundle, folders[""], sentences, lambda path, line: False)
    bundle.write("index.md", update().new)
    assert update().new == update().old
    return (folder / "index.md").read_text()


def test_an_index_keeps_its_frontmatter_and_what_people_wrote(tmp_path):
    by_hand = '---\nokf_version: "0.2"\nlicense: MIT\n---\n\nStart here.\n\n'
    by_hand += "# Favourites\n\n* [Mine](b.md) - Best.\n\n"
    files = {
        "index.md": by_hand + "# T\n\n* [Gone](gone.md)\n\nA remark.\n",
        "a.md": "---\ntype: T\ndescription: First.\n---\n",
        "b.md": "---\ntype: T\n---\n",
        "sub/c.md": "---\ntype: U\n---\n",
    }
    generated = (
        "# T\n\n* [a](a.md) - First.\n\nA remark.\n\n# Subdirectories\n\n* [sub](sub/index.md) - U: c.\n"
    )
    assert regenerated(tmp_path, files) == by_hand + generated


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("* [a](c.md)\n* [z](b.md)\n", "* [a](a.md)\n* [b](b.md)\n* [c](c.md)\n"),
        ("* [c](c.md) - Old.\n* [b](b.md)\n", "* [c](c.md)\n* [b](b.md)\n* [a](a.md)\n"),
        ("* [b](b.md)\n\n## Rare\n\n* [c](c.md)\n", "* [b](b.md)\n\n## Rare\n\n* [c](c.md)\n* [a](a.md)\n"),
    ],
)
def test_an_index_is_sorted_unless_a_person_arranged_it(tmp_path, before, after):
    files = {f"{name}.md": "---\ntype: T\n---\n" for name in "abc"}
    assert regenerated(tmp_path, files | {"index.md": f"# T\n\n{before}"}) == f"# T\n\n{after}"


def test_an_index_link_resolves_whatever_the_names(tmp_path):
    text = regenerated(tmp_path, {"a#b (1).md": "---\ntype: T\ntitle: x]y `z\n---\n"})
    assert [links.resolve("index.md", target) for target in markdown.link_targets(text)] == ["a#b (1).md"]
    assert "x]y `z" in markdown.plain(text)


def test_the_log_runs_newest_first():
    body = ""
    for day, entry in ((2, "* b"), (1, "* a"), (3, "* c"), (3, "* d"), (3, "* d")):
        body = log.with_entries(body, date(2026, 1, day), [entry])
    assert body == "# Log\n\n## 2026-01-03\n\n* d\n* c\n\n## 2026-01-02\n\n* b\n\n## 2026-01-01\n\n* a\n"


def test_a_write_gives_way_to_a_newer_save(tmp_path):
    bundle = Bundle(tmp_path)
    bundle.write("a.md", b"theirs")
    with pytest.raises(ChangedMeanwhile):
        bundle.write("a.md", b"ours", replacing=b"older")
    assert [(path.name, path.read_bytes()) for path in tmp_path.iterdir()] == [("a.md", b"theirs")]


def test_one_writer_at_a_time(tmp_path):
    with (
        Bundle(tmp_path).locked(),
        pytest.raises(BundleError, match="Another run"),
        Bundle(tmp_path).locked(),
    ):
        pass
