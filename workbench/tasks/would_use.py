"""What a run of a study would execute and reach, for someone to read before they run it."""

import os
import shlex
from collections.abc import Iterable, Sequence
from pathlib import Path
from urllib.parse import urlsplit

from workbench.domain.check_result import WouldUse
from workbench.domain.settings import ModelSettings, Role
from workbench.domain.spec import StudySpec
from workbench.formats.reads import commands, python_files, study_files
from workbench.models import catalogue
from workbench.models.agents.source import PRESETS
from workbench.models.secrets import shown_name


def would_use(spec: StudySpec, roles: Sequence[Role]) -> WouldUse:
    settings, folder = spec.settings, spec.folder.resolve()
    models = [settings.models.for_role(role) for role in roles]
    local = [model for model in models if catalogue.abilities(model).local]
    remote = [
        model for model in models if not (model.is_function or model.is_handoff or model.preset or model in local)
    ]
    addresses = [_address(model) for model in remote]
    if any(model.model.startswith("embedded") for model in local):
        addresses.append("Hugging Face, unless the embedded model is already downloaded")
    addresses += [_without_keys(tool.url) for tool in settings.tools if tool.url]
    agents = [settings.agent] if settings.agent else []
    presets = [PRESETS[each.preset] for each in agents if each.preset]
    answering = [PRESETS[model.preset] for model in models if model.preset]
    variables = [
        *map(key_variable, remote),
        *(name for tool in settings.tools for name in (tool.api_key_env, *tool.env)),
        *(name for agent in agents for name in agent.env),
        *(name for preset in (*presets, *answering) for name in preset.keys),
    ]
    unspelt = answering if any(agent.command for agent in agents) else [*presets, *answering]
    programs = [*map(shlex.join, commands(spec)), *(preset.program for preset in unspelt)]
    return WouldUse(
        programs=_once(programs),
        python_files=_once(_from(folder, file) for file in python_files(spec)),
        addresses=_once(addresses),
        key_variables=_once(shown_name(name) for name in variables if name),
        outside_files=_once(str(file) for file in study_files(spec) if not file.is_relative_to(folder)),
    )


def _once(names: Iterable[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(names))


def key_variable(model: ModelSettings) -> str | None:
    """That holds the model's key, if it needs one."""
    provider = catalogue.provider_name(model).upper()
    if model.is_function or model.is_handoff or model.preset or catalogue.abilities(model).local:
        return None
    return model.api_key_env or (f"{provider}_API_KEY" if provider and not model.api_base else None)


def _address(model: ModelSettings) -> str:
    """litellm lets the environment move a provider's address."""
    provider = catalogue.provider_name(model)
    moved = (os.environ.get(f"{provider.upper()}_{ending}") for ending in ("BASE_URL", "API_BASE"))
    address = model.api_base or next(filter(None, moved), None)
    return _without_keys(address) if address else f"the API of {provider or model.model}"


def _without_keys(address: str) -> str:
    url = urlsplit(address)
    return f"{url.scheme}://{url.netloc.rpartition('@')[2]}{url.path}"


def _from(folder: Path, file: Path) -> str:
    return file.relative_to(folder).as_posix() if file.is_relative_to(folder) else str(file)
