"""The editor of criteria and drafted cases. Its logic is the drafter's."""

from collections.abc import Mapping
from typing import Any

import ipywidgets as widgets

from workbench.domain.errors import StudyError
from workbench.domain.wording import shorten
from workbench.drafting.drafter import Drafter
from workbench.views import drafts
from workbench.views.html import join, ui
from workbench.widgets.actions import ActionQueue, StatusLine, button, row, show, spent_html
from workbench.widgets.editor_rows import CaseRow, CriterionRow, EditorRow, EditRow

_WIDE = {"flex": "1", "width": "auto", "min_width": "0"}


class Editor:
    def __init__(self, drafter: Drafter, actions: ActionQueue) -> None:
        self._drafter, self._actions = drafter, actions
        self._status = {place: StatusLine(actions) for place in ("failure", "criteria", "rules", "cases", "save")}
        self.rows: dict[tuple[type[EditorRow], str], Any] = {}
        self._waiting: list[str] = []
        self._offers: dict[str, widgets.Checkbox] = {}
        self._overview, self._diagnosis, self._untested, self._case_heading = (widgets.HTML() for _ in range(4))
        self._criteria, self._cases, self._edits, self._exact = (widgets.VBox() for _ in range(4))
        self.question = widgets.Text(placeholder="A yes/no question of your own, where yes is good", layout=_WIDE)
        self.failure = widgets.Text(placeholder="A real failure: I asked for … and got …", layout=_WIDE | {"flex": "2"})
        self.failed_input, self.failed_output = (
            widgets.Textarea(placeholder=f"Its {part} (optional)", rows=1, layout=_WIDE) for part in ("input", "output")
        )
        self.case = widgets.Textarea(
            placeholder="A case of your own: what a user says", rows=1, layout=_WIDE | {"flex": "2"}
        )
        self.expected = widgets.Textarea(placeholder="The right answer (optional)", rows=1, layout=_WIDE)
        self._spent = widgets.HTML()
        self.rule = widgets.Dropdown(layout=_WIDE)
        self.count = widgets.BoundedIntText(6, min=1, max=200, layout={"width": "70px"})
        self.save = button("Save", self._save, tooltip="Move what is accepted into the study", main=True)
        self._rule_row = row(self.rule, button("Add a criterion for it", self._add_for_rule))
        parts = [
            self._overview,
            row(self.failure, self.failed_input, self.failed_output, button("Diagnose", self._diagnose)),
            self._status["failure"].box,
            self._diagnosis,
            self._edits,
            widgets.HTML(
                join(
                    ui.heading(drafts.TITLES["criteria"]), ui.muted("Change a box and click elsewhere to try it.")
                ).page
            ),
            self._criteria,
            row(self.question, button("Add", self._add), button("Draft more criteria", self._draft_criteria)),
            self._status["criteria"].box,
            self._exact,
            self._untested,
            self._rule_row,
            self._status["rules"].box,
            self._case_heading,
            self._cases,
            row(self.case, self.expected, button("Add the case", self._add_case)),
            row(self.count, button("Draft more cases", self._draft_cases)),
            self._status["cases"].box,
            widgets.HTML(join(ui.heading("Approve"), ui.muted("Only what you accept and save is ever used.")).page),
            row(button("Accept all", self._accept_all), self.save),
            self._status["save"].box,
            self._spent,
        ]
        self.box = widgets.VBox(parts, layout={"max_width": "1000px"})
        actions.redraws["editor"] = self.redraw
        self.redraw()

    def redraw(self) -> None:
        with self._drafter.lock:
            review = self._drafter.review()
            self._overview.value = drafts.html.overview(review).page
            self._diagnosis.value = drafts.html.diagnosis(review).page
            self._untested.value = drafts.html.untested(review.untested).page
            self._case_heading.value = ui.heading(f"{drafts.TITLES['cases']} ({len(review.draft.cases)})").page
            self._criteria.children = self._load(CriterionRow, {card.criterion.id: card for card in review.cards})
            self._cases.children = self._load(CaseRow, review.draft.cases)
            self._edits.children = self._load(EditRow, review.draft.edits)
            self._offers = {offer.criterion: self._offer(offer.criterion, str(offer)) for offer in review.offers}
            title = [widgets.HTML(ui.heading(drafts.TITLES["exact"]).page)] if self._offers else []
            self._exact.children = [*title, *self._offers.values()]
            rules = tuple((shorten(rule.words, 120), rule.words) for rule in review.untested[: drafts.MOST_RULES])
            if rules != self.rule.options:
                self.rule.options, self.rule.index = rules, 0 if rules else None
            show(self._rule_row, rules)
            self._spent.value = spent_html(self._drafter.paid).page
            self._waiting = review.draft.ids
            self._count_accepted()

    def _load(self, kind: type[EditorRow], shown: Mapping[str, Any]) -> list[widgets.Widget]:
        """Rows are kept from one drawing to the next, so that nobody's typing is lost."""
        self.rows = {key: made for key, made in self.rows.items() if key[0] is not kind or key[1] in shown}
        for name, value in shown.items():
            if (kind, name) not in self.rows:
                self.rows[kind, name] = kind(name, self._drafter, self._actions, self._count_accepted)
            self.rows[kind, name].load(value)
        return [self.rows[kind, name].box for name in shown]

    def _offer(self, name: str, text: str) -> widgets.Checkbox:
        if name in self._offers:
            return self._offers[name]
        # Labels are run through MathJax, which would read what lies between two dollar signs.
        box = widgets.Checkbox(description=shorten(text, 140), indent=False, layout={"width": "auto"})
        box.add_class("tex2jax_ignore").add_class("mathjax_ignore").observe(lambda _: self._count_accepted(), "value")
        return box

    def _accepted(self) -> tuple[list[str], list[str]]:
        names = [made.name for made in self.rows.values() if made.accept.value and made.name in self._waiting]
        return names, [name for name, box in self._offers.items() if box.value]

    def _count_accepted(self) -> None:
        count, waiting = sum(map(len, self._accepted())), len(self._waiting) + len(self._offers)
        self.save.description, self.save.disabled = f"Save {count} of {waiting} to the study", not count

    def _accept_all(self) -> None:
        waiting = [made.accept for made in self.rows.values() if made.name in self._waiting]
        for box in (*waiting, *self._offers.values()):
            box.value = True

    def _save(self) -> None:
        def save() -> str:
            names, exact = self._accepted()
            refused = [made.name for made in self.rows.values() if made.refused]
            names, said = [name for name in names if name not in refused], []
            if names or exact:
                saved = self._drafter.approve(names, exact=exact)
                said.append(f"Saved in {self._drafter.study.spec.path}: {', '.join(saved)}.")
            for made in self.rows.values():
                made.accept.value &= made.refused
            if refused:
                raise StudyError(" ".join([f"Not saved: {', '.join(refused)}. Correct what its row says.", *said]))
            return " ".join(said)

        self._status["save"].now(save)
        self._actions.succeeded = self._status["save"]  # a refusal too is out of date after the next change

    def _add(self) -> None:
        status = self._status["criteria"]
        if self.question.value.strip() and status.now(lambda: self._drafter.add(self.question.value)):
            self.question.value = ""
            status.later(self._drafter.try_out)

    def _add_case(self) -> None:
        status = self._status["cases"]
        if status.now(lambda: [self._drafter.add_case(self.case.value, self.expected.value)]):
            self.case.value = self.expected.value = ""
            status.later(self._drafter.try_out)

    def _add_for_rule(self) -> None:
        def add() -> str:
            self._drafter.try_out()
            return f"It is drafted above, as {added[0]}."

        added: list[str] = []
        if self._status["rules"].now(lambda: added.extend(self._drafter.add_for_rule(self.rule.value))):
            self._status["rules"].later(add)

    def _draft_criteria(self) -> None:
        def draft() -> str:
            before = len(self._drafter.criteria())
            self._drafter.draft(more=True, cases=0)
            return f"{len(self._drafter.criteria()) - before or 'No'} more criteria were drafted."

        self._status["criteria"].later(draft)

    def _draft_cases(self) -> None:
        def draft(count: int = self.count.value) -> str:
            before = len(self._drafter.draft_file().cases)
            after = len(self._drafter.draft(cases=count, criteria=False).draft.cases)
            return f"{after - before or 'No'} more cases were drafted."

        self._status["cases"].later(draft)

    def _diagnose(self) -> None:
        report, asked, got = (box.value.strip() for box in (self.failure, self.failed_input, self.failed_output))
        self._status["failure"].later(lambda: self._drafter.diagnose(report, asked, got))
