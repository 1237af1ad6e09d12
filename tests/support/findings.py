"""Findings for a stand-in model to hand in. Each quotes its own text unless told otherwise."""

import re

from tests.support.model_server import Call


def note(text, column="", concept_id="tables/orders", **more):
    return {"concept_id": concept_id, "column": column, "text": text, "quote": text, **more}


def reference(title, body, kind="glossary", concepts=("tables/orders",), **more):
    fields = {"kind": kind, "title": title, "description": f"What {title} means.", "concepts": concepts}
    return {**fields, "body": body, "quote": body, **more}


def offered_links(message):
    return re.findall(r"^- (https?://\S+)", message.partition("\n# The page\n")[0], re.MULTILINE)


def offered_tables(message):
    """Each with its columns, likeliest first."""
    found = re.findall(r"^- (\S+) .*\n  In SQL: .*\n  Columns: (.*)", message, re.MULTILINE)
    return {concept_id: columns.split(", ") for concept_id, columns in found}


def copying_reader(request):
    """Copies the page's definition lists and column tables to the likeliest table, and follows every link."""
    if not request.subject.startswith("Page: "):
        return None
    message = request.first_message
    concept_id, columns = next(iter(offered_tables(message).items()))
    text = message.partition("\n# The page\n")[2]
    entries = re.findall(r"^(.+)\n: +(.+)", text, re.MULTILINE)
    entries += re.findall(r"^\| `(\w+)` (.{1,400}) \|$", text, re.MULTILINE)
    notes = [
        note(meaning, column, concept_id, quote=f"{names} {meaning}")
        for names, meaning in entries
        for column in names.split(", ")
        if column in columns
    ]
    return Call("record_findings", notes=notes, references=[], follow=offered_links(message))
