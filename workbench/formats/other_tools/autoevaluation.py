"""Reads an AutoEvaluation project's config.yaml as a study."""

from pathlib import Path
from typing import Any

from workbench.domain.scalars import is_null, typed
from workbench.formats import values
from workbench.formats.documents import Fields
from workbench.formats.study.skill_file import read_skill
from workbench.user_files.confine import confine

_METRIC_KEYS = ("llm_judge_dimensions", "deterministic_metrics")
# Where each limit goes in a study. AutoEvaluation writes 0 for no limit.
LIMITS = {
    "max_iterations": ("budget", "rounds"),
    "max_hours": ("budget", "hours"),
    "max_cost_usd": ("budget", "usd"),
    "convergence_window": ("stop", "plateau"),
    "max_concurrent": ("concurrency",),
    "replicates_per_prompt": ("repeats",),
}
_MODEL_KEYS = tuple(f"{role}{key}" for role in ("", "judge_") for key in ("provider", "model", "api_key_env"))
_READ = {*_METRIC_KEYS, *LIMITS, *_MODEL_KEYS, "skill_path", "prompts_path", "judge_sees_skill"}
_SCRIPTS = ("tools/eval_deterministic.py", "eval_deterministic.py")
_DIRECTIONS = {"higher_is_better": {}, "lower_is_better": {"negate": True}}


def looks_like_autoevaluation(document: Any) -> bool:
    return isinstance(document, dict) and any(key in document for key in (*_METRIC_KEYS, "prompts_path"))


def as_study(config: Fields, folder: Path, notes: list[str]) -> Fields:
    """The project in a study file's own keys."""
    study = config.adopt({})
    study["skill"] = skill = _find(config, "skill_path", folder, "SKILL.md")
    study["cases"] = _find(config, "prompts_path", folder, "prompts/prompts.json", "prompts.json")
    study["models"] = _models(config)
    study["criteria"] = _criteria(config, folder, skill, notes)
    for key, (*groups, name) in LIMITS.items():
        if not is_null(config.get(key)) and typed(config[key]) != 0:
            holder = study.setdefault(groups[0], config.adopt({}, key)) if groups else study
            holder[name], holder.lines[name] = config[key], config.lines.get(key, 1)
    if unread := [key for key in config if key not in _READ]:
        notes.append(f"{Path(config.file).name}: these keys are not used: {', '.join(unread)}.")
    return study


def _find(config: Fields, key: str, folder: Path, *usual: str) -> Path:
    """The file that a key names. In AutoEvaluation's examples it lies beside the configuration instead."""
    named = values.text_of(config, key)
    names = [named, Path(named).name] if named else list(usual)
    name = next((name for name in names if _is_there(folder, name, config, key)), names[0])
    return values.path_of(config, key, folder, confined=True, name=name)


def _is_there(folder: Path, name: str, config: Fields, key: str) -> bool:
    with values.placed(config, key):
        return confine(folder, name).exists()


def _models(config: Fields) -> dict[str, Any]:
    given = {key: text for key in _MODEL_KEYS if (text := values.text_of(config, key))}
    provider = given.get("provider", "gemini").lower()
    models = {}
    for role, prefix in (("target", ""), ("judge", "judge_")):
        own_provider = given.get(f"{prefix}provider", provider).lower()
        if model := given.get(f"{prefix}model"):
            key = given.get(f"{prefix}api_key_env", given.get("api_key_env") if own_provider == provider else None)
            name = f"{own_provider}/{model.removeprefix(f'{own_provider}/')}"
            models[role] = config.adopt({"model": name, "api_key_env": key}, f"{prefix}model")
        elif f"{prefix}provider" in given and (role == "target" or own_provider != provider):
            raise config.error(
                f"`{prefix}provider` is given without `{prefix}model`. Name the model.", f"{prefix}provider"
            )
    return models


def _criteria(config: Fields, folder: Path, skill: Path, notes: list[str]) -> list[Fields]:
    criteria = []
    for group in _METRIC_KEYS:
        for metric in values.mappings_of(config, group, "{name: quality, weight: 0.3}"):
            values.refuse_unknown(metric, ("name", "weight", "direction", "rubric", "description"), "a metric")
            if not (name := values.text_of(metric, "name")):
                raise metric.error("a metric has no `name`. Give it one.")
            if (direction := values.text_of(metric, "direction") or "higher_is_better") not in _DIRECTIONS:
                raise metric.error(f"`direction` should be {' or '.join(_DIRECTIONS)}.", "direction")
            if typed(metric.get("weight")) == 0:
                notes.append(f"{metric.place()}: `{name}` has no weight, so it is left out.")
                continue
            check = _rubric(metric, name, config, skill) if group == _METRIC_KEYS[0] else _script(name, config, folder)
            criteria.append(
                metric.adopt({"id": name, "weight": metric.get("weight"), **check, **_DIRECTIONS[direction]})
            )
    return criteria


def _rubric(metric: Fields, name: str, config: Fields, skill: Path) -> dict[str, Any]:
    """AutoEvaluation shows its judge the skill for `task_accuracy`. Here that is the original, for every version."""
    rubric = values.text_of(metric, "rubric")
    if rubric and name == "task_accuracy" and typed(config.get("judge_sees_skill")) is not False:
        instructions = read_skill(skill, alone=True).body.strip()
        return {
            "rubric": f"{rubric.strip()}\n\nThe skill's instructions:\n{instructions}",
            "description": rubric.strip(),
        }
    return {"rubric": rubric}


def _script(name: str, config: Fields, folder: Path) -> dict[str, Any]:
    key = "deterministic_metrics"
    for script in _SCRIPTS:
        if _is_there(folder, script, config, key):
            return {"python": script, "metric": name}
    raise config.error(f"`{key}` needs {_SCRIPTS[0]}, which does not exist. Add it.", key)
