"""The one place where the bytes of a user's file become text. A file may be gzipped."""

import codecs
import gzip
import io
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import BinaryIO, cast

from reference_agent.errors import UsageError
from reference_agent.formats import UnreadableFile

UTF_8 = "UTF-8"
MAX_LINE_LENGTH = 2**25

# Those that Windows, Excel and Unix save. Each further one makes a short file easier to mistake.
_ENCODINGS = (
    *("utf-8", "utf-8-sig", "utf-16", "utf-32", "cp1250", "cp1251", "cp1252", "cp1253", "cp1254", "cp1255"),
    *("cp1256", "cp874", "cp932", "euc-jp", "gb18030", "big5", "cp949", "koi8-r", "mac-roman"),
)
_REMEDY = "Save it as UTF-8, or name its encoding with --encoding."
_BLOCK_BYTES = 1024
_SAMPLE_BLOCKS = 200


def known_encoding(name: str) -> str:
    try:
        "a".encode(name)
    except (LookupError, ValueError):
        raise UsageError(
            f"--encoding {name!r} is no encoding. Give a name such as utf-8, windows-1251 or shift_jis."
        ) from None
    return name


@contextmanager
def refusing_unreadable(opening: str) -> Iterator[None]:
    """A file that the user named and that cannot be read stops the command. The cause follows `opening`."""
    try:
        yield
    except UnreadableFile as error:
        raise UsageError(f"{opening}: {error}") from None
    except OSError as error:
        raise UsageError(f"{opening}: {error.strerror}.") from None


def decode(data: bytes, encoding: str | None = None) -> str:
    """For a file that is small enough to hold whole."""
    return "".join(_lines(io.BytesIO(data), encoding or _encoding_of(io.BytesIO(data))))


@dataclass(frozen=True)
class TextFile:
    path: Path
    encoding: str

    @classmethod
    def at(cls, path: Path, encoding: str | None = None) -> "TextFile":
        with _open(path) as stream:
            return cls(path, encoding or _encoding_of(stream))

    @property
    def is_compressed(self) -> bool:
        return self.path.suffix.lower() == ".gz"

    @property
    def is_utf_8(self) -> bool:
        return codecs.lookup(self.encoding).name.startswith("utf-8")

    def lines(self) -> Iterator[str]:
        """With their line ends, as the csv module wants them."""
        with _open(self.path) as stream:
            yield from _lines(stream, self.encoding)


def _encoding_of(stream: BinaryIO) -> str:
    # chardet reads only the start of what it is given, and an export may be ASCII for a million rows.
    blocks = iter(lambda: stream.read(_BLOCK_BYTES) + stream.readline(_BLOCK_BYTES), b"")
    sample = b"".join(islice((block for block in blocks if not block.isascii()), _SAMPLE_BLOCKS))
    if not sample:
        return UTF_8

    import chardet  # slow to import, and most files are ASCII

    found = chardet.detect(sample, include_encodings=_ENCODINGS, no_match_encoding=None)["encoding"]
    if found is None:
        raise UnreadableFile(f"it is not text in an encoding that can be recognised. {_REMEDY}")
    return found


def _lines(stream: BinaryIO, encoding: str) -> Iterator[str]:
    mark = "\ufeff"  # of the byte order, which a codec such as `utf-8` leaves at the start
    try:
        with io.TextIOWrapper(stream, encoding, newline="") as file:
            while line := file.readline(MAX_LINE_LENGTH):
                if "\0" in line:
                    raise UnreadableFile(f"it holds NUL bytes, which text has not. {_REMEDY}")
                if len(line) == MAX_LINE_LENGTH:
                    raise UnreadableFile(f"a line has over {MAX_LINE_LENGTH:,} characters. Shorten it.")
                yield line.removeprefix(mark)
                mark = ""
    except UnicodeError:
        raise UnreadableFile(f"it is not {encoding} throughout. {_REMEDY}") from None


@contextmanager
def _open(path: Path) -> Iterator[BinaryIO]:
    try:
        with gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb") as file:
            yield cast(BinaryIO, file)
    except (gzip.BadGzipFile, EOFError, zlib.error):
        raise UnreadableFile("the file is not gzip, or is cut short. Copy it again.") from None
