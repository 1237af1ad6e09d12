"""How much a table matters, as one number by which search, indexes and the dataset's page order it."""

from collections.abc import Iterable, Mapping

from reference_agent.catalog.claims import CheckedClaim, Exposure, Use
from reference_agent.catalog.layers import Layer
from reference_agent.documents.tables.layers import layer_of
from reference_agent.okf.document import Document
from reference_agent.okf.index import prominence_of
from reference_agent.store.draft import Draft
from reference_agent.store.ownership import digest

_BY_USE = {"heavy": 4, "some": 2, "none": -2}
_BY_LAYER = {Layer.MART: 2, Layer.INTERMEDIATE: 0, Layer.STAGING: -1, Layer.SOURCE: -2}
_ORDER = "order of tables"


def prominence(claims: Iterable[CheckedClaim], layer: Layer | None) -> int:
    """From -3 to 6: by use and by layer. 0 if nothing is known."""
    said = [checked.claim.statement for checked in claims]
    levels = [_BY_USE[each.level] for each in said if isinstance(each, Use)]
    levels += [_BY_USE["some"] for each in said if isinstance(each, Exposure)]
    return max(max(levels, default=0) + (_BY_LAYER[layer] if layer else 0), -3)


def prominence_of_dataset(tables: Iterable[Document]) -> int:
    """That of its highest layer."""
    return max((_BY_LAYER[layer] if layer else 0 for layer in map(layer_of, tables)), default=0)


def order_tables(draft: Draft, tables: Mapping[str, Document]) -> None:
    """Sort our lines in a dataset's list, but only when the ranking changes: a person's order lasts."""
    wanted = sorted(tables, key=lambda name: (-prominence_of(tables[name]), name))
    mark = None if wanted == sorted(tables) else digest(" ".join(wanted))
    if mark == draft.memo(_ORDER) or not (section := draft.body.find("Tables")):
        return
    keys, places = draft.keys_by_hash("link:Tables"), {name: place for place, name in enumerate(wanted)}
    ours = [block for block in section.content if keys.get(digest(block.text)) in places]
    texts = sorted((block.text for block in ours), key=lambda text: places[keys[digest(text)]])
    for block, text in zip(ours, texts, strict=True):
        block.text = text
    draft.set_memo(_ORDER, mark)
