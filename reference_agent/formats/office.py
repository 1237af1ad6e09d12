"""What `.xlsx` and `.docx` files share: each is a zip archive, which may unpack to any size."""

import io
import zipfile

from reference_agent.formats import UnreadableFile

_OLD_CONTAINER = b"\xd0\xcf\x11\xe0"  # of `.xls` and `.doc`, and of any file with a password


def check_archive(data: bytes, suffix: str, max_megabytes: int) -> None:
    if data.startswith(_OLD_CONTAINER):
        raise UnreadableFile(f"it has a password, or is in an older format. Save it as a plain {suffix}.")
    try:
        parts = zipfile.ZipFile(io.BytesIO(data)).infolist()
    except (zipfile.BadZipFile, NotImplementedError, ValueError):
        raise UnreadableFile(f"it is damaged, or is no {suffix} file. Save it again.") from None
    if sum(part.file_size for part in parts if "/media/" not in part.filename) > max_megabytes * 10**6:
        raise UnreadableFile(f"it unpacks to over {max_megabytes} MB. Split it, or save it as text.")
