"""The editor's rows: one criterion, one drafted case, and one recommended change."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import ipywidgets as widgets

from workbench.criteria.checks import CHECKS
from workbench.domain.cases import JUDGED_KINDS, Case, Criterion
from workbench.domain.edits import Edit
from workbench.drafting.drafter import Drafter
from workbench.tasks.drafting import forms
from workbench.tasks.drafting.draft_review import Card
from workbench.views import drafts
from workbench.widgets.actions import Action, ActionQueue, StatusLine, button, row, show

_BORDER = {"border": "1px solid #8a909955", "padding": "6px 10px", "margin": "4px 0", "flex": "none"}
_KINDS = {"judge": "Ask the judge", "rubric": "Judge rates 1 to 5"} | {
    kind: kind.replace("_", " ").capitalize().replace("json", "JSON").replace("Json", "JSON") for kind in CHECKS
}
_LINE = 110  # characters that fit on a line of a box


def _box(label: str = "") -> widgets.Textarea:
    layout = {"width": "auto", "flex": "1 1 auto"}
    return widgets.Textarea(description=label, rows=1, continuous_update=False, layout=layout)


def _fill(box: widgets.Textarea, text: str) -> None:
    box.value, box.rows = text, min(sum(len(line) // _LINE + 1 for line in text.split("\n")), 8)


class EditorRow:
    """`load` shows new values without taking them for the user's own changes."""

    def __init__(self, name: str, drafter: Drafter, actions: ActionQueue, on_accept: Action) -> None:
        self.name, self._drafter, self._status, self._loading = name, drafter, StatusLine(actions), False
        self.accept = widgets.Checkbox(description="Accept", indent=False, layout={"width": "80px", "flex": "none"})
        self.accept.observe(lambda _: on_accept(), "value")
        self.refused = False  # its boxes hold a value that the draft does not
        self._title = widgets.HTML(layout={"flex": "1"})
        self._delete = button("Delete", self._remove)
        self.box = widgets.VBox(layout=_BORDER)
        self.box.add_class("wb-row")

    def _watch(self, *fields: widgets.Widget) -> None:
        for field in fields:
            field.observe(lambda _: None if self._loading else self._changed(), "value")

    def _changed(self) -> None:
        self.refused = not self._status.now(self._save)
        if not self.refused:
            self._status.later(self._drafter.try_out)

    def _remove(self) -> None:
        was_sample = any(case.id == self.name for case, _ in self._drafter.samples())
        if self._status.now(lambda: self._drafter.delete(self.name)) and was_sample:
            self._status.later(self._drafter.try_out)  # on the case that takes its place

    def _save(self) -> None:
        raise NotImplementedError


