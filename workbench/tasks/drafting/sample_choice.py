"""Chooses the few cases that criteria are drafted from and tried on."""

from collections.abc import Callable, Container, Sequence
from itertools import groupby, islice

from workbench.domain.cases import REAL_FAILURE, Case
from workbench.domain.likeness import varied
from workbench.tasks.drafting.case_writer import MODEL_WRITTEN

COMPARED = 200  # of equally good cases, evenly spread


def choose_samples(
    cases: Sequence[Case], size: int, is_paid: Callable[[Case], bool], failed: Container[str]
) -> list[Case]:
    """Reported failures, then the owner's own cases, then a model's. Up to half are chosen for having failed.

    Among equals, those whose output is paid for come first, so that the choice stays; then those that are least alike.
    """
    paid = {case.id for case in cases if is_paid(case)}
    reported = {case.id for case in cases if case.id.startswith(REAL_FAILURE)}

    def take(among: Sequence[Case], count: int) -> list[Case]:
        def rank(case: Case) -> tuple[bool, ...]:
            return MODEL_WRITTEN in case.tags, case.id in failed, case.id not in paid

        taken: list[Case] = []
        for _, group in groupby(sorted(among, key=rank), rank):
            if len(taken) < count:
                equals = list(group)
                pool = equals[:: len(equals) // COMPARED + 1]
                order = varied([case.input[:500] for case in pool], [(case.tags, case.expected) for case in pool])
                taken += (pool[number] for number in islice(order, count - len(taken)))
        return taken

    chosen = [case for case in cases if case.id in reported][::-1][: (size + 1) // 2]
    own = [case for case in cases if case.id in failed and case.id not in reported and MODEL_WRITTEN not in case.tags]
    chosen += take(own, (size + 1) // 2 - len(chosen))
    names = {case.id for case in chosen}
    names |= {case.id for case in take([case for case in cases if case.id not in names], size - len(names))}
    return sorted((case for case in cases if case.id in names), key=lambda case: (case.id not in reported, case.id))
