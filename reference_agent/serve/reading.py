"""The parts of the bundle that the web app asks for, as they are on disk now."""

import re
import secrets
import threading
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from typing import Any

from reference_agent.okf import links
from reference_agent.okf.bundle import Bundle
from reference_agent.okf.document import Document
from reference_agent.retrieval.library import Library
from reference_agent.retrieval.words import fold
from reference_agent.serve.messages import REFUSALS
from reference_agent.visualization.parts import Part, Parts, indexes_above, page_of

WHOLE_UP_TO = 250  # concepts; the graph beside a document draws so many, so all their cards are sent
NEAR = 25  # concepts on each side of the open one, in the sidebar
MAX_WORDS = 20
_COLUMNS_A_WORD = 3
_AFTER_A_WORD = 200  # characters; more than a result shows

_LINK_TARGET = re.compile(r"\]\([^)\s]*\)")
_HTML_LINK = re.compile(r"""href=["']?([^"'\s>]+)""")
_COLUMN = re.compile(r"[ \t]*(?:\|[ *]*|[*+-] +\**)`([^`]+)`|\| *([\w.]+) *\|")  # as in `search.js`


@dataclass(frozen=True)
class Wanted:
    """As `load` in `viewer/js/bundle.js` takes it."""

    page: str = ""
    folders: tuple[str, ...] = ()
    words: tuple[str, ...] = ()
    all: bool = False
    joins: bool = False
    lineage: bool = False


_NOTHING = Wanted()


class PartReader:
    def __init__(self, library: Library) -> None:
        self._library, self._lock = library, threading.Lock()
        self._graph: object = None
        self._stamps: dict[str, int] = {}
        self._latest: _Moment | None = None
        threading.Thread(target=self._read_ahead, daemon=True).start()

    def part(self, wanted: Wanted = _NOTHING, held: Wanted = _NOTHING, revision: str = "") -> Part:
        """If the page has another `revision`, it also gets the summary, and anew all that it has `held`."""
        now = self._now()
        if revision == (present := f"{now.name}-{logged_at(self._library.bundle)}"):
            return now.answer(wanted) if wanted != _NOTHING else {}
        is_whole = wanted.all or held.all or len(now.concepts) <= WHOLE_UP_TO
        page, folders = wanted.page or held.page, (*wanted.folders, *held.folders)
        part = now.answer(Wanted(page, folders, wanted.words, is_whole, wanted.joins, wanted.lineage))
        return part | {"revision": present, "summary": now.summary}

    def _now(self) -> "_Moment":
        with self._lock:
            with self._library.graph() as graph:  # which is another one after each change
                if self._latest and graph is self._graph:
                    return self._latest
                stamps = dict(graph.cache.query("SELECT id, stamp FROM files"))
            changed = {key for key, stamp in self._stamps.items() if stamps.get(key) != stamp}
            self._latest = _Moment(self._library.bundle, self._latest, changed)
            self._graph, self._stamps = graph, stamps
            return self._latest

    def _read_ahead(self) -> None:
        with suppress(*REFUSALS):  # the first request meets it again, and tells
            self.part()


