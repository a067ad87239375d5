"""Reads what a comparison's side names: a skill's path, `git:REF` or `model:NAME`."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from workbench.domain.errors import StudyError
from workbench.domain.settings import ModelSettings
from workbench.domain.skill import Skill
from workbench.domain.spec import StudySpec
from workbench.domain.variables import placeholders
from workbench.engine.plan import Plan
from workbench.formats import values
from workbench.formats.documents import Fields, parse_yaml
from workbench.formats.files import visible_files
from workbench.formats.other_tools.promptfoo_prompts import first_prompt
from workbench.formats.reads import study_files
from workbench.formats.study.settings import model_named, read_settings
from workbench.formats.study.skill_file import read_skill, skill_file
from workbench.runners.choose import choose_runner
from workbench.runners.runner import Runner
from workbench.store.git import Repository

_HELD = {"temperature", "max_tokens", "tool_calling"}  # of the study's target, unless a side sets its own
CHECKOUTS = ".checkouts"  # in the runs folder
Named = str | Path | Mapping[str, Any] | Callable[..., Any]  # the last two are models, as `models` takes them


@dataclass(frozen=True)
class SidePlan(Plan):
    label: str = ""

    @property
    def problems(self) -> list[str]:
        """A version that lacks a reference file just fails the criteria that name it."""
        excused = Runner(self.spec).problems
        return [problem for problem in super().problems if problem not in excused]


def plan_sides(study: Plan, *named: Named) -> list[SidePlan]:
    """Each is the study with another skill or another target."""
    sides = [_read_side(study, side) for side in named]
    wanted = [name for _, spec in sides for name in placeholders(spec.skill.body)]
    cases = []
    for case in study.spec.cases:  # another version may have variables that the study's own does not
        offered = {"input": case.input, **case.variables}
        cases.append(
            replace(case, skill_values={n: offered[n] for n in wanted if n in offered} | {**case.skill_values})
        )
    specs = [(label, replace(spec, cases=tuple(cases))) for label, spec in sides]
    return [SidePlan(spec, choose_runner(spec), study.runs_dir, study.begun, label=label) for label, spec in specs]


def _read_side(study: Plan, named: Named) -> tuple[str, StudySpec]:
    spec, own = study.spec, study.spec.skill
    if not isinstance(named, str | Path):
        return _with_target(spec, named)
    label = str(named)
    if label.startswith("model:"):
        model = label.removeprefix("model:").strip()
        return _with_target(spec, parse_yaml(model, "The arguments") if model.startswith("{") else model_named(model))
    if label.startswith("git:"):
        unit = own.folder or own.path
        path = Repository.around(unit).check_out(label.removeprefix("git:"), unit, study.runs_dir / CHECKOUTS)
    elif label and (found := list(filter(values.exists, (Path(label).expanduser(), spec.folder / label)))):
        path = found[0]
    else:
        raise StudyError(f"`{label}` is no file or folder. Name a skill's path, `git:REF` or `model:NAME`.")
    skill = own if skill_file(path) == own.path else _other_version(spec, path, alone=label.startswith("git:"))
    return label, replace(spec, skill=skill, files=(*spec.files, skill.path))


def _other_version(spec: StudySpec, path: Path, *, alone: bool) -> Skill:
    """What the study keeps from its own skill's model, such as cases and their answers, is kept from this one's."""
    own, inputs = spec.skill, set(study_files(spec))
    skill = read_skill(path, alone=True)
    if own.folder or not alone:
        withheld = {spec.path}
        for file in visible_files(own.folder) if own.folder else ():
            name = file.relative_to(own.path.parent).as_posix()
            if name not in own.references and (file.resolve() in inputs or name not in skill.body):
                withheld.add(skill.path.parent / name)
        skill = read_skill(path, withheld=withheld - {skill.path})
    return replace(first_prompt(skill) if own.tail else skill, name=own.name)


def _with_target(spec: StudySpec, model: Any) -> tuple[str, StudySpec]:
    """The judge stays the study's, even where that is its target, or each model would mark its own work."""
    if spec.settings.runner:
        raise StudyError("This study's `runner` takes the target model's place, so it has no models to compare.")
    models = spec.settings.models
    target: ModelSettings = models.target
    if model != target.model:
        study = Fields({"models": {"target": target.model_dump()}}, spec.path)
        target = read_settings(study, Fields({"models": {"target": model}}, "The arguments"), spec.folder).models.target
        held = {key: getattr(models.target, key) for key in _HELD - target.model_fields_set}
        target = target if target.preset else target.model_copy(update=held)
    models = models.model_copy(update={"target": target, "judge": models.for_role("judge")})
    return f"model:{target.model}", replace(spec, settings=spec.settings.model_copy(update={"models": models}))
