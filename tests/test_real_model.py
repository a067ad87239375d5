"""The whole loop, and the server's life, on the smallest real model."""

import json
import os
import subprocess
import sys
from urllib.error import HTTPError
from urllib.request import ProxyHandler, Request, build_opener

import psutil
import pytest

from tests.support.studies import write_study
from workbench.models.local import embedded
from workbench.run import Run

pytestmark = pytest.mark.real_model
MODEL = "embedded/135m"


@pytest.fixture(scope="module", autouse=True)
def free_the_memory():
    yield
    embedded.stop()


def chat(endpoint, text, key=None, **options):
    body = json.dumps({"messages": [{"role": "user", "content": text}], "max_tokens": 1, **options}).encode()
    headers = {"Authorization": f"Bearer {key or endpoint.api_key}", "Content-Type": "application/json"}
    with build_opener(ProxyHandler({})).open(Request(f"{endpoint.url}/chat/completions", body, headers)) as response:
        return json.load(response)


def test_the_conversion_agrees_with_the_original():
    """The reference is transformers in float32. Eight-bit weights move a log-probability by up to about 0.3."""
    reply = chat(embedded.serve(MODEL), "Write a line about the sea.", temperature=0, logprobs=True, top_logprobs=10)
    found = {top["token"]: top["logprob"] for top in reply["choices"][0]["logprobs"]["content"][0]["top_logprobs"]}
    original = {"The": -0.67, "As": -2.30, '"': -2.42, "In": -3.40, "A": -3.62}
    assert reply["usage"]["prompt_tokens"] == 37
    assert {token: found[token] for token in original} == pytest.approx(original, abs=0.5)


def test_the_server_is_shared_private_and_remembers_earlier_prompts():
    endpoint = embedded.serve(MODEL)
    assert embedded.serve(MODEL) == endpoint and endpoint.url.startswith("http://127.0.0.1:")
    with pytest.raises(HTTPError, match="401"):
        chat(endpoint, "Hello", key="wrong")
    first, second = "One skill, with its rules. " * 4, "Another version, worded otherwise. " * 4
    usage = [chat(endpoint, text)["usage"] for text in (first, second, first)][-1]
    assert usage["prompt_tokens_details"]["cached_tokens"] >= usage["prompt_tokens"] - 1


def test_a_child_process_uses_its_parents_server():
    code = f"from workbench.models.local import embedded; print(embedded.serve({MODEL!r}).url)"
    url = subprocess.check_output([sys.executable, "-c", code], env=os.environ | embedded.share(MODEL), text=True)
    assert url.strip() == embedded.serve(MODEL).url


def test_the_server_ends_when_its_process_is_killed():
    code = f"from workbench.models.local import embedded; embedded.serve({MODEL!r}); print(flush=True); input()"
    with subprocess.Popen([sys.executable, "-c", code], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as parent:
        parent.stdout.readline()
        [server] = psutil.Process(parent.pid).children()
        parent.kill()
    for _ in range(300):
        try:
            if server.status() == psutil.STATUS_ZOMBIE:  # a container may have nobody to reap it
                return
            server.wait(0.1)
        except psutil.TimeoutExpired:
            continue
        except psutil.NoSuchProcess:
            return
    pytest.fail("the server outlived its process")


def test_a_short_loop_proposes_and_tries_edits(tmp_path, cli):
    """This model is too weak to promise a gain; `make demo` shows one."""
    things = ["sea", "moon", "rain", "wind", "sun", "snow", "forest", "desert", "river", "city"]
    folder = write_study(
        tmp_path,
        [{"id": thing, "input": f"Describe the {thing}."} for thing in things],
        criteria=[{"id": "opening", "description": 'Starts with "Dear reader"', "contains": "Dear"}],
        models={"target": {"model": MODEL, "temperature": 0, "max_tokens": 4}},
        budget={"calls": 30},
    )
    result = cli("improve", folder, "--name", "real")
    assert result.exit_code == 0, result.stderr
    record = Run.load("real", tmp_path / "runs").record
    assert result.data["calls"] <= 30 and record.spend.by_role["proposer"] > 0
    assert all(sample.fully_scored and sample.output.text for sample in record.samples.values())
    assert any(record.versions[sample.key.version] for sample in record.samples.values()), "no edit was tried"
    assert "SmolLM2-135M" in result.stdout
