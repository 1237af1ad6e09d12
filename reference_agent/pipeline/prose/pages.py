"""The web pass: pages are read side by side, and their findings saved in a fixed order."""

import asyncio
from collections import deque
from collections.abc import Iterable, Sequence
from contextlib import aclosing
from dataclasses import dataclass, replace

from reference_agent.agents.models import Judgement, Model
from reference_agent.agents.web.agent import WebAgent
from reference_agent.documents.pages.records import PageRecord, PageRecords
from reference_agent.documents.pages.submission import PageFacts
from reference_agent.okf.markup import count
from reference_agent.pipeline.prose.page_writer import PageWriter
from reference_agent.pipeline.run import Run
from reference_agent.store.state import fingerprint
from reference_agent.web.fetcher import FetchedPage, Fetcher
from reference_agent.web.frontier import Frontier, Miss
from reference_agent.web.hosts import Network, proxy_for
from reference_agent.web.pages import Page, PageLink, Unreadable
from reference_agent.web.policy import CrawlPolicy

STAGE = "Reading documentation"


async def read_documentation(run: Run, policy: CrawlPolicy) -> None:
    if run.model is None:
        run.notice("documentation", "Not read, since that needs a model. Any earlier findings stay.")
    else:
        await PageReader(run, run.model).crawl(policy)


@dataclass(frozen=True)
class Visit:
    page: Page
    offered: Sequence[PageLink] = ()
    reach: str = ""
    followable: Sequence[str] = ()


class PageReader:
    def __init__(self, run: Run, model: Model) -> None:
        self._run = run
        self._records = PageRecords(run.workspace)
        self._agent = WebAgent(model, run.workspace, run.knowledge, run.source)
        self._writer = PageWriter(run, self._records, model.name)
        self._texts_seen: set[str] = set()

    async def crawl(self, policy: CrawlPolicy) -> None:
        def validators(address: str) -> dict[str, str]:
            record = self._records[address]
            is_current = self._is_done(record) and record.reach == fingerprint(frontier.reach)
            return record.validators if is_current else {}

        async with aclosing(Fetcher(policy, validators, Network(proxy=proxy_for))) as fetcher:
            frontier = Frontier(policy, fetcher)
            async for level in frontier.levels():
                for miss in (result for result in level if isinstance(result, Miss)):
                    # Every site has dead links, so only a seed fails the run.
                    self.report_miss(miss.address, miss.error, fails=miss.is_seed)
                arrived = [result for result in level if isinstance(result, FetchedPage)]
                for fetched in arrived:
                    if fetched.page is None:
                        self._count_unchanged(self._records[fetched.address])
                visits = [_visit(fetched.page, frontier) for fetched in arrived if fetched.page]
                await self.read(visits, len(visits))
                for fetched in arrived:
                    frontier.follow(fetched, self._records[fetched.address].follow)
        if left := frontier.over_budget:
            message = (
                f"--web-max-pages {policy.max_pages} is spent, with {count(left, 'chosen page')} unread."
            )
            self._run.notice("documentation", message)

    async def read(self, visits: Iterable[Visit | None], total: int) -> None:
        """Each page starts once a fixed number of those before it are saved, whatever the timing."""
        waiting: deque[tuple[int, PageRecord, asyncio.Task[Judgement[PageFacts]]]] = deque()

        async def save_oldest() -> None:
            number, record, reading = waiting.popleft()
            with self._run.attempt(record.address):
                await self._save(record, await reading)
            self._run.progress(STAGE, number, total, record.address)

        if total:
            self._run.progress(STAGE, 0, total, "")
        try:
            for number, visit in enumerate(visits, 1):
                if visit and (record := self._if_due(visit)):
                    earlier = self._records[record.address].references
                    messages = self._agent.first_messages(visit.page, visit.offered, earlier)
                    reading = asyncio.create_task(self._agent.read(visit.page, messages))
                    waiting.append((number, record, reading))
                    await asyncio.sleep(0)
                # Spare pages keep the model busy while a slow one holds up the saving.
                if len(waiting) >= 2 * self._run.model_options.concurrency - 1:
                    await save_oldest()
            while waiting:
                await save_oldest()
        finally:
            for *_, reading in waiting:
                reading.cancel()
            await asyncio.gather(*(reading for *_, reading in waiting), return_exceptions=True)

    def report_miss(self, address: str, error: Unreadable, fails: bool) -> None:
        (self._run.fail if fails else self._run.notice)(address, f"Not read: {error}.")

    def _if_due(self, visit: Visit) -> PageRecord | None:
        """The start of the page's new record, if the model must read it."""
        page, old = visit.page, self._records[visit.page.address]
        weighed = " ".join(sorted(map(_short_hash, visit.followable)))
        has_new_links = not {_short_hash(link.url) for link in visit.offered} <= set(old.weighed.split())
        if self._is_done(old) and old.fingerprint == page.fingerprint and not has_new_links:
            if (old.reach, old.weighed) != (visit.reach, weighed):
                weighed = " ".join(sorted({*old.weighed.split(), *weighed.split()}))
                self._records.save(replace(old, reach=visit.reach, weighed=weighed))
            self._count_unchanged(old)
            return None
        if page.text and page.fingerprint in self._texts_seen and not old.concepts:
            return None  # the same page under another address
        self._texts_seen.add(page.fingerprint)
        return PageRecord(page.address, page.title, page.fingerprint, page.validators, visit.reach, weighed)

    def _is_done(self, record: PageRecord) -> bool:
        run = self._run
        is_forced = run.force and (not run.only or not run.only.isdisjoint(record.concepts))
        return bool(record.fingerprint) and not is_forced

    def _count_unchanged(self, record: PageRecord) -> None:
        self._texts_seen.add(record.fingerprint)
        self._run.report.pages_unchanged += 1

    async def _save(self, record: PageRecord, verdict: Judgement[PageFacts]) -> None:
        self._run.drop(record.address, verdict.problems)
        followable = set(record.weighed.split())
        follow = dict.fromkeys(url for url in verdict.sound.follow if _short_hash(url) in followable)
        await self._writer.save(replace(record, follow=tuple(follow)), verdict.sound)
        self._run.report.pages_read += 1


def _visit(page: Page, frontier: Frontier) -> Visit:
    followable = [link.url for link in page.links if frontier.may_follow(link.url)]
    return Visit(page, frontier.offer(page.links), fingerprint(frontier.reach), followable)


def _short_hash(url: str) -> str:
    return fingerprint(url)[:8]
