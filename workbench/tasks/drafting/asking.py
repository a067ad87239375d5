"""What the requests that draft criteria, cases and diagnoses have in common."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, TypeVar

from workbench.domain.cases import Case
from workbench.domain.samples import Output
from workbench.domain.settings import Settings
from workbench.models import catalogue, prompts
from workbench.models.client import Caller
from workbench.models.messages import Request
from workbench.search.propose.brief import clip

T = TypeVar("T")
TEXT = {"type": "string"}
MOST_BYTES = 60_000  # of rules, and again of samples: a large context is no reason to pay for filling it
LOCAL_REPLY_TOKENS = 2000
_PROMPTS = Path(__file__).with_name("prompts")


def room(settings: Settings) -> int:
    """Bytes for each of the two long parts of a request. At about three bytes a token, a third is left over."""
    return min(catalogue.abilities(settings.models.for_role("proposer")).context, MOST_BYTES)


def prompt(name: str) -> str:
    return str(prompts.read_turns(_PROMPTS / f"{name}.md")[0]["content"])


def list_of(item: Mapping[str, Any], most: int) -> dict[str, Any]:
    return {"type": "array", "items": item, "maxItems": most}


async def ask(
    caller: Caller, system: Sequence[str], parts: Mapping[str, str], schema: Mapping[str, Any], read: Callable[[Any], T]
) -> T:
    """`parts` are the request's sections, by heading."""
    shown = "\n\n".join(f"# {heading}\n\n{text}" for heading, text in parts.items() if text)
    messages = [
        {"role": "system", "content": "\n\n".join(system)},
        {"role": "user", "content": f"{shown}\n\nReply with JSON only, in this form: {_outline(schema)}"},
    ]
    local = caller.client.model("proposer").abilities.local
    defaults = {"max_tokens": LOCAL_REPLY_TOKENS} if local else {}
    return await caller.ask_json("proposer", Request(messages, schema, defaults=defaults), read)


async def ask_line(caller: Caller, name: str, request: str, *, seed: int = 0, temperature: float = 0.2) -> str:
    """One line from a small model, or nothing if it ran on."""
    line = await prompts.ask_line(
        caller, _PROMPTS / f"{name}.md", request, tokens=60, temperature=temperature, seed=seed
    )
    return line.removeprefix('"').removesuffix('"')


def show_samples(samples: Sequence[tuple[Case, Output]], size: int) -> str:
    each = size // max(len(samples), 1)
    blocks = []
    for case, output in samples:
        parts = {
            "input": clip(case.prompt, each // 4),
            "expected": clip(case.expected or "", each // 8),
            "tools-called": clip(", ".join(step.tool for step in output.trace), each // 16),
            "files-written": clip(", ".join(output.files), each // 16),
            "output": clip(output.text, each // 2) or "(empty)",
        }
        blocks.append("\n".join(f"<{name}>\n{text}\n</{name}>" for name, text in parts.items() if text))
    return "\n\n".join(blocks)


def one_line(text: str, size: int = 160) -> str:
    return clip(" ".join(text.split()), size)


def _outline(schema: Mapping[str, Any]) -> str:
    """For providers that ignore a schema."""
    if schema["type"] == "object":
        return "{" + ", ".join(f'"{key}": {_outline(field)}' for key, field in schema["properties"].items()) + "}"
    if schema["type"] == "array":
        return f"[{_outline(schema['items'])}]"
    return {"string": '"..."', "integer": "0", "boolean": "false"}[schema["type"]]
