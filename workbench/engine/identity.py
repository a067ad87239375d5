"""What a run's samples depend on, so that samples of different things are never mixed."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from workbench.domain.cases import Case, criteria_of, shared_criteria
from workbench.domain.digest import digest, digest_of_list
from workbench.domain.events import Fingerprint
from workbench.domain.settings import ROLES
from workbench.domain.spec import StudySpec
from workbench.runners.runner import Runner
from workbench.user_files.functions import source_digest

_NAMES = {
    "skill": "the skill",
    "references": "the skill's reference files",
    "cases": "the cases",
    "criteria": "the criteria",
    "target": "the target model",
    "judge": "the judge",
    "proposer": "the proposer model",
    "runner": "the tools or the runner",
}


def fingerprint(spec: StudySpec, runner: Runner) -> Fingerprint:
    cases = sorted(spec.cases, key=lambda case: case.id)
    models: dict[str, Any] = {}
    for role in ROLES:
        model = spec.settings.models.for_role(role)
        models[role] = [model.identity, model.python and source_digest(model.python, spec.folder)]
    judged = any(criterion.judged for criterion in criteria_of(cases))
    models["judge"] = [models["judge"], spec.judge_instructions] if judged else None
    return Fingerprint(
        skill=spec.skill.file_hash,
        references=spec.skill.references_hash,
        cases=digest([(case.id, case.fingerprint) for case in cases]),
        criteria=digest_of_list(_scoring(cases)),
        runner=digest(runner.identity),
        **{role: digest(identity) for role, identity in models.items()},
    )


def _scoring(cases: Sequence[Case]) -> Iterator[object]:
    shared = sorted((c.id, c.fingerprint, c.weight) for c in shared_criteria(cases))
    for case in cases:
        own = [(c.id, c.fingerprint, c.weight) for c in case.criteria[len(shared) :]]
        yield case.expected, sorted(shared + own) if own else shared


def name_parts(parts: list[str]) -> str:
    return ", ".join(_NAMES[part] for part in parts)


def differences(before: Mapping[str, Case], now: Mapping[str, Case]) -> list[str]:
    """The cases and criteria that were added, removed or changed, by name."""
    found: dict[str, None] = {}
    for name in {**before, **now}:
        old, new = before.get(name), now.get(name)
        if old is None or new is None:
            found[f"case `{name}` {'added' if new else 'removed'}"] = None
            continue
        if (old.fingerprint, old.expected) != (new.fingerprint, new.expected):
            found[f"case `{name}` changed"] = None
        was, are = ({c.id: (c.fingerprint, c.weight) for c in case.criteria} for case in (old, new))
        for criterion in {**was, **are}:
            if was.get(criterion) != are.get(criterion):
                how = "added" if criterion not in was else "removed" if criterion not in are else "changed"
                found[f"criterion `{criterion}` {how}"] = None
    return list(found)
