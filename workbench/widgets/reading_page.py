"""The reading notebook's steps. With nobody at the notebook, each takes its answer from a parameter."""

from collections.abc import Mapping, Sequence

from IPython.display import display

from workbench.domain.errors import StudyError
from workbench.domain.wording import count
from workbench.drafting.reading import Logs, Reading
from workbench.notebook import naming_parameters
from workbench.study import Study
from workbench.views.html import ui
from workbench.views.reading import html
from workbench.widgets.drafting_page import DraftingPage
from workbench.widgets.kernel import attended
from workbench.widgets.notes import ModeList, NoteTaker, split_turn

SHOWN = 5
NO_LOGS = (
    "There are no logs to read. Set the parameter `logs` to a file or a folder, or list them in study.yaml. "
    "For an example to try, run `workbench init demo --example parcel-desk`."
)


class ReadingPage(DraftingPage):
    @naming_parameters()
    def __init__(self, study: Study, logs: Logs = None, name: str | None = None) -> None:
        super().__init__(study, name)
        self.reading = Reading(self.drafter, logs)

    @naming_parameters()
    def read(self, notes: Mapping[str, str] | None = None) -> None:
        """`notes` are by the ids of conversations."""
        reading = self.reading
        with self._showing_progress("Reading the logs"):
            queue = reading.queue
        if notes:
            given = _texts("notes", notes, "a conversation's id to a note", "{c17: promised a refund}")
            for conversation, typed in zip(reading.find(given), given.values(), strict=True):
                reading.note(conversation, *split_turn(typed))
        if not queue:
            display(ui.notes([NO_LOGS]))
            return
        held = f"{count(reading.counts.total(), 'conversation')}, with {count(reading.counts[True], 'complaint')}."
        display(ui.paragraph(f"The logs hold {held}"))
        if reading.problems:
            display(ui.notes(reading.problems, "undecided"))
        if attended():
            display(NoteTaker(reading, self._actions).box)
        else:  # these stay in the saved notebook
            display(html.first_few([reading.masked(each) for each in queue[:SHOWN]], len(queue)))

    def group(self, rename: Mapping[str, str] | None = None, draft: str | Sequence[str] | None = None) -> None:
        """`rename` gives new names by the old. `draft` is `all`, or the names of modes."""
        reading = self.reading
        with self._showing_progress():
            reading.group()
            for old, new in _texts("rename", rename or {}, "a mode's name to its new one", "{Rude: Curt}").items():
                names = {mode.name for mode in reading.modes()}
                if old in names or new not in names:  # otherwise it was done before
                    reading.rename(old, new)
            wanted = [mode.name for mode in reading.modes()] if draft == "all" else draft or ()
            for name in wanted if isinstance(wanted, list | tuple) else [wanted]:
                if reading.draft(str(name), again=False) or self.drafter.draft_file().ids:
                    self.drafter.try_out()
        display(ModeList(reading, self._actions).box if attended() else html.modes(reading.modes()))


def _texts(parameter: str, value: object, maps: str, example: str) -> dict[str, str]:
    if not isinstance(value, Mapping):
        raise StudyError(f'`{parameter}` maps {maps}. With papermill: -y "{parameter}: {example}".')
    return {str(key): str(text or "") for key, text in value.items()}
