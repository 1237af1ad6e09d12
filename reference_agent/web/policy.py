"""Where a crawl starts, and how far it may go."""

import re
from dataclasses import dataclass, field
from functools import cached_property
from urllib.parse import unquote, urlsplit

from reference_agent.errors import UsageError
from reference_agent.passwords import without_password
from reference_agent.web import urls


@dataclass(frozen=True)
class CrawlPolicy:
    seeds: tuple[str, ...] = field(default=(), repr=False)  # as typed, so they may hold passwords
    max_pages: int = 100
    max_depth: int = 2  # links from a seed; 0 reads the seeds alone
    allowed_hosts: tuple[str, ...] = ()  # besides the seeds' own
    allowed_path_prefixes: tuple[str, ...] = ()
    denied_path_substrings: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        for seed in self.seeds:
            if problem := seed_problem(seed):
                raise UsageError(problem)
        for host in self.allowed_hosts:
            if not _site(host):
                raise UsageError(
                    f"The allowed host {_masked(host)!r} is no host name. Write it as docs.example.com."
                )

    @cached_property
    def start(self) -> list[str]:
        """The seeds, each once."""
        return list(dict.fromkeys(self.hidden(url) for url in map(urls.absolute, self.seeds) if url))

    def hidden(self, text: str) -> str:
        """With stand-ins for the seeds' random parts, which may be what lets a reader in."""
        for secret, stand_in in self._stand_ins:
            text = text.replace(secret, stand_in)
        return text

    def revealed(self, url: str) -> str:
        """The URL to request."""
        for secret, stand_in in self._stand_ins:
            url = url.replace(stand_in, secret)
        return url

    @cached_property
    def logins(self) -> dict[str, tuple[str, str]]:
        """The user name and password that a seed gives for its origin."""
        return {
            urls.origin(urls.absolute(seed) or ""): login
            for seed in self.seeds
            if (login := urls.login(seed))
        }

    def refusal(self, url: str) -> str:
        """Why an absolute URL may not be requested; empty if it may."""
        site, (seeded, named) = urlsplit(url).netloc, self._sites
        # A seed's host counts with its port. A named host without a port counts with any.
        if not (site in seeded or site in named or re.sub(r":\d+$", "", site) in named):
            return f"its host is not allowed (add --web-allowed-host {site})"
        url = self.revealed(url)
        written = urlsplit(url).path
        # Some servers decode `%2F` before they resolve `..`, so both readings must pass.
        decoded = urls.normal_path(re.sub("%2F|%5C", "/", written))
        prefixes = tuple(map(urls.normal_path, self.allowed_path_prefixes))
        if prefixes and not (written.startswith(prefixes) and decoded.startswith(prefixes)):
            return "its path is outside --web-allowed-path-prefix"
        target = unquote(f"{url.removeprefix(urls.origin(url))} {decoded}").casefold()
        for denied in filter(None, self.denied_path_substrings):
            if unquote(denied).casefold() in target:
                return f"its path holds {denied!r}, which --web-denied-path-substring denies"
        return ""

    @cached_property
    def _stand_ins(self) -> list[tuple[str, str]]:
        return [pair for seed in self.seeds for pair in urls.stand_ins(urls.absolute(seed) or "").items()]

    @cached_property
    def _sites(self) -> tuple[set[str], set[str]]:
        return set(map(_site, self.seeds)), set(map(_site, self.allowed_hosts))


def seed_problem(seed: str) -> str:
    if len(re.findall(r"(?:^|[\s,;])https?://", seed)) > 1:
        return f"The seed {_masked(seed)!r} holds several URLs. Give each on its own."
    if urls.absolute(seed) is None:
        return (
            f"The seed {_masked(seed)!r} is no http(s) URL. Write it as https://docs.example.com/page; "
            "`reference-agent ingest` reads local files."
        )
    return ""


def read_seeds(text: str) -> list[str]:
    """The URLs of a seed file: one a line, with `#` comments and blank lines."""
    seeds = []
    for number, line in enumerate(text.splitlines(), 1):
        seed = re.split(r"(?:^|\s)#", line)[0].strip().strip("\"'<>")
        if seed and (problem := seed_problem(seed)):
            raise UsageError(f"line {number}: {problem}")
        seeds.append(seed)
    return list(filter(None, seeds))


def _site(host_or_url: str) -> str:
    url = urls.absolute(host_or_url if "://" in host_or_url else f"https://{host_or_url}")
    return urlsplit(url or "").netloc


def _masked(text: str) -> str:
    return without_password(re.sub(r"(^\w+://)?.*@", r"\1…@", text)).partition("?")[0][:200]
