"""The trigger notebook's steps. With nobody at the notebook, drafted queries are used as they are."""

from collections.abc import Callable
from dataclasses import asdict

import ipywidgets as widgets
from IPython.display import display

from workbench.domain.cases import TriggerQuery
from workbench.domain.description import one_line
from workbench.domain.digest import digest
from workbench.drafting.history_file import History
from workbench.drafting.study_file import StudyFile
from workbench.engine.earlier_runs import latest_runs
from workbench.engine.identity import fingerprint
from workbench.engine.job import Job
from workbench.notebook import flag, naming_parameters
from workbench.run import Run
from workbench.study import Study
from workbench.views.html import ui
from workbench.widgets import dashboard
from workbench.widgets.actions import ActionQueue, StatusLine, button, row, show
from workbench.widgets.kernel import attended

_LISTS = {True: "Should trigger the skill", False: "Should not"}
_WAITING = "Nothing is run until you have approved the drafted queries above."


class TriggerPage:
    def __init__(self, study: Study, name: str | None = None) -> None:
        self.triggers, self._name = study.triggers(), None if name in (None, "") else str(name)
        self._file = StudyFile(study.spec)

    @naming_parameters()
    def queries(self) -> None:
        """Draft some if there are none, and offer those to be corrected."""
        if not self.triggers.queries:
            display(self.triggers.draft(progress=False))
        display(self.triggers)
        if attended() and self.triggers.drafted:
            display(self._query_editor())

    async def measure(self) -> Run | None:
        return await self._watch(self.triggers.start_measure, "")

    async def improve(self, measure_only: object = False) -> Run | None:
        """A promoted run stays on show, to be rolled back, unless the parameter `name` asks for another."""
        if flag("measure_only", measure_only):
            return None
        return (None if self._name else self._promoted()) or await self._watch(self.triggers.start_improve, "-improve")

    def decide(self, run: Run | None) -> None:
        if run and attended() and (run.saved or run.record.promotion):
            display(_decision(run))

    async def _watch(self, start: Callable[[str], Job[Run]], ending: str) -> Run | None:
        if attended() and self._waiting:
            display(ui.note(_WAITING, status="undecided"))
            return None
        with naming_parameters():
            return await dashboard.watch(start((self._name or self._own_name()) + ending))

    def _own_name(self) -> str:
        """The same for the same work, so that running the notebook again pays nothing."""
        plan = self.triggers.plan()
        settings = plan.spec.settings.model_dump(exclude={"models", "budget", "concurrency"})
        return f"triggers-{digest(str(plan.spec.path), asdict(fingerprint(plan.spec, plan.runner)), settings)[:8]}"

    def _promoted(self) -> Run | None:
        spec, runs_dir = self.triggers.spec, self.triggers.runs_dir
        for folder, header in latest_runs(runs_dir):
            if header.kind == "triggers-improve" and header.study.resolve() == spec.path.resolve():
                run = Run.load(folder.name, runs_dir)
                in_use = run.record.skill_at(run.record.final_version).text == spec.skill.text
                return run if run.record.promotion and in_use else None
        return None

    @property
    def _approval(self) -> str:
        return f"queries {digest([vars(query) for query in self.triggers.drafted])}"

    @property
    def _waiting(self) -> bool:
        return bool(self.triggers.drafted) and self._approval not in History(self._file).done

    def _query_editor(self) -> widgets.Widget:
        actions, boxes = ActionQueue(), dict[bool, widgets.Textarea]()
        status = StatusLine(actions)

        def save() -> None:
            typed = [(line.strip(), answer) for answer, box in boxes.items() for line in box.value.splitlines()]
            self.triggers.correct([TriggerQuery(*each) for each in typed if each[0]])

        def approve() -> str:
            save()
            History(self._file).mark(self._approval)
            return "Approved. Now run the cells below, or choose Run ▸ Run All Cells."

        columns = []
        for answer, title in _LISTS.items():
            lines = [one_line(each.query) for each in self.triggers.drafted if each.should_trigger is answer]
            box = boxes[answer] = widgets.Textarea("\n".join(lines), continuous_update=False, layout={"width": "auto"})
            box.rows = min(len(self.triggers.drafted) // 2 + 2, 22)
            box.observe(lambda _: status.now(save), "value")
            columns.append(widgets.VBox([widgets.HTML(ui.heading(title, 4).page), box], layout={"flex": "1"}))
        use = button("Approve these queries", lambda: status.now(approve), main=True)
        advice = widgets.HTML(
            ui.paragraph("A model drafted these. Reword, move, add or delete any, one to a line.").page
        )
        return widgets.VBox([advice, widgets.HBox(columns), row(use), status.box], layout={"max_width": "1000px"})


def _decision(run: Run) -> widgets.Widget:
    actions = ActionQueue()
    status = StatusLine(actions)
    promote = button("Promote", lambda: status.now(lambda: f"Promoted. The original is in {run.promote()}."), main=True)
    back = button("Roll back", lambda: status.now(lambda: f"Rolled back. {run.rollback().name} is as it was."))

    def redraw() -> None:
        promoted = Run.load(run.name, run.folder.parent).record.promotion
        promote.disabled, back.disabled = bool(promoted), not promoted

    actions.redraws["decision"] = redraw
    redraw()
    doubt = widgets.HTML(ui.note("This description is not proven to be better.", status="unproven").page)
    show(doubt, run.verdict != "improved")
    return widgets.VBox([doubt, row(promote, back), status.box])
