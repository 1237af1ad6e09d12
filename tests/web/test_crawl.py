"""The frontier and the fetcher, under a reader that follows every link."""

import asyncio
import gzip
import itertools
import random
import select
import shutil
import socket
import ssl
import subprocess
import threading
import time
from contextlib import aclosing, suppress
from email.utils import formatdate
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import httpx
import pytest

from reference_agent.web import hosts
from reference_agent.web.fetcher import Fetcher
from reference_agent.web.frontier import Frontier, Miss
from reference_agent.web.hosts import Network
from reference_agent.web.policy import CrawlPolicy
from tests.support.site_fixtures import Reply, page, pdf, redirect


@pytest.fixture(autouse=True)
def no_pauses(monkeypatch):
    monkeypatch.setattr(hosts, "FIRST_BACKOFF", 0.001)
    monkeypatch.setattr(hosts, "PUBLIC_GAP", 0)


def crawl(*seeds, network=None, **limits):
    """The pages that were read and the reasons for the others, each by address."""
    policy, read, missed = CrawlPolicy(seeds, **limits), {}, {}

    async def run():
        async with aclosing(Fetcher(policy, lambda _: {}, network or Network())) as fetcher:
            frontier = Frontier(policy, fetcher)
            async for level in frontier.levels():
                for result in level:
                    if isinstance(result, Miss):
                        missed[result.address] = str(result.error)
                    else:
                        read[result.address] = result.page
                        frontier.follow(result, [link.url for link in result.page.links])

    asyncio.run(run())
    return read, missed


def titles(read):
    return [found.title for found in read.values()]


def test_a_tight_budget_takes_the_same_pages_whatever_the_timing(site):
    for seed in range(3):
        chance = random.Random(seed)
        site.hits.clear()
        site.pages = {"/": page("root", links=["/0", "/1", "/2"])}
        for name in "012":
            site.pages[f"/{name}"] = Reply(
                page(name, links=[f"/{name}a", f"/{name}b"]), delay=chance.random() / 20
            )
            site.pages |= {f"/{name}{leaf}": page(name + leaf) for leaf in "ab"}
        assert titles(crawl(site.url, max_pages=7)[0]) == ["root", "0", "1", "2", "0a", "0b", "1a"]
        assert len(site.asked) == 7


@pytest.mark.parametrize("depth", [0, 1, 2])
def test_depth(site, depth):
    site.pages = {f"/{number}": page(number, links=[f"/{number + 1}"]) for number in range(5)}
    crawl(f"{site.url}/0", max_depth=depth)
    assert site.asked == [f"/{number}" for number in range(depth + 1)]


def test_neither_a_link_nor_a_redirect_leaves_the_limits(site, serve_site):
    other = serve_site({"/docs/x": page("other")})
    targets = [f"{other.url}/docs/x", "/blog", "/docs/login", "/docs/secret"]
    site.pages = {f"/docs/{number}": redirect(target) for number, target in enumerate(targets)}
    site.pages["/docs/"] = page("root", links=[*site.pages, *targets])
    site.pages["/robots.txt"] = "User-agent: reference-agent\nDisallow: /*/secret$"
    read, missed = crawl(
        f"{site.url}/docs/", allowed_path_prefixes=("/docs/",), denied_path_substrings=("login",)
    )
    assert (titles(read), other.hits) == (["root"], [])
    assert sorted(site.asked) == ["/docs/", "/docs/0", "/docs/1", "/docs/2", "/docs/3"]
    assert f"--web-allowed-host {other.host}" in missed[f"{site.url}/docs/0"]
    assert missed[f"{site.url}/docs/secret"] == "robots.txt forbids it"


def test_a_page_counts_once_however_many_redirects_lead_to_it(site):
    site.pages = {
        "/": page("root", links=["/old", "/older", "/meta", "/new#top", "/last"]),
        "/old": redirect("/new"),
        "/older": redirect("/old"),
        "/meta": '<meta http-equiv="Refresh" content="0; URL=/new">',
        "/new": page("new"),
        "/last": page("last"),
    }
    assert titles(crawl(site.url, max_pages=3)[0]) == ["root", "new", "last"]
    assert site.asked.count("/new") == 1


