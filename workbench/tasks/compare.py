"""Runs two versions of a skill, or one on two models, on the same cases, and says which is better."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from workbench.domain.digest import digest
from workbench.domain.errors import BudgetError, CannotResume, Inconclusive
from workbench.domain.events import Chosen, VersionMade
from workbench.domain.results import Changes, CompareResult, Preference, Side
from workbench.domain.samples import Sample
from workbench.engine.compare import Comparison, compare, either_way
from workbench.engine.plan import DEFAULT_REPEATS, Plan
from workbench.engine.session import Session, together
from workbench.engine.target_use import target_use
from workbench.models import catalogue
from workbench.models.client import require_usable
from workbench.models.secrets import Secrets
from workbench.store.journal import run_folder
from workbench.store.record import Record
from workbench.store.shelf import shelve
from workbench.tasks.baseline import count_samples
from workbench.tasks.compare_sides import Named, SidePlan, plan_sides
from workbench.tasks.verify import ENOUGH_SAMPLES, MOST_REPEATS


@dataclass(frozen=True)
class Contest:
    """The procedure of a `compare` run. A is the run's original, and B its one other version."""

    a: SidePlan
    b: SidePlan

    @classmethod
    def prepare(cls, study: Plan, a: Named, b: Named, name: str | None) -> "Contest":
        contest = cls(*plan_sides(study.for_run(name), a, b))
        for side in (contest.a, contest.b):
            Secrets(study.spec.folder).hide_settings(side.spec.settings)
        record = Record(run_folder(study.runs_dir, name)) if name else None
        if record and not record.holds_nothing and record.choices.get("b") not in (None, contest._b_identity):
            raise CannotResume(f"Run `{name}` cannot resume, because B or the study has changed. Use a new name.")
        return contest

    def require(self, _: Plan) -> None:
        """What starting a run checks of A is checked of B too, before anything is paid for."""
        spec, roles = self.b.spec, self.b.roles()
        self.b.require_runnable()
        for side in (self.a, self.b):
            try:
                side.require_prices(roles)
            except BudgetError as error:
                cure = " A side takes them as model:{model: NAME, input_price: 1, output_price: 5}."
                raise BudgetError(f"{error}{cure * side.label.startswith('model:')}") from None
            side.require_fit("This comparison", 2 * self._samples(self.repeats), 2)
        require_usable(spec.settings, spec.folder, roles)

    @property
    def repeats(self) -> int:
        """As the study sets them, or enough to show a difference, as far as the budget allows."""
        if fixed := self.a.spec.settings.repeats or self.a.begun:
            return fixed
        wanted = min(max(math.ceil(ENOUGH_SAMPLES / self._samples(1)), DEFAULT_REPEATS), MOST_REPEATS)
        fitting = (n for n in range(wanted, 1, -1) if all(s.fits(2 * self._samples(n)) for s in (self.a, self.b)))
        return next(fitting, 1)

    @property
    def calls(self) -> int:
        return sum(side.calls(self._samples(self.repeats)) for side in (self.a, self.b))

    async def __call__(self, session: Session) -> CompareResult:
        record, skill = session.record, self.b.spec.skill
        record.log(Chosen("b", self._b_identity))
        # Samples are kept by version, so B's id has to differ from A's, and from that of its text on A's model.
        version = skill.version if self._same_target and skill.version != session.original else self._b_identity
        if version not in record.versions:
            record.log(VersionMade(version, (), skill=shelve(skill, record.folder.parent)))
        cases, other = list(session.cases) * self.repeats, session.beside(self.b)
        async with self.b.runner.opened():
            sides = ((session, session.original), (other, version))
            before, after = await together(_sample(side, key, cases) for side, key in sides)
        if any(len({sample.key.case for sample in side}) < len(session.cases) for side in (before, after)):
            raise session.meter.spent_error()
        comparison = compare(before, after, session.cases, either_way(session.spec.settings.seed))
        if (changes := comparison.measured) is None:
            raise Inconclusive("No check is scored on both sides.")
        verdict: Preference
        if self._same_target and self.a.fingerprint == self.b.fingerprint:
            changes = changes.amended(lambda *_: {"fell": False, "rose": False})
            verdict, explanation = "unclear", "A and B are the same, so any difference between them is luck."
        else:
            verdict, explanation = decide(comparison, changes)
        return CompareResult(
            conclusion=verdict,
            explanation=explanation,
            rose=tuple(name for name in changes.notable_first if changes.criteria[name].rose),
            fell=tuple(name for name in changes.notable_first if changes.criteria[name].fell),
            compared=changes,
            a=_side(self.a, record, before, changes.score.before),
            b=_side(self.b, record, after, changes.score.after),
            version=version,
            saved=None,
            baseline=changes.score.before,
            score=changes.score.after,
            lift=changes.score.lift,
            lift_interval=changes.score.lift_interval,
            planned_samples=2 * len(cases),
            notes=tuple(f"B: {note}" for note in self.b.runner.notes if note not in self.a.runner.notes),
            **count_samples([*before, *after]).as_dict(),
        )

    @property
    def _same_target(self) -> bool:
        return self.a.spec.settings.models.target == self.b.spec.settings.models.target

    @property
    def _b_identity(self) -> str:
        return digest(vars(self.b.fingerprint) | {"proposer": ""})

    def _samples(self, repeats: int) -> int:
        return repeats * len(self.a.spec.cases)


async def _sample(session: Session, version: str, cases: Sequence[str]) -> list[Sample]:
    samples = await session.ensure([(version, case) for case in cases], "confirm")
    session.require_scored(samples)
    return samples


def decide(comparison: Comparison, changes: Changes) -> tuple[Preference, str]:
    """A fall or a rise in any one criterion counts, since the score can hide it."""
    rose, fell = _named(changes.score.rose, changes.rose), _named(changes.score.fell, changes.fell)
    if hollow := comparison.hollow():
        return "worse", f"It does not do the job. {hollow}"
    if changes.score.fell or (fell and not rose):
        return "worse", f"There is a clear fall in {fell}."
    if fell:
        return "unclear", f"It is a trade-off: a clear rise in {rose}, and a clear fall in {fell}."
    if comparison.strict and comparison.strict.any_fell:
        causes = Counter(v.reason for sample in comparison.after for v in sample.verdicts if v.unscored)
        raise Inconclusive(
            f"{causes.total()} of B's checks are unscored, and B is worse if they failed. "
            f"The same name tries them again. {causes.most_common(1)[0][0]}"
        )
    if not rose or changes.score.lift <= 0:
        return "unclear", "These samples cannot tell the difference from luck. More cases would show a smaller one."
    if not (comparison.at_worst and comparison.at_worst.any_rose):
        return "unclear", "B's gain rests on checks that went unscored. The same name tries them again."
    return "better", f"There is a clear rise in {rose}, and nothing clearly fell."


def _named(score: bool, criteria: Sequence[str]) -> str:
    listed = ", ".join(criteria[:5]) + (f" and {len(criteria) - 5} more" if len(criteria) > 5 else "")
    return " and in ".join(filter(None, ["the score" * score, listed]))


def _side(plan: SidePlan, record: Record, samples: Sequence[Sample], score: float) -> Side:
    use = target_use(record, samples)
    return Side(
        label=plan.label,
        model=catalogue.describe(plan.spec.settings.models.target) if plan.runner.uses_target else None,
        score=score,
        samples=len(samples),
        calls=use.calls,
        tokens={"input": use.input_tokens, "output": use.output_tokens, "cached": use.cached_tokens},
        usd=use.usd,
    )
