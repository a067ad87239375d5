"""Pays for drafting's calls. They all go into one journalled run, so the study's budget bounds them together."""

import sys
import threading
from collections.abc import Awaitable, Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, NamedTuple, TypeVar

from workbench.domain.calls import Call
from workbench.domain.cases import Case
from workbench.domain.errors import CallFailed, Interrupted
from workbench.domain.events import Cached, Event
from workbench.domain.results import Result
from workbench.domain.settings import ROLES, Role
from workbench.domain.spec import StudySpec
from workbench.engine.job import Job
from workbench.engine.opening import last_unnamed_run
from workbench.engine.session import Procedure, Session, together
from workbench.models.model import provider_down
from workbench.run import Run
from workbench.store.journal import run_folder
from workbench.store.record import Record
from workbench.study import Study
from workbench.tasks.drafting.sample_cache import KIND, Question, SampleCache

CALLS_A_LINE = 10
_TO_DO = "to-do"
T = TypeVar("T")
Tell = Callable[[str, int], None]  # what is being done, and its calls so far


class ToDo(NamedTuple):
    """What a draft has yet to ask the proposer for."""

    cases: int  # until this many are drafted
    criteria: bool


class PaidCalls:
    def __init__(self, study: Study, name: str | None = None, *, progress: bool = False) -> None:
        self.study, self.name = study, name
        self.cache = SampleCache(study.plan, study.runs_dir)
        self.run: Run | None = None  # None until something is paid for
        self.to_do: ToDo | None = None  # journalled with each step
        self._stopping = False
        self._tell: Tell = _tell_terminal if progress else lambda doing, calls: None
        self._job: Job[Run] | None = None
        self._one_at_a_time = threading.Lock()

    def reopen(self, spec: StudySpec) -> None:
        """Go on with the study as it is on disk now, under the same models and budget."""
        self.study = Study(replace(spec, settings=self.study.spec.settings), self.study.runs_dir)
        cache = SampleCache(self.study.plan, self.study.runs_dir)
        self.name = self.name if cache.target == self.cache.target else None
        self.cache = self.cache if cache.fingerprint == self.cache.fingerprint else cache

    def resume_waiting(self) -> ToDo | None:
        """Go on in the named run, or else the latest, if it waits for replies by hand. Gives what it had yet to do."""
        if self.name:
            record: Record | None = Record(run_folder(self.study.runs_dir, self.name))
        else:
            record = last_unnamed_run(self._without_cases().plan, KIND, self._roles())
        if not (record and record.failure and record.failure.kind == "waiting"):
            return None
        self.name = record.name
        return ToDo(**record.cache[_TO_DO]) if _TO_DO in record.cache else None

    def pay(self, doing: str, work: Callable[[Session], Awaitable[T]]) -> T:
        """The run holds no cases, so it goes on while cases and criteria change."""
        plan, results = self.study.plan, []

        async def procedure(session: Session) -> Result:
            if self.to_do:
                session.record.log(Cached(_TO_DO, self.to_do._asdict()))
            results.append(await work(session))
            return Result()

        plan.load_code()  # of the criteria, which the run itself does not hold
        with self._one_at_a_time:
            job = self.start(doing, self._without_cases(), KIND, procedure, self.name, roles=self._roles())
            self.name = job.name
            try:
                job.wait()
            finally:
                self.run = Run.load(job.name, self.study.runs_dir)
        return results[0]

    def start(
        self, doing: str, study: Study, kind: str, procedure: Procedure, name: str | None, **options: Any
    ) -> Job[Run]:
        """`study.start`, for a job that tells of each call that it makes, and that `stop` will end."""

        async def told(session: Session) -> Result:
            spend, before = session.record.spend, session.record.spend.calls

            def listen(event: Event) -> None:
                if isinstance(event, Call):
                    self._tell(doing, spend.calls - before)

            self._tell(doing, 0)
            session.record.listeners.append(listen)
            return await procedure(session)

        if self._stopping:
            raise Interrupted("Stopped. What was drafted so far is kept.")
        self._job = job = study.start(kind, told, name, **options)
        if self._stopping:
            job.stop()
        return job

    @contextmanager
    def action(self, tell: Tell) -> Iterator[None]:
        """One thing that a user asked for: its progress goes to `tell`, and a stop ends only this."""
        before, self._tell, self._stopping = self._tell, tell, False
        try:
            yield
        finally:
            self._tell, self._stopping = before, False

    def stop(self) -> None:
        """Safe from any thread. Nothing more is paid for until the next `action`."""
        self._stopping = True
        if job := self._job:
            job.stop()

    def sample(self, cases: Iterable[Case]) -> None:
        if missing := [case for case in cases if self.cache.output(case) is None]:
            self._each(f"Running the skill on {len(missing)} inputs", missing, self.cache.sample)

    def score(self, questions: Iterable[Question]) -> None:
        if missing := [question for question in questions if self.cache.lacking(*question)]:
            self._each("Asking the judge", missing, lambda session, question: self.cache.score(session, *question))

    def _without_cases(self) -> Study:
        plan = self.study.plan
        return Study(replace(plan.spec, cases=(), problems=()), self.study.runs_dir, plan.runner)

    def _roles(self) -> list[Role]:
        return [role for role in ROLES if role != "target" or self.study.plan.runner.uses_target]

    def _each(self, doing: str, items: Sequence[T], step: Callable[[Session, T], Awaitable[CallFailed | None]]) -> None:
        async def work(session: Session) -> None:
            failures = await together(step(session, item) for item in items)
            if all(failure and failure.outage for failure in failures):
                raise provider_down(str(failures[0]))

        self.pay(doing, work)


def progress_line(doing: str, calls: int) -> str:
    return f"{doing}… {calls:,} calls so far." if calls > 1 else f"{doing}…"


def _tell_terminal(doing: str, calls: int) -> None:
    if calls % CALLS_A_LINE == 0:
        print(progress_line(doing, calls), file=sys.stderr)
