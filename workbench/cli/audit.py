"""The command that measures what each rule is worth."""

from typing import TYPE_CHECKING

from workbench.cli.common import Outcome, command, name_option
from workbench.cli.options import takes_study

if TYPE_CHECKING:
    from workbench.study import Study


@command
@takes_study
@name_option
def audit(study: "Study", name: str | None) -> Outcome:
    """Measure what each rule is worth, and offer a shorter skill."""
    return Outcome.of(study.audit(name))
