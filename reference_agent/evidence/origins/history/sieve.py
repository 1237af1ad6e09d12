"""Leaving out the rows of a log that show no habit here: those that failed, or ran in another database."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator

from reference_agent.catalog import Catalog
from reference_agent.engines.history import LoggedQuery
from reference_agent.okf.markup import codes, count, shortened


class Sieve:
    def __init__(self, catalog: Catalog) -> None:
        # By each name that our database goes by: where its bare names are looked up, if that says it.
        self._databases: dict[str, tuple[str, ...]] = {}
        prefixes = []
        for dataset in catalog.datasets:
            *above, schema = dataset.qualifier or (catalog.dialect.default_schema,)
            database = dataset.name.removesuffix(f".{schema}")
            self._databases |= dict.fromkeys(map(str.casefold, above), ())
            self._databases[database.casefold()] = dataset.qualifier if dataset.name == schema else ()
            parts = (schema,) if dataset.name == schema else (database, schema)
            prefixes.append("".join(rf"{re.escape(part)}[`\"]? ?\. ?[`\"]?" for part in parts))
        self._names_ours = re.compile(rf"(?<!\w)(?:{'|'.join(prefixes)})", re.IGNORECASE)
        self._failed = 0
        self._elsewhere: Counter[str] = Counter()

    def ours(self, queries: Iterable[LoggedQuery]) -> Iterator[LoggedQuery]:
        """One from another database counts for the tables of ours that it names in full."""
        for query in queries:
            home = self._databases.get(query.database.casefold()) if query.database else ()
            if home is None and not self._names_ours.search(query.sql):
                self._elsewhere[query.database] += 1
            elif query.failed:
                self._failed += 1
            else:
                yield query._replace(default_dataset=(query.database,) if home is None else home)

    def notices(self) -> Iterator[str]:
        if self._failed:
            yield f"Left out {count(self._failed, 'row')} of queries that failed."
        if self._elsewhere:
            names = codes([shortened(name, 60) for name, _ in self._elsewhere.most_common()], 5)
            left_out = f"Left out {count(self._elsewhere.total(), 'row')} of another database"
            yield f"{left_out}: {names}. This one is {codes(sorted(self._databases), 5)}."
