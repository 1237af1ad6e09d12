"""A JSON server on loopback that refuses as Google's APIs do."""

import json
import threading
import traceback
from contextlib import closing
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit


class Refused(Exception):
    def __init__(self, message, reason="invalidQuery", status=400):
        super().__init__(message)
        self.status, self.detail = status, {"reason": reason, "message": message}

    def reply(self):
        return self.status, {"error": {"code": self.status, "message": str(self), "errors": [self.detail]}}


def denied(message):
    return Refused(f"Access Denied: {message}", "accessDenied", 403)


def not_found(message):
    return Refused(f"Not found: {message}", "notFound", 404)


def forward(url, method, path, body=None, etag=None):
    """Another server's status and reply."""
    headers = {"Content-Type": "application/json"} | ({"If-Match": etag} if etag else {})
    with closing(HTTPConnection(urlsplit(url).netloc, timeout=120)) as connection:
        connection.request(method, path, body and json.dumps(body), headers)
        response = connection.getresponse()
        return response.status, json.loads(response.read() or "{}")


class JsonServer:
    """A subclass gives `answer(method, path, body, headers)`, which returns a status and a reply."""

    def __enter__(self):
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.owner, self._server.crashes = self, []
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()
        assert not self._server.crashes, self._server.crashes[0]


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        try:
            status, reply = self.server.owner.answer(
                self.command, self.path, json.loads(body) if body else None, self.headers
            )
        except Refused as refusal:
            status, reply = refusal.reply()
        except Exception:  # the client would retry a dropped connection, and hide the fault
            self.server.crashes.append(traceback.format_exc())
            status, reply = Refused("The stand-in crashed.", "invalid").reply()
        payload = json.dumps(reply).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(payload)))
        self.end_headers()
        self.wfile.write(payload)

    do_POST = do_PATCH = do_GET

    def log_message(self, *_):
        pass
