"""What every way of running a skill has in common."""

from contextlib import AbstractAsyncContextManager, nullcontext
from typing import Any

from workbench.domain.cases import Case, criteria_of
from workbench.domain.matching import path_ends_with
from workbench.domain.redaction import redacted
from workbench.domain.samples import Output
from workbench.domain.skill import Skill
from workbench.domain.spec import StudySpec
from workbench.domain.variables import with_variables
from workbench.models.client import Caller


class Runner:
    """Making one is cheap and starts nothing, so `check` can ask it for its needs."""

    calls_per_sample = 1  # typical, for planning
    uses_target = True  # False when it calls no model itself
    is_target = False  # it is the coding agent that the study names as its target

    def __init__(self, spec: StudySpec) -> None:
        self.spec = spec

    @property
    def identity(self) -> Any:
        """JSON for whatever else decides an output, such as tools. A run cannot resume once it changes."""
        return None

    @property
    def notes(self) -> list[str]:
        """What `check` should tell of how the skill will run."""
        return []

    @property
    def problems(self) -> list[str]:
        """What bars a run."""
        references = self.spec.skill.references
        wanted = {c.argument: c.id for c in criteria_of(self.spec.cases) if c.kind == "reference_read"}
        cure = f"Its reference files are: {', '.join(references)}." if references else "It has no reference files."
        return [
            f"Criterion `{name}` names {pattern}, which the skill does not hold. {cure}"
            for pattern, name in wanted.items()
            if not any(path_ends_with(path, pattern) for path in references)
        ]

    def opened(self) -> AbstractAsyncContextManager[object]:
        """Holds what the samples of a run share, such as servers."""
        return nullcontext()

    async def sample(self, skill: Skill, case: Case, caller: Caller) -> Output:
        """One fresh output of the skill, with the case's values in its {{variables}}."""
        filled = skill.with_body(with_variables(skill.body, case.skill_values))
        return redacted(await self.run(filled, case, caller))

    async def run(self, skill: Skill, case: Case, caller: Caller) -> Output:
        """One fresh output, or CallFailed."""
        raise NotImplementedError
