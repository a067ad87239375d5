"""Makes a rule of the skill an ordinary criterion of its study."""

from workbench.criteria.build import build_criterion
from workbench.domain.errors import StudyError
from workbench.domain.rules import rules_by_id
from workbench.drafting.study_editor import StudyEditor
from workbench.study import Study
from workbench.tasks.drafting.forms import rule_question, short_id

ADDED = "The study now has the criterion `{}`. To go on checking every rule in its logs, use `--rules`."


def add_rule(study: Study, rule: str) -> str:
    """`rule` is an id from a logs run's rules. Returns the criterion's id; a second time, nothing is added."""
    if not (found := rules_by_id(study.spec.skill.body).get(rule)):
        raise StudyError(
            f"{study.spec.skill.path.name} has no rule with the id `{rule}`. A rule that is reworded gets a new id; "
            "`workbench logs --rules` lists them."
        )
    question = rule_question(found.words, found.section[-1] if found.section else "")
    criterion = build_criterion({"id": short_id(found.words), "judge": question, "rule": found.words})
    editor = StudyEditor(study)
    known = next((each.id for each in editor.file.shared if each.fingerprint == criterion.fingerprint), None)
    return known or editor.approve(editor.add(criterion))[0]
