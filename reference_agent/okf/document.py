"""One markdown file: frontmatter and body, written back with the bytes that it came with."""

import re
from dataclasses import dataclass, field
from typing import Any

from reference_agent.errors import DocumentError
from reference_agent.okf import frontmatter

_BOM = "\ufeff"
_OPENING = re.compile(r"---[ \t]*\r?\n")
_CLOSING = re.compile(r"^---[ \t]*\r?(?:\n|\Z)", re.MULTILINE)


@dataclass
class Document:
    """Change `fields` through `set` and `append` only, so that the text follows."""

    body: str = ""
    head: str | None = None  # the text between the `---` lines, if there are any
    fields: dict[str, Any] = field(default_factory=dict)
    _fences: tuple[str, str] = ("---\n", "---\n")
    _bom: str = ""
    _newline: str = "\n"

    @classmethod
    def parse(cls, data: bytes) -> "Document":
        try:
            text = data.decode()
        except UnicodeDecodeError as error:
            line = data.count(b"\n", 0, error.start) + 1
            raise DocumentError("the file is not UTF-8; save it as UTF-8", line) from None
        document = cls()
        if text.startswith(_BOM):
            document._bom, text = _BOM, text[1:]
        if "\r" in text and text.count("\r\n") == text.count("\n") > 0:
            document._newline, text = "\r\n", text.replace("\r\n", "\n")
        document.body = text
        if opening := _OPENING.match(text):
            if not (closing := _CLOSING.search(text, opening.end())):
                raise DocumentError("the frontmatter has no closing `---` line")
            document.head, document.body = text[opening.end() : closing.start()], text[closing.end() :]
            document.fields, document._fences = frontmatter.parse(document.head), (opening[0], closing[0])
        return document

    def to_bytes(self) -> bytes:
        return (self._bom + str(self).replace("\n", self._newline)).encode(errors="replace")

    def __str__(self) -> str:
        if self.head is None:
            return self.body
        opening, closing = self._fences
        if self.body and not closing.endswith("\n"):
            closing += "\n"
        return opening + self.head + closing + self.body

    def line_at(self, offset: int = 0) -> int:
        """The line of the file that holds this character of the body."""
        first = 1 if self.head is None else self.head.count("\n") + 3
        return first + self.body.count("\n", 0, offset)

    def line_of(self, key: str) -> int:
        return frontmatter.line_of(self.head or "", key)

    def text(self, key: str) -> str:
        """A scalar value as text; empty if it is absent or no scalar."""
        return as_text(self.fields.get(key))

    def items(self, key: str) -> list[Any]:
        return frontmatter.as_list(self.fields.get(key))

    @property
    def tags(self) -> list[str]:
        return [tag for tag in map(as_text, self.items("tags")) if tag]

    @property
    def sources(self) -> list[dict[str, Any]]:
        return [source for source in self.items("sources") if isinstance(source, dict)]

    @property
    def deprecated(self) -> bool:
        return self.text("status") == "deprecated"

    @property
    def is_dataset(self) -> bool:
        return self.text("type").endswith("Dataset")

    def set(self, key: str, value: Any) -> None:
        """Set a key, or remove it with None."""
        if self.fields.get(key) != value:
            self.head, self.fields = frontmatter.with_value(self.head or "", self.fields, key, value)

    def append(self, key: str, item: Any) -> None:
        self.head, self.fields = frontmatter.with_item(self.head or "", self.fields, key, item)


def as_text(value: Any) -> str:
    if isinstance(value, str):
        return value.strip()
    if isinstance(value, bool):
        return str(value).lower()
    return "" if value is None or isinstance(value, list | dict) else str(value)
