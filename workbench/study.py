"""The verbs that notebooks and the command both call."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from workbench.domain.check_result import CheckResult
from workbench.domain.copies import mark_copies
from workbench.domain.errors import StudyError
from workbench.domain.redaction import redacted
from workbench.domain.results import Result, read_result
from workbench.domain.settings import Role
from workbench.domain.spec import StudySpec
from workbench.engine.plan import Plan
from workbench.engine.split import held_out_cases
from workbench.formats import outputs
from workbench.formats.load import load_spec
from workbench.formats.reads import study_files
from workbench.models.client import require_usable
from workbench.models.secrets import Secrets
from workbench.runners.choose import choose_runner
from workbench.runners.runner import Runner
from workbench.store.journal import read_header, resolve_runs_dir, run_folder
from workbench.tasks.check import check_study

if TYPE_CHECKING:
    from workbench.engine.job import Job
    from workbench.engine.session import Procedure
    from workbench.run import Run
    from workbench.trigger_study import TriggerStudy


class Study:
    """A skill, its cases and criteria, and its models. Each verb has a `start_` twin that returns at once."""

    def __init__(self, spec: StudySpec, runs_dir: str | Path | None = None, runner: Runner | None = None) -> None:
        self.runs_dir = resolve_runs_dir(runs_dir)
        Secrets(spec.folder).hide_settings(spec.settings)
        outputs.in_use.update(study_files(spec))
        spec = replace(spec, cases=mark_copies(spec.cases))
        self.plan = Plan(spec, runner or choose_runner(spec), self.runs_dir).bounded()
        self.spec = self.plan.spec

    @classmethod
    def load(
        cls, path: str | Path, runs_dir: str | Path | None = None, draft: bool = False, **overrides: Any
    ) -> "Study":
        """Read a study. `overrides` stand in for keys of study.yaml, such as `budget={"calls": 600}`."""
        return cls(load_spec(Path(path), overrides=overrides, draft=draft), runs_dir)

    def check(self) -> dict[str, Any]:
        """The counts, the plan and its estimated cost. Calls no model."""
        return redacted(check_study(self.plan, self.runs_dir), message=True)

    def checked(self) -> CheckResult:
        """What `check` gives, as a typed value."""
        return CheckResult.model_validate(self.check())

    def baseline(
        self, name: str | None = None, *, no_skill: bool = False, fresh: bool = False, progress: bool = True
    ) -> "Run":
        """Score the skill as it stands. If only the criteria changed since the last one, its outputs are rescored."""
        return self.start_baseline(name, no_skill=no_skill, fresh=fresh, progress=progress).wait()

    def improve(self, name: str | None = None, *, progress: bool = True) -> "Run":
        """Search for a better version, confirm it, and save it beside the original. The same name resumes."""
        return self.start_improve(name, progress=progress).wait()

    def verify(
        self, against: str, name: str | None = None, *, min_pass_rate: float | None = None, progress: bool = True
    ) -> "Run":
        """Run the cases afresh, and say whether the score or any criterion truly fell since the run `against`."""
        return self.start_verify(against, name, min_pass_rate=min_pass_rate, progress=progress).wait()

    def start_verify(
        self, against: str, name: str | None = None, *, min_pass_rate: float | None = None, progress: bool = False
    ) -> "Job":
        from workbench.tasks.verify import Verification

        check = Verification.prepare(self._plan_for(name), self.runs_dir, against, name, min_pass_rate)
        calls = self.plan.calls(check.repeats() * len(self.spec.cases)) + check.reference.outputs.judge_calls
        return self.start("verify", check, name, progress=progress, expected_calls=calls)

    def start_baseline(
        self, name: str | None = None, *, no_skill: bool = False, fresh: bool = False, progress: bool = False
    ) -> "Job":
        from workbench.tasks.baseline import find_stored_outputs, measure

        plan = self._plan_for(name)
        samples = plan.baseline_samples(1 + no_skill)
        resuming = bool(name and read_header(run_folder(self.runs_dir, name)))
        stored = None if fresh or resuming else find_stored_outputs(self.plan, self.runs_dir)
        if no_skill or not stored:  # stored outputs cost no target calls
            plan.require_fit("This baseline", samples, 1 + no_skill)
        procedure = partial(measure, no_skill=no_skill, stored=stored)
        return self.start("baseline", procedure, name, progress=progress, expected_calls=self.plan.calls(samples))

    def start_improve(self, name: str | None = None, *, progress: bool = False) -> "Job":
        from workbench.tasks.improve import improve_skill

        plan = self._plan_for(name)
        roles = plan.roles(improving=True)
        if shown := self._show_again("improve", name, roles):
            return shown
        plan.require_fit("Even the shortest search", plan.fewest_improve_samples())
        holdout = held_out_cases(self.spec)
        return self.start("improve", improve_skill, name, roles=roles, holdout=holdout, progress=progress)

    def audit(self, name: str | None = None, *, progress: bool = True) -> "Run":
        """Measure what each rule is worth, and save a shorter version if one scores as well. The same name resumes."""
        return self.start_audit(name, progress=progress).wait()

    def start_audit(self, name: str | None = None, *, progress: bool = False) -> "Job":
        from workbench.tasks.audit import audit, require_auditable

        plan = self._plan_for(name)
        if shown := self._show_again("audit", name, plan.roles()):
            return shown
        require_auditable(plan)
        return self.start("audit", audit, name, progress=progress)

    def name_themes(self, name: str | None = None, *, progress: bool = True) -> "Run":
        """Have the proposer model group the assertions and match them to rules. Failure patterns then use that."""
        from workbench.tasks.name_themes import refine_themes

        self._plan_for(name)
        return self.start("themes", refine_themes, name, roles=["proposer"], progress=progress).wait()

    def start_fill_in(self, name: str, *, progress: bool = False) -> "Job":
        """Run both versions of an improve run on the cases that lack an output of either, for its review."""
        from workbench.analysis.review import Review
        from workbench.tasks.fill_in import add_outputs, missing_outputs, outputs_run

        reviewed = Review.load(name, self.runs_dir).record
        missing = missing_outputs(self.plan, reviewed)
        self.plan.require_fit("Filling in the outputs", len(missing))
        procedure, calls = partial(add_outputs, reviewed=reviewed, missing=missing), self.plan.calls(len(missing))
        return self.start("review", procedure, outputs_run(name), progress=progress, expected_calls=calls)

    def triggers(self) -> "TriggerStudy":
        """The separate question of whether a model picks this skill at all."""
        from workbench.trigger_study import TriggerStudy

        return TriggerStudy(self)

    def start(
        self,
        kind: str,
        procedure: "Procedure",
        name: str | None = None,
        *,
        roles: Sequence[Role] | None = None,
        holdout: Sequence[str] = (),
        progress: bool = False,
        expected_calls: int | None = None,
    ) -> "Job":
        """Begin or resume a run of any kind. `procedure` gets its session, and returns its result as JSON values."""
        from workbench.engine.job import Job
        from workbench.engine.opening import open_run
        from workbench.engine.session import Session
        from workbench.run import Run
        from workbench.views.progress_bar import Progress

        plan = self._plan_for(name, needs_cases=False)
        roles = plan.roles() if roles is None else list(roles)
        if shown := self._show_again(kind, name, roles):
            return shown
        self.plan.require_prices(roles)
        require_usable(self.spec.settings, self.spec.folder, roles)
        plan.load_code()
        record = open_run(plan, kind, self.runs_dir, name, roles, holdout)
        session = Session(plan, record)

        async def noted(session: Session) -> Result:
            result = await procedure(session) or Result()
            return result.model_copy(update={"notes": (*result.notes, *plan.notes)})

        if not progress:
            return Job(session, noted, Run)
        bar = Progress(record, expected_calls or self.spec.settings.budget.call_limit)
        record.listeners.append(bar)
        return Job(session, noted, Run, bar.close)

    def _plan_for(self, name: str | None, *, needs_cases: bool = True) -> Plan:
        if problems := [*self.spec.problems, *self.plan.runner.problems]:
            raise StudyError("\n".join(problems))
        if needs_cases and not self.spec.cases:
            raise StudyError("There are no cases. List at least one under `cases` in study.yaml, or draft some.")
        return self.plan.for_run(name)

    def _show_again(self, kind: str, name: str | None, roles: Sequence[Role]) -> "Job | None":
        """A job that only gives a finished run's result. It needs no key, starts no server and saves nothing."""
        from workbench.engine.job import Job
        from workbench.engine.opening import open_finished
        from workbench.engine.session import Session
        from workbench.run import Run

        if (record := open_finished(self.plan, kind, self.runs_dir, name, roles)) is None:
            return None

        async def stored(session: Session) -> Result:
            return read_result(kind, session.record.result or {})

        return Job(Session(replace(self.plan, runner=Runner(self.spec)), record), stored, Run)

    def _repr_html_(self) -> str:
        from workbench.views.result import study_html

        return study_html(self).page

    def __repr__(self) -> str:
        from workbench.tasks.check import summarise_check

        return f"Study of {self.spec.skill.name}\n{summarise_check(self.check())}"
