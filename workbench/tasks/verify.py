"""Runs a study afresh, and compares it with an earlier run."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from workbench.domain.cases import CANNOT_RUN, Case
from workbench.domain.errors import Inconclusive, StudyError
from workbench.domain.samples import Sample
from workbench.engine.plan import DEFAULT_REPEATS, Plan
from workbench.engine.session import Session
from workbench.stats.shuffle import RISK, Scores, compare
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
    def prepare(
        cls, plan: Plan, runs_dir: Path, against: str, name: str | None, min_pass_rate: float | None
    ) -> "Verification":
        """Raises, before anything is paid for, if there is nothing to compare."""
        if min_pass_rate is not None and not 0 <= min_pass_rate <= 1:
            raise StudyError(f"The minimum pass rate is a fraction of 1, such as 0.8, and not {min_pass_rate:g}.")
        if name and Record(run_folder(runs_dir, name)).result is not None:
            raise StudyError(
                f"Run `{name}` has finished, and a check for drift needs fresh calls. Use a new name, or none."
            )
        return cls(plan, Reference(Record(existing_run_folder(runs_dir, against)), plan), min_pass_rate)

    def repeats(self) -> int:
        """Enough to show a fall, as far as the budget allows."""
        asked, cases = self.plan.spec.settings.repeats or self.plan.begun, len(self.plan.spec.cases)
        wanted = asked or min(max(math.ceil(ENOUGH_SAMPLES / cases), DEFAULT_REPEATS), MOST_REPEATS)
        while wanted < MOST_REPEATS and self._orders(wanted) < ENOUGH_ORDERS:
            wanted += 1
        rescoring = math.ceil(self.reference.judge_calls / self.plan.calls_per_sample)
        while wanted > (asked or 1) and not self.plan.fits(wanted * cases + rescoring):
            wanted -= 1
        self.plan.require_fit("This check", wanted * cases + rescoring)
        return wanted

    async def __call__(self, session: Session) -> dict[str, Any]:
        reference, repeats = self.reference, self.repeats()
        before = await reference.scores(session)
        samples = await sample_all_cases(session, session.original, "baseline", repeats)
        after = defaultdict(list)
        for sample in samples:
            after[sample.key.case].append([verdict.score for verdict in sample.verdicts])
        overall, criteria = compare(before, after, session.cases, session.spec.settings.seed)
        if overall is None:
            raise Inconclusive(f"No check is scored both now and in run `{reference.record.name}`.")
        now, changes = summarise(session, samples, repeats), reference.changes()
        fell = sorted((name for name in criteria if criteria[name].fell), key=lambda name: criteria[name].lift)
        drifted = overall.fell or bool(fell)
        below_minimum = self._is_below_minimum(now["score"])
        if not (drifted or below_minimum):
            self._require_pass_at_worst(session, before, after, samples)
        return {
            "against": reference.record.name,
            "passed": not (drifted or below_minimum),
            "drifted": drifted,
            "fell": fell,
            "lift": overall.lift,
            "lift_interval": overall.lift_interval,
            "min_pass_rate": self.min_pass_rate,
            "below_minimum": below_minimum,
            "changed": changes,
            "compared": {
                "cases": len(_scored_cases(before) & _scored_cases(after)),
                "score": overall._asdict(),
                "criteria": {name: change._asdict() for name, change in criteria.items()},
            },
            "notes": list(self._notes(len(before), repeats, changes)),
            **now,
        }

    def _is_below_minimum(self, score: float) -> bool:
        return self.min_pass_rate is not None and score < self.min_pass_rate - 1e-9

    def _require_pass_at_worst(self, session: Session, before: Scores, after: Scores, samples: list[Sample]) -> None:
        """A pass has to hold however the unscored checks would have gone."""
        cases, causes = session.cases, Counter(v.reason for s in samples for v in s.verdicts if v.score is None)
        if not causes and not any(None in row for rows in before.values() for row in rows):
            return
        failed = _filled(after, cases, 0)
        overall, criteria = compare(_filled(before, cases, 1), failed, cases, session.spec.settings.seed)
        weights = {name: [criterion.weight for criterion in cases[name].criteria] for name in after}
        passed = sum(np.nan_to_num(np.array(after[name], float)).mean(axis=0) @ weights[name] for name in after)
        at_worst = passed / sum(map(sum, weights.values()))
        if self._is_below_minimum(at_worst) or any(change and change.fell for change in (overall, *criteria.values())):
            where = f"{causes.total()} checks" if causes else f"Some checks of run `{self.reference.record.name}`"
            cause = causes.most_common(1)[0][0] if causes else "Measure a new baseline."
            raise Inconclusive(f"{where} are unscored, and the check passes only if they are left out. {cause}")

    def _orders(self, repeats: int) -> int:
        stored = Counter(sample.key.case for sample in self.reference.samples)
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


def _scored_cases(scores: Scores) -> set[str]:
    return {case for case, rows in scores.items() if any(score is not None for row in rows for score in row)}


def _filled(scores: Scores, cases: Mapping[str, Case], unscored_as: float) -> Scores:
    def fill(case: Case, row: Sequence[float | None]) -> list[float | None]:
        pairs = zip(case.criteria, row, strict=True)
        return [unscored_as if score is None and c.kind != CANNOT_RUN else score for c, score in pairs]

    return {name: [fill(cases[name], row) for row in rows] for name, rows in scores.items()}
