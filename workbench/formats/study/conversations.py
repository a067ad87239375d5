"""Reads the turns of a conversation, as people type them and as chat logs hold them."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from workbench.formats import values
from workbench.formats.documents import Fields

_ROLES = {
    **dict.fromkeys(("user", "human", "prompt", "input"), "user"),
    **dict.fromkeys(("assistant", "ai"), "assistant"),
}


def read_turns(items: Sequence[Any], case: Fields, notes: list[str]) -> list[dict[str, str]]:
    """Text alone is the user's; `{user: ...}` and `{role: ..., content: ...}` say whose it is."""
    turns = []
    for item in items:
        said = {str(key).lower(): value for key, value in item.items()} if isinstance(item, Mapping) else {"user": item}
        if "role" in said:
            spoken = [(str(said.pop("role")).lower(), said.pop("content", None))]
        else:
            spoken = [(key, said.pop(key)) for key in list(said) if key in (*_ROLES, "system")]
        if not spoken:
            cure = "Write it as `user: text` or `assistant: text`, and put text that holds a colon in quotes."
            raise case.error(
                f"a turn does not say whose it is. Its keys are {values.keys_found(said)}. {cure}", "input"
            )
        turns += [_turn(role, content, case) for role, content in spoken]
        if said:
            notes.append(f"{Path(case.file).name}: these keys of a turn are not used: {', '.join(said)}.")
    return turns


def _turn(role: str, content: Any, case: Fields) -> dict[str, str]:
    if role not in _ROLES:
        cure = "The skill is the system prompt, so remove" if role == "system" else "Remove"
        raise case.error(f"a turn is the user's or the assistant's, not `{role}`. {cure} that turn.", "input")
    if isinstance(content, list) and all(isinstance(part, Mapping) and "text" in part for part in content):
        content = "\n\n".join(values.as_text(part["text"], case, "input") for part in content) or None
    if content is None:
        raise case.error(f"a turn of the {_ROLES[role]}'s has no text. Add it, or remove the turn.", "input")
    return {"role": _ROLES[role], "content": values.as_text(content, case, "input")}