class _Moment(Parts):
    @cached_property
    def name(self) -> str:
        return secrets.token_hex(6)

    def answer(self, wanted: Wanted) -> Part:
        page = self._page(wanted.page)
        opened = [wanted.page] if wanted.page in self.concepts else []
        excerpts = self._excerpts(wanted.words) if wanted.words else []
        ids = chain(
            self.concepts if wanted.all else (),
            (excerpt["id"] for excerpt in excerpts),
            self._around(wanted.page, page) if wanted.page else (),
            *(self._in_folder.get(folder, ()) for folder in wanted.folders),
        )
        leading = self._front if wanted.page and not opened else []
        part = self.part(ids, opened, self.concepts if wanted.all else {*opened, *leading})
        part["has"] = [name for name in ("all", "joins", "lineage") if getattr(wanted, name)]
        part["pages"] = [page_of(wanted.page, page)] if page else []
        part |= (self.joins if wanted.joins else {}) | (self.lineage if wanted.lineage else {})
        return part | ({"excerpts": excerpts} if wanted.words else {})

    def _page(self, page_id: str) -> Document | None:
        """An index or a log."""
        is_known = f"{page_id}.md" in self.inventory.reserved or page_id in ("log", *self.summary["folders"])
        return self.inventory.bundle.try_read(f"{page_id}.md") if is_known else None

    def _around(self, page_id: str, page: Document | None) -> list[str]:
        """The concepts that a page shows, and those that the sidebar shows beside it."""
        inventory = self.inventory
        document = page or inventory.concepts.get(page_id) or Document()
        in_html = (links.resolve(f"{page_id}.md", each) for each in _HTML_LINK.findall(document.body))
        ids = chain(
            [page_id, *inventory.links_of(page_id, document), *inventory.backlinks.get(page_id, ())],
            map(links.id_of, in_html),
            self._in_folder.get(page_id, ()),
            () if page_id in self.concepts else self._front,
            *(_near(self._in_folder.get(index, []), page_id) for index in indexes_above(page_id)),
        )
        return [key for key in ids if key in self.concepts]

    def _excerpts(self, words: tuple[str, ...]) -> list[dict[str, Any]]:
        """Of each concept that may match, the lines by which `viewer/js/search.js` judges and explains it."""
        words = tuple(map(fold, words[:MAX_WORDS]))
        pieces = {piece for word in words for piece in word.split(".")[-2:]}  # the rest may be a database
        found = []
        for key, (body, rest) in self._folded.items():
            if all(piece in body or piece in rest for piece in pieces):
                concept, lines = self.concepts[key], body.split("\n")
                written = _LINK_TARGET.sub("", concept["body"]).split("\n")
                places = sorted({at for word in words for at in _telling(lines, word)})
                fields = {} if all(word in body for word in words) else concept["fields"]
                text = "\n".join(_clipped(written[at], words) for at in places)
                found.append({"id": key, "body": text, "fields": fields})
        return found

    @cached_property
    def _front(self) -> list[str]:
        return list(chain(*self.summary["leading"].values()))

    @cached_property
    def _in_folder(self) -> dict[str, list[str]]:
        found = defaultdict(list)
        for key in sorted(self.concepts, key=lambda key: self.concepts[key]["title"].casefold()):
            found[indexes_above(key)[-1]].append(key)
        return found

    @cached_property
    def _folded(self) -> dict[str, tuple[str, str]]:
        """Each concept's body, and all else that it says."""
        return {
            key: (fold(_LINK_TARGET.sub("", each["body"])), fold(_texts_in(each | {"body": ""})))
            for key, each in self.concepts.items()
        }


def logged_at(bundle: Bundle) -> int:
    """The log and the indexes are written after the concepts, and the library does not follow them."""
    with suppress(OSError):
        return (bundle.root / "log.md").stat().st_mtime_ns
    return 0


def _near(ids: list[str], concept_id: str) -> list[str]:
    start = max(0, ids.index(concept_id) - NEAR) if concept_id in ids else 0
    return ids[start : start + 2 * NEAR]


def _telling(lines: list[str], word: str) -> list[int]:
    """The first line with the word, and the rows of the columns whose names are nearest to it."""
    last = word.rpartition(".")[2]
    holding = [at for at, line in enumerate(lines) if last in line]
    names = {at: found[1] or found[2] for at in holding if (found := _COLUMN.match(lines[at]))}
    columns = [at for at, name in names.items() if last in name]
    columns.sort(
        key=lambda at: (not f".{word}".endswith(f".{names[at]}"), not names[at].endswith(f".{last}"))
    )
    return [*columns[:_COLUMNS_A_WORD], *[at for at in holding if word in lines[at]][:1]]


def _clipped(line: str, words: tuple[str, ...]) -> str:
    """Up to a little after the words that it holds. Folding can move them, so the cut is checked."""
    folded = fold(line)
    held = [word for word in words if word in folded]
    start = line[: max((folded.find(word) + len(word) for word in held), default=0) + _AFTER_A_WORD]
    return start if all(word in fold(start) for word in held) else line


def _texts_in(value: object) -> str:
    if isinstance(value, dict):
        return "\n".join(f"{key}: {_texts_in(item)}" for key, item in value.items())
    return "\n".join(map(_texts_in, value)) if isinstance(value, list) else str(value)
