"""An owner's own verdicts on outputs."""

from dataclasses import dataclass
from functools import cached_property

from workbench.domain.cases import Case, Criterion
from workbench.domain.digest import digest
from workbench.domain.samples import Output
from workbench.tasks.drafting.sample_cache import pair_id


@dataclass(frozen=True)
class LabelItem:
    """One judged criterion on one output. It holds all that the judge sees, so it outlives the run it came from."""

    criterion: Criterion
    case: Case
    output: Output

    @cached_property
    def id(self) -> str:
        return f"o{digest(self.criterion.fingerprint, pair_id(self.case, self.output))[:9]}"  # never a number


@dataclass(frozen=True)
class Label:
    item: LabelItem
    passed: bool
    note: str = ""  # why, which helps whoever rewrites the judge's instructions
