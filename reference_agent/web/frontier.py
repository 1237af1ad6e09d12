"""Which pages are fetched. One depth at a time and in the order chosen, so that timing decides nothing."""

import asyncio
import posixpath
from collections import deque
from collections.abc import AsyncIterator, Iterable
from dataclasses import dataclass
from urllib.parse import urlsplit

from reference_agent.catalog.dialect import word_set
from reference_agent.web import urls
from reference_agent.web.fetcher import FetchedPage, Fetcher
from reference_agent.web.pages import PageLink, Refused, Unreadable
from reference_agent.web.policy import CrawlPolicy

LINKS_OFFERED = 150  # on one page, unless the budget has room for more

_ASSETS = word_set(
    ".png .jpg .jpeg .gif .svg .webp .ico .css .js .zip .gz .tgz .tar .mp4 .mp3 .woff .woff2 .exe"
)


@dataclass(frozen=True)
class Miss:
    address: str
    error: Unreadable
    is_seed: bool


class Frontier:
    def __init__(self, policy: CrawlPolicy, fetcher: Fetcher) -> None:
        self._policy, self._fetcher = policy, fetcher
        self._depth = 0
        self._budget = policy.max_pages
        self._queue = deque((url, True) for url in policy.start)
        self._chosen = set(map(urls.shown, policy.start))
        self._reached: set[str] = set()
        self._offered: set[str] = set()

    @property
    def over_budget(self) -> int:
        """After the last level: the chosen pages that the budget had no room for."""
        return sum(urls.shown(url) not in self._reached for url, _ in self._queue)

    @property
    def reach(self) -> list[object]:
        """All that decides which links of a page at this depth may be followed."""
        policy = self._policy
        hosts = [sorted({urls.origin(url) for url in policy.start}), policy.allowed_hosts]
        paths = [policy.allowed_path_prefixes, policy.denied_path_substrings]
        return [hosts, paths, policy.max_pages, self._depth < policy.max_depth]

    async def levels(self) -> AsyncIterator[list[FetchedPage | Miss]]:
        """The pages at each depth. Call `follow` for them before asking for the next."""
        while self._queue and self._budget:
            level: list[FetchedPage | Miss] = []
            while self._queue and self._budget:
                batch = [self._queue.popleft() for _ in range(min(self._budget, len(self._queue)))]
                results = await asyncio.gather(*(self._fetch(*entry) for entry in batch))
                level += filter(self._count, results)
            yield level
            self._depth += 1

    def may_follow(self, url: str) -> bool:
        has_room = self._budget > 0 and self._depth < self._policy.max_depth
        is_asset = posixpath.splitext(urlsplit(url).path)[1].lower() in _ASSETS
        return has_room and not is_asset and not self._policy.refusal(url)

    def offer(self, links: Iterable[PageLink]) -> list[PageLink]:
        """The links to choose from. A site's menu is offered with the first page that has it."""
        fresh = [
            link
            for link in links
            if link.url not in self._chosen
            and link.url not in self._reached
            and (link.in_content or link.url not in self._offered)
            and self.may_follow(link.url)
        ]
        self._offered.update(link.url for link in fresh)
        return fresh[: max(LINKS_OFFERED, 3 * self._budget)]

    def follow(self, source: FetchedPage, chosen: Iterable[str]) -> None:
        for url in chosen:
            if url not in self._chosen and url not in self._reached and self.may_follow(url):
                self._chosen.add(url)
                self._queue.append((url, source.private))

    async def _fetch(self, url: str, private: bool) -> FetchedPage | Miss:
        try:
            return await self._fetcher.fetch(url, private)
        except Unreadable as error:
            return Miss(urls.shown(url), error, is_seed=self._depth == 0)

    def _count(self, result: FetchedPage | Miss) -> bool:
        """Whether it is new. Neither a second way to a page nor a refusal uses up the budget."""
        if result.address in self._reached:
            return False
        self._reached.add(result.address)
        if not (isinstance(result, Miss) and isinstance(result.error, Refused)):
            self._budget -= 1
        return True
