"""The file of questions, each with the SQL that answers it."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from reference_agent.documents.lessons.queries import accepted_queries
from reference_agent.errors import DocumentError, UsageError
from reference_agent.formats import UnreadableFile
from reference_agent.formats.text import TextFile, refusing_unreadable
from reference_agent.okf import yaml12
from reference_agent.okf.bundle import Bundle
from reference_agent.retrieval.ranking import MAX_QUERY_CHARACTERS

MAX_BYTES = 5_000_000
MAX_QUESTIONS = 1_000


@dataclass(frozen=True)
class Question:
    text: str
    sql: str


def read_questions(path: Path, encoding: str | None = None) -> list[Question]:
    entries = _load(path, encoding)
    if not isinstance(entries, list) or not entries:
        raise UsageError(f"{path} must hold a list of questions, each with `question` and `sql`.")
    if len(entries) > MAX_QUESTIONS:
        raise UsageError(f"{path} has over {MAX_QUESTIONS:,} questions. Divide it.")
    questions = []
    for number, entry in enumerate(entries, 1):
        for key in ("question", "sql"):
            if not isinstance(entry, dict) or not isinstance(entry.get(key), str) or not entry[key].strip():
                raise UsageError(f"{path}: entry {number} needs a text under `{key}`.")
        if len(entry["question"]) > MAX_QUERY_CHARACTERS:
            raise UsageError(f"{path}: question {number} has over {MAX_QUERY_CHARACTERS:,} characters.")
        questions.append(Question(entry["question"].strip(), entry["sql"].strip()))
    return questions


def accepted_questions(bundle: Path) -> list[Question]:
    if not (found := accepted_queries(Bundle.nonempty(bundle).scan().concepts)):
        raise UsageError(f"{bundle} has no accepted queries to ask about. Give a file of questions.")
    return [Question(each.question[:MAX_QUERY_CHARACTERS], each.sql) for each in found[:MAX_QUESTIONS]]


def _load(path: Path, encoding: str | None) -> Any:
    with refusing_unreadable(f"Cannot read {path}"):
        if path.stat().st_size > MAX_BYTES:
            raise UnreadableFile(f"it has over {MAX_BYTES:,} bytes. Divide it.")
        text = "".join(TextFile.at(path, encoding).lines())
    try:
        return json.loads(text) if path.suffix.lower() == ".json" else yaml12.load(text)
    except DocumentError as error:
        cause = str(error).replace("the frontmatter", "it")
        raise UsageError(f"Cannot read {path}, near line {max(error.line - 1, 1)}: {cause}.") from None
    except (ValueError, RecursionError) as error:
        raise UsageError(f"{path} is not JSON: {error}.") from None
