"""What the state knows of each page: enough to skip it, go on from it, and take its findings back."""

from dataclasses import dataclass, field

from reference_agent.okf import ids
from reference_agent.store.state import fingerprint
from reference_agent.store.workspace import Workspace


@dataclass(frozen=True)
class PageRecord:
    address: str
    title: str = ""
    fingerprint: str = ""  # of its text; empty until all its findings are saved
    validators: dict[str, str] = field(default_factory=dict)
    reach: str = ""  # a fingerprint of the crawl's limits, which decided what links could be offered
    weighed: str = ""  # a short hash of each link that those limits allowed
    follow: tuple[str, ...] = ()
    noted: tuple[str, ...] = ()  # the concepts that have its notes
    references: dict[str, tuple[str, ...]] = field(default_factory=dict)  # each with those that cite it

    @property
    def concepts(self) -> set[str]:
        return {*self.noted, *self.references}.union(*self.references.values())


class PageRecords:
    def __init__(self, workspace: Workspace) -> None:
        self._state = workspace.state
        self._records = {record.address: record for record in self._state.load_all("crawled", PageRecord)}

    def __getitem__(self, address: str) -> PageRecord:
        return self._records.get(address) or PageRecord(address)

    def all(self) -> list[PageRecord]:
        return [self._records[address] for address in sorted(self._records)]

    def save(self, record: PageRecord) -> None:
        name = ids.slug(record.address.rstrip("/").rpartition("/")[2])[:30]
        self._state.save(f"crawled/{name}-{fingerprint(record.address)}", record)
        self._records[record.address] = record
