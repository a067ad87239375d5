"""The verbs that notebooks and the command both call."""

from collections.abc import Iterable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from workbench.domain.check_result import CheckResult
from workbench.domain.redaction import redacted
from workbench.domain.spec import StudySpec
from workbench.engine.plan import Plan
from workbench.engine.split import held_out_cases
from workbench.formats import outputs
from workbench.formats.load import load_spec
from workbench.formats.reads import study_files
from workbench.models.secrets import Secrets
from workbench.runners.choose import choose_runner
from workbench.runners.runner import Runner
from workbench.store.journal import read_header, resolve_runs_dir, run_folder
from workbench.tasks.check import check_study

if TYPE_CHECKING:
    from workbench.engine.job import Job
    from workbench.engine.session import Procedure
    from workbench.run import Run
    from workbench.tasks.compare_sides import Named
    from workbench.trigger_study import TriggerStudy

    Logs = str | Path | Iterable[str | Path] | None


class Study:
    """A skill, its cases and criteria, and its models. Each verb has a `start_` twin that returns at once."""

    def __init__(self, spec: StudySpec, runs_dir: str | Path | None = None, runner: Runner | None = None) -> None:
        self.runs_dir = resolve_runs_dir(runs_dir)
        Secrets(spec.folder).hide_settings(spec.settings)
        outputs.in_use.update(study_files(spec))
        self.plan = Plan.of(spec, runner or choose_runner(spec), self.runs_dir)
        self.spec = self.plan.spec
        self.overrides: dict[str, Any] = {}  # that it was loaded with

    @classmethod
    def load(
        cls, path: str | Path, runs_dir: str | Path | None = None, draft: bool = False, **overrides: Any
    ) -> "Study":
        """Read a study. `overrides` stand in for keys of study.yaml, such as `budget={"calls": 600}`."""
        study = cls(load_spec(Path(path), overrides=overrides, draft=draft), runs_dir)
        study.overrides = {key: value for key, value in overrides.items() if value is not None}
        return study

    def check(self) -> dict[str, Any]:
        """The counts, the plan and its estimated cost. Calls no model."""
        return redacted(check_study(self.plan).as_dict(), message=True)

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
    ) -> "Job[Run]":
        from workbench.tasks.verify import Verification

        self.plan.require_runnable()
        check = Verification.prepare(self.plan.for_run(name), against, name, min_pass_rate)
        calls = self.plan.calls(check.repeats() * len(self.spec.cases)) + check.reference.outputs.judge_calls
        return self.start("verify", check, name, progress=progress, expected_calls=calls)

    def compare(self, a: "Named", b: "Named", name: str | None = None, *, progress: bool = True) -> "Run":
        """Say whether B is better than A. Each is a skill's path, `git:REF` or `model:NAME`. The same name resumes."""
        return self.start_compare(a, b, name, progress=progress).wait()

    def start_compare(self, a: "Named", b: "Named", name: str | None = None, *, progress: bool = False) -> "Job[Run]":
        from workbench.start import start_run
        from workbench.tasks.compare import Contest

        self.plan.require_runnable()
        contest = Contest.prepare(self.plan, a, b, name)
        return start_run(
            contest.a,
            "compare",
            contest,
            name,
            progress=progress,
            expected_calls=contest.calls,
            require=contest.require,
        )

    def start_baseline(
        self, name: str | None = None, *, no_skill: bool = False, fresh: bool = False, progress: bool = False
    ) -> "Job[Run]":
        from workbench.tasks.baseline import find_stored_outputs, measure

        self.plan.require_runnable()
        plan = self.plan.for_run(name)
        samples = plan.baseline_samples(1 + no_skill)
        resuming = bool(name and read_header(run_folder(self.runs_dir, name)))
        stored = None if fresh or resuming else find_stored_outputs(plan)
        if no_skill or not stored:  # stored outputs cost no target calls
            plan.require_fit("This baseline", samples, 1 + no_skill)
        procedure = partial(measure, no_skill=no_skill, stored=stored)
        return self.start("baseline", procedure, name, progress=progress, expected_calls=self.plan.calls(samples))

    def start_improve(self, name: str | None = None, *, progress: bool = False) -> "Job[Run]":
        from workbench.tasks.improve import improve_skill, require_room_to_search

        self.plan.require_runnable()
        return self.start(
            "improve",
            improve_skill,
            name,
            roles=self.plan.roles(improving=True),
            holdout=held_out_cases(self.spec),
            progress=progress,
            require=require_room_to_search,
        )

    def audit(self, name: str | None = None, *, cut_untested: bool = False, progress: bool = True) -> "Run":
        """Measure what each rule is worth, and save a shorter version if one scores as well. The same name resumes."""
        return self.start_audit(name, cut_untested=cut_untested, progress=progress).wait()

    def start_audit(self, name: str | None = None, *, cut_untested: bool = False, progress: bool = False) -> "Job[Run]":
        from workbench.tasks.audit import audit, require_auditable
        from workbench.tasks.shorter import require_same_options

        self.plan.require_runnable()
        require_same_options(self.plan, name, {"cut_untested": cut_untested})
        procedure = partial(audit, cut_untested=cut_untested)
        return self.start("audit", procedure, name, progress=progress, require=require_auditable)

    def condense(
        self, to: str | int, name: str | None = None, *, cut_untested: bool = False, progress: bool = True
    ) -> "Run":
        """Have the proposer reword the skill towards a size, such as "60%", and save that if it scores as well."""
        return self.start_condense(to, name, cut_untested=cut_untested, progress=progress).wait()

    def start_condense(
        self, to: str | int, name: str | None = None, *, cut_untested: bool = False, progress: bool = False
    ) -> "Job[Run]":
        from workbench.tasks.condense import Condenser
        from workbench.tasks.shorter import require_same_options

        self.plan.require_runnable()
        condenser, roles = Condenser.prepare(self.plan, to, cut_untested), self.plan.roles(improving=True)
        require_same_options(self.plan, name, condenser.options)
        return self.start("condense", condenser, name, roles=roles, progress=progress, require=condenser.require)

    def logs(self, *files: "Logs", name: str | None = None, rules: bool | None = None, progress: bool = True) -> "Run":
        """Score recorded conversations, by default the study's `logs`. The target is never called.

        `rules` checks each rule of the skill as well, which a study with no criteria does by default.
        """
        return self.start_logs(*files, name=name, rules=rules, progress=progress).wait()

    def start_logs(
        self, *files: "Logs", name: str | None = None, rules: bool | None = None, progress: bool = False
    ) -> "Job[Run]":
        from workbench.start import start_run
        from workbench.tasks.logs import plan_logs, score_log

        paths = [path for each in files if each for path in ([each] if isinstance(each, str | Path) else each)]
        plan, found = plan_logs(self.plan, paths, rules)
        return start_run(plan, "logs", partial(score_log, files=found), name, progress=progress)

    def name_themes(self, name: str | None = None, *, progress: bool = True) -> "Run":
        """Have the proposer model group the assertions and match them to rules. Failure patterns then use that."""
        from workbench.tasks.name_themes import refine_themes

        self.plan.require_runnable()
        return self.start("themes", refine_themes, name, roles=["proposer"], progress=progress).wait()

    def start_fill_in(self, name: str, *, progress: bool = False) -> "Job[Run]":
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

        return TriggerStudy(self.spec, self.runs_dir)

    def start(self, kind: str, procedure: "Procedure", name: str | None = None, **options: Any) -> "Job[Run]":
        """Begin or resume a run of any kind. The options are those of `start_run`."""
        from workbench.start import start_run

        return start_run(self.plan, kind, procedure, name, **options)

    def _repr_html_(self) -> str:
        from workbench.views.study import study_html

        return study_html(self.spec, self.checked()).page

    def __repr__(self) -> str:
        from workbench.views.check import summarise_check

        return f"Study of {self.spec.skill.name}\n{summarise_check(self.checked())}"
