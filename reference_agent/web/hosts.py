"""Talking to one host: at addresses that were checked, politely, and within limits of size and time."""

import asyncio
import base64
import ipaddress
import re
import socket
import time
import urllib.request
import zlib
from collections.abc import Awaitable, Callable, Mapping
from contextlib import aclosing, suppress
from dataclasses import dataclass
from email.utils import parsedate_to_datetime

import httpx

from reference_agent import __version__
from reference_agent.web.pages import MAX_BYTES, TOO_LARGE, Unreadable

AGENT = "reference-agent"
REQUESTS_AT_ONCE = 2
PUBLIC_GAP = 0.2  # seconds between requests to a host on the internet
CONNECT_SECONDS = 10
RESPONSE_SECONDS = 30
LONGEST_WAIT = 60
FIRST_BACKOFF = 0.5
ATTEMPTS = 3

_HEADERS = {
    "User-Agent": f"{AGENT}/{__version__}",
    "Accept": "text/html, text/markdown, text/plain, application/pdf, */*;q=0.1",
    "Accept-Encoding": "gzip",
}
_CARRY_IPV4 = tuple(map(ipaddress.ip_network, ("::ffff:0:0/96", "64:ff9b::/96", "::/96")))


async def look_up(name: str) -> list[str]:
    found = await asyncio.get_running_loop().getaddrinfo(name, None, type=socket.SOCK_STREAM)
    return list(dict.fromkeys(str(entry[4][0]) for entry in found))


def proxy_for(name: str) -> httpx.AsyncBaseTransport | None:
    """The way to this host that `HTTPS_PROXY` and `NO_PROXY` ask for, if any."""
    proxy = urllib.request.getproxies().get("https")
    if not proxy or urllib.request.proxy_bypass(name):
        return None
    try:
        return httpx.AsyncHTTPTransport(proxy=proxy if "://" in proxy else f"http://{proxy}")
    except (ValueError, ImportError, httpx.InvalidURL):  # their messages may hold the proxy's password
        raise Unreadable("HTTPS_PROXY cannot be used; write it as http://proxy.example.com:3128") from None


@dataclass(frozen=True)
class Network:
    """How names become addresses, and requests responses."""

    resolve: Callable[[str], Awaitable[list[str]]] = look_up
    transport: Callable[[], httpx.AsyncBaseTransport] = httpx.AsyncHTTPTransport
    proxy: Callable[[str], httpx.AsyncBaseTransport | None] = lambda name: None


def is_public(address: str) -> bool:
    ip = ipaddress.ip_address(address)
    if any(ip in network for network in _CARRY_IPV4):
        ip = ipaddress.IPv4Address(ip.packed[-4:])
    return ip.is_global and not ip.is_multicast


