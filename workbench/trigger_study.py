"""The verbs of the trigger layer, which the notebook and the command both call."""

from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

from workbench.domain.cases import TriggerQuery
from workbench.domain.description import LONGEST_DESCRIPTION
from workbench.domain.errors import StudyError
from workbench.engine.split import held_out_cases
from workbench.runners.runner import Runner
from workbench.runners.trigger import TriggerRunner
from workbench.study import Study
from workbench.tasks.triggers.layer import read_rivals, trigger_spec

if TYPE_CHECKING:
    from workbench.engine.job import Job
    from workbench.run import Run

DRAFTED_QUERIES = 40


class TriggerStudy:
    """Whether a model picks a study's skill from among its rivals. The same `name` again resumes a run."""

    def __init__(self, study: Study) -> None:
        self.spec, self.runs_dir = study.spec, study.runs_dir

    @property
    def queries(self) -> tuple[TriggerQuery, ...]:
        return self.spec.trigger_queries

    @property
    def rivals(self) -> dict[str, str]:
        return read_rivals(self.spec)

    def draft(self, count: int = DRAFTED_QUERIES, name: str | None = None, *, progress: bool = True) -> "Run":
        """Have the proposer write queries, half of them near misses. They are saved, and join `queries`."""
        from workbench.tasks.triggers.queries import draft_queries

        bare = replace(self.spec, cases=(), problems=())
        study, procedure = Study(bare, self.runs_dir, Runner(bare)), partial(draft_queries, count=count)
        run = study.start("triggers-draft", procedure, name, roles=["proposer"], progress=progress).wait()
        drafted = (TriggerQuery(**row) for row in run.result["drafted_queries"])
        known = {query.query for query in self.queries}
        self.spec = replace(self.spec, trigger_queries=(*self.queries, *(q for q in drafted if q.query not in known)))
        return run

    def measure(self, name: str | None = None, *, progress: bool = True) -> "Run":
        """Precision and recall of the description as it stands, and which rival took each miss."""
        return self.start_measure(name, progress=progress).wait()

    def improve(self, name: str | None = None, *, progress: bool = True) -> "Run":
        """Search for a better description, confirm it, and save a version in which nothing else has changed."""
        return self.start_improve(name, progress=progress).wait()

    def start_measure(self, name: str | None = None, *, progress: bool = False) -> "Job":
        from workbench.tasks.triggers.measure import measure_triggers

        study = self._layer()
        plan = study.plan.for_run(name)
        samples = plan.baseline_samples()
        plan.require_fit("Measuring the triggers", samples)
        return study.start("triggers", measure_triggers, name, progress=progress, expected_calls=samples)

    def start_improve(self, name: str | None = None, *, progress: bool = False) -> "Job":
        from workbench.tasks.triggers.measure import CONTROL_QUERIES, PROBES, improve_triggers

        study = self._layer()
        if (length := len(study.spec.skill.body)) > LONGEST_DESCRIPTION:
            raise StudyError(f"The description has {length:,} characters. Shorten it to {LONGEST_DESCRIPTION:,} first.")
        if all(query.should_trigger for query in self.queries):
            raise StudyError(
                "Every query should trigger, so a description that claims everything would win. "
                "Add near misses that should not, or draft them with `workbench triggers STUDY --draft`."
            )
        fewest = study.plan.fewest_improve_samples() + PROBES[-1] + CONTROL_QUERIES
        study.plan.for_run(name).require_fit("Even the shortest search", fewest)
        roles, holdout = study.plan.roles(improving=True), held_out_cases(study.spec)
        return study.start("triggers-improve", improve_triggers, name, roles=roles, holdout=holdout, progress=progress)

    def _layer(self) -> Study:
        spec = trigger_spec(self.spec)
        return Study(spec, self.runs_dir, TriggerRunner(spec, self.rivals))

    def _repr_html_(self) -> str:
        from workbench.views.triggers import contest_html

        return contest_html(self.spec.skill, self.rivals, self.queries).page

    def __repr__(self) -> str:
        return f"Triggers of {self.spec.skill.name}: {len(self.queries)} queries, {len(self.rivals)} rivals"
