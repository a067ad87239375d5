"""What a skill's words show that it needs, and a target model with the study's tools would lack."""

import re
from pathlib import PurePosixPath

from workbench.domain.spec import StudySpec
from workbench.runners.references import listing
from workbench.runners.workspace import FILE_CHECKS

_ENDING = r"\.(?:py|sh|m?js|ts|rb|ps1|R)\b"
_SCRIPT = re.compile(
    rf"(?:\b(?:python3?|bash|sh|node|ruby|Rscript|[Rr]un|[Ee]xecute) +[`\"]?|(?=\bscripts/))([\w./${{}}-]+{_ENDING})"
)
_AGENT_TOOL = re.compile(
    r"\bmcp__[\w-]+|\b(?:WebSearch|WebFetch|AskUserQuestion|TodoWrite)\b|\b(?:Bash|Grep|Glob|Task|Edit)(?=`? tool\b)"
)
_DOCUMENT = re.compile(r"\.(?:docx|xlsx|pptx|pdf|png|jpe?g)\b")
_MAKES = re.compile(r"(?i)\b(?:creat|sav|writ|produc|generat|export|deliver)\w*\b[^\n]{0,80}")
_RUNS_CODE = re.compile(r"(?i)run|exec|bash|shell|python|command|script")


def unmet_needs(spec: StudySpec) -> list[str]:
    """For a target that is no agent. What an MCP server offers is known only once it runs, so it may meet any need."""
    skill, tools = spec.skill, spec.settings.tools
    if any(tool.mcp for tool in tools):
        return []
    words = "\n".join([skill.body, *(text for path, text in skill.references.items() if path.endswith(".md"))])
    names = [
        tool.name or (tool.python or "").rpartition(":")[2] or getattr(tool.function, "__name__", "") for tool in tools
    ]
    wrapped = {PurePosixPath(tool.python.rpartition(":")[0]).stem for tool in tools if tool.python} | set(names)
    scripts = [path for path in dict.fromkeys(_SCRIPT.findall(words)) if PurePosixPath(path).stem not in wrapped]
    named = [name for name in dict.fromkeys(_AGENT_TOOL.findall(words)) if _plain(name) not in map(_plain, names)]
    checked = [str(criterion.argument) for criterion in spec.criteria.values() if criterion.kind in FILE_CHECKS]
    made = list(
        dict.fromkeys(_DOCUMENT.findall("\n".join([*_MAKES.findall(f"{skill.description}\n{words}"), *checked])))
    )
    lacks = []
    if scripts and not any(map(_RUNS_CODE.search, names)):
        lacks.append(f"The skill runs {listing(scripts)}, but the target cannot run scripts.")
    if named:
        lacks.append(f"The skill uses {listing(named)}, but the target has no such tool.")
    if made and not any(tool.python or tool.function for tool in tools):
        lacks.append(f"The skill seems to make {listing(made)} files, but the target can write only text.")
    return [f"{lack} Give the study a Python tool for that, or an agent as its `runner`." for lack in lacks]


def _plain(name: str) -> str:
    return re.sub(r"[\W_]", "", name.rpartition("__")[2]).lower()
