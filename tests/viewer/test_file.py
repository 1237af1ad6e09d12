"""The file that `visualize` writes, without a browser."""

import shutil

import pytest

from reference_agent.errors import UsageError
from reference_agent.visualization import page, refresh, visualize
from reference_agent.visualization.libraries import pinned
from tests.viewer.samples import SHOP, concept

needs_libraries = pytest.mark.skipif(not page.has_libraries(), reason="the package was built without npm")


def test_the_command_writes_into_the_bundle_under_its_name(cli, bundle_of):
    root = bundle_of(SHOP)
    ran = cli("visualize", "--bundle", root)
    assert (ran.status, ran.out) == (0, f"Wrote {root / 'viz.html'}: 5 concepts, 7 links.\n")
    assert "<title>shop</title>" in (root / "viz.html").read_text()


def test_unreadable_files_are_listed_and_the_rest_is_written(cli, bundle_of):
    bad = {"a.md": "---\ntype: x\ndescription: a: b\n---\n", "log.md": "café".encode("latin-1")}
    ran = cli("visualize", "--bundle", bundle_of(SHOP | bad))
    assert ran.status == 1
    assert "5 concepts" in ran.out
    assert "a.md:3: the frontmatter is not valid YAML" in ran.out
    assert "log.md:1: the file is not UTF-8" in ran.out


@pytest.mark.parametrize("out", ["tables", "tables/orders.md", "log.md/viz.html", "x" * 300])
def test_a_bad_destination_is_one_message_and_harms_nothing(cli, bundle_of, out):
    root = bundle_of(SHOP)
    ran = cli("visualize", "--bundle", root, "--out", root / out)
    assert (ran.status, ran.err.count("\n")) == (2, 1)
    assert {path: (root / path).read_text() for path in SHOP} == SHOP


def test_a_missing_bundle_and_an_unknown_mode_are_refused(cli, tmp_path):
    assert cli("visualize", "--bundle", tmp_path / "nowhere").status == 2
    with pytest.raises(UsageError, match="inline"):
        visualize(tmp_path, libraries="local")


def test_the_same_bundle_gives_the_same_bytes_anywhere_at_any_time(bundle_of, tmp_path, monkeypatch):
    root = bundle_of(SHOP)
    copy = shutil.copytree(root, tmp_path / "elsewhere" / "shop")
    first = visualize(root).path.read_bytes()
    monkeypatch.setenv("SOURCE_DATE_EPOCH", "0")
    assert visualize(copy).path.read_bytes() == first
    assert str(tmp_path).encode() not in first


def test_an_unchanged_file_is_not_rewritten(bundle_of):
    root = bundle_of(SHOP)
    before = visualize(root).path.stat()
    assert visualize(root).path.stat().st_ino == refresh(root).path.stat().st_ino == before.st_ino


def test_refresh_keeps_each_viewer_s_file_name_title_and_libraries(bundle_of, tmp_path):
    root = bundle_of(SHOP)
    asked = {"viz.html": {}, "map.htm": {"name": 'A "b" <c> & $d', "libraries": "cdn"}}
    for file, options in asked.items():
        visualize(root, out=root / file, **options)
    bundle_of({"new.md": concept()})
    result = refresh(root)
    assert (result.path.name, result.concepts) == ("viz.html", 6)
    for file, options in asked.items():
        assert (root / file).read_bytes() == visualize(root, out=tmp_path / file, **options).path.read_bytes()


def test_refresh_leaves_other_files_alone(bundle_of, tmp_path):
    root = bundle_of(SHOP | {"viz.html": "<!doctype html><p>Mine", "logo.png": b"\x89PNG\xff"})
    (root / "link.html").symlink_to(visualize(root, out=tmp_path / "outside.html").path)
    assert refresh(root) is None
    assert (root / "viz.html").read_text() == "<!doctype html><p>Mine"


@needs_libraries
def test_inlined_libraries_carry_their_licences(bundle_of):
    text = visualize(bundle_of(SHOP)).path.read_text()
    assert "cdn.jsdelivr.net" not in text
    for library in pinned(page.VIEWER):
        assert all(f"// {line}\n" in text for line in library.licence.read_text().splitlines())


def test_linked_libraries_carry_their_hashes(bundle_of):
    result = visualize(bundle_of(SHOP), libraries="cdn")
    assert result.notices == ()
    for library in pinned(page.VIEWER):
        assert f'<script src="{library.url}" integrity="{library.integrity}"' in result.path.read_text()
