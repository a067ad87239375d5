"""Improves the judge with the ordinary loop: its instructions are the skill, and the labelled outputs the cases."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence

from workbench.criteria.judge import default_instructions, judge, material
from workbench.domain.cases import Case, Criterion
from workbench.domain.errors import StudyError
from workbench.domain.samples import Output
from workbench.domain.settings import Models, Settings, StopRules
from workbench.domain.skill import Skill
from workbench.domain.spec import StudySpec
from workbench.engine.split import FEWEST_CASES_TO_HOLD_OUT
from workbench.models.client import Caller
from workbench.runners.runner import Runner
from workbench.tasks.drafting.labels import Label
from workbench.tasks.drafting.sample_cache import pair_id

KIND = "judge"
_WORDS = {True: "pass", False: "fail"}


class JudgeRunner(Runner):
    """Asks the judge about one labelled output, and writes a line for each of its verdicts."""

    def __init__(self, spec: StudySpec, labels: Mapping[str, Sequence[Label]]) -> None:
        super().__init__(spec)
        self._labels = labels

    async def run(self, skill: Skill, case: Case, caller: Caller) -> Output:
        items = [label.item for label in self._labels[case.id]]
        criteria = [item.criterion for item in items]
        verdicts = await judge(criteria, items[0].case, items[0].output, caller, skill.body)
        lines = (
            f"{v.criterion}: {v.abstained or _WORDS[bool(v.passed)]}. {' '.join(v.reason.split())}" for v in verdicts
        )
        return Output("\n".join(lines))


def tuning_runner(spec: StudySpec, labels: Sequence[Label], begun_with: str = "") -> JudgeRunner:
    """Its `spec` is the study to improve. `begun_with` is a resumed run's text: the default may have changed."""
    by_output = defaultdict(list)
    for label in sorted(labels, key=lambda label: label.item.id):
        by_output[pair_id(label.item.case, label.item.output)].append(label)
    if len(by_output) < FEWEST_CASES_TO_HOLD_OUT or len({label.passed for label in labels}) < 2:
        raise StudyError(
            f"Tuning the judge needs labels on at least {FEWEST_CASES_TO_HOLD_OUT} outputs, with both a pass and a "
            f"fail, and {len(by_output)} are labelled. Label some more: about 30 can prove a large gain."
        )
    models = spec.settings.models
    model = models.for_role("judge")
    instructions = spec.judge_instructions or begun_with or default_instructions()
    # The study's `holdout` and stop rules were chosen for its skill.
    settings = spec.settings.model_copy(
        update={
            "models": Models(target=model, judge=model, proposer=models.for_role("proposer")),
            "holdout": Settings().holdout,
            "stop": StopRules(),
        }
    )
    skill = Skill(spec.folder / "judge.md", instructions, name="judge")
    cases = tuple(_case(key, group) for key, group in by_output.items())
    return JudgeRunner(StudySpec(spec.path, spec.folder, skill, cases, settings), by_output)


def _case(name: str, labels: Sequence[Label]) -> Case:
    """Only the proposer reads this. Its `input` is the text that no edit may copy."""
    item, lines = labels[0].item, []
    for label in labels:
        criterion = label.item.criterion
        lines.append(f"Question {criterion.id}: {criterion.argument}")
        if criterion.options.get("negate"):
            lines.append("(It passes when the answer is no, or the rating low.)")
        if label.note:
            lines.append(f"(The owner's reason, which the judge never sees: {label.note})")
    shown = "\n".join([*lines, material(item.case, item.output)])
    tags = tuple(sorted({_WORDS[label.passed] for label in labels}))
    return Case(name, item.output.text, tuple(map(_agrees, labels)), rendered=shown, tags=tags)


def _agrees(label: Label) -> Criterion:
    """Passes and failures count apart, so a judge that merely grows lenient or strict makes one of them fall."""
    name, word = label.item.criterion.id, _WORDS[label.passed]
    wording = f"The judge should {word} this output on `{name}`, as its owner did."
    return Criterion(f"{name}-should-{word}", "regex", f"(?m)^{re.escape(name)}: {word}", description=wording)
