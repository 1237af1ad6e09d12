"""A documentation site on loopback, which records what is asked of it."""

import hashlib
import mimetypes
import threading
import time
from collections.abc import Iterable
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest


@dataclass
class Reply:
    body: str | bytes | Iterable[bytes] = ""  # chunks are sent with no length
    status: int = 200
    headers: dict = field(default_factory=dict)
    delay: float = 0


@dataclass
class Hit:
    path: str
    headers: dict
    at: float
    status: int = 0


def redirect(target):
    return Reply(status=302, headers={"Location": target})


def page(title, text="", links=()):
    anchors = "".join(f'<li><a href="{link}">more</a></li>' for link in links)
    return f"<title>{title}</title><main><h1>{title}</h1><p>{text}</p><ul>{anchors}</ul></main>"


def pdf(*lines):
    """A one-page PDF that holds these lines."""
    shown = " ".join(f"({line}) Tj T*" for line in lines)
    stream = f"BT /F1 12 Tf 14 TL 50 700 Td {shown} ET"
    objects = [
        "<</Type/Catalog/Pages 2 0 R>>",
        "<</Type/Pages/Kids[3 0 R]/Count 1>>",
        "<</Type/Page/Parent 2 0 R/MediaBox[0 0 612 792]/Contents 4 0 R/Resources<</Font<</F1 5 0 R>>>>>>",
        f"<</Length {len(stream)}>>\nstream\n{stream}\nendstream",
        "<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>",
    ]
    text, table = "%PDF-1.4\n", "xref\n0 6\n0000000000 65535 f \n"
    for number, content in enumerate(objects, 1):
        table += f"{len(text):010} 00000 n \n"
        text += f"{number} 0 obj\n{content}\nendobj\n"
    return f"{text}{table}trailer\n<</Size 6/Root 1 0 R>>\nstartxref\n{len(text)}\n%%EOF\n".encode()


class Site:
    """`pages` maps a path to a body, a Reply, or a list of them that are given in turn."""

    def __init__(self, pages=(), folder=None, tls=None, port=0):
        self.pages, self.folder = dict(pages), folder
        self.etags = True
        self.hits = []
        self._http = ThreadingHTTPServer(("127.0.0.1", port), _Handler)
        self._http.site = self
        if tls:
            self._http.socket = tls.wrap_socket(self._http.socket, server_side=True)
        self.host = f"127.0.0.1:{self._http.server_port}"
        self.url = f"http://{self.host}"

    @property
    def asked(self):
        return [hit.path for hit in self.hits if hit.path != "/robots.txt"]

    def reply_to(self, path):
        found = self.pages.get(path)
        if isinstance(found, list):
            found = found.pop(0) if len(found) > 1 else found[0]
        if found is None and self.folder:
            file = self.folder / (path[1:] + "index.html" * path.endswith("/"))
            found = file.read_bytes() if file.is_file() else None
        if found is None:
            return Reply("Not found", 404)
        return found if isinstance(found, Reply) else Reply(found)

    def __enter__(self):
        threading.Thread(target=self._http.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._http.shutdown()
        self._http.server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        site = self.server.site
        hit = Hit(self.path, dict(self.headers), time.monotonic())
        site.hits.append(hit)
        reply = site.reply_to(self.path)
        time.sleep(reply.delay)
        hit.status = reply.status
        headers = {"Content-Type": mimetypes.guess_type(self.path)[0] or "text/html"}
        chunks = reply.body.encode() if isinstance(reply.body, str) else reply.body
        if isinstance(chunks, bytes):
            if site.etags and reply.status == 200:
                headers["ETag"] = f'"{hashlib.sha256(chunks).hexdigest()[:12]}"'
                if self.headers["If-None-Match"] == headers["ETag"]:
                    hit.status, chunks = 304, b""
            headers["Content-Length"], chunks = len(chunks), [chunks]
        with suppress(ConnectionError):
            self.send_response(hit.status)
            for name, value in (headers | reply.headers).items():
                self.send_header(name, str(value))
            self.end_headers()
            for chunk in chunks:
                self.wfile.write(chunk)

    def log_message(self, *_):
        pass


@pytest.fixture
def serve_site():
    with ExitStack() as stack:
        yield lambda *arguments, **options: stack.enter_context(Site(*arguments, **options))


@pytest.fixture
def site(serve_site):
    return serve_site()
