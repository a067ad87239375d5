import pytest

import workbench as wb
from tests.batch.batches import write_batch
from tests.support.studies import write_study
from workbench.batch.file import read_batch
from workbench.batch.grid import list_jobs
from workbench.domain.errors import StudyError
from workbench.domain.settings import Budget, ModelSettings

HERE, THERE = "http://127.0.0.1:1/v1", "http://127.0.0.1:2/v1"
OWN = {"model": "openai/own", "api_base": HERE, "api_key_env": "OWN_KEY", "input_price": 1, "output_price": 1}


@pytest.fixture
def study(tmp_path):
    return write_study(tmp_path, models={"target": OWN}, budget={"usd": 2, "calls": 90})


def served(study, role, model):
    chosen = wb.Study.load(study, models={role: model}, budget={"usd": None}).spec.settings.models.for_role(role)
    return chosen.api_base, chosen.api_key_env


def test_each_limit_replaces_only_its_own(study, cli, monkeypatch):
    monkeypatch.setenv("OWN_KEY", "stand-in")
    assert cli("check", study, "--calls", 50).data["budget"] == "50 calls, $2"
    assert cli("check", study, "--hours", 1).data["budget"] == "90 calls, $2, 1 hours"
    assert wb.open_study(study, calls=50).spec.settings.budget == Budget(calls=50, usd=2)
    assert wb.Study.load(study, budget=Budget(usd=3)).spec.settings.budget == Budget(calls=90, usd=3)
    assert wb.Study.load(study, budget={"calls": None}).spec.settings.budget == Budget(usd=2)


def test_a_wrong_limit_is_blamed_on_whoever_gave_it(study, tmp_path):
    with pytest.raises(StudyError, match="The arguments: `budget.calls` is wrong"):
        wb.Study.load(study, budget={"calls": -1})
    with pytest.raises(StudyError, match=r"study.yaml, line \d+: `budget.usd` is wrong"):
        wb.Study.load(write_study(tmp_path, budget={"usd": -1}), budget={"calls": 5})


@pytest.mark.parametrize("role", ["target", "judge", "proposer"])
def test_a_new_model_stays_at_the_studys_address_unless_it_is_given_another(study, role):
    for model in ("openai/new", "new", {"model": "openai/new", "temperature": 0}, ModelSettings(model="openai/new")):
        assert served(study, role, model) == (HERE, "OWN_KEY")
    assert served(study, role, {"model": "openai/new", "api_base": THERE}) == (THERE, None)
    for model in ({"model": "openai/new", "api_base": None}, "embedded", {"python": "scripted.py:reply"}):
        assert served(study, role, model) == (None, None)


@pytest.mark.parametrize("model", ["anthropic/new", {"model": "openai/new", "api_key_env": "OPENAI_API_KEY"}])
def test_another_providers_model_or_another_key_needs_its_address_said(study, model):
    with pytest.raises(StudyError, match="say where .*/new is served"):
        served(study, "judge", model)


def test_the_command_sends_a_new_model_to_the_studys_server(server, cli, tmp_path):
    study = write_study(tmp_path, 1, repeats=1, models={"target": server.model()})
    assert cli("baseline", study, "--model", "openai/new").exit_code == 0
    assert [request["model"] for request in server.requests] == ["new"]
    assert "--api-base none" in cli("check", study, "--judge", "anthropic/new").data["error"]
    assert "error" not in cli("check", study, "--judge", "anthropic/new", "--api-base", "none").data


def test_a_batch_keeps_the_studys_address_and_other_limits(study, tmp_path):
    batch = read_batch(write_batch(tmp_path, models=["openai/new"], parameters={"calls": 50}))
    (job,) = list_jobs(batch, "nightly", tmp_path / "runs")
    settings = job.study.spec.settings
    assert (settings.models.target.api_base, settings.budget) == (HERE, Budget(calls=50, usd=2))
