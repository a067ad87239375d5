"""Runs a study afresh, and compares it with an earlier run."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from statistics import fmean

from workbench.domain.errors import Inconclusive, StudyError
from workbench.domain.results import VerifyResult
from workbench.engine.compare import Comparison, compare, shuffled
from workbench.engine.plan import DEFAULT_REPEATS, Plan
from workbench.engine.session import Session
from workbench.stats.shuffle import RISK
from workbench.store.journal import existing_run_folder, run_folder
from workbench.store.record import Record
from workbench.tasks.baseline import sample_all_cases, summarise
from workbench.tasks.verify_reference import Reference

ENOUGH_SAMPLES = 30  # a study with few cases gets more repeats
MOST_REPEATS = 10
ENOUGH_ORDERS = 100  # of the samples between then and now; with fewer, even a collapse could be luck


@dataclass(frozen=True)
class Verification:
    """The procedure of a `verify` run."""

    plan: Plan
    reference: Reference
    min_pass_rate: float | None

    @classmethod
    def prepare(cls, plan: Plan, against: str, name: str | None, min_pass_rate: float | None) -> "Verification":
        """Raises, before anything is paid for, if there is nothing to compare."""
        if min_pass_rate is not None and not 0 <= min_pass_rate <= 1:
            raise StudyError(f"The minimum pass rate is a fraction of 1, such as 0.8, and not {min_pass_rate:g}.")
        if name and Record(run_folder(plan.runs_dir, name)).outcome is not None:
            raise StudyError(
                f"Run `{name}` has finished, and a check for drift needs fresh calls. Use a new name, or none."
            )
        return cls(plan, Reference(Record(existing_run_folder(plan.runs_dir, against)), plan), min_pass_rate)

    def repeats(self) -> int:
        """Enough to show a fall, as far as the budget allows."""
        asked, cases = self.plan.spec.settings.repeats or self.plan.begun, len(self.plan.spec.cases)
        wanted = asked or min(max(math.ceil(ENOUGH_SAMPLES / cases), DEFAULT_REPEATS), MOST_REPEATS)
        while wanted < MOST_REPEATS and self._orders(wanted) < ENOUGH_ORDERS:
            wanted += 1
        rescoring = math.ceil(self.reference.outputs.judge_calls / self.plan.calls_per_sample)
        while wanted > (asked or 1) and not self.plan.fits(wanted * cases + rescoring):
            wanted -= 1
        self.plan.require_fit("This check", wanted * cases + rescoring)
        return wanted

    async def __call__(self, session: Session) -> VerifyResult:
        reference, repeats = self.reference, self.repeats()
        before = await reference.outputs.scored(session)  # so that a stricter check is not taken for a fall
        after = await sample_all_cases(session, session.original, "baseline", repeats)
        comparison = compare(before, after, session.cases, shuffled(session.spec.settings.seed))
        if (compared := comparison.measured) is None:
            raise Inconclusive(f"No check is scored both now and in run `{reference.record.name}`.")
        now, changed = summarise(session, after, repeats), reference.changes()
        below_minimum = self._is_below_minimum(now.score or 0)
        passed = not (compared.any_fell or below_minimum)
        if passed:
            self._require_sound_pass(comparison)
        return VerifyResult(
            against=reference.record.name,
            passed=passed,
            drifted=compared.any_fell,
            fell=tuple(sorted(compared.fell, key=lambda name: compared.criteria[name].lift)),
            rose=tuple(sorted(compared.rose, key=lambda name: -compared.criteria[name].lift)),
            lift=compared.score.lift,
            lift_interval=compared.score.lift_interval,
            min_pass_rate=self.min_pass_rate,
            below_minimum=below_minimum,
            changed=changed,
            compared=compared,
            notes=tuple(self._notes(len({sample.key.case for sample in before}), repeats, changed)),
            **now.as_dict(),
        )

    def _is_below_minimum(self, score: float) -> bool:
        return self.min_pass_rate is not None and score < self.min_pass_rate - 1e-9

    def _require_sound_pass(self, comparison: Comparison) -> None:
        """A pass has to hold however the unscored checks would have gone, and may not rest on hollow replies."""
        if hollow := comparison.hollow():
            raise Inconclusive(f"The skill passes its checks, but no longer does the job. {hollow}")
        fell = comparison.at_worst is not None and comparison.at_worst.any_fell
        if fell or self._is_below_minimum(_lowest_score(comparison)):
            causes = Counter(v.reason for sample in comparison.after for v in sample.verdicts if v.score is None)
            where = f"{causes.total()} checks" if causes else f"Some checks of run `{self.reference.record.name}`"
            cause = causes.most_common(1)[0][0] if causes else "Measure a new baseline."
            raise Inconclusive(f"{where} are unscored, and the check passes only if they are left out. {cause}")

    def _orders(self, repeats: int) -> int:
        stored = Counter(sample.key.case for sample in self.reference.outputs.samples)
        return math.prod(math.comb(count + repeats, count) for count in stored.values())

    def _notes(self, compared: int, repeats: int, changes: dict[str, str]) -> Iterator[str]:
        record, cases = self.reference.record, len(self.plan.spec.cases)
        if record.kind == "improve":
            which = "original" if self.reference.version == record.skill.version else "new version"
            yield f"Compared with that run's {which}, on samples that played no part in choosing it."
        if compared < cases:
            yield f"{cases - compared} of {cases} cases have nothing to compare with. They count in today's score only."
        if changes.keys() & {"criteria", "judge"}:
            yield "The earlier outputs were scored again, by today's criteria and judge."
        if self._orders(repeats) < 1 / RISK:
            yield "There are too few samples to show any fall. Add cases or `repeats`, and measure a new baseline."


def _lowest_score(comparison: Comparison) -> float:
    """With every unscored check failed, even one that cannot run, and so every abstention that replaces a failure."""
    failed = {(s.key.case, v.criterion) for s in comparison.before for v in s.verdicts if v.passed is False}
    cells = defaultdict(list)
    for sample in comparison.after:
        for criterion, verdict in zip(comparison.cases[sample.key.case].criteria, sample.verdicts, strict=True):
            if not verdict.abstained or (sample.key.case, criterion.id) in failed:
                cells[sample.key.case, criterion.id, criterion.weight].append(verdict.score or 0)
    return fmean([fmean(scores) for scores in cells.values()], [weight for *_, weight in cells])
