"""Turns a study into one whose cases are its trigger queries, and whose search edits the description."""

import re
from dataclasses import replace
from pathlib import Path

from workbench.criteria.build import slug
from workbench.domain.cases import Case, Criterion, TriggerQuery
from workbench.domain.description import LONGEST_DESCRIPTION, one_line
from workbench.domain.digest import digest
from workbench.domain.errors import StudyError
from workbench.domain.skill import DESCRIPTION, Skill
from workbench.domain.spec import StudySpec
from workbench.formats.documents import read_document
from workbench.formats.study.skill_file import find_file, read_skill
from workbench.runners.trigger import NO_SKILL

SHOULD, SHOULD_NOT = "triggers", "stays-out"  # the ids of the two criteria


def trigger_spec(spec: StudySpec) -> StudySpec:
    skill = spec.skill
    if not skill.description:
        raise StudyError(
            f"{skill.path} has no description, which is all that an agent picks a skill by. "
            "Start the file with front matter: a line of ---, `name:`, `description:`, and another line of ---."
        )
    if not any(query.should_trigger for query in spec.trigger_queries):
        raise StudyError(
            f"{spec.path} has no query that should trigger the skill. List some under `triggers`, "
            "or draft them with `workbench triggers STUDY --draft`."
        )
    description = one_line(skill.description)
    rivals = "\n".join(f"- {name}: {text}" for name, text in read_rivals(spec).items())
    background = {"The skill's instructions": skill.body, "The competing skills": rivals}
    described = replace(skill, description=description, references={})  # an agent picks without reading them
    limits = {"tools": (), "runner": None, "max_growth": LONGEST_DESCRIPTION - len(description)}
    cases = tuple(_case(query, skill.name) for query in spec.trigger_queries)
    settings = spec.settings.model_copy(update=limits)
    return StudySpec(
        spec.path, spec.folder, described, cases, settings, notes=spec.notes, part=DESCRIPTION, background=background
    )


def should_trigger(case: Case) -> bool:
    return case.criteria[0].id == SHOULD


def read_rivals(spec: StudySpec) -> dict[str, str]:
    """Each description by name. The skill itself and its saved versions are no rivals."""
    rivals = {} if spec.settings.rivals else dict(read_document(Path(__file__).with_name("rivals.yaml")))
    for rival in spec.settings.rivals:
        found = _skills_at(spec.folder / Path(rival.path).expanduser()) if rival.path else [rival]
        described = {each.name: each.description for each in found if each.description}
        if not described:
            raise StudyError(f"The rival {rival.path} has no skill with a description. Correct it under `rivals`.")
        rivals |= described
    own = re.compile(rf"{re.escape(spec.skill.name)}(-v\d+)?|{NO_SKILL}", re.IGNORECASE)
    return {one_line(name): one_line(text) for name, text in sorted(rivals.items()) if not own.fullmatch(name)}


def _skills_at(path: Path) -> list[Skill]:
    if not path.is_dir() or find_file(path, "SKILL.md"):
        return [read_skill(path, alone=True)]
    entries = sorted(path.iterdir())
    skills = (e for e in entries if find_file(e, "SKILL.md") or (e.is_file() and e.suffix.lower() == ".md"))
    return [read_skill(entry, alone=True) for entry in skills]


def _case(query: TriggerQuery, name: str) -> Case:
    if query.should_trigger:
        criterion = Criterion(SHOULD, "equals", name, description=f"The agent picks {name} for a query meant for it")
    else:
        wording = f"The agent does not pick {name} for a query meant for something else"
        criterion = Criterion(SHOULD_NOT, "equals", name, options={"negate": True}, description=wording)
    mark = f"-{digest(query.query)[:4]}"  # since two queries may differ only in letter case
    return Case(slug(query.query).removesuffix(mark) + mark, query.query, (criterion,), tags=(criterion.id,))
