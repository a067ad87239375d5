"""The review notebook's steps. With nobody at the notebook, each is static and takes its answer from a parameter."""

from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path

import ipywidgets as widgets
import pandas as pd
from IPython.display import display

from workbench.analysis.review import Review
from workbench.domain.errors import StudyError, WorkbenchError
from workbench.domain.wording import count
from workbench.notebook import flag, in_parameters, naming_parameters, open_study
from workbench.store.versions import changes
from workbench.views.diffs import changes_view
from workbench.views.html import Html, join, ui
from workbench.views.review import (
    ballots_html,
    blind_html,
    caution_html,
    introduction_html,
    outputs_html,
    standing_html,
    tally_html,
)
from workbench.views.review_words import NO_BALLOT
from workbench.views.summary_page import footer_html, summary_html
from workbench.widgets import dashboard
from workbench.widgets.actions import button
from workbench.widgets.kernel import attended

_VOTES = {"A": "A is better", "tie": "No difference", "B": "B is better"}
_FAILED = {False: 1, True: 0, None: None}
_DECISIONS = {
    "promote": ("Promote", "Put the new version in the skill's place, and archive the original"),
    "keep": ("Keep as a new version", "Leave it saved, and the original in use"),
    "discard": ("Discard", "Take the saved version away"),
    "rollback": ("Roll back", "Put the original back"),
}


class ReviewPage:
    """Of the named run, or else the newest. With no new version to review, it says so and its steps show nothing."""

    def __init__(self, name: str | None = None, runs_dir: str | Path | None = None, study: str | None = None) -> None:
        self._named, self._study = name not in (None, ""), study
        self.review = Review.load(str(name), runs_dir) if self._named else Review.latest(runs_dir, study)
        self._on_change: dict[str, Callable[[], None]] = {}

    def _repr_html_(self) -> str:
        return self._introduction().page

    def __repr__(self) -> str:
        return repr(self._introduction())

    async def fill_in(self, wanted: object = True, **overrides: object) -> None:
        """Pay for the outputs that are missing. `overrides` are those that the run had, as for `open_study`."""
        review = self._changed
        if not flag("fill_in", wanted) or not review or len(review.pairs) == len(review.record.cases):
            return
        record = review.record
        study = open_study(self._study or record.header.study, record.folder.parent, **overrides)  # type: ignore[arg-type]
        with naming_parameters():
            await dashboard.watch(study.start_fill_in(review.name))
        self.review = Review(record)

    def vote(self, votes: Mapping[str, str] | None = None) -> None:
        if votes:
            if not isinstance(votes, Mapping):
                raise StudyError('`votes` maps each case to A, B or tie. With papermill: -y "votes: {my-case: A}".')
            self._require_named("votes").vote_all(votes)
        if not (review := self._changed):
            return
        if not review.ballot:
            display(ui.note(NO_BALLOT))
        elif attended():
            display(_Ballot(review, self._tell_change).box)
        else:
            display(ballots_html(review))

    def diff(self) -> Html | None:
        if not (review := self._changed):
            return None
        diff = changes_view(changes(review.record))
        voting = attended() and review.next_pair()
        return ui.details("Show the changes (vote first: they can give the sides away)", diff) if voting else diff

    def outputs(self) -> Html | None:
        return outputs_html(review) if (review := self._changed) else None

    @property
    def checks(self) -> pd.DataFrame:
        """A row for each check of each output that is shown. `failed` is 1, 0, or empty if it has no verdict."""
        rows = [
            (pair.case.id, pair.held_out, version, len(sample.output.text.split()), v.criterion, _FAILED[v.passed])
            for pair in (self.review.pairs if self.review else ())
            for version, sample in (("original", pair.original), ("new", pair.new))
            if sample.output
            for v in sample.verdicts
        ]
        columns = ["case", "held_out", "version", "words", "criterion", "failed"]
        return pd.DataFrame(rows, columns=columns).astype({"words": int, "failed": float})

    def decide(self, decision: str | None = None) -> None:
        if decision:
            self._require_named("decision").decide(decision)
        if (review := self._changed) and attended():
            panel = _Decision(review, self._tell_change)
            self._on_change["decision"] = panel.draw
            display(panel.box)
        elif review:
            display(join(caution_html(review), standing_html(review)))

    def summary(self) -> None:
        """A widget if there are buttons for it to follow, since a reload cuts other output off from the kernel."""
        if not (attended() and self._changed):
            display(self._summary())
            return
        shown = widgets.HTML(self._summary().page)
        self._on_change["summary"] = lambda: setattr(shown, "value", self._summary().page)
        display(shown)

    @property
    def _changed(self) -> Review | None:
        return self.review if self.review and self.review.changed else None

    def _require_named(self, parameter: str) -> Review:
        if not self._named or not self.review:
            raise StudyError(f"`{parameter}` needs `name`, since the newest run may not be the one that you mean.")
        return self.review

    def _tell_change(self) -> None:
        for redraw in self._on_change.values():
            redraw()

    def _introduction(self) -> Html:
        if not self.review:
            return ui.note("There is no run to review yet. Run the notebook 03_improve first.")
        return introduction_html(self.review, named=self._named)

    def _summary(self) -> Html:
        if not (review := self.review):
            return self._introduction()
        votes = tally_html(review) if review.ballot else None
        if left := review.tally()["left"]:  # each step of the tally would give a vote away
            votes = ui.note(f"{count(left, 'pair')} left to vote on. The tally waits for the last vote.")
        return join(summary_html(review.record), votes, standing_html(review), footer_html(review.record))


