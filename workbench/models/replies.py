"""Reads a provider's response. litellm's version of it loses refusals and merges commentary, so the body counts too."""

from collections.abc import Mapping
from typing import Any

from workbench.domain.samples import Withheld
from workbench.models.messages import Reply

Json = Mapping[str, Any]
_FAULTS = ("error", "network_error", "insufficient_system_resource")  # reasons to finish that are not the model's
_REASONING = ("reasoning_content", "reasoning", "reasoning_details", "reasoning_items", "thinking_blocks")
_ONLY_IN_REPLIES = ("annotations", "audio", "refusal", "images")


def holds_answer(body: Json) -> bool:
    """Whether `read_reply` can do without litellm's version."""
    finished = body.get("object") == "response" and body.get("status") == "completed"
    return bool(_first(body).get("message") or body.get("candidates") or finished) and not body.get("error")


def read_reply(response: Json, body: Json) -> tuple[Reply, bool]:
    """The reply without its cost, and whether reasoning came apart from it. `response` is litellm's, or empty."""
    counts = _counts(response.get("usage") or body.get("usage") or {}, body)
    sent, read = _first(body), _first(response)
    if not (read or holds_answer(body)) or sent.get("finish_reason") in _FAULTS:
        return Reply("", unusable="the reply held no answer", **counts), False
    message, ending = sent.get("message") or {}, (read or sent).get("finish_reason")
    # For some models litellm asks for JSON as a tool call, and turns that back into text.
    if read and (not message or (message.get("tool_calls") and not read["message"].get("tool_calls"))):
        message = read["message"]
    parts = _parts(message, body)
    refusal = message.get("refusal") or "".join(part.get("refusal") or "" for part in parts)
    text = "".join(part.get("text") or "" for part in parts if part.get("type") in ("text", "output_text"))
    calls = [
        {"id": call.get("id"), "name": function.get("name"), "arguments": function.get("arguments") or "{}"}
        for call in message.get("tool_calls") or ()
        for function in [call.get("function") or {}]
    ]
    withheld: Withheld | None = "filter" if ending == "content_filter" else None
    if refusal or body.get("stop_reason") == "refusal":
        withheld = "refusal"
    whole = {key: value for key, value in message.items() if value is not None and key not in _ONLY_IN_REPLIES}
    reply = Reply(
        text or refusal, calls, ending in ("length", "content_filter"), withheld=withheld, carried=whole, **counts
    )
    return reply, any(map(message.get, _REASONING)) or any(part.get("type") == "thinking" for part in parts)


def reported_cost(body: Json) -> float | None:
    """OpenRouter's charge, plus what the provider behind it charges a user who brings their own key."""
    usage = body.get("usage") or {}
    if not isinstance(cost := usage.get("cost"), int | float):
        return None
    upstream = (usage.get("cost_details") or {}).get("upstream_inference_cost") if usage.get("is_byok") else None
    return float(cost + (upstream or 0))


def _first(response: Json) -> Json:
    choices = response.get("choices")
    return choices[0] if isinstance(choices, list) and choices and isinstance(choices[0], dict) else {}


def _parts(message: Json, body: Json) -> list[Json]:
    if body.get("object") == "response":  # the Responses API
        items = (item for item in body.get("output") or () if item.get("type") == "message")
        return [part for item in items if item.get("phase") != "commentary" for part in item["content"]]
    content = message.get("content")
    listed = content if isinstance(content, list) else [content or ""]
    return [part if isinstance(part, dict) else {"type": "text", "text": str(part)} for part in listed]


def _counts(usage: Json, body: Json) -> dict[str, Any]:
    if not usage and (gemini := body.get("usageMetadata")):
        usage = {"prompt_tokens": gemini.get("promptTokenCount"), "total_tokens": gemini.get("totalTokenCount")}
    if not usage.get("total_tokens"):
        return {}
    sent = usage.get("prompt_tokens") or usage.get("input_tokens") or 0
    reasoning = (usage.get("completion_tokens_details") or {}).get("reasoning_tokens")
    if "stop_reason" in body:  # litellm would count only the summary of Claude's thinking
        reasoning = ((body.get("usage") or {}).get("output_tokens_details") or {}).get("thinking_tokens")
    # Some leave reasoning out of `completion_tokens`, and charge for it all the same.
    uncounted = max(usage["total_tokens"] - sent - (usage.get("completion_tokens") or 0), 0)
    return {
        "input_tokens": sent,
        "output_tokens": (usage.get("completion_tokens") or 0) + uncounted,
        "reasoning_tokens": reasoning or (uncounted if "completion_tokens" in usage else None) or None,
        "cached_tokens": (usage.get("prompt_tokens_details") or {}).get("cached_tokens"),
    }
