"""The verbs of the trigger layer, which the notebook and the command both call."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from workbench.domain.cases import TriggerQuery
from workbench.domain.description import LONGEST_DESCRIPTION
from workbench.domain.errors import StudyError
from workbench.domain.results import DraftedQueriesResult
from workbench.domain.spec import StudySpec
from workbench.engine.job import Job
from workbench.engine.plan import Plan
from workbench.engine.split import held_out_cases
from workbench.formats.documents import Fields
from workbench.formats.study.triggers import drafted_file, read_trigger_file, read_triggers
from workbench.run import Run
from workbench.runners.runner import Runner
from workbench.runners.trigger import TriggerRunner
from workbench.start import start_run
from workbench.tasks.triggers.layer import read_rivals, trigger_spec
from workbench.tasks.triggers.measure import CONTROL_QUERIES, PROBES, improve_triggers, measure_triggers
from workbench.tasks.triggers.queries import draft_queries, write_queries

DRAFTED_QUERIES = 40


class TriggerStudy:
    """Whether a model picks a study's skill from among its rivals. The same `name` again resumes a run."""

    def __init__(self, spec: StudySpec, runs_dir: Path) -> None:
        self.spec, self.runs_dir = spec, runs_dir

    @property
    def queries(self) -> tuple[TriggerQuery, ...]:
        return self.spec.trigger_queries

    @property
    def drafted(self) -> list[TriggerQuery]:
        """Those of the queries that are in the file of drafted ones."""
        path = drafted_file(self.spec.skill.path, self.spec.skill.folder)
        return [query for query in (read_trigger_file(path, []) if path.exists() else ()) if query in self.queries]

    def correct(self, queries: Sequence[TriggerQuery]) -> None:
        """Put these in place of the drafted ones."""
        drafted = self.drafted
        own = [query for query in self.queries if query not in drafted]
        every = read_triggers([*own, *queries], Fields({}, "The queries"), [])
        write_queries(drafted_file(self.spec.skill.path, self.spec.skill.folder), every[len(own) :])
        self.spec = replace(self.spec, trigger_queries=every)

    @property
    def rivals(self) -> dict[str, str]:
        return read_rivals(self.spec)

    def draft(self, count: int = DRAFTED_QUERIES, name: str | None = None, *, progress: bool = True) -> Run:
        """Have the proposer write queries, half of them near misses. They are saved, and join `queries`."""
        bare = replace(self.spec, cases=(), problems=())
        plan, procedure = Plan.of(bare, Runner(bare), self.runs_dir), partial(draft_queries, count=count)
        run = start_run(plan, "triggers-draft", procedure, name, roles=["proposer"], progress=progress).wait()
        assert isinstance(run.record.outcome, DraftedQueriesResult)
        drafted = run.record.outcome.drafted_queries
        known = {query.query for query in self.queries}
        self.spec = replace(self.spec, trigger_queries=(*self.queries, *(q for q in drafted if q.query not in known)))
        return run

    def measure(self, name: str | None = None, *, progress: bool = True) -> Run:
        """Precision and recall of the description as it stands, and which rival took each miss."""
        return self.start_measure(name, progress=progress).wait()

    def improve(self, name: str | None = None, *, progress: bool = True) -> Run:
        """Search for a better description, confirm it, and save a version in which nothing else has changed."""
        return self.start_improve(name, progress=progress).wait()

    def start_measure(self, name: str | None = None, *, progress: bool = False) -> Job[Run]:
        plan = self.plan().for_run(name)
        samples = plan.baseline_samples()
        plan.require_fit("Measuring the triggers", samples)
        return start_run(plan, "triggers", measure_triggers, name, progress=progress, expected_calls=samples)

    def start_improve(self, name: str | None = None, *, progress: bool = False) -> Job[Run]:
        plan = self.plan()
        if (length := len(plan.spec.skill.description)) > LONGEST_DESCRIPTION:
            raise StudyError(f"The description has {length:,} characters. Shorten it to {LONGEST_DESCRIPTION:,} first.")
        if all(query.should_trigger for query in self.queries):
            raise StudyError(
                "Every query should trigger, so a description that claims everything would win. "
                "Add near misses that should not, or draft them with `workbench triggers STUDY --draft`."
            )
        fewest = plan.fewest_improve_samples() + PROBES[-1] + CONTROL_QUERIES
        plan.for_run(name).require_fit("Even the shortest search", fewest)
        roles, holdout = plan.roles(improving=True), held_out_cases(plan.spec)
        return start_run(
            plan, "triggers-improve", improve_triggers, name, roles=roles, holdout=holdout, progress=progress
        )

    def plan(self) -> Plan:
        spec = trigger_spec(self.spec)
        return Plan.of(spec, TriggerRunner(spec, self.rivals), self.runs_dir)

    def _repr_html_(self) -> str:
        from workbench.views.study import trigger_study_html

        return trigger_study_html(self.spec.skill, self.rivals, self.queries).page

    def __repr__(self) -> str:
        return f"Triggers of {self.spec.skill.name}: {len(self.queries)} queries, {len(self.rivals)} rivals"
