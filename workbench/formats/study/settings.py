"""Reads a study's models, budget and other settings."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, get_args

from pydantic import BaseModel, ValidationError

from workbench.domain.scalars import complaint, is_null, settle, suggestion
from workbench.domain.settings import ROLES, Models, Settings
from workbench.domain.tools import AGENTS
from workbench.formats import values
from workbench.formats.documents import Fields
from workbench.models.local.embedded import is_embedded
from workbench.user_files.functions import read_function

_CONNECTION_PARAMS = ("api_version", "extra_headers")


def read_settings(study: Fields, given: Fields, folder: Path) -> Settings:
    """The study's settings, with those `given` in their place: models role by role, and the budget limit by limit."""
    chosen = {key: source[key] for source in (study, given) for key in Settings.model_fields if key in source}
    own, named = _roles(study), _roles(given)
    chosen["models"] = own | {
        role: _at_same_address(model, own.get(role) or own.get("target"), given) for role, model in named.items()
    }
    merged = {"models": named}
    if isinstance(limits := _as_given(given.get("budget")), Mapping) and isinstance(study.get("budget"), Mapping):
        chosen["budget"], merged["budget"] = {**study["budget"], **limits}, dict(limits)
    try:
        settings: Settings = settle(Settings.model_validate(_without_nulls(chosen)))
    except ValidationError as error:
        key, inner, *_ = *error.errors()[0]["loc"], "", ""
        by_hand = inner in merged[key] if key in merged else key in given
        raise _explain(error, given if by_hand else study) from None
    models: dict[str, Any] = {}
    for role in ROLES:
        if model := getattr(settings.models, role):
            source = given if role in named else study
            if model.python:
                with values.placed(source, "models"):
                    read_function(model.python, folder)
            elif model.model.lower().endswith(".gguf") and not model.api_base and not model.model.startswith("hf"):
                base = Path.cwd() if source is given and Path(model.model).is_file() else folder
                path = values.path_of(source, "models", base, name=model.model)
                models[role] = model.model_copy(update={"model": str(path.resolve())})
    return settings.model_copy(update={"models": settings.models.model_copy(update=models)})


def _at_same_address(model: Any, replaced: Any, given: Fields) -> Any:
    """A model named with no address is served where the one that it replaces is. Only `api_base: null` leaves it."""
    new = {"model": model} if isinstance(model, str) else _as_given(model)
    if not isinstance(replaced, Mapping) or not (old := _without_nulls(replaced)).get("api_base"):
        return model
    if not isinstance(new, Mapping) or "api_base" in new or new.get("python") or new.get("function"):
        return model
    if not isinstance(name := new.get("model"), str) or is_embedded(name):
        return model
    if name == "handoff" or name.partition("/")[0] in AGENTS:
        return model
    providers = {text.partition("/")[0] if "/" in text else "openai" for text in (name, str(old.get("model")))}
    if len(providers) > 1 or new.get("api_key_env") not in (None, old.get("api_key_env")):
        raise given.error(
            f"the study's model has an `api_base`, so say where {name} is served. Give it an `api_base` "
            "(--api-base URL), or `api_base: null` (--api-base none) to send the cases to its provider."
        )
    kept = {key: old[key] for key in ("api_base", "api_key_env") if key in old}
    params = {key: old["params"][key] for key in _CONNECTION_PARAMS if key in old.get("params", ())}
    own_params = new.get("params") or {}
    return {**new, **kept, "params": {**params, **own_params} if isinstance(own_params, Mapping) else own_params}


def _as_given(value: Any) -> Any:
    """A settings object as the keys that it was made with."""
    return {key: getattr(value, key) for key in value.model_fields_set} if isinstance(value, BaseModel) else value


def _roles(source: Fields) -> dict[str, Any]:
    """One model alone is the target."""
    models = source.get("models")
    if isinstance(models, Models):
        return {role: getattr(models, role) for role in models.model_fields_set}
    if isinstance(models, list):
        raise source.error("`models` should name roles, such as {target: openai/gpt-5.4-mini}.", "models")
    if not isinstance(models, Mapping):
        return {} if is_null(models) else {"target": models}
    return {role: model for role, model in models.items() if not is_null(model)}


def _without_nulls(value: Any) -> Any:
    """A key with no value takes its default. Lists and `params` hold the user's data, so they stay as given."""
    if not isinstance(value, Mapping):
        return value
    return {key: item if key == "params" else _without_nulls(item) for key, item in value.items() if not is_null(item)}


def _explain(error: ValidationError, source: Fields) -> Exception:
    first = error.errors()[0]
    holder, key, value, names = source, None, source, list[str]()
    for step in first["loc"]:
        if isinstance(value, Mapping) and step in value:
            holder, key = holder.adopt(value, key), str(step)
            value, names = value[key], [*names, key]
        elif isinstance(value, list) and isinstance(step, int):
            value = value[step]
    if first["type"] == "extra_forbidden":
        cure = suggestion(key, _known_keys(Settings, first["loc"][:-1]))
        if key == "api_key":
            cure = "Put the key in .env, and its variable's name in `api_key_env`."
        return holder.error(f"unknown key `{key}` in `{'.'.join(names[:-1])}`. {cure}", key)
    problem = complaint(error)
    if first["type"] == "model_type":
        problem = f"it should hold keys and values, from: {', '.join(_known_keys(Settings, first['loc']))}"
    return holder.error(f"`{'.'.join(names) or 'settings'}` is wrong: {problem}.", key)


def _known_keys(annotation: Any, location: tuple[Any, ...]) -> list[str]:
    if not (isinstance(annotation, type) and issubclass(annotation, BaseModel)):
        return list(dict.fromkeys(key for inner in get_args(annotation) for key in _known_keys(inner, location)))
    for index, step in enumerate(location):
        if step in annotation.model_fields:
            return _known_keys(annotation.model_fields[step].annotation, location[index + 1 :])
    return [info.alias or name for name, info in annotation.model_fields.items() if not info.exclude]


def model_named(name: str) -> str | dict[str, str]:
    """As a command gives it. A function's file is tried from the working folder first, and then from the study's."""
    file, _, function = name.rpartition(":")
    if not file.endswith(".py"):
        return name
    return {"python": f"{Path(file).absolute()}:{function}" if Path(file).is_file() else name}
