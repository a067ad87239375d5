"""Scores one output, fresh or stored, on all of its case's criteria."""

from collections.abc import Iterable

from workbench.criteria.checks import CUT_OFF, asked_for, run_check
from workbench.criteria.functions import run_function
from workbench.criteria.judge import judge
from workbench.domain.cases import CANNOT_RUN, Case, Criterion
from workbench.domain.errors import CallFailed
from workbench.domain.samples import Output, Verdict
from workbench.domain.spec import StudySpec
from workbench.models.client import Caller

_SILENCES = {
    None: "The reply is empty. If that is right for this case, ask for it with `max_words: 0`.",
    "filter": "The provider's content filter withheld the reply.",
    "reasoning": "Every token went to reasoning, and none to an answer. Raise the target's `max_tokens`.",
}


async def score(
    spec: StudySpec, case: Case, output: Output, caller: Caller, known: Iterable[Verdict] = (), temperature: float = 0
) -> tuple[tuple[Verdict, ...], CallFailed | None]:
    """A verdict for each criterion, and any failure of the judge. Those in `known` stand, unless unscored."""
    verdicts = {verdict.criterion: verdict for verdict in known if not verdict.unscored}
    questions = []
    for criterion in (c for c in case.criteria if c.id not in verdicts):
        if verdict := score_by_code(criterion, case, output):
            verdicts[criterion.id] = verdict
        elif criterion.judged:
            questions.append(criterion)
        else:
            run = caller.client.run_folder
            verdicts[criterion.id] = await run_function(criterion, case, output, spec.folder, spec.skill.body, run)
    failure = None
    if questions:
        try:
            answers = await judge(questions, case, output, caller, spec.judge_instructions, temperature=temperature)
        except CallFailed as error:
            failure, answers = error, [Verdict(criterion.id, None, str(error)) for criterion in questions]
        verdicts |= {verdict.criterion: verdict for verdict in answers}
    return tuple(verdicts[criterion.id] for criterion in case.criteria), failure


def score_by_code(criterion: Criterion, case: Case, output: Output) -> Verdict | None:
    """None if it takes the judge or a Python function."""
    if criterion.kind == CANNOT_RUN:
        return Verdict(criterion.id, None, criterion.argument)
    if silence := _unwanted_silence(case, output):
        return Verdict(criterion.id, 0.0, silence)
    if criterion.judged:
        return Verdict(criterion.id, 0.0, CUT_OFF) if output.cut_off and output.withheld != "refusal" else None
    return None if criterion.kind == "python" else run_check(criterion, case, output)


def _unwanted_silence(case: Case, output: Output) -> str | None:
    """Saying and doing nothing would pass every ban, so it fails everything unless a check asks for it."""
    if output.text.strip() or output.trace or output.files or asked_for(case, output):
        return None
    return _SILENCES.get(output.withheld)