class Host:
    """A name that was looked up once. Requests go to those addresses, so a later answer changes nothing."""

    def __init__(
        self,
        addresses: list[str],
        transport: httpx.AsyncBaseTransport,
        proxy: httpx.AsyncBaseTransport | None,
    ) -> None:
        """`addresses` is empty for a name that only the proxy can look up, which counts as public."""
        public = list(filter(is_public, addresses))
        self.private = bool(addresses) and not public
        self.gap = 0.0 if self.private else PUBLIC_GAP
        self._transport, self._proxy = transport, None if self.private else proxy
        self._addresses = public or addresses
        self._slots = asyncio.Semaphore(REQUESTS_AT_ONCE)
        self._next_turn = 0.0

    async def get(
        self, url: str, headers: dict[str, str], login: tuple[str, str] | None
    ) -> tuple[httpx.Response, bytes]:
        """The response and, for a success, its body. A busy server is tried again when it says."""
        if login:
            token = base64.b64encode(":".join(login).encode()).decode()
            headers = {**headers, "Authorization": f"Basic {token}"}
        async with self._slots:
            for attempt in range(ATTEMPTS):
                await self._take_turn()
                response, body = await self._exchange(url, headers)
                if response.status_code not in (429, 500, 502, 503, 504):
                    break
                backoff = FIRST_BACKOFF * 2**attempt if attempt + 1 < ATTEMPTS else 0
                wait = retry_after(response.headers) or backoff
                self._next_turn = max(self._next_turn, time.monotonic() + wait)
        return response, body

    async def _take_turn(self) -> None:
        while (wait := self._next_turn - time.monotonic()) > 0:
            if wait > LONGEST_WAIT:
                raise Unreadable(f"its host asks for a pause of over {LONGEST_WAIT} seconds")
            await asyncio.sleep(wait)
        self._next_turn = time.monotonic() + self.gap

    async def _exchange(self, url: str, headers: dict[str, str]) -> tuple[httpx.Response, bytes]:
        try:
            async with (
                asyncio.timeout(RESPONSE_SECONDS),
                aclosing(await self._send(url, headers)) as response,
            ):
                return response, (await _body(response) if response.is_success else b"")
        except (TimeoutError, httpx.TimeoutException):
            raise Unreadable(f"it did not arrive within {RESPONSE_SECONDS} seconds") from None
        except (httpx.HTTPError, httpx.InvalidURL, OSError, zlib.error) as error:
            raise Unreadable(f"the request failed ({str(error)[:150] or type(error).__name__})") from None

    async def _send(self, url: str, headers: dict[str, str]) -> httpx.Response:
        named = httpx.URL(url)
        headers = {**_HEADERS, "Host": named.netloc.decode(), **headers}
        timeout = {"connect": CONNECT_SECONDS}
        # A proxy looks the name up again. Only a certificate shows that it has reached the same host.
        if self._proxy and named.scheme == "https":
            request = httpx.Request("GET", named, headers=headers, extensions={"timeout": timeout})
            return await self._proxy.handle_async_request(request)
        if not self._addresses:
            raise Unreadable(f"the host {named.host} was not found, and only https goes through HTTPS_PROXY")
        # The certificate is checked against the name, though the connection is made to the address.
        extensions = {"sni_hostname": named.raw_host.decode(), "timeout": timeout}

        async def send_to(address: str) -> httpx.Response:
            request = httpx.Request(
                "GET", named.copy_with(host=address), headers=headers, extensions=extensions
            )
            response = await self._transport.handle_async_request(request)
            self._addresses = [address, *(other for other in self._addresses if other != address)]
            return response

        *earlier, last = self._addresses
        for address in earlier:
            with suppress(httpx.ConnectError, httpx.ConnectTimeout):
                return await send_to(address)
        return await send_to(last)


def http_time(text: str) -> float | None:
    try:
        return parsedate_to_datetime(text).timestamp()
    except (ValueError, OverflowError):
        return None


def retry_after(headers: Mapping[str, str]) -> float | None:
    """The seconds that a Retry-After header asks for, as a number or as a time."""
    value = headers.get("retry-after", "").strip()
    if re.fullmatch(r"\d+(\.\d+)?", value):
        return float(value)
    until = http_time(value)
    return None if until is None else max(0, until - time.time())


async def _body(response: httpx.Response) -> bytes:
    """httpx would inflate each chunk whole, and a small one can hold gigabytes."""
    if int(response.headers.get("Content-Length", 0)) > MAX_BYTES:
        raise Unreadable(TOO_LARGE)
    encoding = response.headers.get("Content-Encoding", "identity").lower()
    if encoding not in ("identity", "gzip", "x-gzip", "deflate"):
        raise Unreadable(f"it is compressed with {encoding[:40]}, which was not asked for")
    inflater = None if encoding == "identity" else zlib.decompressobj(zlib.MAX_WBITS | 32)
    body, received = bytearray(), 0
    async for chunk in response.aiter_raw():
        received += len(chunk)
        body += inflater.decompress(chunk, MAX_BYTES + 1 - len(body)) if inflater else chunk
        if max(len(body), received) > MAX_BYTES:
            raise Unreadable(TOO_LARGE)
    if inflater and not inflater.eof:
        raise Unreadable("it was cut off in transit")
    return bytes(body)
