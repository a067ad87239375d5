"""The providers that have a wire format of their own."""

import json

from tests.models.providers.hosted import REASONED, REFUSAL, SENT, SIGNATURE, THOUGHT, WRITTEN, Asked, Hosted, require


def text_of(content):
    return content if isinstance(content, str) else "".join(part.get("text", "") for part in content or ())


class Responses(Hosted):
    name, route = "openai/responses/gpt-5.4-mini", "/responses"
    options = {"params": {"reasoning_effort": "low"}}

    def read(self, request):
        items = request["input"]
        kinds = [item.get("type") for item in items]
        require("temperature" not in request, "Unsupported parameter: 'temperature' is not supported with this model.")
        require(16 <= request.get("max_output_tokens", 16) <= 128_000, "Invalid 'max_output_tokens'")
        require(all(tool.get("strict") is False for tool in request.get("tools", ())), "The tool would be made strict.")
        if "function_call" in kinds:
            before = items[: kinds.index("function_call")]
            require(
                any(item.get("encrypted_content") == SIGNATURE for item in before),
                "Item of type 'function_call' was provided without its required 'reasoning' item.",
            )
            require(any(item.get("phase") == "commentary" for item in before), "The commentary lost its phase.")
        user = [text_of(item["content"]) for item in items if item.get("role") == "user"][-1]
        result = next((text_of(item["output"]) for item in items if item.get("type") == "function_call_output"), None)
        system = request.get("instructions") or text_of(items[0]["content"])
        return Asked(system, user, "tools" in request, result, request.get("max_output_tokens"))

    def write(self, turn):
        def message(phase, part):
            fields = {"id": f"msg_{phase}", "role": "assistant", "status": "completed", "phase": phase}
            return {"type": "message", **fields, "content": [part]}

        def words(text):
            return {"type": "output_text", "text": text, "annotations": []}

        output = [{"type": "reasoning", "id": "rs_1", "summary": [], "encrypted_content": SIGNATURE}]
        if turn.text or turn.call:
            output.append(message("commentary", words("I will look into it.")))
        if turn.call:
            call = {"id": "fc_1", "call_id": "call_1", "name": "stock", "arguments": json.dumps(turn.call)}
            output.append({"type": "function_call", "status": "completed", **call})
        elif turn.ending == "refusal":
            output.append(message("final_answer", {"type": "refusal", "refusal": REFUSAL}))
        elif turn.text:
            output.append(message("final_answer", words(turn.text)))
        reason = {"length": "max_output_tokens", "filter": "content_filter"}.get(turn.ending)
        return {
            **{"id": "resp_1", "object": "response", "created_at": 1, "model": "gpt-5.4-mini", "output": output},
            "status": "incomplete" if reason else "completed",
            "incomplete_details": reason and {"reason": reason},
            "usage": {
                "input_tokens": SENT,
                "output_tokens": REASONED + WRITTEN,
                "total_tokens": SENT + REASONED + WRITTEN,
                "input_tokens_details": {"cached_tokens": 0},
                "output_tokens_details": {"reasoning_tokens": REASONED},
            },
        }


class Anthropic(Hosted):
    name, route, base = "anthropic/claude-haiku-4-5", "/v1/messages", ""
    options = {"params": {"reasoning_effort": "medium"}}
    thinking = {"type": "thinking", "thinking": THOUGHT, "signature": SIGNATURE}

    def read(self, request):
        messages, limit = request["messages"], request["max_tokens"]
        require(limit <= 64_000, f"max_tokens: {limit} > 64000, which is the maximum allowed")
        require("thinking" in request, "The user asked for thinking.")
        require(limit > request["thinking"].get("budget_tokens", 0), "`max_tokens` must be greater than the budget")
        require(request.get("temperature", 1) == 1, "`temperature` may only be set to 1 when thinking is enabled.")
        require(request.get("tool_choice", {}).get("type") != "tool", "Thinking may not be enabled with a forced tool.")
        blocks = [block for message in messages for block in message["content"]]
        require(all(block.get("text") != "" for block in blocks), "text content blocks must be non-empty")
        for message in messages:
            if any(block["type"] == "tool_use" for block in message["content"]):
                require(message["content"][0] == self.thinking, "Expected `thinking`, but found `tool_use`.")
        user = [text for message in messages if message["role"] == "user" and (text := text_of(message["content"]))]
        result = next((text_of(block["content"]) for block in blocks if block["type"] == "tool_result"), None)
        return Asked(text_of(request.get("system")), user[-1], "tools" in request, result, limit)

    def write(self, turn):
        content = [self.thinking, *[{"type": "text", "text": turn.text}] * bool(turn.text)]
        ending = {"stop": "end_turn", "length": "max_tokens"}.get(turn.ending, "refusal")
        if turn.call:
            content.append({"type": "tool_use", "id": "toolu_1", "name": "stock", "input": turn.call})
        return {
            **{"id": "msg_1", "type": "message", "role": "assistant", "model": "claude-haiku-4-5", "content": content},
            "stop_reason": "tool_use" if turn.call else ending,
            "usage": {"input_tokens": SENT, "output_tokens": REASONED + WRITTEN},
        }

    def error(self, denial):
        return {"type": "error", **super().error(denial)}


