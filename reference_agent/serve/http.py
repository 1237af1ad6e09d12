"""The MCP server over streamable HTTP, and the web app beside it."""

import ipaddress
import socket
from collections.abc import Sequence

import uvicorn
from mcp.server import MCPServer
from mcp.server.transport_security import TransportSecuritySettings
from starlette.routing import Route

from reference_agent.errors import UsageError
from reference_agent.serve.access import Access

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
    host, port, *_ = listener.getsockname()
    return f"http://[{host}]:{port}/" if ":" in host else f"http://{host}:{port}/"


def serve(server: MCPServer, routes: Sequence[Route], listener: socket.socket, token: str) -> None:
    bound = listener.getsockname()[0]
    # `Access` makes the SDK's checks on host and origin, for the other routes too.
    unchecked = TransportSecuritySettings(enable_dns_rebinding_protection=False)
    app = server.streamable_http_app(json_response=True, stateless_http=True, transport_security=unchecked)
    app.router.routes.extend(routes)
    guarded = Access(app, token, ("localhost", "::1", "127.0.0.1", bound), _is_loopback(bound))
    config = uvicorn.Config(guarded, log_level="warning", ws="none", timeout_graceful_shutdown=2)
    uvicorn.Server(config).run([listener])


def _is_loopback(host: str) -> bool:
    try:
        return host == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False
