"""Reads batch.yaml."""

import json
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field, NonNegativeInt, PositiveFloat, PositiveInt, TypeAdapter, ValidationError

from workbench.batch.order import literal
from workbench.domain.errors import StudyError
from workbench.domain.redaction import redact
from workbench.domain.scalars import complaint, is_null, suggestion, typed
from workbench.domain.settings import Settings
from workbench.formats import values
from workbench.formats.documents import Fields, read_document
from workbench.formats.files import bundled
from workbench.formats.load import CONTENT_KEYS
from workbench.models.secrets import Secrets

KEYS = ("studies", "models", "seeds", "notebooks", "parameters", "budget", "concurrency", "jobs", "carry_over")
BUILT_IN = {"baseline": "02_baseline.ipynb", "improve": "03_improve.ipynb"}
DEFAULT_JOBS = 4
_SET_BY_THE_BATCH = {
    "study": "`studies`",
    "model": "`models`",
    "seed": "`seeds`",
    "name": "--name",
    "runs_dir": "--runs-dir",
}
_FILE_KEYS = ("skill", "cases", "criteria", "judge_instructions", "triggers")
_SECRET_NAME = re.compile(r"(^|[_-])(api_?key|(access|auth|api)_token|secret|password|credentials?|headers?)$", re.I)


@dataclass(frozen=True)
class Notebook:
    path: Path
    parameters: frozenset[str]

    @property
    def task(self) -> str:
        """The bundled notebooks, and copies of them, go by what they do."""
        return next((task for task, name in BUILT_IN.items() if name == self.path.name), self.path.stem)


@dataclass(frozen=True)
class BatchFile:
    fields: Fields  # to give errors their place
    path: Path
    studies: dict[str, Path]  # by the name as written
    models: list[Any]  # None leaves each study's own, as it does among the seeds
    seeds: list[int | None]
    notebooks: list[Notebook]
    parameters: dict[str, list[Any]]
    budget: dict[str, float]
    concurrency: int | dict[str, int] | None
    jobs: int
    carry_over: bool


def read_batch(path: Path) -> BatchFile:
    path = (path / "batch.yaml" if path.is_dir() else path).resolve()
    fields, folder = read_document(path), path.parent
    if not isinstance(fields, Fields):
        raise StudyError(f"{path} should hold keys and values, such as `studies: [my-study]`.")
    values.refuse_unknown(fields, KEYS, "the batch")
    studies = {
        name: values.path_of(fields, "studies", folder, name=name) for name in values.texts_of(fields, "studies")
    }
    if not studies:
        raise fields.error("no study is named. List their folders under `studies`.", "studies")
    for key in ("models", "parameters"):
        _refuse_secrets(fields, key, folder)
    notebooks = [_notebook(fields, name, folder) for name in values.texts_of(fields, "notebooks") or ["improve"]]
    budget = values.mapping_of(fields, "budget")
    values.refuse_unknown(budget, ("calls", "usd"), "the batch's budget")
    limits = {"calls": _read(budget, "calls", PositiveInt), "usd": _read(budget, "usd", _Dollars)}
    by_provider = isinstance(fields.get("concurrency"), Mapping)
    return BatchFile(
        fields=fields,
        path=path,
        studies=studies,
        models=[_located(model, folder) for model in typed(values.list_of(fields, "models"))] or [None],
        seeds=_read(fields, "seeds", list[NonNegativeInt], values.list_of(fields, "seeds")) or [None],
        notebooks=notebooks,
        parameters=_parameters(values.mapping_of(fields, "parameters"), notebooks, folder),
        budget={unit: limit for unit, limit in limits.items() if limit},
        concurrency=_read(fields, "concurrency", dict[str, _AtOnce] if by_provider else _AtOnce),
        jobs=_read(fields, "jobs", PositiveInt) or DEFAULT_JOBS,
        carry_over=_read(fields, "carry_over", bool) is not False,
    )


_Dollars = Annotated[PositiveFloat, Field(allow_inf_nan=False)]
_AtOnce = Annotated[int, Settings.model_fields["concurrency"]]


