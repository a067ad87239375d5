"""What some samples cost to produce, without what it cost to judge them."""

from collections.abc import Iterable

from workbench.domain.calls import Call
from workbench.domain.results import Spend
from workbench.domain.samples import Sample
from workbench.store.journal import EventReader
from workbench.store.record import Record, sample_scope


def target_use(record: Record, samples: Iterable[Sample]) -> Spend:
    """Read from the journal, since a record keeps only the calls of unfinished work. Dropped calls are left out."""
    scopes, spend = {sample_scope(sample.key) for sample in samples}, Spend()
    for event in EventReader(record.folder):
        if isinstance(event, Call) and event.role == "target" and event.request and event.scope in scopes:
            spend.add(event)
    return spend
