"""Text files in the encodings that Excel saves: UTF-8, UTF-16 and Windows-1252. They may be gzipped."""

import gzip
import io
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO, cast

from reference_agent.formats import UnreadableFile

UTF_8 = "UTF-8"
MAX_LINE_LENGTH = 2**25

_NAMES = {"utf-8": UTF_8, "utf-16le": "UTF-16", "utf-16be": "UTF-16", "windows-1252": "Windows-1252"}
_NOT_TEXT = 'the file is not text in one of UTF-8, UTF-16 and Windows-1252. Save it as "CSV UTF-8".'
_BLOCK = 2**20


def encoding_of(data: bytes) -> str | None:
    """None if it is none of the three."""
    from bs4 import UnicodeDammit  # slow to import, and most files are ASCII

    return _NAMES.get(UnicodeDammit(data, user_encodings=["utf-8", "windows-1252"]).original_encoding or "")


@dataclass(frozen=True)
class TextFile:
    path: Path
    encoding: str = UTF_8

    @classmethod
    def at(cls, path: Path) -> "TextFile":
        """Its first line that is not ASCII decides the encoding, so that a large file needs no memory."""
        with _open(path) as file:
            blocks = iter(lambda: file.read(_BLOCK) + file.readline(MAX_LINE_LENGTH), b"")
            lines = (line for block in blocks if not block.isascii() for line in block.splitlines())
            line = next((line for line in lines if not line.isascii()), b"")
        # UTF-16 has two bytes a character, and the line may have been cut between them.
        encoding = encoding_of(line.ljust(len(line) + 2 + len(line) % 2)) if line else UTF_8
        if encoding is None:
            raise UnreadableFile(_NOT_TEXT)
        return cls(path, encoding)

    @property
    def is_compressed(self) -> bool:
        return self.path.suffix.lower() == ".gz"

    def lines(self) -> Iterator[str]:
        """With their line ends, as the csv module wants them."""
        codec = "utf-8-sig" if self.encoding == UTF_8 else self.encoding
        with _open(self.path) as stream, io.TextIOWrapper(stream, codec, newline="") as file:
            while line := file.readline(MAX_LINE_LENGTH):
                if "\0" in line:
                    raise UnreadableFile(
                        'the file holds NUL bytes, which text has not. Save it as "CSV UTF-8".'
                    )
                if len(line) == MAX_LINE_LENGTH:
                    raise UnreadableFile(f"a line has over {MAX_LINE_LENGTH:,} characters. Shorten it.")
                yield line


@contextmanager
def _open(path: Path) -> Iterator[BinaryIO]:
    try:
        with gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb") as file:
            yield cast(BinaryIO, file)
    except UnicodeError:
        raise UnreadableFile(_NOT_TEXT) from None
    except (gzip.BadGzipFile, EOFError, zlib.error):
        raise UnreadableFile("the file is not gzip, or is cut short. Copy it again.") from None
