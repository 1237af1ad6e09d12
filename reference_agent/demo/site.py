"""Serves the shop's handbook on loopback."""

import socketserver
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler
from pathlib import Path

# A bundle cites its pages by URL, so a second run should find them at the same place.
PORT = 18642


class _Server(socketserver.ThreadingTCPServer):
    """Unlike HTTPServer, it makes no DNS look-up for its own name."""

    allow_reuse_address = True
    daemon_threads = True


class _QuietHandler(SimpleHTTPRequestHandler):
    def log_message(self, format: str, *args: object) -> None:
        pass


@contextmanager
def serve_handbook() -> Iterator[str]:
    """Yield the URL of the handbook's first page."""
    handler = partial(_QuietHandler, directory=str(Path(__file__).with_name("handbook")))
    try:
        server = _Server(("127.0.0.1", PORT), handler)
    except OSError:
        server = _Server(("127.0.0.1", 0), handler)
    with server:
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_address[1]}/index.html"
        finally:
            server.shutdown()
