"""The providers that speak OpenAI's chat format, each with its own rules."""

import json

from tests.models.providers.hosted import REASONED, REFUSAL, SENT, SIGNATURE, THOUGHT, WRITTEN, Asked, Hosted, require


class Chat(Hosted):
    route = "/chat/completions"
    reasoning = {}  # its fields in a message

    def read(self, request):
        messages = request["messages"]
        called = [call["id"] for message in messages for call in message.get("tool_calls", ())]
        answered = [message["tool_call_id"] for message in messages if message["role"] == "tool"]
        require(called == answered, "'tool_calls' must be followed by tool messages responding to each id")
        for message in messages:
            unknown = message.keys() - {"role", "content", "tool_calls", "tool_call_id", *self.reasoning}
            require(not unknown, f"Unknown parameter in messages: {unknown}")
        self.check(request, [message for message in messages if message["role"] == "assistant"])
        last = {message["role"]: message.get("content") for message in messages}
        limit = request.get("max_completion_tokens") or request.get("max_tokens")
        return Asked(last.get("system", ""), last["user"], "tools" in request, last.get("tool"), limit)

    def write(self, turn):
        message = {"role": "assistant", "content": turn.text or None, "refusal": None, **self.reasoning}
        ending = {"filter": "content_filter", "refusal": "stop"}.get(turn.ending, turn.ending)
        if turn.ending == "refusal":
            message["refusal"] = REFUSAL
        if turn.call:
            function = {"name": "stock", "arguments": json.dumps(turn.call)}
            message["tool_calls"], ending = [{"id": "call_1", "type": "function", "function": function}], "tool_calls"
        usage = {
            "prompt_tokens": SENT,
            "completion_tokens": REASONED + WRITTEN,
            "total_tokens": SENT + REASONED + WRITTEN,
            "completion_tokens_details": {"reasoning_tokens": REASONED},
        }
        choice = {"index": 0, "message": message, "finish_reason": ending}
        return {"id": "1", "object": "chat.completion", "created": 1, "model": "m", "choices": [choice], "usage": usage}


class OpenAIChat(Chat):
    name = "openai/gpt-5.4-mini"

    def check(self, request, assistant_turns):
        require(
            "max_tokens" not in request,
            "Unsupported parameter: 'max_tokens' is not supported. Use 'max_completion_tokens' instead.",
        )
        require(request.get("max_completion_tokens", 1) <= 128_000, "max_completion_tokens is too large")


class Azure(OpenAIChat):
    """A deployment's name hides from litellm that it is a reasoning model."""

    name, base = "azure/our-deployment", ""
    options = {"params": {"api_version": "2025-04-01-preview"}, "input_price": 1, "output_price": 1}

    def check(self, request, assistant_turns):
        super().check(request, assistant_turns)
        require(request.get("temperature", 1) == 1, "Unsupported value: 'temperature' does not support 0.")


class DeepSeek(Chat):
    name = "deepseek/deepseek-v4-pro"
    reasoning = {"reasoning_content": THOUGHT}

    def check(self, request, assistant_turns):
        kind = request.get("response_format", {}).get("type")
        require(kind != "json_schema", "This response_format type is unavailable now")
        require(
            "tools" not in request or all(turn.get("reasoning_content") == THOUGHT for turn in assistant_turns),
            "The `reasoning_content` in the thinking mode must be passed back to the API.",
        )


class OpenRouter(Chat):
    name = "openrouter/google/gemini-unlisted"
    reasoning = {"reasoning": THOUGHT, "reasoning_details": [{"type": "reasoning.encrypted", "data": SIGNATURE}]}
    charge = {"cost": 0.002}

    def check(self, request, assistant_turns):
        calling = [turn for turn in assistant_turns if turn.get("tool_calls")]
        require(
            all(turn.get("reasoning_details") == self.reasoning["reasoning_details"] for turn in calling),
            "Provider returned error: Function call is missing a thought_signature in functionCall parts.",
        )

    def write(self, turn):
        body = super().write(turn)
        return body | {"usage": body["usage"] | self.charge}