def test_failures_are_named_and_the_crawl_goes_on(site):
    site.pages = {"/loop": redirect("/loop"), "/down": Reply(status=500), "/good": page("good")}
    read, missed = crawl(*(site.url + path for path in ("/gone", *site.pages)))
    assert titles(read) == ["good"]
    assert list(missed.values()) == [
        "the server answered HTTP 404",
        "it redirects more than 10 times",
        "the server answered HTTP 500",
    ]


def test_a_failing_robots_txt_allows_nothing(site):
    site.pages = {"/robots.txt": Reply(status=503), "/": page("root")}
    assert crawl(site.url) == ({}, {f"{site.url}/": "its robots.txt answered HTTP 503"})
    assert site.asked == []


def test_a_robots_txt_that_redirects_to_another_host_is_obeyed(site, serve_site):
    other = serve_site({"/rules.txt": "User-agent: *\nDisallow: /secret"})
    site.pages = {"/robots.txt": redirect(f"{other.url}/rules.txt"), "/": page("root", links=["/secret"])}
    read, missed = crawl(site.url.replace("//", "//ada:pass@"))
    assert titles(read) == ["root"] and list(missed.values()) == ["robots.txt forbids it"]
    assert [(hit.path, "Authorization" in hit.headers) for hit in other.hits] == [("/rules.txt", False)]


def test_the_tool_names_itself_and_keeps_to_the_crawl_delay(site):
    site.pages = {"/robots.txt": "User-agent: *\nCrawl-delay: 0.1"} | {f"/{n}": page(n) for n in range(4)}
    start = time.monotonic()
    crawl(*(f"{site.url}/{number}" for number in range(4)))
    assert site.hits[-1].at - start >= 0.3
    assert all(hit.headers["User-Agent"].startswith("reference-agent/") for hit in site.hits)


def test_a_host_gets_two_requests_at_a_time(site):
    site.pages = {f"/{number}": Reply(page(number), delay=0.05) for number in range(6)}
    crawl(*(site.url + path for path in site.pages))
    times = sorted(hit.at for hit in site.hits[1:])
    assert all(third - first >= 0.05 for first, third in zip(times, times[2:], strict=False))


def test_retry_after_is_honoured(site):
    site.pages["/"] = [Reply(status=429, headers={"Retry-After": 1}), page("root")]
    assert titles(crawl(site.url)[0]) == ["root"]
    assert site.hits[2].at - site.hits[1].at >= 1


def test_a_host_that_asks_for_a_long_pause_is_left_alone(site):
    site.pages["/"] = Reply(status=503, headers={"Retry-After": formatdate(time.time() + 3600, usegmt=True)})
    assert "asks for a pause" in crawl(site.url)[1][f"{site.url}/"]
    assert site.asked == ["/"]


def test_large_and_endless_responses_are_refused(site):
    site.pages = {
        "/declared": Reply([b"x"], headers={"Content-Length": 200_000_000}),
        "/endless": Reply(itertools.repeat(b"x" * 100_000)),
        "/inflating": Reply(gzip.compress(b" " * 30_000_000, 1), headers={"Content-Encoding": "gzip"}),
    }
    missed = crawl(*(site.url + path for path in site.pages))[1]
    assert list(missed.values()) == ["it is too large (over 20 MB)"] * 3


def test_a_response_that_drips_for_ever_is_given_up(site, monkeypatch):
    monkeypatch.setattr(hosts, "RESPONSE_SECONDS", 0.5)
    site.pages["/"] = Reply(time.sleep(0.02) or b"x" for _ in itertools.count())
    assert "did not arrive" in crawl(site.url)[1][f"{site.url}/"]


def test_markdown_text_pdf_and_gzip_are_read(site):
    site.pages = {
        "/a.md": "# In cents",
        "/b.txt": "In cents",
        "/c.pdf": pdf("In cents"),
        "/d": Reply(gzip.compress(b"<p>In cents"), headers={"Content-Encoding": "gzip"}),
    }
    read, _ = crawl(*(site.url + path for path in site.pages))
    assert [found.text for found in read.values()] == ["# In cents", *["In cents"] * 3]


