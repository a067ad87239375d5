"""Runs the command as a real process against a loopback model, so that it can be killed."""

import json
import subprocess
import sys
import threading
import zlib

from tests.support import scripted
from tests.support.server import scripted_answer

# Reaches the server without litellm, whose import would take longer than the rest of the run.
RELAY = """
import json, urllib.request

def reply(messages, schema=None):
    body = {{"model": "scripted", "messages": messages, "response_format": {{"json_schema": {{"schema": schema}}}}}}
    with urllib.request.urlopen("{url}/chat/completions", json.dumps(body).encode()) as response:
        return json.load(response)["choices"][0]["message"]["content"]
"""


def uneven(text):
    """Fails a fixed fifth of the outputs, so that a lost or doubled sample would change the score."""
    return text.replace("Noted", "Seen") if zlib.crc32(text.encode()) % 5 == 0 else text


def uneven_reply(messages, schema=None):
    text = scripted.reply(messages, schema)
    return text if schema else uneven(text)


def uneven_answer(request):
    text = scripted_answer(request)
    return text if text.startswith("{") else uneven(text)


def relay_to(server, folder):
    """The `models` of a study in `folder`."""
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "relay.py").write_text(RELAY.format(url=server.url))
    return {"target": {"python": "relay.py:reply"}}


def start(*arguments, runs_dir, **options):
    command = [sys.executable, "-m", "workbench", *map(str, arguments), "--runs-dir", str(runs_dir), "--json"]
    return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, **options)


def finish(process):
    """The exit status, the JSON printed, and standard error."""
    out, err = process.communicate(timeout=240)
    return process.returncode, json.loads(out) if out else None, err.decode(errors="replace")


class Gate:
    """A server's answer that holds every request from the nth on, until opened."""

    def __init__(self, nth, answer=uneven_answer):
        self.reached, self.opened = threading.Event(), threading.Event()
        self._left, self._answer = iter(range(nth - 1)), answer

    def __call__(self, request):
        if next(self._left, None) is None:
            self.reached.set()
            self.opened.wait(240)
        return self._answer(request)
