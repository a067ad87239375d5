"""One sitting's paid calls. They all go into one journalled run, so the study's budget bounds them together."""

import sys
import threading
from collections.abc import Awaitable, Callable, Iterable, Sequence
from dataclasses import replace
from typing import Any, TypeVar

from workbench.domain.cases import Case, Criterion
from workbench.domain.errors import CallFailed, Interrupted
from workbench.domain.samples import Output
from workbench.domain.settings import ROLES
from workbench.domain.spec import StudySpec
from workbench.drafting.evidence import KIND, Evidence
from workbench.engine.job import Job
from workbench.engine.session import Session, together
from workbench.models.model import provider_down
from workbench.run import Run
from workbench.store.journal import Event
from workbench.study import Study

CALLS_A_LINE = 10
T = TypeVar("T")
Question = tuple[Sequence[Criterion], Case, Output, int]  # the last is which opinion


class Sitting:
    def __init__(self, study: Study, name: str | None = None, *, progress: bool = False) -> None:
        self.study, self.name = study, name
        self.evidence = Evidence(study.plan, study.runs_dir)
        self.run: Run | None = None  # None until something is paid for
        self.stopping = False
        self.tell: Callable[[str, int], None] = _tell_terminal if progress else lambda doing, calls: None
        self._job: Job | None = None
        self._one_at_a_time = threading.Lock()

    def reopen(self, spec: StudySpec) -> None:
        """Go on with the study as it is on disk now, under the same models and budget."""
        self.study = Study(replace(spec, settings=self.study.spec.settings), self.study.runs_dir)
        evidence = Evidence(self.study.plan, self.study.runs_dir)
        self.name = self.name if evidence.target == self.evidence.target else None
        self.evidence = self.evidence if evidence.parts == self.evidence.parts else evidence

    def pay(self, doing: str, work: Callable[[Session], Awaitable[T]]) -> T:
        """The run holds no cases, so it goes on while cases and criteria change."""
        plan, results = self.study.plan, []

        async def procedure(session: Session) -> dict[str, Any]:
            self.narrate(doing, session)
            results.append(await work(session))
            return {}

        plan.load_code()  # of the criteria, which the run itself does not hold
        bare = Study(replace(plan.spec, cases=(), problems=()), self.study.runs_dir, plan.runner)
        roles = [role for role in ROLES if role != "target" or plan.runner.uses_target]
        with self._one_at_a_time:
            job = self.follow(lambda: bare.start(KIND, procedure, self.name, roles=roles))
            self.name = job.name
            try:
                job.wait()
            finally:
                self.run = Run.load(job.name, self.study.runs_dir)
        return results[0]

    def narrate(self, doing: str, session: Session) -> None:
        """Tell what has begun, and then of each call that it makes."""
        spend, before = session.record.spend, session.record.spend.calls
        self.tell(doing, 0)

        def listen(event: Event) -> None:
            if event["type"] == "call":
                self.tell(doing, spend.calls - before)

        session.record.listeners.append(listen)

    def follow(self, start: Callable[[], Job]) -> Job:
        """Start a job that `stop` will end."""
        if self.stopping:
            raise Interrupted("Stopped. What was drafted so far is kept.")
        self._job = job = start()
        if self.stopping:
            job.stop()
        return job

    def stop(self) -> None:
        """Safe from any thread. Nothing more is paid for until `stopping` is cleared."""
        self.stopping = True
        if job := self._job:
            job.stop()

    def sample(self, cases: Iterable[Case]) -> None:
        if missing := [case for case in cases if self.evidence.output(case) is None]:
            self._each(f"Running the skill on {len(missing)} inputs", missing, self.evidence.sample)

    def score(self, questions: Iterable[Question]) -> None:
        if missing := [question for question in questions if self.evidence.lacking(*question)]:
            self._each("Asking the judge", missing, lambda session, question: self.evidence.score(session, *question))

    def _each(self, doing: str, items: Sequence[T], step: Callable[[Session, T], Awaitable[CallFailed | None]]) -> None:
        async def work(session: Session) -> None:
            failures = await together(step(session, item) for item in items)
            if all(failure and failure.outage for failure in failures):
                raise provider_down(str(failures[0]))

        self.pay(doing, work)


def _tell_terminal(doing: str, calls: int) -> None:
    if calls % CALLS_A_LINE == 0:
        print(f"{doing}…" + f" {calls} calls so far" * bool(calls), file=sys.stderr)
