"""How far the judge agrees with its owner's labels."""

from collections import Counter
from dataclasses import dataclass
from typing import Any, NamedTuple

from workbench.domain.results import Estimate
from workbench.domain.samples import Verdict
from workbench.stats.scores import share_interval
from workbench.tasks.drafting.labels import Label


class JudgedLabel(NamedTuple):
    label: Label
    verdict: Verdict

    @property
    def agrees(self) -> bool:
        return self.label.passed == self.verdict.passed


@dataclass(frozen=True, repr=False)
class Agreement:
    compared: tuple[JudgedLabel, ...]
    unjudged: int = 0  # labels on outputs that the present judge has not scored
    outdated: int = 0  # labels for a criterion that is gone, or worded otherwise now
    tuned: bool = False  # the study gives the judge instructions of its own

    @property
    def share(self) -> Estimate | None:
        """With its interval, clustered by case."""
        counts = Counter(each.label.item.case.id for each in self.compared)
        agreed = Counter(each.label.item.case.id for each in self.compared if each.agrees)
        if not counts:
            return None
        return share_interval([agreed[case] for case in counts], list(counts.values()), len(self.compared))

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
    def disagreements(self) -> list[JudgedLabel]:
        return [each for each in self.compared if not each.agrees]

    def by_criterion(self) -> dict[str, "Agreement"]:
        names = dict.fromkeys(each.verdict.criterion for each in self.compared)
        return {name: Agreement(tuple(c for c in self.compared if c.verdict.criterion == name)) for name in names}

    @property
    def data(self) -> dict[str, Any]:
        share = self.share
        return {
            "labels": len(self.compared),
            "agreement": share.value if share else None,
            "agreement_interval": [share.low, share.high] if share else None,
            "kappa": self.kappa,
            "unjudged": self.unjudged,
            "outdated": self.outdated,
            "disagreements": [
                {"item": label.item.id, "criterion": v.criterion, "label": label.passed, "reason": v.reason}
                for label, v in self.disagreements
            ],
        }
