"""Which files a study reads, when it loads and when it runs."""

import os
from itertools import chain
from pathlib import Path

from workbench.domain.cases import criteria_of
from workbench.domain.settings import ROLES
from workbench.domain.spec import StudySpec
from workbench.user_files.functions import with_imports


def study_files(spec: StudySpec) -> list[Path]:
    """Every file that is known to be read, with links resolved. What the study's own code opens is not known."""
    settings = spec.settings
    names = [".env", *(settings.models.for_role(role).model for role in ROLES)]  # a model may be a .gguf file
    names += [tool.table for tool in settings.tools if tool.table]
    names += [argument for command in commands(spec) for argument in command]
    rivals = [spec.folder / Path(rival.path).expanduser() for rival in settings.rivals if rival.path]
    skills = (file for rival in rivals for file in (rival, *rival.glob("*.md"), *rival.glob("*/SKILL.md")))
    return _existing(
        [spec.path, *spec.files, *spec.logs, *python_files(spec), *skills, *(spec.folder / name for name in names)]
    )


def python_files(spec: StudySpec) -> list[Path]:
    """Those of criteria, models, tools and commands, and the files beside them that they import."""
    settings = spec.settings
    models = (settings.models.for_role(role) for role in ROLES)
    names = {c.argument for c in chain(spec.shared, criteria_of(spec.cases)) if c.kind == "python"}
    names |= {part.python for part in (*models, *settings.tools) if part.python}  # type: ignore[attr-defined]
    names = {name.rpartition(":")[0] if ".py:" in name else name for name in names}
    names |= {argument for command in commands(spec) for argument in command if argument.endswith(".py")}
    return _existing(with_imports(_existing([spec.folder / name for name in names])))


def commands(spec: StudySpec) -> list[tuple[str, ...]]:
    """Those that the study spells out, of its MCP servers and its agent."""
    servers = [tool.mcp for tool in spec.settings.tools if tool.mcp and not tool.url]
    agent = spec.settings.runner
    return [*servers, *([agent.command] if agent and agent.command else [])]


def _existing(paths: list[Path]) -> list[Path]:
    """A command's argument may be any text, which `Path.is_file` would raise for."""
    return sorted({path.resolve() for path in set(paths) if os.path.isfile(path)})  # noqa: PTH113