def test_a_seeds_credentials_go_to_its_origin_alone(site, serve_site):
    other = serve_site({"/": page("other")})
    site.pages["/?token=hunter2"] = page("root", links=[other.url, "#top"])
    read, missed = crawl(f"http://ann:hunter2@{site.host}/?token=hunter2", allowed_hosts=(other.host,))
    assert titles(read) == ["root", "other"]
    assert site.hits[-1].headers["Authorization"] == "Basic YW5uOmh1bnRlcjI="
    assert not any("Authorization" in hit.headers for hit in other.hits)
    assert "hunter2" not in repr((read, missed))


@pytest.mark.parametrize(
    "secret", ["1BxiMVs0XRA5nFMdKvBdBZjgmUUqptlbs74", "3f2b8c1e-77aa-4d0b-9c55-0e6f1a2b3c4d", "ab12" * 8]
)
@pytest.mark.parametrize("form", ["/share/{}/{}", "/docs/{1}?s={0}"])
def test_the_random_part_of_a_seed_is_only_requested(site, form, secret):
    first, moved, last = (form.format(secret, name) for name in "abc")
    site.pages = {first: page("first", site.url + first, [moved]), moved: redirect(last), last: page("last")}
    read, missed = crawl(site.url + first, site.url + form.format(secret, "gone"))
    assert titles(read) == ["first", "last"]
    assert secret not in repr((read, missed))


@pytest.mark.parametrize(
    "path",
    [
        "/GettingStartedWithOAuth2Clients",
        "/B2B+and+B2C+Revenue+Report",
        "/2024-Q1-Plan-FY24-v2.html",
        f"/blob/{'0a' * 20}/a.md",
    ],
)
def test_an_ordinary_address_stays_whole(path):
    assert CrawlPolicy((f"https://docs.test{path}",)).start == [f"https://docs.test{path}"]


@pytest.fixture
def secure_site(serve_site, tmp_path, monkeypatch):
    """It has a trusted certificate for docs.test."""
    if not shutil.which("openssl"):
        pytest.skip("openssl is not installed")
    make = "req -x509 -newkey rsa:2048 -nodes -subj /CN=docs.test -addext subjectAltName=DNS:docs.test"
    command = ["openssl", *make.split(), "-keyout", "key.pem", "-out", "cert.pem"]
    subprocess.run(command, cwd=tmp_path, check=True, capture_output=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(tmp_path / "cert.pem", tmp_path / "key.pem")
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "cert.pem"))
    return serve_site({"/": page("root")}, tls=tls)


def test_a_certificate_is_checked_against_the_name_and_not_the_address(secure_site):
    port = secure_site.host.partition(":")[2]

    async def loopback(name):
        return ["127.0.0.1"]

    read, missed = crawl(f"https://docs.test:{port}", f"https://other.test:{port}", network=Network(loopback))
    assert list(read) == [f"https://docs.test:{port}/"]
    assert "CERTIFICATE_VERIFY_FAILED" in missed[f"https://other.test:{port}/"]


@pytest.fixture
def tunnels(secure_site, monkeypatch):
    """What is asked of an HTTPS_PROXY on loopback, which leads every name to the secure site."""
    asked = []

    class Tunnel(BaseHTTPRequestHandler):
        def do_CONNECT(self):
            asked.append(self.path)
            self.wfile.write(b"HTTP/1.1 200 OK\r\n\r\n")
            with socket.create_connection(secure_site.host.split(":")) as far, suppress(ConnectionError):
                other = {far: self.connection, self.connection: far}
                while data := (ready := select.select(list(other), [], [])[0][0]).recv(65536):
                    other[ready].sendall(data)

    with ThreadingHTTPServer(("127.0.0.1", 0), Tunnel) as proxy:
        threading.Thread(target=proxy.serve_forever, args=(0.01,), daemon=True).start()
        monkeypatch.setenv("https_proxy", f"127.0.0.1:{proxy.server_port}")
        monkeypatch.setenv("no_proxy", "direct.test")
        yield asked
        proxy.shutdown()