class CriterionRow(EditorRow):
    def __init__(self, name: str, drafter: Drafter, actions: ActionQueue, on_accept: Action) -> None:
        super().__init__(name, drafter, actions, on_accept)
        self._card: Card | None = None
        self._by_kind: dict[str, Criterion] = {}  # as it last was, to switch back to
        self._typed: dict[str, str] = {}
        self.description = _box("In words")
        self.kind = widgets.Dropdown(layout={"width": "170px", "flex": "none"})
        self.text, self._findings, self._samples = _box(), widgets.HTML(), widgets.HTML()
        self.reverse = widgets.Checkbox(description="Reverse", indent=False, layout={"width": "80px", "flex": "none"})
        self.reverse.tooltip = "Pass when the answer is no"
        self.weight = widgets.FloatText(description="Weight", step=0.5, layout={"width": "120px", "flex": "none"})
        self.weight.style.description_width = "initial"
        self._undo = button("Undo", lambda: self._status.now(self._take_back), tooltip="Back to what the study has")
        self._use = button("Use the rewrite", self._use_rewrite)
        self._ask = button("Suggest a rewrite", lambda: self._status.later(self._suggest))
        self.reverse.layout.margin = "2px 0 2px 12px"
        self._form = widgets.HBox([self.kind, self.text, self.reverse, self.weight])
        top = row(self.accept, self._title, self._undo, self._delete)
        self.box.children = [
            top,
            self._form,
            self.description,
            self._status.box,
            self._findings,
            row(self._use, self._ask),
            self._samples,
        ]
        self.kind.observe(self._switch, "value")
        self._watch(self.text, self.reverse, self.weight, self.description)

    def load(self, card: Card) -> None:
        criterion, before, self._card = card.criterion, self._card, card
        if before is None or before.criterion != criterion:
            self._loading, self.refused, self._by_kind[criterion.kind] = True, False, criterion
            kinds = _KINDS | {criterion.kind: _KINDS.get(criterion.kind, "Python")}
            self.kind.options = [(label, kind) for kind, label in kinds.items()]
            self.kind.value, self.weight.value = criterion.kind, criterion.weight
            self.reverse.value = bool(criterion.options.get("negate"))
            _fill(self.text, forms.value_text(criterion))
            _fill(self.description, criterion.description)
            self._loading = False
        self._show_text_box()
        self._title.value = drafts.html.title(card).page
        self._findings.value = drafts.html.findings(card).page
        self._samples.value = drafts.html.samples(card.trials).page
        live = card.state != "deleted"
        visible = {
            self.accept: card.state != "in use",
            self._undo: card.state in ("changed", "deleted"),
            self.description: live and criterion.description,
            self._use: live and card.rewrite,
            self._ask: live and card.serious_flags and not card.rewrite and self._drafter.can_rewrite,
            **dict.fromkeys((self._delete, self._form, self._findings, self._samples), live),
        }
        for widget, shown in visible.items():
            show(widget, shown)

    def _show_text_box(self) -> None:
        self.text.layout.visibility = None if forms.takes_value(self.kind.value) else "hidden"
        self.text.placeholder = "One on each line" if self.kind.value in forms.LISTS else ""

    def _save(self) -> None:
        assert self._card is not None
        self._show_text_box()
        kind = self.kind.value
        old = replace(self._by_kind.get(kind, self._card.criterion), description=self.description.value.strip())
        text = self.text.value if forms.takes_value(kind) else ""
        self._drafter.change(forms.reworded(old, kind, text, negate=self.reverse.value, weight=self.weight.value))

    def _switch(self, change: Mapping[str, Any]) -> None:
        """Each kind gets back what was last written for it."""
        if self._loading:
            return
        self._loading, kind = True, change["new"]
        self._typed[change["old"]] = self.text.value
        asked = self.description.value if kind in JUDGED_KINDS and change["old"] in CHECKS else ""
        _fill(self.text, self._typed.get(kind) or asked or self.text.value)
        if kind in self._by_kind:
            _fill(self.description, self._by_kind[kind].description)
        self._loading = False
        self._changed()

    def _take_back(self) -> None:
        self._card = None
        self._drafter.undo(self.name)

    def _use_rewrite(self) -> None:
        if self._status.now(lambda: self._drafter.use_rewrite(self.name)):
            self._status.later(self._drafter.try_out)

    def _suggest(self) -> str | None:
        self._drafter.suggest_rewrites([self.name])
        offered = any(card.rewrite for card in self._drafter.review().cards if card.criterion.id == self.name)
        return None if offered else f"The model would leave `{self.name}` as it is."


class CaseRow(EditorRow):
    def __init__(self, name: str, drafter: Drafter, actions: ActionQueue, on_accept: Action) -> None:
        super().__init__(name, drafter, actions, on_accept)
        self._case: Case | None = None
        self.input, self.expected, self.question = _box("Input"), _box("Expected"), _box("Question")
        top = widgets.HBox([self.accept, self._title, self._delete])
        self.box.children = [top, self.input, self.expected, self.question, self._status.box]
        self._watch(self.input, self.expected, self.question)

    def load(self, case: Case) -> None:
        if case == self._case:
            return
        self._case, self._loading = case, True
        asked = [criterion.argument for criterion in case.criteria if criterion.kind == "judge"]
        question = asked[0] if asked and len(case.criteria) == 1 else None
        texts = {self.input: case.input, self.expected: case.expected, self.question: question}
        for box, text in texts.items():
            _fill(box, text or "")
            show(box, text or (box is self.expected and any(each.expected for each in self._drafter.study.spec.cases)))
        self.input.disabled = "input" not in self._drafter.draft_file().case_rows[self.name]
        self._title.value = drafts.html.case_title(case).page
        self._loading = False

    def _save(self) -> None:
        assert self._case is not None
        fields: dict[str, Any] = {} if self.input.disabled else {"input": self.input.value}
        fields |= {"expected": self.expected.value} if self._case.expected or self.expected.value else {}
        if self.question.layout.display is None:
            asked = self.question.value.strip()
            fields["criteria"] = [{"id": self._case.criteria[0].id, "judge": asked}] if asked else []
        self._drafter.change_case(self.name, **fields)


class EditRow(EditorRow):
    def __init__(self, name: str, drafter: Drafter, actions: ActionQueue, on_accept: Action) -> None:
        super().__init__(name, drafter, actions, on_accept)
        self._edit, self.text = Edit("", ""), _box("New text")
        self.box.children = [widgets.HBox([self.accept, self._title, self._delete]), self.text, self._status.box]
        self._watch(self.text)

    def load(self, edit: Edit) -> None:
        if edit == self._edit:
            return
        self._edit, self._loading, self._title.value = edit, True, drafts.html.edit(edit).page
        _fill(self.text, edit.replace)
        self._loading = False

    def _save(self) -> None:
        self._drafter.change_edit(self.name, replace(self._edit, replace=self.text.value))
