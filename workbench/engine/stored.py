"""An earlier run's outputs, held to today's criteria and judge. A verdict that still stands is not paid for again."""

from dataclasses import replace
from typing import Any

from workbench.domain.events import Chosen, Planned
from workbench.domain.samples import Sample, Verdict
from workbench.engine.plan import Plan
from workbench.engine.score import score
from workbench.engine.session import Session, together
from workbench.models.model import provider_down
from workbench.store.produced import ProducedFiles
from workbench.store.record import Record, sample_scope


class StoredOutputs:
    """Those of `samples` that have an output, on the cases that still ask the same."""

    def __init__(self, record: Record, samples: list[Sample], plan: Plan) -> None:
        self.record, self._plan = record, plan
        self._cases = {case.id: case for case in plan.spec.cases}
        self._same_judge = record.header.fingerprint.judge == plan.fingerprint.judge
        self.samples = [sample for sample in samples if sample.output and self._asks_the_same(sample.key.case)]

    @property
    def judge_calls(self) -> int:
        """What it takes to score them."""
        calls = 0
        for sample in self.samples:
            case = self._cases[sample.key.case]
            unscored = (c for c, v in zip(case.criteria, self._standing(sample), strict=True) if v.unscored)
            calls += self._plan.judge_calls(unscored)
        return calls

    def adopt(self, session: Session) -> None:
        """Make them the session's own samples, which it scores when it is asked for them."""
        for sample in self.samples:
            if sample.output and sample.key not in session.record.samples:
                ProducedFiles(session.record.folder).adopt(sample.output)
                session.record.log(Planned(sample.phase, sample.round, (sample.key,)))
                session.log_sample(sample.key, sample.output, self._standing(sample))

    async def scored(self, session: Session) -> list[Sample]:
        """Scored at the session's expense, and kept apart from its own samples."""
        return await together(self._scored(session, sample) for sample in self.samples)

    async def _scored(self, session: Session, sample: Sample) -> Sample:
        assert sample.output
        scope, case = f"reference/{self.record.name}/{sample_scope(sample.key)}", session.cases[sample.key.case]
        if scope not in session.record.choices:
            async with session.room:
                with session.caller(scope) as caller:
                    spec = replace(session.spec, skill=self.record.skill_at(sample.key.version))
                    verdicts, failure = await score(spec, case, sample.output, caller, self._standing(sample))
                    if failure and failure.outage:
                        raise provider_down(str(failure))
                    session.record.log(Chosen(scope, [verdict.abstained or verdict.score for verdict in verdicts]))
        scores = zip(case.criteria, session.record.choices[scope], strict=True)
        return replace(sample, verdicts=tuple(_verdict(criterion.id, value) for criterion, value in scores))

    def _asks_the_same(self, case: str) -> bool:
        return case in self._cases and self._cases[case].fingerprint == self.record.cases[case].fingerprint

    def _standing(self, sample: Sample) -> list[Verdict]:
        """One for each of today's criteria. Code checks are free, so only the judge's verdicts are kept."""
        then, now = self.record.cases[sample.key.case], self._cases[sample.key.case]
        kept: dict[str, Verdict] = {}
        if self._same_judge and then.expected == now.expected:
            kept = {c.fingerprint: v for c, v in zip(then.criteria, sample.verdicts, strict=True) if c.judged}
        return [replace(kept.get(c.fingerprint, Verdict(c.id, None)), criterion=c.id) for c in now.criteria]


def _verdict(criterion: str, stored: Any) -> Verdict:
    """From a score, or the name of an abstention."""
    return Verdict(criterion, stored) if isinstance(stored, float | int) else Verdict(criterion, None, abstained=stored)
