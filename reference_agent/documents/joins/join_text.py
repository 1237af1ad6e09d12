"""What documents, reports and `join_path` say of a join, in markdown."""

from collections.abc import Sequence

from reference_agent.catalog import Join, Origin
from reference_agent.okf import markup
from reference_agent.okf.markup import codes, percent

_HOW_KNOWN = {
    Origin.SOURCE: "Declared as a foreign key.",
    Origin.DATA: "Inferred from names, types and values.",
    Origin.MODEL: "Proposed by the model, and borne out by the data.",
    Origin.PAGE: "Stated in the documentation.",
    Origin.DBT: "Stated in dbt.",
    Origin.SQL: "Used in the SQL of a dbt model or a view.",
    Origin.LINEAGE: "Follows from the keys and joins of the tables that these columns come from.",
    Origin.HISTORY: "Used in the team's queries.",
}


def facts(join: Join) -> dict[str, str]:
    """Under their labels in its document. One that does not apply is empty."""
    return {
        "Cardinality": join.cardinality or "",
        "Match": _match_text(join),
        "Without a parent": f"most often {codes(join.orphans)}." if join.orphans else "",
        "Fan-out": children_text(join),
        "Basis": _HOW_KNOWN.get(join.origin, f"Stated by {join.origin.speaker}."),
    }


def short_match(join: Join) -> str:
    if join.match is not None:
        return f"{percent(join.match)} match{_scope(join)}"
    return f"unmeasured: {markup.literal(join.unmeasured).rstrip('.')}" if join.unmeasured else "unmeasured"


def _match_text(join: Join) -> str:
    if join.match is None:
        return f"{short_match(join)}."
    found = f"{percent(join.match)} of the rows that have {codes(join.columns)} find a parent{_scope(join)}."
    return found + (" An inner join drops the others." if join.match < 1 else "")


def children_text(join: Join) -> str:
    if join.parent_share is None or not (join.usual_children and join.most_children):
        return ""
    child, parent = markup.code(join.table), markup.code(join.to_table)
    how_many = "all" if join.parent_share == 1 else f"{percent(join.parent_share)} of the"
    share = f"{how_many} parents in {parent} have rows in {child}"
    if join.most_children == 1:
        return f"{share}, one each."
    about = "about " if join.has_many_children else ""
    return f"{share}: usually {join.usual_children:,}, and at most {about}{join.most_children:,}."


def warning(join: Join) -> str:
    """What has changed for the worse since the join held."""
    sentences = []
    if join.had_unique_parent:
        key = f"{codes(join.to_columns)} in {markup.code(join.to_table)}"
        sentences.append(f"There are duplicates of {key}, so this join now multiplies rows.")
    if join.match_has_fallen and join.best_match is not None:
        then = "every row" if join.best_match == 1 else f"{percent(join.best_match)} of the rows"
        now = "it cannot be measured" if join.match is None else f"{percent(join.match)} do"
        sentences.append(f"The match has fallen: {then} found a parent before, and now {now}.")
    return " ".join(sentences)


def tie_text(tie: Sequence[Join]) -> str:
    parents = " and ".join(markup.code(join.to_table) for join in tie)
    return f"{codes(tie[0].columns)} fits {parents} equally well, so no join is stated for it."


def _scope(join: Join) -> str:
    return f" in {markup.literal(join.scope)}" if join.scope else ""
