"""Scores recorded conversations: code checks on all of them, and the judge on a sample. The target is never called."""

import asyncio
import time
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import islice
from pathlib import Path

from workbench.criteria.checks import CHECKS
from workbench.criteria.functions import run_function
from workbench.criteria.rule_judge import in_calls, judge_rules
from workbench.domain.cases import SKILL_RULE, Case, Criterion
from workbench.domain.conversations import Conversation, as_body
from workbench.domain.digest import digest
from workbench.domain.errors import BudgetSpent, CallFailed, Inconclusive, StudyError
from workbench.domain.events import Judged, Progressed, VersionMade
from workbench.domain.redaction import redact
from workbench.domain.results import LogsResult
from workbench.domain.samples import Verdict
from workbench.domain.settings import DEFAULT_CALLS
from workbench.domain.skill import MAIN, Skill
from workbench.domain.variables import values_in
from workbench.engine.plan import Plan
from workbench.engine.score import score, score_by_code
from workbench.engine.session import HOPELESS, MOST_UNSCORED, Session, together
from workbench.formats.files import write_text
from workbench.formats.logs.read import LogReader, content_hash, log_files
from workbench.models.client import Caller
from workbench.models.handoff import Waiting
from workbench.models.model import provider_down
from workbench.runners.runner import Runner
from workbench.stats.sampling import judging_order
from workbench.store.log import BAD_RECORDS, READ, Log, checking, copying
from workbench.store.record import judged_scope
from workbench.tasks.log_rules import rules_to_check
from workbench.tasks.log_summary import MOST_VERSIONS, summarise_log

STAND_IN = "the log"  # the id of the one case of a logs run, which holds its criteria and a hash of its files
MOST_BAD_SHOWN = 20
TELL_EVERY, PAUSE_EVERY = 1.0, 0.05  # seconds
_NOT_IN_LOGS = ("max_seconds", "max_tokens", "file_exists", "file_matches", "reference_read")


class Recorded(Runner):
    """Keeps a logs run apart from any run of the target, in every fingerprint and estimate."""

    calls_per_sample = 0
    uses_target = False

    @property
    def identity(self) -> str:
        return "logs"


def plan_logs(plan: Plan, paths: Sequence[str | Path], rules: bool | None = None) -> tuple[Plan, list[Path]]:
    """The study with its log in place of its cases, and the log's files."""
    spec = plan.spec
    if not (paths or spec.logs):
        raise StudyError("No log is named. Give its file or folder, or list it under `logs` in study.yaml.")
    files = log_files(paths or spec.logs)
    criteria = [criterion for criterion in spec.shared if criterion.kind not in _NOT_IN_LOGS]
    notes = []
    if left_out := [f"`{criterion.id}`" for criterion in spec.shared if criterion not in criteria]:
        notes.append(f"A log does not tell what these check, so they are left out: {', '.join(left_out)}.")
    if own := spec.criteria.keys() - {criterion.id for criterion in spec.shared}:
        notes.append(f"Criteria that belong to single cases ({len(own):,}) do not apply to a log.")
    case = Case(
        STAND_IN, "", (*criteria, *rules_to_check(spec, rules)), source=digest(content_hash(files), spec.complaints)
    )
    spec = replace(spec, cases=(case,), problems=(), notes=tuple(notes), files=(*spec.files, *files))
    return Plan(spec, Recorded(spec), plan.runs_dir), files


def _most_judged(plan: Plan) -> int | None:
    """The size of the judge's sample. None if only spending the budget will tell."""
    settings, each = plan.spec.settings, plan.judge_calls(plan.spec.cases[0].criteria)
    budget = settings.budget
    runs_out = (budget.usd or budget.hours) and not settings.models.for_role("judge").is_handoff
    calls = budget.calls or (None if runs_out else DEFAULT_CALLS)
    return calls // each if calls else None


async def score_log(session: Session, files: Sequence[Path]) -> LogsResult:
    if READ not in session.record.choices:
        await _copy(session, files)
    log, criteria = Log(session.record), session.cases[STAND_IN].criteria
    _journal_versions(session, log)
    await _check(session, log, [criterion for criterion in criteria if not criterion.judged])
    if questions := [criterion for criterion in criteria if criterion.judged]:
        await _Judging(session, log, questions).run()
    result = summarise_log(log)
    if result.unscored_checks and not result.criteria:
        raise Inconclusive(f"No check could be scored. {result.notes[-1]}")
    return result


async def _copy(session: Session, files: Sequence[Path]) -> None:
    record, reader = session.record, LogReader(files, session.spec.complaints)
    versions, progress = _Versions(record.skill), _Progress(session, "read")
    with copying(record.folder) as copy:
        for conversation in reader:
            copy.add(conversation, versions.of(conversation.system))
            await progress.reach(len(copy.index))
    if reader.bad:
        write_text(record.folder / BAD_RECORDS, redact("".join(f"{bad}.\n" for bad in reader.bad)))
    bad = {"bad_records": len(reader.bad), "bad": list(map(str, reader.bad[:MOST_BAD_SHOWN]))}
    record.choose(READ, lambda: bad | {"notes": reader.notes})