def test_a_proxy_carries_only_https_to_hosts_that_are_public_or_a_seeds(secure_site, tunnels):
    async def resolve(name):
        if name != "wiki.test":
            raise OSError
        return ["127.0.0.1"]

    wiki = f"https://wiki.test:{secure_site.host.partition(':')[2]}"
    secure_site.pages["/"] = page("root", links=["http://docs.test/a", "https://inner.test/", f"{wiki}/a"])
    seeds = ("https://docs.test", "https://other.test", "https://direct.test", wiki)
    network = Network(resolve, proxy=hosts.proxy_for)
    read, missed = crawl(*seeds, network=network, allowed_hosts=("inner.test",))
    assert list(read) == ["https://docs.test/"]
    assert set(tunnels) == {"docs.test:443", "other.test:443"}
    assert "CERTIFICATE_VERIFY_FAILED" in missed["https://other.test/"]
    assert "only https" in missed["http://docs.test/a"]
    assert "give it a seed" in missed["https://inner.test/"]
    assert "address is private" in missed[f"{wiki}/a"]


class FakeInternet(httpx.AsyncBaseTransport):
    """A resolver and a transport that connect nowhere. A name's last answer repeats."""

    def __init__(self, answers, pages):
        self.answers, self.pages, self.requests = answers, pages, []
        self.network = Network(self.resolve, lambda: self)

    async def resolve(self, name):
        answers = self.answers[name]
        return (answers.pop(0) if len(answers) > 1 else answers[0]).split()

    async def handle_async_request(self, request):
        self.requests.append(request)
        found = self.pages.get(request.headers["Host"] + request.url.path, Reply(status=404))
        reply = found if isinstance(found, Reply) else Reply(found)
        return httpx.Response(
            reply.status, headers=reply.headers, stream=httpx.ByteStream(reply.body.encode())
        )

    @property
    def reached(self):
        return {request.url.host for request in self.requests}


PUBLIC = "93.184.216.34"


@pytest.mark.parametrize(
    "address",
    ["127.0.0.1", "10.0.0.5", "169.254.1.1", "100.64.0.1", "0.0.0.0", "::1", "fe80::1", "::ffff:10.0.0.5"],
)
def test_a_public_seed_never_reaches_a_private_address(address):
    pages = {
        "docs.test/": page("root", links=["https://inner.test/a", "/away"]),
        "docs.test/away": redirect("https://inner.test/b"),
        "docs.test/robots.txt": redirect("https://inner.test/robots.txt"),
    }
    internet = FakeInternet({"docs.test": [PUBLIC], "inner.test": [address]}, pages)
    _, missed = crawl("https://docs.test", network=internet.network, allowed_hosts=("inner.test",))
    assert internet.reached == {PUBLIC}
    assert ["address is private" in reason for reason in missed.values()] == [True, True]


def test_the_address_that_was_checked_is_the_one_connected_to():
    pages = {"docs.test/": page("root", links=["/a"]), "docs.test/a": page("a")}
    internet = FakeInternet({"docs.test": [f"10.0.0.5 {PUBLIC}", "127.0.0.1"]}, pages)
    assert titles(crawl("https://docs.test", network=internet.network)[0]) == ["root", "a"]
    assert internet.reached == {PUBLIC}
    assert {request.extensions["sni_hostname"] for request in internet.requests} == {"docs.test"}


def test_a_private_seed_is_crawled_but_a_public_page_cannot_lead_back_in():
    pages = {
        "wiki.test/": page("wiki", links=["/a", "https://docs.test/"]),
        "wiki.test/a": page("a"),
        "wiki.test/b": page("b"),
        "docs.test/": page("docs", links=["https://wiki.test/b"]),
    }
    internet = FakeInternet({"docs.test": [PUBLIC], "wiki.test": ["10.0.0.5"]}, pages)
    read, _ = crawl("https://wiki.test", network=internet.network, allowed_hosts=("docs.test",))
    assert titles(read) == ["wiki", "a", "docs"]
