import socket

import pytest

from tests.models.providers.chat_wires import Azure, DeepSeek, OpenAIChat, OpenRouter
from tests.models.providers.own_wires import Anthropic, Gemini, Ollama, Responses


@pytest.fixture(params=[OpenAIChat, Responses, Azure, Anthropic, Gemini, Ollama, OpenRouter, DeepSeek])
def hosted(request):
    with request.param() as running:
        yield running


@pytest.fixture(autouse=True)
def loopback_only(monkeypatch):
    """These tests name real providers, and a slip must not reach one."""
    look_up, strays = socket.getaddrinfo, []

    def only_loopback(host, *arguments, **options):
        if host not in ("127.0.0.1", b"127.0.0.1"):
            strays.append(host)
            raise OSError(f"{host} is not a test's server.")
        return look_up(host, *arguments, **options)

    monkeypatch.setattr(socket, "getaddrinfo", only_loopback)
    monkeypatch.setenv("no_proxy", "*")
    yield
    assert not strays
