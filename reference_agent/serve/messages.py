"""The web app's requests and replies: how large they may be, and how a refusal is worded."""

import asyncio
import json
from collections.abc import Awaitable, Callable
from typing import Any

from pydantic import ValidationError
from starlette.requests import Request
from starlette.responses import Response

from reference_agent.agents.arguments import parameters_of
from reference_agent.errors import BundleError, DocumentError, UsageError
from reference_agent.guards.contributions import Refusal

MAX_REQUEST_BYTES = 200_000
REFUSALS = (UsageError, BundleError, DocumentError, Refusal, OSError)

_HEADERS = {"Cache-Control": "no-store", "X-Content-Type-Options": "nosniff"}


class RequestTooLarge(Exception):
    def __str__(self) -> str:
        return f"A request may have at most {MAX_REQUEST_BYTES:,} bytes."


async def body_of(request: Request) -> bytes:
    body = b""
    async for chunk in request.stream():
        body += chunk
        if len(body) > MAX_REQUEST_BYTES:
            raise RequestTooLarge
    return body


def page_response(page: bytes, status: int = 200) -> Response:
    """No other site may show it in a frame, and so make someone click in it."""
    return Response(
        page, status, _HEADERS | {"Content-Security-Policy": "frame-ancestors 'none'"}, "text/html"
    )


def json_response(value: Any, status: int = 200) -> Response:
    return Response(json.dumps(value), status, _HEADERS, "application/json")


def refusal_of(error: Exception) -> dict[str, str]:
    if isinstance(error, OSError):
        return {"refused": f"The bundle cannot be read or written: {error.strerror}."}
    text = str(error)
    return {"refused": f"{text[:1].upper()}{text[1:].removesuffix('.')}."}


def endpoint(answer: Callable[..., Any]) -> Callable[[Request], Awaitable[Response]]:
    """A request holds the parameters of `answer`, which runs in a thread and gives a response or its JSON.

    What it refuses is an answer for the reader, with status 200. Only a malformed request has another.
    """
    parameters = parameters_of(answer)

    async def respond(request: Request) -> Response:
        # A form on another site cannot send JSON, and a script there must ask first.
        if request.headers.get("content-type", "").partition(";")[0].strip() != "application/json":
            return json_response({"refused": "Send JSON."}, 415)
        try:
            sent = parameters.model_validate_json(await body_of(request))
            reply = await asyncio.to_thread(answer, **dict(sent))
        except RequestTooLarge as error:
            return json_response(refusal_of(error), 413)
        except ValidationError as error:
            first = error.errors()[0]
            place = ".".join(map(str, first["loc"])) or "Request"
            return json_response({"refused": f"{place}: {first['msg']}."}, 400)
        except REFUSALS as error:
            return json_response(refusal_of(error))
        return reply if isinstance(reply, Response) else json_response(reply)

    return respond
