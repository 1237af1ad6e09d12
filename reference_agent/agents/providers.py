"""Where a model lives and how to reach it. An SDK is imported only by `connect`."""

import os
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

from reference_agent.errors import UsageError

if TYPE_CHECKING:
    from google.adk.models.base_llm import BaseLlm

MOST_ROOM = 4  # after answers that were cut off, time and tokens may grow to so many times as much


@dataclass(frozen=True)
class Connection:
    llm: "BaseLlm"
    close: Callable[[], Awaitable[None]]
    responses_llm: "BaseLlm | None" = None  # the same model through OpenAI's Responses API


@dataclass(frozen=True)
class Endpoint:
    model: str
    url: str | None = field(repr=False)
    key_name: str
    key: str = field(default="", repr=False)

    # Gemini's forced calls fail on `maxItems`, while a small local model never ends a list without it.
    bounds_lists = False
    timeout = 180.0  # seconds
    max_output_tokens = 16384  # thinking counts towards this

    def __post_init__(self) -> None:
        if self.url and not _is_web_url(self.url):
            raise UsageError(
                "--model-url (or the provider's BASE_URL variable) must be an http or https URL, "
                "such as http://localhost:11434/v1."
            )

    def connect(self) -> Connection:
        """One client for the whole run, with the SDK's own retries off."""
        raise NotImplementedError

    def redact(self, text: str) -> str:
        parts = urlsplit(self.url or "")
        for secret in filter(None, (parts.password, *parts.query.split("&"))):  # a server may repeat its URL
            text = text.replace(secret, "***")
        # A short key is a placeholder for a local server, and may be part of any word.
        return text.replace(self.key, "***") if len(self.key) >= 8 else text


@dataclass(frozen=True)
class _Gemini(Endpoint):
    vertex: dict[str, Any] = field(default_factory=dict, repr=False)

    def connect(self) -> Connection:
        from google.adk.models.google_llm import Gemini
        from google.genai import Client, types

        options = types.HttpOptions(base_url=self.url, timeout=int(MOST_ROOM * self.timeout * 1000))
        client = Client(api_key=self.key or None, http_options=options, **self.vertex)
        return Connection(Gemini(model=self.model, client=client), client.aio.aclose)


class _OpenAI(Endpoint):
    bounds_lists = True

    def connect(self) -> Connection:
        from google.adk.integrations.openai import OpenAIResponsesLlm
        from openai import AsyncOpenAI

        from reference_agent.agents.chat_completions import SignedChat

        key = self.key or "unused"  # the SDK insists on one
        client = AsyncOpenAI(api_key=key, base_url=self.url, timeout=MOST_ROOM * self.timeout, max_retries=0)
        # Unlike Chat Completions, Responses keeps each conversation on the server unless told not to.
        responses = OpenAIResponsesLlm(model=self.model, client=client, store=False)
        return Connection(SignedChat(model=self.model, client=client), client.close, responses)


class _Compatible(_OpenAI):
    """A server at a URL of the user's, which may be a small local one."""

    timeout = 1200.0  # a model on a CPU writes a few tokens a second
    max_output_tokens = 8192  # a server with a small context refuses more


class _Anthropic(Endpoint):
    def connect(self) -> Connection:
        from anthropic import AsyncAnthropic
        from google.adk.models.anthropic_llm import AnthropicLlm

        client = AsyncAnthropic(
            api_key=self.key, base_url=self.url, timeout=MOST_ROOM * self.timeout, max_retries=0
        )
        return Connection(AnthropicLlm(model=self.model, client=client), client.close)


def find_endpoint(name: str, url: str | None) -> Endpoint:
    """Check all that can be checked without a call: the name, the extra and the credentials."""
    provider, slash, model = name.strip().partition("/")
    if provider and (not slash or provider in ("models", "projects")):  # Google's long names
        return _gemini(name.strip(), url)
    if provider not in ("openai", "anthropic") or not model:
        raise UsageError(
            f"Unknown model {name!r}. Give a Gemini id such as gemini-flash-latest, anthropic/NAME, "
            "openai/NAME (with --model-url for any compatible server) or none."
        )
    if find_spec(provider) is None:
        raise UsageError(f"{name} needs an extra. In a clone of the project: pip install '.[{provider}]'")
    key_name = f"{provider.upper()}_API_KEY"
    url = url or os.environ.get(f"{provider.upper()}_BASE_URL") or None
    key = _key(key_name)
    if not key and not (provider == "openai" and url):
        raise UsageError(f"{name} needs a key. Set {key_name}, or use --model none for facts alone.")
    if provider == "anthropic":
        return _Anthropic(model, url, key_name, key)
    return (_Compatible if url else _OpenAI)(model, url, key_name, key)


def _gemini(model: str, url: str | None) -> Endpoint:
    key_name = "GOOGLE_API_KEY" if _key("GOOGLE_API_KEY") else "GEMINI_API_KEY"
    key = _key(key_name)
    switch = os.environ.get("GOOGLE_GENAI_USE_ENTERPRISE", os.environ.get("GOOGLE_GENAI_USE_VERTEXAI", ""))
    if switch.lower() not in ("true", "1") and not model.startswith("projects/"):
        url = url or os.environ.get("GOOGLE_GEMINI_BASE_URL") or None
        if not key:
            raise UsageError(
                f"{model} needs a key. Set GEMINI_API_KEY, or GOOGLE_GENAI_USE_ENTERPRISE=true for "
                "Vertex AI, or use --model none for facts alone."
            )
        return _Gemini(model, url, key_name, key)
    if key and not os.environ.get("GOOGLE_CLOUD_PROJECT"):
        return _Gemini(model, url, key_name, key, vertex={"enterprise": True})
    return _Gemini(model, url, "the Google Cloud credentials", vertex=_vertex_account())


def _vertex_account() -> dict[str, Any]:
    import google.auth
    from google.auth.exceptions import GoogleAuthError

    try:
        credentials, project = google.auth.default(["https://www.googleapis.com/auth/cloud-platform"])
    except GoogleAuthError:
        raise UsageError(
            "Vertex AI needs Google Cloud credentials. Run `gcloud auth application-default login`, "
            "or set GOOGLE_APPLICATION_CREDENTIALS to a valid key file."
        ) from None
    project = os.environ.get("GOOGLE_CLOUD_PROJECT") or project
    if not project:
        raise UsageError("Vertex AI needs a project. Set GOOGLE_CLOUD_PROJECT.")
    location = os.environ.get("GOOGLE_CLOUD_LOCATION") or "global"
    return {"enterprise": True, "credentials": credentials, "project": project, "location": location}


def _key(name: str) -> str:
    key = os.environ.get(name, "").strip()
    if not (key.isascii() and key.isprintable()):
        raise UsageError(f"{name} holds a character that no key has. Copy the key again.")
    return key


def _is_web_url(url: str) -> bool:
    try:
        parts = urlsplit(url)
        return parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0
    except ValueError:
        return False
