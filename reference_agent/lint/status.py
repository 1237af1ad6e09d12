"""A bundle at a glance."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import get_args

from reference_agent.catalog.graphs import reachable
from reference_agent.lint.inventory import Inventory, is_described
from reference_agent.okf import log, markdown, markup, trust

SHOWN = 10


@dataclass(frozen=True)
class LogEntry:
    date: str
    text: str


@dataclass(frozen=True)
class Status:
    okf_version: str
    concepts: int
    types: dict[str, int]
    columns: int
    described_columns: int
    trust: dict[str, int]
    deprecated: int
    stale: int
    links: int
    broken_links: int
    hubs: dict[str, int]  # how many concepts link to each
    clusters: dict[str, int]  # the size of each group of linked concepts, by its most linked one
    orphans: list[str]
    wanted_pages: dict[str, int]  # how many concepts link to each
    recent_changes: list[LogEntry]
    unreadable: list[str]

    def __str__(self) -> str:
        share = f" ({self.described_columns / self.columns:.0%})" if self.columns else ""
        lines = {
            "Concepts": f"{self.concepts:,} in OKF {self.okf_version}; "
            f"{self.deprecated:,} deprecated, {self.stale:,} stale",
            "Types": _counted(self.types),
            "Columns": f"{self.described_columns:,} of {self.columns:,} described{share}",
            "Trust": _counted(self.trust),
            "Links": f"{self.links:,}; {self.broken_links:,} broken",
            "Hubs": _counted(self.hubs),
            "Clusters": _listed([f"{size:,} around {hub}" for hub, size in self.clusters.items()]),
            "Orphans": _listed(self.orphans),
            "Wanted pages": _listed([f"{page} ({demand:,})" for page, demand in self.wanted_pages.items()]),
            "Unreadable": _listed(self.unreadable) + ("; `validate` says why" if self.unreadable else ""),
        }
        changes = "".join(f"\n  {change.date}  {change.text}" for change in self.recent_changes)
        rows = "".join(f"{f'{name}:':14}{text}\n" for name, text in lines.items())
        return markup.printable(f"{rows}Recent changes:{changes or ' none recorded'}")


def status(inventory: Inventory) -> Status:
    documents = inventory.concepts.values()
    columns = [column for entries in inventory.columns.values() for column in entries]
    demand = Counter({name: len(sources) for name, sources in inventory.backlinks.items() if sources})
    return Status(
        okf_version=inventory.version,
        concepts=len(documents),
        types=dict(Counter(document.text("type") for document in documents).most_common()),
        columns=len(columns),
        described_columns=sum(map(is_described, columns)),
        trust={**dict.fromkeys(get_args(trust.Trust)[::-1], 0), **Counter(map(trust.trust_of, documents))},
        deprecated=len(documents) - len(inventory.current),
        stale=len(inventory.stale),
        links=demand.total(),
        broken_links=len(inventory.broken_links),
        hubs=dict(demand.most_common(SHOWN)),
        clusters={
            min(cluster, key=lambda name: (-demand[name], name)): len(cluster)
            for cluster in sorted(_clusters(inventory), key=len, reverse=True)
        },
        orphans=inventory.orphans,
        wanted_pages={page: len(sources) for page, sources in inventory.wanted.items()},
        recent_changes=_recent_changes(inventory),
        unreadable=sorted(inventory.unreadable),
    )


def _clusters(inventory: Inventory) -> Iterator[list[str]]:
    """Groups of two or more concepts that links connect, in either direction."""
    seen: set[str] = set()
    for start in (name for name in inventory.concepts if name not in seen):
        cluster = reachable([start], lambda name: [*inventory.links[name], *inventory.backlinks[name]])
        seen.update(cluster)
        if len(cluster) > 1:
            yield cluster


def _recent_changes(inventory: Inventory) -> list[LogEntry]:
    """From the log; where there is none, from the concepts' own times."""
    written = inventory.reserved.get("log.md")
    entries = log.entries_by_day(written.body) if written else []
    if not entries:
        times = ((trust.generated_at(document), name) for name, document in inventory.concepts.items())
        dated = sorted(((moment, name) for moment, name in times if moment), reverse=True)
        entries = [(moment.date().isoformat(), markup.literal(name)) for moment, name in dated[:SHOWN]]
    latest = sorted(entries, key=lambda entry: entry[0], reverse=True)[:SHOWN]
    return [LogEntry(day, markup.shortened(markdown.plain(text), 120)) for day, text in latest]


def _counted(counts: dict[str, int]) -> str:
    items = [f"{markup.one_line(name)} ({count:,})" for name, count in counts.items()]
    return markup.some(items, SHOWN) or "none"


def _listed(items: list[str]) -> str:
    return f"{len(items):,}: {markup.some(items, SHOWN)}" if items else "none"
