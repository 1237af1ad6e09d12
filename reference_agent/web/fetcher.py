"""Fetching a page. The policy, robots.txt and the rule on private addresses hold at every redirect."""

import asyncio
from collections.abc import Callable, Coroutine
from dataclasses import dataclass, replace
from typing import Any, TypeVar
from urllib.parse import urlsplit

import httpx
from protego import Protego

from reference_agent.web import urls
from reference_agent.web.formats import format_of, read_page
from reference_agent.web.hosts import AGENT, Host, Network, http_time
from reference_agent.web.pages import Page, Refused, Unreadable
from reference_agent.web.policy import CrawlPolicy

MAX_REDIRECTS = 10
MAX_ROBOTS_BYTES = 512_000  # RFC 9309 lets a crawler stop here
PAGES_AT_ONCE = 6  # bounds the memory that bodies take

T = TypeVar("T")


@dataclass(frozen=True)
class FetchedPage:
    url: str  # where the redirects ended
    private: bool  # it lies on a private network, so its links may too
    page: Page | None  # None if the server says that it has not changed

    @property
    def address(self) -> str:
        return urls.shown(self.url)


class Fetcher:
    """Requests each URL once, however many links and redirects lead to it."""

    def __init__(
        self, policy: CrawlPolicy, validators: Callable[[str], dict[str, str]], network: Network
    ) -> None:
        """`validators` gives, for a page's address, the headers that make its request conditional."""
        self._policy, self._validators, self._network = policy, validators, network
        self._hosts: dict[str, asyncio.Task[Host]] = {}
        self._robots: dict[str, asyncio.Task[Protego]] = {}
        self._answers: dict[str, asyncio.Task[Page | None]] = {}
        self._transports: list[httpx.AsyncBaseTransport] = []
        self._downloads = asyncio.Semaphore(PAGES_AT_ONCE)
        self._converting = asyncio.Lock()

    async def aclose(self) -> None:
        for tasks in (self._answers, self._robots, self._hosts):
            for task in tasks.values():
                task.cancel()
        for transport in self._transports:
            await transport.aclose()

    async def fetch(self, url: str, private: bool) -> FetchedPage:
        """`private`: the user, or a page on a private network, named this URL."""
        for hop in range(MAX_REDIRECTS + 1):
            try:
                private = await self._admit(url, private)
            except Refused as refusal:
                raise Refused(
                    f"it redirects to {urls.shown(url)}, and {refusal}" if hop else refusal
                ) from None
            page = await _once(self._answers, url, self._request)
            if not (page and page.moved_to):
                return FetchedPage(url, private, page)
            url = page.moved_to
        raise Unreadable(f"it redirects more than {MAX_REDIRECTS} times")

    async def _admit(self, url: str, private: bool) -> bool:
        if refusal := self._policy.refusal(url):
            raise Refused(refusal)
        host = await self._host(url)
        if host.private and not private:
            raise Refused("its address is private, while the page that names it is public")
        robots = await _once(self._robots, urls.origin(url), self._read_robots)
        if not robots.can_fetch(self._policy.revealed(url), AGENT):
            raise Refused("robots.txt forbids it")
        return host.private

    async def _host(self, url: str) -> Host:
        return await _once(self._hosts, urlsplit(url).hostname or "", self._look_up)

    async def _look_up(self, name: str) -> Host:
        proxy = self._network.proxy(name)
        try:
            addresses = await self._network.resolve(name)
        except OSError:
            addresses = []
        # What only the proxy can look up may be private, so it must be a seed's own host.
        is_a_seed = any(urlsplit(seed).hostname == name for seed in self._policy.start)
        if not addresses and not (proxy and is_a_seed):
            raise Unreadable(f"the host {name} was not found" + ("; give it a seed" if proxy else ""))
        # A pool for each name: two names at one address must not share a TLS connection.
        direct = self._network.transport()
        self._transports += filter(None, (direct, proxy))
        return Host(addresses, direct, proxy)

    async def _get(self, url: str, headers: dict[str, str]) -> tuple[httpx.Response, bytes]:
        """Only here are the secrets of the seeds known: what comes back has their stand-ins."""
        policy, host = self._policy, await self._host(url)
        response, body = await host.get(policy.revealed(url), headers, policy.logins.get(urls.origin(url)))
        if (location := response.headers.get("Location", "")) != policy.hidden(location):
            response.headers["Location"] = policy.hidden(location)
        return response, policy.hidden(body.decode("latin-1")).encode("latin-1")

    async def _read_robots(self, origin: str) -> Protego:
        """By RFC 9309, a missing file allows everything, a failing one nothing, and it may lie elsewhere."""
        url, home = f"{origin}/robots.txt", await self._host(origin)
        for _ in range(MAX_REDIRECTS):
            response, body = await self._get(url, {})
            if response.is_server_error or response.status_code == 429:
                raise Unreadable(f"its robots.txt answered HTTP {response.status_code}")
            url = _location(response, url)
            if not url or ((await self._host(url)).private and not home.private):
                break
        robots = Protego.parse(body[:MAX_ROBOTS_BYTES].decode("utf-8-sig", "replace"))
        home.gap = max(home.gap, robots.crawl_delay(AGENT) or 0)
        return robots

    async def _request(self, url: str) -> Page | None:
        address = urls.shown(url)
        validators = self._validators(address)
        async with self._downloads:
            response, body = await self._get(url, validators)
            if response.status_code == 304 and validators:
                return None
            if target := _location(response, url):
                return Page(address, "", "", moved_to=target)
            if not response.is_success:
                raise Unreadable(f"the server answered HTTP {response.status_code}")
            media_type = response.headers.get("Content-Type", "").partition(";")[0].strip().lower()
            form = format_of(media_type, urlsplit(url).path)
            async with self._converting:
                page = await asyncio.to_thread(read_page, address, body, form, response.charset_encoding)
        return replace(page, validators=_validators_of(response))


def _once(
    tasks: dict[str, asyncio.Task[T]], key: str, work: Callable[[str], Coroutine[Any, Any, T]]
) -> asyncio.Task[T]:
    if key not in tasks:
        tasks[key] = asyncio.create_task(work(key))
    return tasks[key]


def _location(response: httpx.Response, url: str) -> str:
    return (response.has_redirect_location and urls.absolute(response.headers["Location"], url)) or ""


def _validators_of(response: httpx.Response) -> dict[str, str]:
    modified = response.headers.get("Last-Modified", "")
    if http_time(modified) == http_time(response.headers.get("Date", "")):
        modified = ""  # a second change within that second would go unseen
    found = {"If-None-Match": response.headers.get("ETag", ""), "If-Modified-Since": modified}
    return {name: value for name, value in found.items() if value and value.isascii()}
