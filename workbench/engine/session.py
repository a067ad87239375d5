"""A run in progress: its journal, its models, and the sampling that every kind of run shares."""

import asyncio
from collections import Counter
from collections.abc import Awaitable, Callable, Hashable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from operator import attrgetter
from typing import TypeVar

from workbench.domain.cases import CANNOT_RUN, Case
from workbench.domain.errors import BudgetSpent, CallFailed, Inconclusive
from workbench.domain.events import Planned, Sampled, Unjudged, WorkDone
from workbench.domain.results import Result
from workbench.domain.samples import Output, Sample, SampleKey, Verdict
from workbench.domain.skill import Skill
from workbench.engine.plan import Plan
from workbench.engine.score import score
from workbench.models.client import Caller, Client
from workbench.models.handoff import Waiting
from workbench.models.model import provider_down
from workbench.store.live_record import LiveRecord
from workbench.store.record import sample_scope

T = TypeVar("T")
MOST_UNSCORED = 0.25  # beyond this share of checks, a score says more about the errors than the skill
MOST_REASONING = 0.8  # beyond this share of replies, a score says more about `max_tokens` than the skill
HOPELESS = 12  # after this many unscored samples in a row, the rest may not be worth paying for


class Session:
    def __init__(self, plan: Plan, record: LiveRecord) -> None:
        self.plan, self.spec, self.record = plan, plan.spec, record
        self.client = Client(self.spec.settings, self.spec.folder, record.spend, record.log, record.folder)
        self.meter = self.client.meter
        self.original = self.spec.skill.version
        self.cases = {case.id: _ordered_like(record.cases[case.id], case) for case in self.spec.cases}
        self.room = asyncio.Semaphore(self.spec.settings.concurrency)  # for the samples under way at once
        self._failure: CallFailed | None = None
        self._failed_in_a_row = 0

    def beside(self, plan: Plan) -> "Session":
        """For another skill or target, in the same journal and within the same limits."""
        other = Session(plan, self.record)
        other.client, other.meter, other.room = self.client.with_models(plan.spec.settings), self.meter, self.room
        return other

    def version(self, edits: Sequence[str] = (), *, body: str | None = None) -> str:
        """The id of the original with these edits applied in turn, or with this body. May raise EditDoesNotApply."""
        return self.record.add_version(edits, None if body is None else {self.record.part: body})

    def skill(self, version: str) -> Skill:
        skill = self.spec.skill.with_parts(self.record.changes_at(version))
        return skill if skill.body else replace(skill, references={})

    def calls_per_sample(self) -> float:
        """As planned at first, then as this run has found, with its retries and tool turns."""
        record, planned = self.record, self.plan.calls_per_sample
        unfinished = sum(call.role != "proposer" for calls in record.replies.values() for call in calls)
        spent = record.spend.calls - record.spend.by_role["proposer"] - unfinished
        return max((spent + planned) / (len(record.samples) + 1), 1)

    @contextmanager
    def caller(self, scope: str) -> Iterator[Caller]:
        """For work other than samples. If the run dies within the block, the same scope replays its replies."""
        try:
            yield Caller(self.client, scope, self.record.replies.get(scope, ()))
        except CallFailed:
            self.record.log(WorkDone(scope))  # an error is never replayed
            raise
        self.record.log(WorkDone(scope))

    async def sample(self, pairs: Iterable[tuple[str, str]], phase: str, round: int = 0) -> list[Sample]:
        """A fresh, scored sample for each (version, case). Those that the budget cannot pay for are left out."""
        return await self.finish(self.schedule(pairs, phase, round))

    async def ensure(self, pairs: Iterable[tuple[str, str]], phase: str, round: int = 0) -> list[Sample]:
        """Like `sample`, but what this phase and round already hold counts, and their unscored are tried again."""
        record = self.record
        held: dict[tuple[str, str], list[SampleKey]] = {}
        waiting = (key for key, place in record.pending.items() if place == (phase, round))
        for key in sorted({*waiting, *(sample.key for sample in record.select(phase, round=round))}, reverse=True):
            held.setdefault(key[:2], []).append(key)
        keys, missing = [], []
        for pair in pairs:
            if held.get(pair):
                keys.append(held[pair].pop())
            else:
                missing.append(pair)
        return await self.finish([*keys, *self.schedule(missing, phase, round)])

    def schedule(self, pairs: Iterable[tuple[str, str]], phase: str, round: int = 0) -> list[SampleKey]:
        """Journal the intent first, so that a resumed run asks for the same samples and finds their replies."""
        added: Counter[tuple[str, str]] = Counter()
        keys = []
        for pair in pairs:
            keys.append(SampleKey(*pair, self.record.repeats[pair] + added[pair]))
            added[pair] += 1
        if keys:
            self.record.log(Planned(phase, round, tuple(keys)))
        return keys

    async def finish(self, keys: Sequence[SampleKey]) -> list[Sample]:
        """Run whichever of these are not fully scored. A free worker takes the next, so a slow call idles nothing."""
        samples = self.record.samples
        todo = [key for key in keys if key not in samples or not samples[key].fully_scored]
        queue, prompts = iter(todo), Counter(map(self._prompt, todo))
        waiting: list[Waiting] = []

        async def work() -> None:
            for key in queue:
                async with self.room:
                    try:
                        await self._run_sample(key, prompts[self._prompt(key)] > 1)
                    except BudgetSpent:
                        return
                    except Waiting as handed_off:  # go on, so that all the requests are written at once
                        waiting.append(handed_off)

        await together(work() for _ in range(min(self.spec.settings.concurrency, len(todo))))
        if waiting:
            raise waiting[0]
        return [samples[key] for key in keys if key in samples]

    def require_scored(self, samples: Sequence[Sample], most: float = MOST_UNSCORED) -> None:
        """Stop if too much of the whole, or most of any one criterion, is unscored, or nearly all is reasoning."""
        unanswered = sum(map(_only_reasoned, samples))
        if unanswered > MOST_REASONING * len(samples):
            raise Inconclusive(
                f"In {unanswered} of {len(samples)} replies every token went to reasoning, and none to an answer. "
                "Raise the target's `max_tokens`, and use a new name."
            )
        verdicts = [
            verdict
            for sample in samples
            for criterion, verdict in zip(self.cases[sample.key.case].criteria, sample.verdicts, strict=True)
            if criterion.kind != CANNOT_RUN
        ]
        if verdicts and all(verdict.abstained for verdict in verdicts):
            raise Inconclusive(
                f'The judge decided nothing: it answered "{verdicts[0].abstained}". {verdicts[0].reason} '
                "Add cases that the questions apply to, and give it the facts that it needs as `expected`."
            )
        unscored = [verdict for verdict in verdicts if verdict.unscored]
        checks, lost = Counter(v.criterion for v in verdicts), Counter(v.criterion for v in unscored)
        blind = [name for name in lost if lost[name] > checks[name] / 2 and checks[name] >= len(samples) / 2]
        if not blind and len(unscored) <= most * len(verdicts):
            return
        if self._failure and self._failure.outage:
            raise provider_down(f"{len(unscored)} of {len(verdicts)} checks are unscored. {self._failure}")
        cause = Counter(verdict.reason for verdict in unscored).most_common(1)[0][0]
        which = f" (most of `{blind[0]}`)" if blind and len(blind) < len(checks) else ""
        raise Inconclusive(
            f"{len(unscored)} of {len(verdicts)} checks are unscored{which}, too many to conclude anything. {cause}"
        )

    def log_sample(
        self, key: SampleKey, output: Output | None, verdicts: Sequence[Verdict], error: str | None = None
    ) -> None:
        earlier = self.record.samples.get(key)
        phase, round = (earlier.phase, earlier.round) if earlier else self.record.pending[key]
        self.record.log(Sampled(*key, phase, round, output, error, tuple(verdicts)))

    def _prompt(self, key: SampleKey) -> Hashable:
        """The same for samples with the same system prompt."""
        return key.version, frozenset(self.cases[key.case].skill_values.items())

    async def _run_sample(self, key: SampleKey, shares_prompt: bool) -> None:
        case, scope, earlier = self.cases[key.case], sample_scope(key), self.record.samples.get(key)
        shares_prompt = shares_prompt or self.plan.runner.calls_per_sample > 1
        caller = Caller(self.client, scope, self.record.replies.get(scope, ()), shares_prompt=shares_prompt)
        held = (earlier.output if earlier else None) or self.record.unjudged.get(key)
        skill = self.skill(key.version)
        failure: CallFailed | None
        try:
            output = held or await self.plan.runner.sample(skill, case, caller)
        except CallFailed as error:
            failure = error
            self.log_sample(key, None, [Verdict(c.id, None, str(error)) for c in case.criteria], str(error))
        else:
            try:
                spec = replace(self.spec, skill=skill)
                verdicts, failure = await score(spec, case, output, caller, earlier.verdicts if earlier else ())
            except Waiting:
                if output is not held:  # or live tools would run again, and the judge's request would change
                    self.record.log(Unjudged(*key, output))
                raise
            self.log_sample(key, output, verdicts)
        self._failure = failure or self._failure
        self._stop_if_hopeless(failure is not None or _only_reasoned(self.record.samples[key]))

    def _stop_if_hopeless(self, failed: bool) -> None:
        """Errors return sooner than answers, so a run of them must outnumber the calls that can be in flight."""
        if not failed:
            self._failed_in_a_row = 0
            return
        self._failed_in_a_row += 1
        if self._failed_in_a_row >= max(HOPELESS, self.spec.settings.concurrency):
            self.require_scored(list(self.record.samples.values()), most=0.75)
            self._failed_in_a_row = 0


Procedure = Callable[[Session], Awaitable[Result]]  # what one kind of run does


def _only_reasoned(sample: Sample) -> bool:
    return sample.output is not None and sample.output.withheld == "reasoning"


def _ordered_like(journalled: Case, case: Case) -> Case:
    """Verdicts go by position, and a study may list its criteria in another order when it resumes."""
    order, ids = (list(map(attrgetter("id"), each.criteria)) for each in (journalled, case))
    if order == ids:
        return case
    by_id = dict(zip(ids, case.criteria, strict=True))
    return replace(case, criteria=tuple(by_id[name] for name in order))


async def together(work: Iterable[Awaitable[T]]) -> list[T]:
    """Like gather, but one failure cancels the rest, so that nothing spends after it. Waiting cancels nothing."""
    tasks = [asyncio.ensure_future(item) for item in work]
    try:
        for finished in asyncio.as_completed(tasks):
            with suppress(Waiting):
                await finished
        return [task.result() for task in tasks]
    finally:
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