async def _check(session: Session, log: Log, criteria: Sequence[Criterion]) -> None:
    async def check(conversation: Conversation) -> list[Verdict]:
        case, output = conversation.case(criteria), conversation.output()
        return [
            _lacks_expected(each, case)
            or score_by_code(each, case, output)
            or await run_function(each, case, output, session.spec.folder)
            for each in criteria
        ]

    # A function may wait on a service, so those run side by side.
    at_once = session.spec.settings.concurrency if any(each.kind == "python" for each in criteria) else 1
    progress = _Progress(session, "check", len(log))
    with checking(log.folder) as checked:
        rest = log.pick(islice(log.index, checked.done, None))
        while some := list(islice(rest, at_once)):
            for verdicts in await together(map(check, some)) if at_once > 1 else [await check(some[0])]:
                checked.add(verdicts)
            await progress.reach(checked.done)


class _Progress:
    """Now and then, tells the journal how far a step is, and lets a stop be heard."""

    def __init__(self, session: Session, doing: str, total: int | None = None) -> None:
        self._record, self._doing, self._total = session.record, doing, total
        self._told = self._paused = time.monotonic()

    async def reach(self, done: int) -> None:
        if (now := time.monotonic()) > self._told + TELL_EVERY:
            self._told = now
            self._record.log(Progressed(self._doing, done, self._total))
        if now >= self._paused + PAUSE_EVERY:
            self._paused = now
            await asyncio.sleep(0)


class _Judging:
    """Goes down one random order, any start of which is a fair sample. So a larger budget only goes further."""

    def __init__(self, session: Session, log: Log, questions: Sequence[Criterion]) -> None:
        self.session, self.log, self.questions = session, log, questions
        self.judged = session.record.judged
        self._failure: CallFailed | None = None
        self._failed_in_a_row = 0

    async def run(self) -> None:
        session, index = self.session, self.log.index
        seed = session.record.choose("seed", lambda: session.spec.settings.seed)
        order = judging_order({name: listed.complaint for name, listed in index.items()}, seed)
        sample = order[: _most_judged(session.plan)]
        queue = iter([name for name in sample if not self._is_done(name)])
        progress = _Progress(session, "judge", len(sample))
        waiting: list[Waiting] = []

        async def work() -> None:
            for name in queue:
                try:
                    await self._judge(name)
                    await progress.reach(len(self.judged))
                except BudgetSpent:
                    list(queue)  # or cheaper conversations would take the place of this one
                except Waiting as handed_off:  # go on, so that all the requests are written at once
                    waiting.append(handed_off)

        await together(work() for _ in range(session.spec.settings.concurrency))
        if waiting:
            raise waiting[0]
        if {index[name].complaint for name in self.judged} != {listed.complaint for listed in index.values()}:
            raise session.meter.spent_error()
        self._require_answers(MOST_UNSCORED)

    def _is_done(self, name: str) -> bool:
        return name in self.judged and name not in self.session.record.judge_failed

    async def _judge(self, name: str) -> None:
        session, conversation, scope = self.session, self.log[name], judged_scope(name)
        caller = Caller(session.client, scope, session.record.replies.get(scope, ()))
        case = conversation.case([each for each in self.questions if each.kind != SKILL_RULE])

        async def check(rules: Sequence[Criterion]) -> tuple[tuple[Verdict, ...], CallFailed | None]:
            try:
                return tuple(await judge_rules(rules, session.spec.skill.body, conversation, caller)), None
            except CallFailed as error:
                return tuple(Verdict(rule.id, None, str(error)) for rule in rules), error

        asked = score(session.spec, case, conversation.output(), caller)
        parts = await together([asked, *map(check, in_calls(self.questions))])
        verdicts = tuple(verdict for some, _ in parts for verdict in some)
        failure = next((error for _, error in parts if error), None)
        session.record.log(Judged(name, verdicts, failed=failure is not None))
        self._failure = failure or self._failure
        self._failed_in_a_row = self._failed_in_a_row + 1 if failure else 0
        if self._failed_in_a_row >= max(HOPELESS, session.spec.settings.concurrency):
            self._require_answers(0.75)

    def _require_answers(self, most: float) -> None:
        failed = self.session.record.judge_failed
        if len(failed) > most * len(self.judged):
            cause = next(verdict.reason for verdict in self.judged[min(failed)] if verdict.unscored)
            said = f"The judge gave no verdict on {len(failed):,} of {len(self.judged):,} conversations. {cause}"
            raise provider_down(said) if self._failure and self._failure.outage else Inconclusive(said)


class _Versions:
    """A prompt is the study's skill if it is that text, with any values for its {{variables}}, or is not logged."""

    def __init__(self, skill: Skill) -> None:
        self._skill = skill
        self._known = {hash(""): skill.version}

    def of(self, prompt: str) -> str:
        if (key := hash(prompt)) not in self._known:
            text = as_body(prompt)
            is_own = values_in(text, self._skill.body) is not None or text == as_body(self._skill.text)
            self._known[key] = (self._skill if is_own else self._skill.with_body(text)).version
        return self._known[key]


def _journal_versions(session: Session, log: Log) -> None:
    """Only the commonest, since a prompt that holds a date or a name may differ in every conversation."""
    example = {listed.version: name for name, listed in log.index.items()}
    for version, _ in Counter(listed.version for listed in log.index.values()).most_common(MOST_VERSIONS):
        if version not in session.record.versions:
            session.record.log(VersionMade(version, (), {MAIN: as_body(log[example[version]].system)}))


def _lacks_expected(criterion: Criterion, case: Case) -> Verdict | None:
    if case.expected is None and criterion.kind in CHECKS and CHECKS[criterion.kind].needs_expected:
        return Verdict(criterion.id, None, "The record has no field `expected`.")
    return None
