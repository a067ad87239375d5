"""Asks the proposer for edits."""

import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from workbench.criteria.judge import object_schema
from workbench.domain.digest import digest
from workbench.domain.edits import Edit
from workbench.domain.skill import DESCRIPTION, MAIN
from workbench.models.catalogue import Abilities
from workbench.models.client import Caller
from workbench.models.messages import Request
from workbench.search.propose.brief import Brief
from workbench.search.propose.description import description_prompt, small_description_edits
from workbench.search.propose.prompt import Prompt, build_prompt, reply_tokens
from workbench.search.propose.tiny import propose_small

__all__ = ["Brief", "propose"]


async def propose(brief: Brief, caller: Caller) -> list[Edit]:
    """Edits that are not yet checked, each knowing which cases its proposer saw. May raise CallFailed."""
    model = caller.client.model("proposer").abilities
    if model.follows_long_prompts:
        return await _ask(brief, caller, model)
    small = small_description_edits if brief.part == DESCRIPTION else propose_small
    return [replace(edit, part=brief.editable[0]) for edit in await small(brief, caller)]  # it only adds text


async def _ask(brief: Brief, caller: Caller, model: Abilities) -> list[Edit]:
    lay_out = description_prompt if brief.part == DESCRIPTION else build_prompt
    prompt = lay_out(brief, model.context)
    defaults = {"max_tokens": reply_tokens(brief, model.context)} if model.local else {}
    request = Request(prompt.messages, _schema(brief), defaults=defaults)
    return await caller.ask_json("proposer", request, lambda reply: _read(reply, brief, prompt))


def _schema(brief: Brief) -> dict[str, Any]:
    """Models write fields in this order, so causes come before cures."""
    text = {"type": "string"}
    criterion = {**text, "enum": list(brief.criteria)}
    reach = {"general": {"type": "boolean"}, "cures": {"type": "array", "items": {"type": "integer"}}}
    file = {"file": text} if brief.skill.references and brief.part == MAIN else {}
    edit = object_schema({"criterion": criterion, "hypothesis": text, **reach, **file, "find": text, "replace": text})
    edits = {"type": "array", "items": edit, "maxItems": brief.most}
    return object_schema({"causes": {"type": "array", "items": text}, "edits": edits})


def _read(reply: Any, brief: Brief, prompt: Prompt) -> list[Edit]:
    """One malformed edit does not waste the others in its reply."""
    listed = reply["edits"]
    if not isinstance(listed, list):
        raise ValueError("`edits` is not a list")
    usable = [edit for edit in listed if isinstance(edit, Mapping) and isinstance(edit.get("replace"), str)]
    if listed and not usable:
        raise ValueError("no edit has the text `replace`")
    written_together, parts = digest(prompt.messages, usable), brief.skill.parts
    return [
        Edit(
            find=as_written(str(edit.get("find") or ""), parts.get(part, "")),
            replace=edit["replace"].replace("\r\n", "\n"),
            criterion=edit["criterion"] if edit.get("criterion") in list(brief.criteria) else brief.criteria[0],
            hypothesis=str(edit.get("hypothesis") or ""),
            seen=prompt.seen,
            cures=_cases_numbered(edit.get("cures"), prompt),
            general=edit.get("general") is True,
            reply=written_together,
            part=part,
        )
        for edit in usable[: brief.most]
        for part in [_part_meant(str(edit.get("file") or "").strip(), str(edit.get("find") or ""), brief)]
    ]


def _part_meant(file: str, find: str, brief: Brief) -> str:
    """The file that an edit names, perhaps by only the end of its path, or else the one that holds its text."""
    if brief.part == DESCRIPTION:
        return DESCRIPTION
    if file:
        return brief.skill.part_named(file)
    holders = [name for name, text in brief.skill.references.items() if as_written(find, text) in text]
    return holders[0] if len(holders) == 1 and as_written(find, brief.text) not in brief.text else MAIN


def _cases_numbered(numbers: Any, prompt: Prompt) -> tuple[str, ...]:
    """A number that no failing sample has is ignored."""
    named = set(map(str, numbers)) if isinstance(numbers, list) else set()
    return tuple(sorted(case for number, case in enumerate(prompt.failing, 1) if str(number) in named))


def as_written(find: str, body: str) -> str:
    """The skill's own text for a quotation whose line breaks or quotation marks the model has tidied."""
    if not find.strip():
        return ""
    if find in body:
        return find
    pattern = r"\s+".join(re.sub("['‘’\"“”]", "['‘’\"“”]", re.escape(word)) for word in find.split())
    matches = re.findall(pattern, body)
    return str(matches[0]) if len(matches) == 1 else find
