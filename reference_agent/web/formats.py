"""HTML, Markdown, plain text, PDF and Word, each turned into a page."""

import io
import logging
import posixpath
import re
from dataclasses import replace
from typing import Any, Literal
from urllib.parse import unquote

import webencodings
from bs4.dammit import EncodingDetector

from reference_agent.formats import UnreadableFile
from reference_agent.formats.office import check_archive
from reference_agent.formats.text import decode
from reference_agent.okf import markdown
from reference_agent.web import urls
from reference_agent.web.html import read_html
from reference_agent.web.pages import MAX_BYTES, MAX_TEXT_LENGTH, TOO_LONG, Page, PageLink, Unreadable

Format = Literal["html", "text", "pdf", "docx"]

BY_SUFFIX: dict[str, Format] = {
    ".pdf": "pdf",
    ".docx": "docx",
    **dict.fromkeys((".html", ".htm", ".xhtml"), "html"),
    **dict.fromkeys((".md", ".markdown", ".mdx", ".txt", ".text", ".rst", ".adoc"), "text"),
}
SUPPORTED = "HTML, Markdown, plain text, PDF and .docx are read"

_PDF_LIMITS: dict[str, Any] = {
    "zlib_maximum_output_length": MAX_BYTES,
    "stream_parsing_work_maximum_count": 500_000,  # operators and operands on one page
}


def format_of(media_type: str, path: str) -> Format:
    if "html" in media_type:
        return "html"
    if media_type == "application/pdf":
        return "pdf"
    if media_type.endswith(".wordprocessingml.document"):
        return "docx"
    if media_type in ("text/plain", "text/markdown", "text/x-markdown", "text/x-rst"):
        return "text"
    if found := BY_SUFFIX.get(posixpath.splitext(path)[1].lower()):
        return found
    if not media_type:
        return "html"
    raise Unreadable(f"its type is {media_type[:60]}; {SUPPORTED}")


def read_page(
    address: str, data: bytes, form: Format, charset: str | None = None, encoding: str | None = None
) -> Page:
    """`charset` is what the server declared, and `encoding` what the user did."""
    if form == "pdf":
        page = _read_pdf(address, data)
    elif form == "docx":
        page = _read_docx(address, data)
    elif form == "html":
        page = read_html(address, _decoded(data, charset or _charset_of(data), encoding))
    else:
        page = _read_text(address, _decoded(data, charset, encoding))
    if len(page.text) > MAX_TEXT_LENGTH:
        raise Unreadable(TOO_LONG)
    if not (page.text or page.links or page.moved_to):
        raise Unreadable("it has no text" + ("; a scan needs OCR first" if form == "pdf" else ""))
    name = unquote(address.rstrip("/").rpartition("/")[2])
    return replace(page, title=" ".join((page.title or name).split())[:150])


def _decoded(data: bytes, charset: str | None, encoding: str | None) -> str:
    if declared := webencodings.lookup(charset or ""):
        # As a browser does it: a byte order mark wins, and `iso-8859-1` means Windows' wider set.
        return str(webencodings.decode(data, declared, "replace")[0])
    try:
        return decode(data, encoding)
    except UnreadableFile as error:
        raise Unreadable(str(error).removesuffix(".")) from None


def _charset_of(html: bytes) -> str:
    declared = EncodingDetector.find_declared_encoding(html, is_html=True) or ""
    return declared.replace("utf-16", "utf-8")  # what can be read as ASCII is not in UTF-16


def _read_text(address: str, text: str, title: str = "") -> Page:
    if len(text) > MAX_TEXT_LENGTH:
        raise Unreadable(TOO_LONG)
    if "\0" in text:
        raise Unreadable("it is not text; save it as UTF-8")
    text = "\n".join(line.rstrip() for line in text.splitlines()).strip()
    targets = [*markdown.link_targets(text), *urls.in_text(text)]
    found = filter(None, (urls.absolute(target, address) for target in targets))
    links = tuple(PageLink(url, in_content=True) for url in dict.fromkeys(map(urls.shown, found)))
    heading = re.search(r"^# +(.+)", text.partition("```")[0], re.MULTILINE)
    return Page(address, title or (heading[1] if heading else ""), text, links)


def _read_pdf(address: str, data: bytes) -> Page:
    import pypdf

    logging.getLogger("pypdf").setLevel(logging.CRITICAL)  # it warns of each flaw that it reads past
    text = ""
    try:
        with pypdf.apply_configuration(**_PDF_LIMITS):
            reader = pypdf.PdfReader(io.BytesIO(data))
            title = str(reader.metadata.title or "") if reader.metadata else ""
            for sheet in reader.pages:
                text += sheet.extract_text() + "\n\n"
                if len(text) > MAX_TEXT_LENGTH:
                    break
    except pypdf.errors.LimitReachedError:
        raise Unreadable("it is too large once unpacked") from None
    except pypdf.errors.FileNotDecryptedError:
        raise Unreadable("it is a PDF locked by a password") from None
    except Exception as error:  # a damaged file raises errors of every kind
        raise Unreadable(f"it is a damaged PDF ({str(error)[:100]})") from None
    return _read_text(address, text.replace("\0", "").encode(errors="replace").decode(), title)


def _read_docx(address: str, data: bytes) -> Page:
    import mammoth

    try:
        check_archive(data, ".docx", MAX_BYTES // 10**6)
        converted = mammoth.convert_to_html(
            io.BytesIO(data), style_map="p.Title => h1:fresh", convert_image=lambda image: []
        )
    except UnreadableFile as error:
        raise Unreadable(str(error).removesuffix(".")) from None
    except Exception as error:  # a damaged file raises errors of every kind
        raise Unreadable(f"it is a damaged Word document ({str(error)[:100]})") from None
    return read_html(address, converted.value)
