"""The drafting notebook's steps. With nobody at the notebook, each takes its answer from a parameter."""

from collections.abc import Mapping, Sequence

from IPython.display import display

from workbench.domain.errors import StudyError
from workbench.drafting.drafter import Drafter
from workbench.drafting.judge_check import JudgeCheck
from workbench.notebook import flag
from workbench.views.editor import Editor
from workbench.views.kernel import attended
from workbench.views.labelling import Labelling, tuning_html
from workbench.views.markup import note

_LABELS = {"pass": True, "true": True, "fail": False, "false": False}


def edit(desk: Drafter, approve: str | Sequence[str] | None = None) -> None:
    """`approve` is `all`, or the ids of drafts."""
    if approve:
        names = [name.strip() for name in approve.split(",")] if isinstance(approve, str) else approve
        if not isinstance(names, Sequence):
            raise StudyError("`approve` is `all`, or the ids of the drafts to approve.")
        approved = desk.approve(None if names == ["all"] else map(str, names))
        display(note(f"Approved: {', '.join(approved)}.", status="passed"))
    if attended():
        desk.sitting.progress = False  # a bar from another thread would land under whichever cell ran last
        display(Editor(desk).box)


def check_judge(desk: Drafter, labels: Mapping[str, object] | None = None, tune: object = False) -> JudgeCheck:
    """`labels` gives pass or fail by the ids that `workbench label` lists."""
    check = JudgeCheck(desk)
    if labels and not (isinstance(labels, Mapping) and all(str(v).lower() in _LABELS for v in labels.values())):
        raise StudyError('`labels` maps each id to pass or fail. With papermill: -y "labels: {o3fa9c1d07: pass}".')
    for item, word in (labels or {}).items():
        check.label(str(item), _LABELS[str(word).lower()])
    if flag("tune_judge", tune):
        display(tuning_html(check.tune()))
    check.judge_labelled()
    if attended():
        display(Labelling(check).box)
    return check
