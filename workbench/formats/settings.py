"""Reads a study's models, budget and other settings."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, get_args

from pydantic import BaseModel, ValidationError

from workbench.domain.scalars import complaint, is_null, settle, suggestion
from workbench.domain.settings import ROLES, Models, Settings
from workbench.formats import values
from workbench.formats.documents import Fields
from workbench.user_code import load_function


def read_settings(study: Fields, given: Fields, folder: Path) -> Settings:
    """The study's settings, with those `given` in their place. Models are replaced role by role."""
    chosen = {key: source[key] for source in (study, given) for key in Settings.model_fields if key in source}
    chosen["models"] = {**_roles(study), **_roles(given)}
    try:
        settings: Settings = settle(Settings.model_validate(_without_nulls(chosen)))
    except ValidationError as error:
        location = error.errors()[0]["loc"]
        by_hand = location[1] in _roles(given) if location[:1] == ("models",) else location and location[0] in given
        raise _explain(error, given if by_hand else study) from None
    models: dict[str, Any] = {}
    for role in ROLES:
        if model := getattr(settings.models, role):
            source = given if role in _roles(given) else study
            if model.python:
                with values.placed(source, "models"):
                    load_function(model.python, folder)
            elif model.model.lower().endswith(".gguf") and not model.api_base and not model.model.startswith("hf"):
                base = Path.cwd() if source is given and Path(model.model).is_file() else folder
                path = values.path_of(source, "models", base, name=model.model)
                models[role] = model.model_copy(update={"model": str(path.resolve())})
    return settings.model_copy(update={"models": settings.models.model_copy(update=models)})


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
