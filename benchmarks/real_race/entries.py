"""The entries. Each starts from the study's skill, and may see its cases but not the untouched ones."""

import random
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from benchmarks.real_race.trials import Trial, Trials
from workbench import Study, WorkbenchError
from workbench.domain.cases import Case
from workbench.domain.results import ImproveResult
from workbench.domain.skill import Skill
from workbench.tasks.improve import STRATEGIES

FIX_THE_PROMPT = """\
This prompt is given to a language model as its instructions:

<prompt>
{skill}
</prompt>

It failed on {failed} of {tried} cases. These are all the failures:

{failures}

Fix the prompt. Reply with the whole new prompt and nothing else."""


@dataclass(frozen=True)
class Outcome:
    skill: str
    calls: int
    sent: list[tuple[str, Case]]  # the skill's text and the case, for each sample of the target
    claimed: float | None = None  # the lift that the entry itself reported
    verdict: str | None = None


def original(study: Study, folder: Path) -> Outcome:
    return Outcome(study.spec.skill.body, 0, [])


def search(study: Study, folder: Path) -> Outcome:
    run = study.improve("search")
    outcome = run.record.outcome
    assert isinstance(outcome, ImproveResult)
    if outcome.stopped == "interrupted":  # its version is unconfirmed, and must not be kept as the entry's result
        raise KeyboardInterrupt
    record, cases = run.record, {case.id: case for case in study.spec.cases}
    sent = [(record.text_at(key.version), cases[key.case]) for key in record.samples]
    skill = Skill.from_text(run.saved, run.saved.read_text(encoding="utf-8")) if run.saved else study.spec.skill
    return Outcome(skill.body, record.spend.calls, sent, run.lift, run.verdict)


def one_request(study: Study, folder: Path) -> Outcome:
    """Run every case that the budget allows once, show all the failures, and keep the reply untested."""
    trials, skill = Trials(study, folder), study.spec.skill.body
    tried = [trials.run(skill, case) for case in _shuffled(study)[: _call_limit(study) - 1]]
    failures = [_describe(trial) for trial in tried if trial.score < 1]
    if failures:
        shown = "\n\n".join(failures)
        prompt = FIX_THE_PROMPT.format(skill=skill.strip(), failed=len(failures), tried=len(tried), failures=shown)
        skill = trials.propose(prompt)
    return Outcome(skill, trials.calls, trials.sent)


def gepa(study: Study, folder: Path) -> Outcome:
    """gepa's defaults. A third of the cases validate. It resumes by running again on the stored replies."""
    from gepa import optimize
    from gepa.adapters.default_adapter.default_adapter import DefaultAdapter, EvaluationResult

    trials, cases = Trials(study, folder), {case.prompt: case for case in _shuffled(study)}
    seen: dict[tuple[str, str], Trial] = {}

    def target(messages: Any) -> str:
        text, prompt = (message["content"] for message in messages)
        trial = trials.run(text, cases[prompt])
        seen[prompt, trial.output.text] = trial
        return trial.output.text

    def evaluate(data: Any, response: str) -> Any:
        trial = seen[data["input"], response]
        return EvaluationResult(trial.score, trial.feedback)

    def reflect(prompt: Any) -> str:
        try:
            return trials.propose(prompt)
        except WorkbenchError as error:
            raise _LeaveGepa(error) from None

    data: Any = [{"input": prompt, "answer": "", "additional_context": {}} for prompt in cases]
    try:
        result: Any = optimize(
            {"skill": study.spec.skill.body.strip()},
            valset=data[: len(data) // 3],
            trainset=data[len(data) // 3 :],
            adapter=DefaultAdapter(target, evaluate),
            reflection_lm=reflect,
            stop_callbacks=lambda _: trials.calls >= _call_limit(study),
            seed=study.spec.settings.seed,
            logger=_Silent(),
        )
    except _LeaveGepa as left:
        raise left.args[0] from None
    scores = result.val_aggregate_scores
    return Outcome(result.best_candidate["skill"], trials.calls, trials.sent, max(scores) - scores[0])


class _LeaveGepa(BaseException):
    """gepa would catch an Exception from its proposer, and spend its budget without the reply."""


class _Silent:
    def log(self, message: str) -> None:
        """gepa would print every text again on each resume."""


def _shuffled(study: Study) -> list[Case]:
    cases = list(study.spec.cases)
    random.Random(study.spec.settings.seed).shuffle(cases)
    return cases


def _call_limit(study: Study) -> int:
    limit = study.spec.settings.budget.call_limit
    if limit is None:
        raise WorkbenchError("A race needs a budget in calls. Give --calls.")
    return limit


def _describe(trial: Trial) -> str:
    return f"Input: {trial.case.prompt}\nOutput: {trial.output.text}\nFeedback: {trial.feedback}"


ENTRIES: dict[str, Callable[[Study, Path], Outcome]] = {
    "original": original,
    **dict.fromkeys(STRATEGIES, search),
    "gepa": gepa,
    "one-request": one_request,
}
