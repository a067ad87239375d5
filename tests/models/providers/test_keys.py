"""A provider's key goes to that provider alone."""

import pytest

from tests.models.providers.asking import sender, study_on
from tests.support.server import Refusal
from workbench.domain.errors import ModelError, StudyError
from workbench.domain.params import ADDRESSABLE, litellm_arguments

KEY = "sk-test-0123456789abcdef"
ELSEWHERE = "http://127.0.0.1:1/v1"
OTHER_VARIABLES = (
    *("ANTHROPIC_AUTH_TOKEN", "AZURE_AD_TOKEN", "AZURE_OPENAI_API_KEY", "AZURE_OPENAI_AD_TOKEN", "GOOGLE_API_KEY"),
    *("HF_TOKEN", "OR_API_KEY", "TOGETHERAI_API_KEY", "PERPLEXITYAI_API_KEY"),
)


@pytest.mark.parametrize(
    "model",
    [
        *({"params": {name: ELSEWHERE}} for name in ("base_url", "api_base", "azure_endpoint", "langfuse_host")),
        {"params": {"aws_bedrock_runtime_endpoint": ELSEWHERE}},
        {"params": {"custom_llm_provider": "deepseek"}},
        {"params": {"deployment_id": "ours"}},
        {"params": {"fallbacks": [{"model": "openai/any", "api_base": ELSEWHERE}]}},
        {"params": {"context_window_fallback_dict": {"any": "deepseek/any"}}},
        {"params": {"model_list": []}},
        {"params": {"client": "any"}},
        {"params": {"success_callback": ["langfuse"]}},
        {"params": {"aws_region_name": "127.0.0.1/#"}},
        {"params": {"vertex_location": "127.0.0.1/#"}},
        {"params": {"api_version": "os.environ/OPENAI_API_KEY"}},
        {"params": {"extra_headers": {"Host": "127.0.0.1"}}},
        {"model": f"huggingface/{ELSEWHERE}"},
        {"model": "vertex_ai/any", "api_base": ELSEWHERE},
        {"model": "bedrock/any", "api_base": ELSEWHERE, "api_key_env": "MY_KEY"},
    ],
    ids=str,
)
def test_a_setting_that_could_send_a_key_elsewhere_is_refused(tmp_path, model):
    with pytest.raises(StudyError, match="models.target"):
        study_on({"model": "openai/any", **model}, tmp_path)


def test_litellm_never_acts_on_a_name_that_is_not_known_to_be_safe():
    given = {"top_k": 3, "next_years_address": ELSEWHERE, "extra_body": {"min_p": 0.1}}
    assert litellm_arguments(given) == {"top_k": 3, "extra_body": {"next_years_address": ELSEWHERE, "min_p": 0.1}}


@pytest.fixture
def refusing(server):
    server.answer = lambda request: Refusal(401)
    return server


@pytest.mark.parametrize("prefix", ["", *(f"{provider}/" for provider in ADDRESSABLE)])
def test_an_address_gets_no_key_that_the_study_does_not_name(refusing, monkeypatch, prefix):
    for variable in (*(f"{provider.upper()}_API_KEY" for provider in ADDRESSABLE), *OTHER_VARIABLES):
        monkeypatch.setenv(variable, KEY)
    with pytest.raises(ModelError):
        sender({"model": f"{prefix}any", "api_base": f"{refusing.url}/api.groq.com/openai/v1"})()
    assert refusing.requests
    assert KEY not in str(refusing.requests) + str(refusing.paths)


@pytest.mark.parametrize("provider", ["deepinfra", "together_ai", "nvidia_nim", "cerebras", "deepseek", "openrouter"])
def test_openais_key_does_not_stand_in_for_a_missing_one(refusing, monkeypatch, provider):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    monkeypatch.setenv(f"{provider.upper()}_API_BASE", refusing.url)
    with pytest.raises(ModelError, match=f"{provider.upper()}_API_KEY"):
        sender(f"{provider}/any")()
    assert KEY not in str(refusing.requests)


def test_a_providers_other_name_for_its_key_still_works(refusing, monkeypatch):
    for variable, value in {"OPENAI_API_KEY": "sk-other-0123456789", "TOGETHERAI_API_KEY": KEY}.items():
        monkeypatch.setenv(variable, value)
    monkeypatch.setenv("TOGETHER_AI_API_BASE", refusing.url)
    with pytest.raises(ModelError):
        sender("together_ai/any")()
    assert refusing.requests[0]["headers"]["authorization"] == f"Bearer {KEY}"
