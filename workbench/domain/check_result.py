"""What `check` finds that a study would run and cost."""

from workbench.domain.results import Interval, Value


class Cost(Value):
    usd: float | None  # the likely cost; None when a price is unknown
    usd_range: Interval | None


class PlannedBaseline(Cost):
    repeats: int
    calls: int


class PlannedSearch(Cost):
    strategy: str
    held_out: int  # cases
    held_out_uses: int


class WouldUse(Value):
    """What a run would execute and reach."""

    programs: tuple[str, ...]
    python_files: tuple[str, ...]
    addresses: tuple[str, ...]
    key_variables: tuple[str, ...]
    outside_files: tuple[str, ...]


class CheckResult(Value):
    cases: int
    assertions: int
    trigger_queries: int
    models: dict[str, str]  # a description for each role
    budget: str
    baseline: PlannedBaseline
    improve: PlannedSearch
    estimated_from: tuple[str, ...]  # earlier runs
    would_use: WouldUse
    notes: tuple[str, ...]
    problems: tuple[str, ...]  # why it cannot run