class _Ballot:
    """One pair at a time. The tally waits for the end, since each step of it would give a vote away."""

    def __init__(self, review: Review, on_change: Callable[[], None]) -> None:
        self._review, self._on_change = review, on_change
        self._order = sorted(review.ballot, key=lambda pair: not review.winner(pair))  # those with a vote come first
        self._place = self._next_without_vote(0)
        self._title, self._pair = widgets.HTML(), widgets.HTML()
        self._votes = {choice: _button(label, partial(self._vote, choice)) for choice, label in _VOTES.items()}
        self._back, self._skip = _button("Back", partial(self._move, -1)), _button("Skip", partial(self._move, 1))
        self._back.layout.margin = "2px 2px 2px auto"
        # The buttons are above the outputs, so that they stay under the pointer from pair to pair.
        self.box = widgets.VBox(
            [self._title, widgets.HBox([*self._votes.values(), self._back, self._skip]), self._pair]
        )
        self._draw()

    def _vote(self, choice: str) -> None:
        if self._place >= len(self._order):  # a second click can arrive before the buttons are disabled
            return
        try:
            self._review.vote(self._order[self._place].case.id, choice)
        except WorkbenchError as error:
            self._draw(ui.note(str(error), status="failed"))
            return
        self._place = self._next_without_vote(self._place)
        self._on_change()
        self._draw()

    def _next_without_vote(self, start: int) -> int:
        places = range(start, len(self._order))
        return next((place for place in places if not self._review.winner(self._order[place])), len(self._order))

    def _move(self, step: int) -> None:
        self._place = min(max(self._place + step, 0), len(self._order))
        self._draw()

    def _draw(self, problem: Html | None = None) -> None:
        review, total = self._review, len(self._order)
        pair = self._order[self._place] if self._place < total else None
        for choice, control in self._votes.items():
            control.disabled = pair is None
            control.icon = "check" if pair and review.choice(pair) == choice else ""
        self._back.disabled, self._skip.disabled = self._place == 0, pair is None
        self._pair.value = (blind_html(pair) if pair else tally_html(review)).page
        title = f"Pair {self._place + 1} of {total}: which is better?" if pair else "That was the last pair"
        self._title.value = join(ui.heading(title), ui.muted("Each vote is saved at once."), problem).page


class _Decision:
    def __init__(self, review: Review, on_change: Callable[[], None]) -> None:
        self._review, self._on_change, self._standing = review, on_change, widgets.HTML()
        self._caution = widgets.HTML()
        self._buttons = {
            decision: _button(label, partial(self._decide, decision), tooltip)
            for decision, (label, tooltip) in _DECISIONS.items()
        }
        self._buttons["promote"].button_style = "" if caution_html(review) else "primary"
        self.box = widgets.VBox([self._caution, widgets.HBox(list(self._buttons.values())), self._standing])
        self.draw()

    def draw(self, problem: Html | None = None) -> None:
        for decision, control in self._buttons.items():
            control.disabled = decision not in self._review.decisions
        self._caution.value = caution_html(self._review).page
        self._standing.value = join(problem, standing_html(self._review)).page

    def _decide(self, decision: str) -> None:
        try:
            self._review.decide(decision)
        except WorkbenchError as error:
            self._on_change()  # the run may have been decided on elsewhere
            self.draw(ui.note(in_parameters(str(error)), status="failed"))
        else:
            self._on_change()


def _button(label: str, action: Callable[[], None], tooltip: str = "") -> widgets.Button:
    made = button(label, action, tooltip=tooltip)
    made.layout.min_width = "110px"
    return made
