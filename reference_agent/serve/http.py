"""The MCP server over streamable HTTP."""

import hmac
import ipaddress
import socket

import uvicorn
from mcp.server import MCPServer
from mcp.server.transport_security import TransportSecuritySettings
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Receive, Scope, Send

from reference_agent.errors import UsageError

TOKEN_VARIABLE = "REFERENCE_AGENT_TOKEN"


def listen(host: str, port: int, token: str) -> socket.socket:
    if not token and not _is_loopback(host):
        raise UsageError(
            f"Other machines could reach {host or 'that address'}, so it needs a token. "
            f"Set {TOKEN_VARIABLE} to a long random text, or leave --host out."
        )
    try:
        return socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except (OSError, OverflowError) as error:
        cause = getattr(error, "strerror", None) or error
        raise UsageError(f"Cannot listen on {host} port {port}: {cause}. Change --host or --port.") from None


def url_of(listener: socket.socket) -> str:
    return f"http://{_host_of(listener)}:{listener.getsockname()[1]}/mcp"


def serve(server: MCPServer, listener: socket.socket, token: str) -> None:
    hosts = [
        name + port for name in ("localhost", "[::1]", "127.0.0.1", _host_of(listener)) for port in ("", ":*")
    ]
    security = TransportSecuritySettings(
        allowed_hosts=hosts,
        allowed_origins=[f"http://{host}" for host in hosts],
        # Off loopback the server cannot know its names, and the token stops a rebound page instead.
        validate_host=_is_loopback(listener.getsockname()[0]),
    )
    app = server.streamable_http_app(json_response=True, stateless_http=True, transport_security=security)
    config = uvicorn.Config(
        _requiring(token, app) if token else app, log_level="warning", ws="none", timeout_graceful_shutdown=2
    )
    uvicorn.Server(config).run([listener])


def _requiring(token: str, app: ASGIApp) -> ASGIApp:
    expected = token.encode(errors="replace")

    async def guarded(scope: Scope, receive: Receive, send: Send) -> None:
        scheme, _, given = dict(scope.get("headers", ())).get(b"authorization", b"").partition(b" ")
        if scope["type"] == "lifespan" or (
            scheme.lower() == b"bearer" and hmac.compare_digest(given, expected)
        ):
            await app(scope, receive, send)
        else:
            refusal = PlainTextResponse("Send the server's token.", 401, {"WWW-Authenticate": "Bearer"})
            await refusal(scope, receive, send)

    return guarded


def _host_of(listener: socket.socket) -> str:
    host: str = listener.getsockname()[0]
    return f"[{host}]" if ":" in host else host


def _is_loopback(host: str) -> bool:
    try:
        return host == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False
