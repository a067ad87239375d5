"""What is said of labels on a random sample, and of the rates that they correct."""

from collections.abc import Mapping
from typing import Any

from workbench.analysis.spot_check import FEWEST_LABELS, Item, corrections
from workbench.domain.cases import SKILL_RULE, Criterion
from workbench.domain.wording import count, percent, shorten
from workbench.store.record import Record

ALL_LABELLED = "Everything that the judge read is labelled."


def question(item: Item) -> str:
    from workbench.tasks.drafting.forms import to_label

    if item.criterion.kind == SKILL_RULE:
        return f"Was this rule kept (pass) or broken (fail)? {item.criterion.argument}"
    return to_label(item.criterion)


def corrected_lines(record: Record) -> list[str]:
    criteria = {each.id: each for case in record.cases.values() for each in case.criteria}
    return [describe_correction(result, criteria[result["criterion"]]) for result in corrections(record)]


def describe_correction(result: Mapping[str, Any], criterion: Criterion) -> str:
    """A rule's figures are of how often it is broken, as they are everywhere."""
    words = shorten(criterion.argument, 60).rstrip(".")
    name = f'the rule "{words}"' if criterion.kind == SKILL_RULE else criterion.id
    labels = count(result["labels"], "random label")
    if result["corrected"] is None:
        lacking = f"A corrected rate takes {FEWEST_LABELS}, and about 60 make it useful."
        return f"You have {labels} for {name}. {lacking if result['labels'] < FEWEST_LABELS else 'It applied in none.'}"
    verb, rate, judged, ends = "passes", result["corrected"], result["judged"], result["corrected_interval"]
    if criterion.kind == SKILL_RULE:
        verb, rate, judged, ends = "is broken in", 1 - rate, judged if judged is None else 1 - judged, ends[::-1]
        ends = [1 - end for end in ends]
    return (
        f"Corrected for the judge's errors, {name} {verb} {percent(rate, ends)}; the judge alone says "
        f"{percent(judged)}. It agrees with {result['agreed']} of your {labels}."
    )
