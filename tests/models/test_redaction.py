"""No key reaches a file, a message or another model, and hiding one damages nothing."""

import json
from urllib.parse import quote
from uuid import uuid4

import pytest

import workbench as wb
from tests.support import scripted
from tests.support.server import Refusal
from tests.support.studies import CRITERIA, SKILL, make_study, write_study
from workbench.domain import redaction
from workbench.domain.redaction import hide, redact


@pytest.fixture
def key(monkeypatch):
    monkeypatch.setattr(redaction, "_pieces", {})
    monkeypatch.setattr(redaction, "_encoded", ())
    return f"sk-{uuid4().hex}/+{uuid4().hex}"


def assert_hidden(key, tmp_path, *shown):
    frames = wb.load_runs(tmp_path / "runs")
    texts = [*shown, *(getattr(frames, name).to_csv() for name in ("runs", "samples", "verdicts", "criteria"))]
    texts += [file.read_text(errors="replace") for file in (tmp_path / "runs").rglob("*") if file.is_file()]
    everything = "\n".join(texts)
    assert "[key]" in everything
    assert [at for at in range(len(key) - 11) if key[at : at + 12] in everything] == []


@pytest.mark.parametrize("form", [str, quote, json.dumps, lambda k: k[:15], lambda k: k[-12:], lambda k: k[7:30]])
def test_a_key_is_hidden_however_a_message_cut_or_escaped_it(key, form):
    hide([key])
    assert redact(f"bad {form(key)}…").replace('"', "") == "bad [key]…"


def test_ordinary_text_is_left_alone(key):
    hide(["none", "ollama", "/home/someone/keys/id", "customer-support-production", "sk-1234"])
    assert redact("none of ollama in /home/someone/study") == "none of ollama in /home/someone/study"
    assert redact("Ask customer-support, or try sk-1234.", message=False) == "Ask customer-support, or try sk-1234."
    assert redact("sk-1234 was refused") == "[key] was refused"


@pytest.mark.parametrize("source", ["environment", ".env"])
@pytest.mark.parametrize(
    "line",
    [
        "raise OSError(KEY)",
        "raise OSError('x' * 180 + KEY)",
        "return False, f'refused {KEY!r}'",
        "return {'key': KEY}",
        "print(KEY); print(KEY, file=sys.stderr); return True",
    ],
)
def test_a_criterion_leaks_no_key(cli, key, tmp_path, monkeypatch, source, line):
    study = write_study(tmp_path, 2, criteria=[{"id": "own", "python": "own.py:check"}])
    (study / "own.py").write_text(f"import sys\nKEY = {key!r}\ndef check(text):\n    {line}\n")
    monkeypatch.setenv("SHOP_TOKEN", key) if source == "environment" else (study / ".env").write_text(f"APIKEY={key}")
    result = cli("baseline", study, "--name", "first")
    assert cli("report", "first").exit_code == 0
    assert_hidden(key, tmp_path, result.stdout, result.stderr)


@pytest.mark.parametrize("status", [200, 400, 401])
@pytest.mark.parametrize(
    "params",
    [
        '{"extra_body": {"gateway": [{"apiKey": "KEY"}]}}',
        '{"extra_body": {"credentials": {"value": "KEY"}}}',
        '{"extra_headers": {"X-Tenant": "KEY"}}',
        '{"extra_headers": {"Proxy-Authorization": "Bearer KEY"}}',
    ],
)
def test_a_key_in_params_is_sent_but_never_stored_or_shown(cli, key, server, tmp_path, params, status):
    server.answer = lambda request: f"Noted {key}" if status == 200 else Refusal(status, f"Got {key}")
    study = write_study(tmp_path, 2, models={"target": server.model(params=json.loads(params.replace("KEY", key)))})
    check, result = cli("check", study), cli("baseline", study)
    assert key in str(server.requests[0])
    assert_hidden(key, tmp_path, check.output, result.stdout, result.stderr)


@pytest.mark.parametrize("command", ["serve --api-key KEY", "serve --token=KEY", "http://127.0.0.1/mcp?api_key=KEY"])
def test_a_key_in_a_tools_command_is_hidden(key, tmp_path, command):
    key = key.replace("/+", "")
    study = make_study(tmp_path, tools=[{"mcp": command.replace("KEY", key).split()}])
    assert redact(key) == "[key]"
    assert key not in repr(study)


def test_an_error_raised_to_python_holds_no_key(key, tmp_path):
    study = write_study(tmp_path, 2, criteria=[{"id": "own", "python": "own.py:check"}])
    (study / ".env").write_text(f"SHOP_TOKEN={key}")
    (study / "own.py").write_text(f"raise OSError({key!r})\ndef check(text): ...\n")
    with pytest.raises(wb.WorkbenchError, match=r"OSError: \[key\]"):
        wb.Study.load(study, tmp_path / "runs").baseline()


def test_a_reason_carries_no_key_to_the_proposer(key, tmp_path, monkeypatch):
    monkeypatch.setenv("SHOP_TOKEN", key)
    (write_study(tmp_path) / "own.py").write_text(f"def check(text):\n    return 'Hello' in text, 'Asked with {key}'\n")
    sent = []

    def proposer(messages, schema):
        sent.append(str(messages))
        return scripted.proposer(messages, schema)

    criteria = [{"id": "greets", "python": "own.py:check"}]
    run = make_study(tmp_path, criteria=criteria, strategy="stepwise", functions={"proposer": proposer}).improve()
    assert run.verdict == "improved"
    assert "Asked with [key]" in sent[0]
    assert_hidden(key, tmp_path, *sent)


def test_ids_and_the_skill_survive_a_variable_that_holds_their_words(key, tmp_path, monkeypatch):
    word = "billing-refunds"
    monkeypatch.setenv("PROJECT_KEY", word)
    original = SKILL.replace("# Notes", f"# Notes on {word}")
    (write_study(tmp_path / word) / "notes.md").write_text(original)
    cases = [{"id": f"{word}-{number}", "input": f"request {number}"} for number in range(10)]
    criteria = [*CRITERIA, {"id": word, "contains": "Noted"}]
    make_study(tmp_path / word, cases, criteria=criteria, strategy="stepwise").improve("first")
    run, skill = wb.Run.load("first", tmp_path / word / "runs"), tmp_path / word / "study/notes.md"
    assert set(run.samples["case"]) == {case["id"] for case in cases}
    assert word in set(run.verdicts["criterion"])
    run.promote()
    assert skill.read_text() == f"{original}- Start with Hello.\n- End with Regards.\n"
    run.rollback()
    assert skill.read_text() == original