class Gemini(Hosted):
    name, route, base = "gemini/gemini-3.5-flash", ":generateContent", "/v1beta"

    def read(self, request):
        config = request.get("generationConfig", {})
        parts = [part for turn in request["contents"] for part in turn["parts"]]
        calls = [part for part in parts if part.keys() & {"function_call", "functionCall"}]
        require(all(part.get("thoughtSignature") == SIGNATURE for part in calls), "Missing a thought_signature.")
        limit = config.get("max_output_tokens") or config.get("maxOutputTokens")
        require((limit or 1) <= 65_536, "The maxOutputTokens value is outside the supported range.")
        user = [text for turn in request["contents"] if turn["role"] == "user" and (text := text_of(turn["parts"]))]
        results = [
            part[key]["response"] for part in parts for key in part.keys() & {"function_response", "functionResponse"}
        ]
        system = text_of((request.get("system_instruction") or request.get("systemInstruction") or {}).get("parts"))
        return Asked(system, user[-1], "tools" in request, results[0]["content"] if results else None, limit)

    def write(self, turn):
        if turn.ending == "refusal":  # of the prompt, before the model sees it
            usage = {"promptTokenCount": SENT, "totalTokenCount": SENT}
            return {"promptFeedback": {"blockReason": "PROHIBITED_CONTENT"}, "usageMetadata": usage}
        part = {"functionCall": {"name": "stock", "args": turn.call}} if turn.call else {"text": turn.text}
        parts = {"parts": [part | {"thoughtSignature": SIGNATURE}]} if turn.call or turn.text else {}
        ending = {"stop": "STOP", "length": "MAX_TOKENS", "filter": "SAFETY"}.get(
            turn.ending, "MALFORMED_FUNCTION_CALL"
        )
        return {
            "candidates": [{"content": {"role": "model", **parts}, "finishReason": ending, "index": 0}],
            "usageMetadata": {
                "promptTokenCount": SENT,
                "candidatesTokenCount": WRITTEN,
                "thoughtsTokenCount": REASONED,
                "totalTokenCount": SENT + REASONED + WRITTEN,
            },
        }

    def error(self, denial):
        status = "RESOURCE_EXHAUSTED" if denial.status == 429 else "INVALID_ARGUMENT"
        return {"error": {"code": denial.status, "message": denial.message, "status": status, **denial.details}}


class Ollama(Hosted):
    name, route, base = "ollama/qwen3", "/api/chat", ""

    def read(self, request):
        messages, options = request["messages"], request.get("options", {})
        require(not ("tools" in request and request.get("format")), "A format keeps the model from calling tools.")
        last = {message["role"]: message.get("content") for message in messages}
        if len(str(messages)) / 4 > options.get("num_ctx", 4096):
            require(request.get("truncate", True), "the input length exceeds the context length")
            last["system"] = ""
        return Asked(
            last.get("system", ""), last["user"], "tools" in request, last.get("tool"), options.get("num_predict")
        )

    def write(self, turn):
        calls = {"tool_calls": [{"function": {"name": "stock", "arguments": turn.call}}]} if turn.call else {}
        return {
            **{"model": "qwen3", "done": True, "done_reason": turn.ending},
            "message": {"role": "assistant", "content": turn.text, "thinking": THOUGHT, **calls},
            **{"prompt_eval_count": SENT, "eval_count": REASONED + WRITTEN},
        }

    def error(self, denial):
        return {"error": denial.message}
