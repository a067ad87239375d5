"""The stored samples that a check for drift compares with."""

from collections import defaultdict
from dataclasses import replace
from difflib import SequenceMatcher

from workbench.criteria.scoring import score_output
from workbench.domain.errors import StudyError
from workbench.domain.samples import Sample, Verdict
from workbench.engine.identity import changed_parts, fingerprint, name_parts
from workbench.engine.opening import differences
from workbench.engine.plan import Plan
from workbench.engine.session import Session, together
from workbench.models import catalogue
from workbench.models.model import provider_down
from workbench.stats.shuffle import Scores
from workbench.store.record import Record, sample_scope
from workbench.tasks.baseline import standing_verdicts

KINDS = ("baseline", "improve", "verify")
MOST_DETAILS = 8


class Reference:
    """A finished run's samples of one version, on the cases that still ask the same."""

    def __init__(self, record: Record, plan: Plan) -> None:
        if record.kind not in KINDS:
            raise StudyError(f"`{record.name}` is a {record.kind} run. Name a baseline, improve or verify run.")
        if not record.finished:
            raise StudyError(f"Run `{record.name}` is unfinished. Run its name again first, or name another run.")
        self.record, self._plan = record, plan
        self.version = self._version_in_use()
        self._now = fingerprint(plan)
        self._cases = {case.id: case for case in plan.spec.cases}
        same = {
            n for n, old in record.cases.items() if n in self._cases and self._cases[n].fingerprint == old.fingerprint
        }
        self.samples = [sample for sample in self._unbiased() if sample.output and sample.key.case in same]
        if not self.samples:
            raise StudyError(
                f"Run `{record.name}` has no fresh samples of any case that the study still has, so nothing can be "
                "compared. Measure a new baseline, and verify against that."
            )

    @property
    def judge_calls(self) -> int:
        """What it takes to score the stored outputs by today's criteria and judge."""
        return sum(map(self._judge_calls, self.samples))

    def changes(self) -> dict[str, str]:
        """For each part of the study that differs from the run's, a few words on how."""
        before, models = self.record.header, self._plan.spec.settings.models
        parts = changed_parts({**before["fingerprint"], "skill": self.version}, self._now)
        found = differences(self.record.cases, self._cases)
        details = {
            "cases": [detail for detail in found if detail.startswith("case")],
            "criteria": [detail for detail in found if detail.startswith("criterion")],
        }
        for role in ("target", "judge"):
            if role in before["models"]:
                was, now = before["models"][role]["description"], catalogue.describe(models.for_role(role))
                details[role] = [f"{was} is now {now}" if was != now else "its settings"]
        if "cases" in parts and not details["criteria"]:  # the criteria's hash also follows the cases
            parts = [part for part in parts if part != "criteria"]
        return {part: name_parts([part]) + _listed(details.get(part, [])) for part in parts if part != "proposer"}

    async def scores(self, session: Session) -> Scores:
        """The stored outputs, held to today's criteria and judge, so that a stricter check is not taken for a fall."""
        room = session.spec.settings.concurrency
        rows: list[list[float | None]] = []
        for start in range(0, len(self.samples), room):
            rows += await together(self._rescore(session, sample) for sample in self.samples[start : start + room])
        scores = defaultdict(list)
        for sample, row in zip(self.samples, rows, strict=True):
            scores[sample.key.case].append(row)
        return scores

    async def _rescore(self, session: Session, sample: Sample) -> list[float | None]:
        assert sample.output
        scope, case = f"reference/{self.record.name}/{sample_scope(sample.key)}", session.cases[sample.key.case]
        if scope in session.record.notes:
            return list(session.record.notes[scope])
        with session.caller(scope) as caller:
            verdicts, failure = await score_output(session.spec, case, sample.output, caller, self._standing(sample))
            if failure and failure.outage:
                raise provider_down(str(failure))
            session.record.log("note", key=scope, value=(row := [verdict.score for verdict in verdicts]))
        return row

    def _standing(self, sample: Sample) -> list[Verdict]:
        return standing_verdicts(self.record, sample, self._cases[sample.key.case], self._now["judge"])

    def _judge_calls(self, sample: Sample) -> int:
        case = self._cases[sample.key.case]
        unscored = tuple(c for c, v in zip(case.criteria, self._standing(sample), strict=True) if v.score is None)
        return self._plan.calls_for(replace(case, criteria=unscored)) - self._plan.runner.calls_per_sample

    def _version_in_use(self) -> str:
        """The new version, if it was promoted or the skill is more like it than like the original."""
        record, result = self.record, self.record.result or {}
        if not result.get("saved"):
            return record.skill.version
        if record.promotion:
            return str(result["version"])
        words = self._plan.spec.skill.body.split()
        return max(
            (record.skill.version, result["version"]),
            key=lambda version: SequenceMatcher(None, record.skill_at(version).body.split(), words).ratio(),
        )

    def _unbiased(self) -> list[Sample]:
        """The samples that chose a version flatter it, and any rerun would seem to fall short of them."""
        record, version = self.record, self.version
        if record.kind != "improve":
            return record.select("baseline", version=version)
        before_any_choice = record.select("search", version=version, round=0) if version == record.skill.version else []
        untouched = set(record.holdout or record.cases)  # a failed confirmation's cases may have joined the search
        return [*before_any_choice, *(s for s in record.select("confirm", version=version) if s.key.case in untouched)]


def _listed(details: list[str]) -> str:
    more = [f"{len(details) - MOST_DETAILS} more"] if len(details) > MOST_DETAILS else []
    return f" ({', '.join([*details[:MOST_DETAILS], *more])})" if details else ""
