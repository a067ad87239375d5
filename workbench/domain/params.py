"""Which of a model's settings litellm may act on. It has hundreds of arguments, and many can send a key elsewhere."""

import re
from collections.abc import Mapping
from typing import Any

# These can become part of an address, so they are held to plain words.
_PLACES = {"api_version", "organization", "aws_region_name", "aws_profile_name", "vertex_project", "vertex_location"}
_ARGUMENTS = _PLACES | set(
    """
    temperature top_p top_k min_p typical_p seed stop frequency_penalty presence_penalty repetition_penalty logit_bias
    max_tokens max_completion_tokens max_output_tokens logprobs top_logprobs response_format verbosity prediction
    modalities audio reasoning_effort thinking output_config context_management speed cache_control tools tool_choice
    parallel_tool_calls web_search_options user safety_identifier safety_settings service_tier store metadata
    prompt_cache_key prompt_cache_retention extra_body extra_headers headers guardrailConfig
    drop_params additional_drop_params allowed_openai_params base_model supports_system_message
    num_ctx num_predict num_keep num_batch num_gpu num_thread repeat_penalty repeat_last_n keep_alive think
    """.split()  # noqa: SIM905
)
# Harmless in the request's body, but whoever writes one expects litellm to act on it.
_NOT_FOR_THE_BODY = re.compile(
    r"^(model|messages|n|stream|client|deployment_id|model_list|custom_llm_provider|timeout|azure|ssl_verify)$"
    r"|^(api|aws|azure|vertex|litellm|mock)_|(^|_)(url|endpoint|host|proxy|secret|password|credentials|retries)(_|$)"
    r"|fallback|callback|_(api_key|api_base|token)$"
)
# With `api_base`, these send only the key that they are given. Others may sign in with what they find on the machine.
ADDRESSABLE = (
    *("openai", "azure", "azure_ai", "anthropic", "gemini", "ollama", "ollama_chat", "openrouter", "deepseek"),
    *("hosted_vllm", "lm_studio", "llamafile", "litellm_proxy", "custom_openai"),
    *("groq", "mistral", "together_ai", "fireworks_ai", "xai", "nvidia_nim", "deepinfra", "cerebras", "dashscope"),
    *("moonshot", "perplexity", "sambanova"),
)


def check_params(params: Mapping[str, Any]) -> None:
    for name, value in params.items():
        if name not in _ARGUMENTS and _NOT_FOR_THE_BODY.search(name):
            raise ValueError(
                f"`params` cannot set {name}: it only shapes the request. The model has its own `api_base`, "
                "`api_key_env` and `timeout`, and a provider's other settings come from the environment"
            )
        if name in _PLACES and not re.fullmatch(r"[\w-]+", str(value)):
            raise ValueError(f"`{name}` in `params` is only letters, digits, _ and -")
        if name in ("extra_body", "extra_headers", "headers") and not isinstance(value, Mapping):
            raise ValueError(f"`{name}` in `params` is a mapping of names to values")
        if name in ("extra_headers", "headers") and any(
            str(header).lower() in ("host", "x-forwarded-host") for header in value
        ):
            raise ValueError(f"`{name}` in `params` cannot name another host; use `api_base`")


def litellm_arguments(params: Mapping[str, Any]) -> dict[str, Any]:
    """Any other name goes in the request's body, where litellm does not act on it."""
    known = {name: value for name, value in params.items() if name in _ARGUMENTS}
    others = {name: value for name, value in params.items() if name not in _ARGUMENTS}
    return known | ({"extra_body": others | known.get("extra_body", {})} if others else {})
