import socket
import sys
import threading
from pathlib import Path

import pytest

from tests.runners.acting import actor, journals, one_case, only_sample, results, write
from tests.support.studies import make_study
from workbench.domain.errors import StudyError

LOGIN = "login-0123456789abcdef"


@pytest.fixture(scope="module")
def address():
    """The stand-in server over HTTP. `headers` gathers the authorisation that it is sent."""
    import uvicorn

    from tests.runners.stand_in_server import server

    app, headers = server.streamable_http_app(), []

    async def noting(scope, receive, send):
        headers.append(dict(scope.get("headers", ())).get(b"authorization"))
        await app(scope, receive, send)

    with socket.create_server(("127.0.0.1", 0)) as listener:
        http = uvicorn.Server(uvicorn.Config(noting, log_config=None, timeout_graceful_shutdown=1))
        thread = threading.Thread(target=http.run, args=([listener],), daemon=True)
        thread.start()
        yield f"http://127.0.0.1:{listener.getsockname()[1]}/mcp", headers
        http.should_exit = True
        thread.join()


def test_a_command_serves_tools_and_its_crash_is_not_blamed_on_the_skill(tmp_path, monkeypatch):
    monkeypatch.setenv("OTHER_API_KEY", "other-0123456789abcdef")
    server = Path(__file__).with_name("stand_in_server.py").read_bytes()
    write(tmp_path, {"server.py": server, ".env": f"SHOP_LOGIN={LOGIN}"})
    seen = []

    def target(messages, tools):
        crashing = messages[1]["content"] == "request 4"
        calls = [("crash", {})] if crashing else [("shop_stock", {"part": "nut"}), ("shop_stock", {"part": []})]
        return actor(calls, seen=seen)(messages, tools)

    tools = [{"mcp": [sys.executable, "server.py"], "env": ["SHOP_LOGIN"], "only": ["shop.stock", "crash"]}]
    keys = {"tools": tools, "criteria": [{"tool_called": "shop_stock"}], "repeats": 1, "concurrency": 1}
    run = make_study(tmp_path, 5, functions={"target": target}, **keys).baseline(progress=False)
    first, *_, last = run.record.select("baseline")
    assert first.output.trace[0].result == "12 of nut, by [key] and None"
    assert first.output.trace[1].result.startswith("Error: ")
    assert last.error.startswith("The MCP tool `crash` failed")
    assert (run.score, run.result["errors"], run.result["tools"]) == (1, 1, "live")
    assert {name: tool["description"] for name, tool in seen[0]["tools"].items()} == {
        "shop_stock": "Count a part.",
        "crash": "End the server.",
    }
    assert LOGIN not in journals(tmp_path)


def test_an_address_serves_tools_with_a_bearer_key(tmp_path, address):
    url, headers = address
    write(tmp_path, {".env": f"SHOP_LOGIN={LOGIN}"})
    study = one_case(tmp_path, actor(("refund", {})), tools=[{"mcp": url, "api_key_env": "SHOP_LOGIN"}])
    assert results(study) == ["Paid."]
    assert f"Bearer {LOGIN}".encode() in headers


def test_a_fixed_reply_keeps_a_server_tool_from_running(tmp_path, address):
    study = one_case(tmp_path, actor(("refund", {})), {"replies": {"refund": "Pretend."}}, tools=[{"mcp": address[0]}])
    output = only_sample(study).output
    assert (output.trace[0].result, output.tools) == ("Pretend.", "fixed")


@pytest.mark.parametrize(
    ("tool", "keys"), [({"only": "refnd"}, {}), ({}, {"criteria": [{"tool_not_called": "refnd"}]})]
)
def test_a_misspelt_server_tool_is_named(tmp_path, address, tool, keys):
    with pytest.raises(StudyError, match="Did you mean `refund`"):
        one_case(tmp_path, actor(), tools=[{"mcp": address[0], **tool}], **keys).baseline(progress=False)


@pytest.mark.parametrize(
    ("server", "message"),
    [
        ({"mcp": ["no-such-server-program"]}, "did not start"),
        ({"mcp": [sys.executable, "-SE", "-c", "import missing_package"]}, "(?s)did not start.*No module named"),
        ({"mcp": [sys.executable, "-SE", "-c", "import sys; sys.stdin.read()"], "timeout": 0.2}, "no answer in 0.2 s"),
    ],
)
def test_a_server_that_does_not_start_is_named(tmp_path, server, message):
    study = one_case(tmp_path, actor(), tools=[server])
    assert study.check()["problems"] == []
    with pytest.raises(StudyError, match=message):
        study.baseline(progress=False)
