"""Settling or dismissing an item of the queue, as a person."""

from collections.abc import Callable
from functools import partial

from reference_agent.documents.descriptions.conflicts import conflicts_in, settle_conflict
from reference_agent.documents.editing.parts import add_note, describe_as_person
from reference_agent.errors import UsageError
from reference_agent.okf import links, markup
from reference_agent.okf.errors import DocumentError
from reference_agent.pipeline.decisions.joins import record_choice
from reference_agent.pipeline.decisions.replacing import keeping_replaced
from reference_agent.pipeline.decisions.review import add_review
from reference_agent.store.draft import Draft
from reference_agent.store.workspace import Workspace
from reference_agent.upkeep.items import (
    ChooseJoin,
    Describe,
    Effect,
    Item,
    MarkReviewed,
    Overrule,
    Resolve,
    Supersede,
)
from reference_agent.upkeep.queue import open_items
from reference_agent.upkeep.records import close_item

MAX_TEXT_CHARACTERS = 2_000


def dismiss(workspace: Workspace, item_id: str, by: str) -> Item:
    """Leave things as they are. The item returns if its facts change."""
    item = _open_item(workspace, item_id)
    for choice in item.choices:
        if isinstance(choice.effect, Resolve) and not choice.effect.take_source:
            _apply(workspace, item, choice.effect, by)  # so that the nightly report drops it too
    return _close(workspace, item, f"dismissed by {by}")


def settle(workspace: Workspace, item_id: str, by: str, *, choice: str = "", text: str = "") -> Item:
    """Take one of the item's choices, or give the person's own words: a description, or else a note."""
    item, text = _open_item(workspace, item_id), markup.one_line(text)
    effects = {each.name: each.effect for each in item.choices}
    if bool(choice) == bool(text) or (choice and choice not in effects):
        choices = f"one of its choices ({', '.join(effects)}), or " if effects else ""
        raise UsageError(f"To settle {item.id}, give {choices}a text.")
    if len(text) > MAX_TEXT_CHARACTERS:
        raise UsageError(f"The text is longer than {MAX_TEXT_CHARACTERS:,} characters.")
    if choice:
        _apply(workspace, item, effects[choice], by)
    elif item.describes is not None:
        _apply(workspace, item, Describe(item.describes, text), by)
    else:
        _edit(workspace, item.concept, partial(add_note, text=_signed(markup.literal(text), by)), by)
    return _close(workspace, item, f"settled by {by}")


def _open_item(workspace: Workspace, item_id: str) -> Item:
    if item := next((item for item in open_items(workspace) if item.id == item_id), None):
        return item
    raise UsageError(
        f"The queue has no item {markup.shortened(item_id, 40)}. It may be closed, or its facts have changed."
    )


def _close(workspace: Workspace, item: Item, how: str) -> Item:
    close_item(workspace.state, item.id, item.kind, item.concept)
    workspace.log(item.concept, f"{item.kind} {how}")
    return item


def _apply(workspace: Workspace, item: Item, effect: Effect, by: str) -> None:
    match effect:
        case Describe():
            _edit(workspace, item.concept, partial(_describe, effect=effect), by)
        case Resolve(conflict, take_source):
            _edit(
                workspace,
                item.concept,
                partial(settle_conflict, conflict=conflict, take_source=take_source),
                by,
            )
        case ChooseJoin(condition, is_right):
            record_choice(workspace, condition, is_right=is_right, by=by)
        case Overrule():
            title = workspace.title(effect.by_concept)
            _edit(workspace, effect.concept, partial(_overrule, effect=effect, title=title, by=by), by)
        case Supersede():
            _edit(workspace, effect.concept, partial(_supersede, successor=effect.by_concept), by)
        case MarkReviewed():
            _edit(workspace, item.concept, partial(add_review, actor=by), by)


def _edit(workspace: Workspace, concept_id: str, change: Callable[[Draft], None], by: str) -> None:
    try:
        workspace.edit(
            concept_id, keeping_replaced(workspace.bundle, change, by), why=f"edited by {by}", by=by
        )
    except DocumentError as error:
        raise UsageError(f"{concept_id}.md cannot be changed: {error}.") from None


def _describe(draft: Draft, effect: Describe) -> None:
    for conflict in conflicts_in(draft):
        if conflict.column == effect.column:
            settle_conflict(draft, conflict, take_source=False)
    describe_as_person(draft, effect.column, effect.text)


def _overrule(draft: Draft, effect: Overrule, title: str, by: str) -> None:
    text = f"“{markup.literal(effect.quote)}” does not hold; see {draft.link(title, effect.by_concept)}."
    add_note(draft, _signed(text, by))


def _supersede(draft: Draft, successor: str) -> None:
    draft.document.set("status", "deprecated")
    draft.document.set("superseded_by", links.relative(draft.path, f"{successor}.md"))


def _signed(text: str, by: str) -> str:
    return f"{text} ({markup.literal(by.removeprefix('human:'))})"