def _read(fields: Fields, key: str, kind: Any, value: Any = None) -> Any:
    value = fields.get(key) if value is None else value
    try:
        return None if is_null(value) else TypeAdapter(kind).validate_python(typed(value))
    except ValidationError as error:
        raise fields.error(f"`{key}` is wrong: {complaint(error)}.", key) from None


def _notebook(fields: Fields, name: str, folder: Path) -> Notebook:
    from papermill import inspect_notebook

    if name in BUILT_IN:
        path = bundled("notebooks", "notebooks") / BUILT_IN[name]
    elif name.endswith(".ipynb"):
        path = values.path_of(fields, "notebooks", folder, name=name)
    else:
        raise fields.error(
            f"`{name}` is no notebook. {suggestion(name, BUILT_IN)} Or name an .ipynb file.", "notebooks"
        )
    try:
        declared = frozenset(inspect_notebook(literal(path)))
    except Exception as error:  # papermill passes on whatever reading the file raises
        raise fields.error(f"{path} cannot be read as a notebook: {error}", "notebooks") from None
    needed = ["study", "runs_dir", "name", *(key for key in ("model", "seed") if values.list_of(fields, f"{key}s"))]
    if missing := [key for key in needed if key not in declared]:
        raise fields.error(f"{path.name} needs `{missing[0]} = None` in its cell tagged `parameters`.", "notebooks")
    return Notebook(path, declared)


def _parameters(given: Fields, notebooks: list[Notebook], folder: Path) -> dict[str, list[Any]]:
    known = set().union(*(notebook.parameters for notebook in notebooks))
    if "settings" in known:
        known |= {*CONTENT_KEYS, *Settings.model_fields}
    for key in given.keys() & _SET_BY_THE_BATCH.keys():
        raise given.error(f"`{key}` cannot be among the parameters. Use {_SET_BY_THE_BATCH[key]}.", key)
    if "settings" in given:
        raise given.error("put the keys of study.yaml directly under `parameters`, with no `settings`.", "settings")
    values.refuse_unknown(given, sorted(known - {*_SET_BY_THE_BATCH, "settings"}), "`parameters`")

    def located(key: str, value: Any) -> Any:
        if key in _FILE_KEYS and isinstance(value, str):
            return str(values.path_of(given, key, folder, name=value))
        if key == "models" and isinstance(value, dict):
            return {role: _located(model, folder) for role, model in value.items()}
        return value

    return {key: [located(key, value) for value in typed(values.list_of(given, key))] or [None] for key in given}


def _located(model: Any, folder: Path) -> Any:
    """A model's file is looked for beside the batch file, and otherwise in each study."""
    if isinstance(model, str) and model.lower().endswith(".gguf") and values.exists(folder / model):
        return str(folder / model)
    if isinstance(model, dict) and isinstance(reference := model.get("python"), str):
        if values.exists(folder / reference.rpartition(":")[0]):
            return {"model": f"python/{reference}", **model, "python": str(folder / reference)}
    elif isinstance(model, dict) and "model" in model:
        return {**model, "model": _located(model["model"], folder)}
    return model


def _refuse_secrets(fields: Fields, key: str, folder: Path) -> None:
    """papermill stores every parameter in the notebook that it writes."""
    text = json.dumps(typed(fields.get(key)), ensure_ascii=False)
    Secrets(folder)  # which makes this folder's keys known to `redact`
    if any(_looks_secret(fields.get(key))) or redact(text) != text:
        raise fields.error(
            f"`{key}` seems to hold a key, which would be stored in every notebook. Put the key in the environment "
            "and its variable's name in `api_key_env`, or name this model in study.yaml.",
            key,
        )


def _looks_secret(value: Any) -> Iterator[bool]:
    if isinstance(value, Mapping):
        yield from (bool(_SECRET_NAME.search(name)) for name in value)
        yield bool(re.search("[@?]", str(value.get("api_base"))))
        variable = str(value.get("api_key_env"))
        yield len(variable) >= 20 and not variable.isupper()
    if isinstance(value, Mapping | list):
        for item in value.values() if isinstance(value, Mapping) else value:
            yield from _looks_secret(item)
