import random

import pytest

from reference_agent.cli.common import arguments_from
from reference_agent.cli.enrich import seeds_from
from reference_agent.cli.parsing import parse
from reference_agent.errors import UsageError
from reference_agent.web import urls
from reference_agent.web.policy import CrawlPolicy

BASE = "https://docs.test/a/b.html"


def parsed(*arguments):
    args = parse(["enrich", "--source=sqlite", "--dataset=a", "--out=b", *map(str, arguments)])
    return arguments_from(args, web_seeds=seeds_from(args)).crawl_policy()


@pytest.mark.parametrize(
    ("target", "url"),
    [
        ("c.html#part", "https://docs.test/a/c.html"),
        ("  ../c d.html\n", "https://docs.test/c%20d.html"),
        ("..\\x", "https://docs.test/x"),
        ("HTTPS://DOCS.test:443", "https://docs.test/"),
        ("//u:p@docs.test/a/%2e%2E/%7euser/%c3%a9", "https://docs.test/~user/%C3%A9"),
        ("/é?q=é&utm_source=mail", "https://docs.test/%C3%A9?q=%C3%A9"),
        ("http://bücher.test:8080/", "http://xn--bcher-kva.test:8080/"),
        ("http://[::1]:81/x/.", "http://[::1]:81/x/"),
        ("mailto:a@docs.test", None),
        ("javascript:go()", None),
        ("file:///etc/hosts", None),
        ("http://docs.test:port/", None),
        ("http://[broken/", None),
    ],
)
def test_a_link_becomes_the_url_that_a_browser_would_fetch(target, url):
    assert urls.absolute(target, BASE) == url


def test_a_url_has_one_spelling():
    chance = random.Random(1)
    pieces = [
        "/",
        "..",
        ".",
        "%2e",
        "%2F",
        "%41",
        "a",
        "é",
        " ",
        "?",
        "&",
        "#",
        "\\",
        "=",
        ";",
        ":",
        "@",
        "[",
    ]
    for _ in range(3000):
        if url := urls.absolute("".join(chance.choices(pieces, k=chance.randint(1, 9))), BASE):
            assert urls.absolute(url) == url
            assert "/../" not in url.partition("?")[0]


@pytest.mark.parametrize(
    ("url", "allowed"),
    [
        ("https://docs.test/docs/a", True),
        ("http://docs.test/docs/a", True),
        ("https://extra.test:8443/docs/a", True),
        ("https://pasted.test/docs/a", True),
        ("https://docs.test:8443/docs/a", False),
        ("https://sub.docs.test/docs/a", False),
        ("https://docs.test@other.test/docs/a", False),
        ("https://docs.test/blog", False),
        ("https://docs.test/docs/%2e%2e/blog", False),
        ("https://docs.test/docs/..%2fblog", False),
        ("https://docs.test/docs/%4Cogin", False),
        ("https://docs.test/docs/a?do=login", False),
    ],
)
def test_hosts_prefixes_and_denied_substrings(url, allowed):
    policy = CrawlPolicy(
        ("https://docs.test/docs/",),
        allowed_hosts=("Extra.test", "https://pasted.test/"),
        allowed_path_prefixes=("docs/",),
        denied_path_substrings=("login",),
    )
    assert (policy.refusal(urls.absolute(url)) == "") is allowed


def test_a_seed_file_as_people_save_it_gives_the_clean_seeds(tmp_path):
    text = "\ufeff# Ours\r\n\r\n  https://a.test/x#part  # why\r\n\thttps://b.test\r\nhttps://a.test/x\r\n"
    (tmp_path / "seeds.txt").write_bytes(text.encode())
    assert parsed("--web-seed-file", tmp_path / "seeds.txt").start == ["https://a.test/x", "https://b.test/"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"https://a.test\ndocs.test/page\n", "seeds.txt, line 2: The seed 'docs.test/page' is no http"),
        (b"https://a.test, https://b.test\n", "several URLs"),
        ("https://a.test".encode("utf-16-le"), "Save it as UTF-8"),
    ],
)
def test_a_bad_seed_file_names_the_cause(tmp_path, content, message):
    (tmp_path / "seeds.txt").write_bytes(content)
    with pytest.raises(UsageError, match=message):
        parsed("--web-seed-file", tmp_path / "seeds.txt")


def test_no_web_drops_the_seeds():
    assert parsed("--web-seed", BASE, "--no-web").seeds == ()


def test_credentials_are_never_shown():
    policy = CrawlPolicy(("https://ann:hunter2@docs.test/a?page=2&access_token=hunter2",))
    assert urls.shown(policy.start[0]) == "https://docs.test/a?page=2"
    assert "hunter2" not in repr(policy)
    with pytest.raises(UsageError) as refusal:
        CrawlPolicy(("ftp://ann:hunter2@docs.test/a?token=hunter2",))
    assert "hunter2" not in str(refusal.value)
