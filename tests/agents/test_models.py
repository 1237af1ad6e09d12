"""Credentials, retries, stops and budgets."""

import asyncio
import gc
import os
import socket
import subprocess
import sys
import threading
import time
from datetime import UTC, datetime, timedelta
from email.utils import format_datetime

import pytest

from reference_agent.agents import failures, providers
from reference_agent.agents.models import OUTAGE, Model, ModelFailure, ModelStopped
from reference_agent.agents.settings import ModelOptions
from reference_agent.errors import UsageError
from tests.agents.test_conversation import converse, fill, finish
from tests.support.model_server import Fail, Say

GEMINI = "gemini-flash-latest"
every_provider = pytest.mark.parametrize("name", [GEMINI, "openai/small", "anthropic/claude"])


@pytest.fixture
def open_model(model_server, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_KEY", "stand-in-key")
    monkeypatch.setenv("OPENAI_API_KEY", "stand-in-key")
    return lambda name=GEMINI, **options: Model(ModelOptions(name, **{"url": model_server.url, **options}))


def say_each(model, count, together=False):
    """The answer or the failure of each of `count` calls."""

    async def say(number):
        try:
            return await model.say("Be brief.", f"Folder: {number}")
        except ModelFailure as failure:
            return failure

    async def run():
        calls = map(say, range(count))
        return await asyncio.gather(*calls) if together else [await call for call in calls]

    return finish(model, run())


def google_error(status, message="No.", **detail):
    return Fail(status, {"error": {"code": status, "message": message, "details": [detail]}})


@pytest.mark.parametrize(
    ("name", "url", "env", "remedy"),
    [
        (GEMINI, None, {}, "GEMINI_API_KEY"),
        (GEMINI, None, {"GEMINI_API_KEY": " "}, "GEMINI_API_KEY"),
        (GEMINI, None, {"GEMINI_API_KEY": "“secret”"}, "Copy the key again"),
        (GEMINI, None, {"GOOGLE_GENAI_USE_VERTEXAI": "1"}, "gcloud auth"),
        (GEMINI, None, {"GEMINI_API_KEY": "key", "GOOGLE_GEMINI_BASE_URL": "proxy"}, "BASE_URL"),
        ("openai/gpt", None, {}, "OPENAI_API_KEY"),
        ("anthropic/claude", None, {}, "ANTHROPIC_API_KEY"),
        ("ollama/llama", None, {}, "openai/NAME"),
        ("openai/", None, {}, "openai/NAME"),
        ("", None, {}, "openai/NAME"),
        ("openai/small", "localhost:8080/v1", {}, "http or https URL"),
        ("openai/small", "http://localhost:port", {}, "http or https URL"),
    ],
)
def test_what_cannot_start_names_its_remedy(monkeypatch, tmp_path, name, url, env, remedy):
    for variable, value in {"CLOUDSDK_CONFIG": str(tmp_path), **env}.items():
        monkeypatch.setenv(variable, value)
    with pytest.raises(UsageError, match=remedy):
        Model(ModelOptions(name, url=url))


def test_a_missing_extra_names_the_command(monkeypatch):
    monkeypatch.setitem(sys.modules, "openai", None)
    with pytest.raises(UsageError, match=r"pip install '\.\[openai\]'"):
        Model(ModelOptions("openai/small"))


def test_google_api_key_wins_and_the_base_url_is_honoured(model_server, monkeypatch):
    monkeypatch.setenv("GOOGLE_API_KEY", "first\n")
    say_each(Model(ModelOptions(GEMINI)), 1)
    [request] = model_server.requests
    assert request.path == f"/v1beta/models/{GEMINI}:generateContent"
    assert request.headers["x-goog-api-key"] == "first"


def test_vertex_uses_the_project_and_its_credentials(model_server, monkeypatch):
    from google.oauth2.credentials import Credentials

    monkeypatch.setattr("google.auth.default", lambda scopes: (Credentials("token"), "shop"))
    monkeypatch.delenv("GEMINI_API_KEY")
    monkeypatch.setenv("GOOGLE_GENAI_USE_ENTERPRISE", "true")
    monkeypatch.setenv("GOOGLE_CLOUD_LOCATION", "europe-west4")
    model_server.script(fill("fig"))
    assert converse(Model(ModelOptions(GEMINI, url=model_server.url))).sound == ["fig"]
    [request] = model_server.requests
    assert f"/projects/shop/locations/europe-west4/publishers/google/models/{GEMINI}:" in request.path
    assert request.headers["authorization"] == "Bearer token"


@every_provider
def test_passing_faults_are_retried(open_model, model_server, name):
    model_server.script(Fail(429), Fail(503, "<html>busy</html>"), Fail(0), Fail(200, "<html>"), Say("Done."))
    model = open_model(name)
    assert say_each(model, 1) == ["Done."]
    assert model.calls == len(model_server.requests) == 5


@every_provider
def test_a_timeout_is_retried_and_then_named(open_model, model_server, monkeypatch, name):
    for kind in (providers.Endpoint, providers._Compatible):
        monkeypatch.setattr(kind, "timeout", 0.03)
    model_server.latency = 2
    model = open_model(name)
    [failure] = say_each(model, 1)
    assert "did not answer in time" in str(failure)
    assert model.calls == failures.ATTEMPTS


@pytest.mark.parametrize(
    ("name", "refusal"),
    [
        (GEMINI, google_error(429, retryDelay="0.3s")),
        ("openai/small", Fail(429, headers={"Retry-After": "0.3"})),
        ("anthropic/claude", Fail(529, headers={"Retry-After": "0.3"})),
    ],
)
def test_the_servers_delay_is_waited_out(open_model, model_server, name, refusal):
    times = []
    model_server.respond = lambda request: times.append(time.monotonic()) or (len(times) == 1 and refusal)
    assert say_each(open_model(name), 1) == ["What 0 holds."]
    assert times[1] - times[0] >= 0.3


@pytest.fixture
def waits(monkeypatch):
    """The seconds that each retry would have waited."""
    seconds, wait_after = [], failures.Fault.wait_after

    def note(fault, attempt):
        if (wait := wait_after(fault, attempt)) is None:
            return None
        seconds.append(wait / failures.FIRST_BACKOFF)
        return 0

    monkeypatch.setattr(failures.Fault, "wait_after", note)
    return seconds


@pytest.mark.parametrize(
    ("name", "refusal"),
    [
        (GEMINI, google_error(429, "Resource exhausted. Please try again later.")),
        (GEMINI, google_error(503, "The model is overloaded. Please try again later.")),
        ("openai/small", Fail(429, headers={"Retry-After": "0"})),
        ("anthropic/claude", Fail(529, {"error": {"type": "overloaded_error", "message": "Overloaded"}})),
    ],
)
def test_a_server_that_is_busy_for_45_seconds_is_outlasted(open_model, model_server, waits, name, refusal):
    model_server.respond = lambda request: sum(waits) < 45 and refusal
    assert say_each(open_model(name), 1) == ["What 0 holds."]


def test_the_backoff_stops_growing_at_a_minute(open_model, model_server, waits):
    model_server.script(google_error(429, "Resource exhausted."))
    assert "rate limit held" in str(say_each(open_model(), 1)[0])
    assert [int(wait) for wait in waits] == [1, 2, 4, 8, 16, 32, 60, 60, 60]


TOMORROW = format_datetime(datetime.now(UTC) + timedelta(days=1), usegmt=True)


@pytest.mark.parametrize(
    ("name", "refusal", "cause"),
    [
        (GEMINI, google_error(400, reason="API_KEY_INVALID"), "Check GEMINI_API_KEY"),
        (GEMINI, google_error(403, "Key stand-in-key\nis suspended."), "Key *** is suspended."),
        (GEMINI, google_error(404), "no such model"),
        (GEMINI, google_error(429, violations=[{"quotaId": "RequestsPerDay"}], retryDelay="9s"), "daily"),
        (GEMINI, Fail(429, headers={"Retry-After": TOMORROW}), "Run again later"),
        ("openai/small", Fail(401, {"error": {"message": "Bad key stand-in-key"}}), "Check OPENAI_API_KEY"),
        ("openai/small", Fail(429, {"error": {"code": "insufficient_quota"}}), "quota"),
        ("anthropic/claude", Fail(401), "Check ANTHROPIC_API_KEY"),
        ("anthropic/claude", Fail(400, {"error": {"message": "Your credit balance is too low"}}), "credit"),
    ],
)
def test_a_lasting_refusal_stops_every_call(open_model, model_server, name, refusal, cause):
    model_server.script(refusal)
    model = open_model(name)
    results = say_each(model, 3)
    assert all(isinstance(result, ModelStopped) and str(result) == model.stopped for result in results)
    assert cause in model.stopped and "stand-in-key" not in model.stopped
    assert len(model_server.requests) == 1


@every_provider
def test_an_unreachable_server_stops_every_call(open_model, name):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        model = open_model(name, url=f"http://127.0.0.1:{deaf.getsockname()[1]}")
        say_each(model, 2)
    assert "cannot be reached" in model.stopped
    assert model.calls == failures.ATTEMPTS


@pytest.mark.parametrize(("status", "requests"), [(400, 1), (500, failures.ATTEMPTS)])
def test_one_failing_call_leaves_the_others_alone(open_model, model_server, status, requests):
    model_server.respond = lambda request: Fail(status) if request.subject == "Folder: 0" else None
    failure, answer = say_each(open_model(), 2)
    assert type(failure) is ModelFailure and f"HTTP {status}: The stand-in failed." in str(failure)
    assert answer == "What 1 holds."
    assert len(model_server.requests) == requests + 1


def test_an_outage_stops_the_calls(open_model, model_server):
    model_server.script(Fail(503))
    model = open_model()
    say_each(model, 30)
    assert "HTTP 503" in model.stopped
    assert model.calls == OUTAGE * failures.ATTEMPTS


@pytest.mark.parametrize(("wanted", "stopped"), [(5, False), (20, True)])
def test_the_budget_holds_under_concurrency(open_model, model_server, wanted, stopped):
    model = open_model(max_calls=5)
    results = say_each(model, wanted, together=True)
    assert sum(isinstance(result, str) for result in results) == len(model_server.requests) == 5
    assert ("--max-model-calls 5" in model.stopped) == stopped


def test_the_sdk_sends_no_continuation_of_its_own(open_model, model_server):
    unfinished = {"content": {"parts": [{"text": "A"}]}, "finishReason": "CONTINUATION"}
    model_server.script(Fail(200, {"candidates": [{**unfinished, "continuationToken": "YQ=="}]}), Say("B"))
    [failure] = say_each(open_model(), 1)
    assert "cut off" in str(failure) and len(model_server.requests) == 1


def test_calls_in_flight_reach_the_concurrency_and_no_more(open_model, model_server):
    gate, seen = threading.Barrier(3, timeout=20), []

    def respond(request):
        gate.wait()
        seen.append(len(model_server.requests))
        gate.wait()

    model_server.respond = respond
    say_each(open_model(concurrency=3), 9, together=True)
    assert seen == [3, 3, 3, 6, 6, 6, 9, 9, 9]


def test_no_session_outlives_its_conversation(open_model, model_server):
    from google.adk.sessions import Session

    model_server.script(fill("fig"))
    model = open_model()
    converse(model)
    gc.collect()
    assert not [each for each in gc.get_objects() if type(each) is Session]


QUIET_RUN = """
import asyncio, sys, pydantic
from reference_agent.agents.models import Model, ModelFailure, Judgement, WriteTool
from reference_agent.agents.settings import ModelOptions

names = ("gemini-flash-latest", "openai/a", "anthropic/b")
models = [Model(ModelOptions(name, url=sys.argv[1])) for name in names]
assert not {"google.adk", "google.genai", "openai", "anthropic"} & set(sys.modules)
write = WriteTool("fill", "Fill.", pydantic.create_model("Basket", title=str), lambda _: Judgement(0, []))
for model in models:
    async def run():
        try:
            await model.converse("Pack.", "Basket: 1", write)
        except ModelFailure:
            print(model.calls)
        await model.aclose()
    asyncio.run(run())
"""


@pytest.mark.slow
def test_sdks_load_at_first_use_and_print_nothing(open_model, model_server):
    model_server.respond = lambda request: Say("No.") if request.turn == 1 else Fail(400)
    env = {**os.environ, "GOOGLE_API_KEY": "second", "GOOGLE_GENAI_USE_VERTEXAI": "false"}
    command = [sys.executable, "-c", QUIET_RUN, model_server.url]
    run = subprocess.run(command, env=env, capture_output=True, text=True)
    assert (run.stderr, run.stdout.split()) == ("", ["2", "2", "2"])
