import os
from datetime import UTC, datetime

import pytest

from reference_agent.errors import DocumentError
from reference_agent.okf import links, markdown, trust
from reference_agent.okf.bundle import Bundle
from reference_agent.okf.document import Document
from reference_agent.okf.schema import schema_entries


def concept(head="", body=""):
    return Document.parse(f"---\ntype: T\n{head}---\n{body}".encode())


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("[b](/b.md)", ["b"]),
        ('[b](b.md "t") and [again](b.md)', ["b"]),
        ("[b](b.md#schema)", ["b"]),
        ("[b][r]\n\n[r]: b.md", ["b"]),
        ("[b](b%20c.md)", ["b c"]),
        ("[o](tables/注文.md) [o](tables/%E6%B3%A8%E6%96%87.md)", ["tables/注文"]),
        ("```\n[b](b.md)\n```\n`[b](b.md)` [[b]]", []),
        ("[B](B.md) [out](../b.md) [web](https://example.com/b.md) [self](a.md)", []),
    ],
)
def test_edges(body, expected):
    assert links.edges("a", concept(body=body), {"a", "b", "b c", "tables/注文"}, "0.3") == expected


def test_a_path_field_is_tried_from_the_root_only_before_0_3():
    document = concept("superseded_by: x/new.md\n")
    assert links.edges("x/old", document, {"x/new"}, "0.2") == ["x/new"]
    assert links.edges("x/old", document, {"x/new"}, "0.3") == []


def test_what_is_a_concept_and_what_is_reported(tmp_path):
    good = b"---\ntype: T\n---\n"
    files = {
        "a.md": good,
        "log.md": good,
        "x/index.md": good,
        ".old/a.md": good,
        "README.md": b"# Hello\n",
        "latin.md": "---\ntype: T\ntitle: café\n---\n".encode("latin-1"),
        "colon.md": b"---\ntype: T\ndescription: a: b\n---\n",
    }
    for path, data in files.items():
        (tmp_path / path).parent.mkdir(exist_ok=True)
        (tmp_path / path).write_bytes(data)
    (tmp_path / "link.md").symlink_to(tmp_path / "a.md")
    contents = Bundle(tmp_path).scan()
    assert list(contents.concepts) == ["a"]
    assert {path: error.line for path, error in contents.unreadable.items()} == {"colon.md": 3, "latin.md": 3}
    assert "UTF-8" in str(contents.unreadable["latin.md"])


@pytest.mark.parametrize("path", ["../x.md", "/etc/x.md", "link/x.md", "a/../../x.md"])
def test_no_path_leaves_the_root(tmp_path, path):
    (tmp_path / "bundle").mkdir()
    (tmp_path / "bundle" / "link").symlink_to(tmp_path)
    with pytest.raises(DocumentError):
        Bundle(tmp_path / "bundle").write(path, b"x")
    assert not (tmp_path / "x.md").exists()


@pytest.mark.parametrize(
    ("head", "cause"),
    [
        ("a: 1\na: 2\n", "twice"),
        pytest.param(f"a: &a {'x' * 100_000}\nb: [{'*a, ' * 1_000}]\n", "expand", id="long text"),
        ("a: " + "[" * 500 + "]" * 500 + "\n", "nested"),
        ("a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(60)), "expand"),
    ],
)
def test_hostile_yaml_is_refused(head, cause):
    with pytest.raises(DocumentError, match=cause):
        concept(head)


def test_yaml_is_read_as_1_2():
    fields = concept("a: no\nb: 010\nc: 12:30\nd: 1.10\ne: 2026-06-30\nf: true\ng: 3\nh:\n").fields
    assert list(fields.values())[1:] == ["no", "010", "12:30", "1.10", "2026-06-30", True, 3, None]


def test_one_item_stands_for_a_list():
    document = concept('tags: "a, b"\nverified: {by: "human:x", at: 2026-07-01}\n')
    assert document.tags == ["a, b"]
    assert trust.reviews(document) == [("human:x", datetime(2026, 7, 1, tzinfo=UTC))]


@pytest.mark.parametrize(
    ("verified", "expected"),
    [
        ("{by: 'human:x', at: 2026-07-01}", "unverified"),
        ("{by: 'human:x', at: '2026-08-01T02:00:00+02:00'}", "human-reviewed"),
        ("{by: 'process:ci', at: 2026-09-01}", "machine-confirmed"),
        ("{by: 'human:x'}", "unverified"),
    ],
)
def test_trust(verified, expected):
    assert (
        trust.trust_of(concept(f"generated: {{by: x, at: 2026-08-01}}\nverified: {verified}\n")) == expected
    )


@pytest.mark.parametrize(
    ("value", "stale"), [("2020-01-01", True), ("soon", True), ("2999-01-01", False), ("", False)]
)
def test_staleness(value, stale):
    assert trust.is_stale(concept(f"stale_after: {value}\n"), datetime(2026, 1, 1, tzinfo=UTC)) is stale


def test_a_closed_folder_and_a_name_that_is_not_utf8_are_reported(tmp_path, monkeypatch):
    def scandir(path, real=os.scandir):
        if path.name == "closed":  # permissions do not stop root
            raise PermissionError(13, "Permission denied")
        return real(path)

    (tmp_path / "closed").mkdir()
    (tmp_path / os.fsdecode(b"caf\xe9.md")).write_text("---\ntype: T\n---\n")
    with monkeypatch.context() as patch:
        patch.setattr(os, "scandir", scandir)
        contents = Bundle(tmp_path).scan()
    assert (contents.concepts, list(contents.unreadable)) == ({}, ["caf?.md", "closed/"])


def test_a_comment_in_a_fence_does_not_end_the_schema():
    body = "# Schema\n\né\n\n```sh\n# comment\n```\n\n- `a` (INT): First.\n\n# Next\n\n- `b`: No column.\n"
    assert [(entry.name, entry.type, entry.description) for entry in schema_entries(body)] == [
        ("a", "INT", "First.")
    ]
    assert markdown.section(body, "Next").strip() == "- `b`: No column."


def test_the_quick_reading_for_search_has_the_words_and_links():
    body = "# A&B\n\nun*believ*able[^n] ![a fig](f.png) [x](<b c.md#top>) `[y](z.md)`"
    body += "\n\n| c | d |\n|-|-|\n\n[^n]: end"
    text, targets = markdown.words_and_links(body)
    assert text.split() == ["A&B", "unbelievable", "a", "fig", "x", "[y](z.md)", "c", "d", "end"]
    assert [links.resolve("index.md", target) for target in targets] == ["b c.md"]
