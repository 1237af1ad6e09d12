import pytest

from tests.support.model_server import ModelServer


@pytest.fixture
def model_server(monkeypatch):
    """The stand-in, with Gemini's environment pointing at it, and no real waiting between retries."""
    monkeypatch.setattr("reference_agent.agents.failures.FIRST_BACKOFF", 0.001)
    with ModelServer() as server:
        for name, value in server.env.items():
            monkeypatch.setenv(name, value)
        yield server
