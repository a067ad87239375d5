"""How far the judge agrees with its owner's labels."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from workbench.domain.results import Estimate
from workbench.domain.samples import Verdict
from workbench.drafting.asking import one_line
from workbench.drafting.labels import Label
from workbench.stats.scores import share_interval
from workbench.views.summary import percent

MOST_SHOWN = 10


class Comparison(NamedTuple):
    label: Label
    verdict: Verdict

    @property
    def agrees(self) -> bool:
        return self.label.passed == self.verdict.passed


@dataclass(frozen=True, repr=False)
class Agreement:
    compared: tuple[Comparison, ...]
    unjudged: int = 0  # labels on outputs that the present judge has not scored
    outdated: int = 0  # labels for a criterion that is gone, or worded otherwise now
    tuned: bool = False  # the study gives the judge instructions of its own

    @property
    def share(self) -> Estimate | None:
        """With its interval, clustered by case."""
        counts = Counter(each.label.item.case.id for each in self.compared)
        agreed = Counter(each.label.item.case.id for each in self.compared if each.agrees)
        return (
            share_interval([agreed[c] for c in counts], list(counts.values()), len(self.compared)) if counts else None
        )

    @property
    def kappa(self) -> float | None:
        """Cohen's: 0 is what chance would give, and 1 is full agreement. None until there are both kinds of label."""
        total, cells = len(self.compared), self.cells
        yours, judges = cells[True, True] + cells[True, False], cells[True, True] + cells[False, True]
        if yours in (0, total):
            return None
        chance = (yours * judges + (total - yours) * (total - judges)) / total**2
        return ((cells[True, True] + cells[False, False]) / total - chance) / (1 - chance)

    @property
    def cells(self) -> Counter[tuple[bool, bool]]:
        """By the label, and then the judge's verdict."""
        return Counter((each.label.passed, bool(each.verdict.passed)) for each in self.compared)

    @property
    def disagreements(self) -> list[Comparison]:
        return [each for each in self.compared if not each.agrees]

    def by_criterion(self) -> dict[str, "Agreement"]:
        names = dict.fromkeys(each.verdict.criterion for each in self.compared)
        return {name: Agreement(tuple(c for c in self.compared if c.verdict.criterion == name)) for name in names}

    @property
    def caveats(self) -> Sequence[str]:
        found = {
            "Doubtful outputs are labelled first, so agreement on all outputs may be higher.": self.compared,
            "Labels that the judge was tuned on flatter it. The tuning run's lift is the fair figure.": self.tuned,
            "Kappa needs labels of both kinds, pass and fail.": self.compared and self.kappa is None,
            f"{self.unjudged} labels are left out, since this judge has not scored their outputs.": self.unjudged,
            f"{self.outdated} labels are left out, since their criterion was reworded or deleted.": self.outdated,
        }
        return [text for text, applies in found.items() if applies]

    @property
    def data(self) -> dict[str, Any]:
        share = self.share
        return {
            "labels": len(self.compared),
            "agreement": share and share.value,
            "agreement_interval": share and list(share[1:]),
            "kappa": self.kappa,
            "unjudged": self.unjudged,
            "outdated": self.outdated,
            "disagreements": [
                {"item": label.item.id, "criterion": v.criterion, "label": label.passed, "reason": v.reason}
                for label, v in self.disagreements
            ],
        }

    def _repr_html_(self) -> str:
        from workbench.views.agreement import agreement_html

        return agreement_html(self).page

    def __repr__(self) -> str:
        if not (share := self.share):
            return "\n".join(["No labels can be compared yet.", *self.caveats])
        kappa = "" if self.kappa is None else f" Kappa is {self.kappa:.2f}."
        lines = [f"The judge agrees with {percent(share.value, share[1:])} of {len(self.compared)} labels.{kappa}"]
        for label, verdict in self.disagreements[:MOST_SHOWN]:
            sides = "you passed, the judge failed" if label.passed else "you failed, the judge passed"
            lines.append(f"  {verdict.criterion}, {sides}: {one_line(label.item.output.text, 70)!r} {verdict.reason}")
        return "\n".join([*lines, *self.caveats])
