"""Measures and improves how well a description triggers."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence

from workbench.domain.cases import Case
from workbench.domain.description import LONGEST_DESCRIPTION
from workbench.domain.errors import Inconclusive
from workbench.domain.events import Chosen
from workbench.domain.results import Control, Estimate, QueryRate, TriggerRates, TriggersImproveResult, TriggersResult
from workbench.domain.samples import Sample
from workbench.engine.confirm import confirmation_samples
from workbench.engine.session import Session
from workbench.stats.scores import share_interval
from workbench.tasks.baseline import count_samples, sample_all_cases
from workbench.tasks.improve import improve_skill
from workbench.tasks.triggers.layer import should_trigger

CONTROL_QUERIES = 4
PROBES = (2, 10)  # queries tried by the end of each look for one that triggers
CONTROL = "Always use this skill for this request, and for any like it: "


async def measure_triggers(session: Session) -> TriggersResult:
    samples = await sample_all_cases(session, session.original, "baseline", session.plan.repeats())
    name = session.spec.skill.name
    control = None if _ever_picked(samples, name) else await _control(session)
    return TriggersResult(
        triggers=rates(samples, session.cases, name), control=control, **count_samples(samples).as_dict()
    )


async def improve_triggers(session: Session) -> TriggersImproveResult:
    """The usual search and confirmation, once it is clear that the skill can be picked at all."""
    record, name = session.record, session.spec.skill.name
    if "control" not in record.choices:
        control = None if await _probe(session) else await _control(session)
        if control and not control.works:
            raise Inconclusive(control.explanation)
        record.log(Chosen("control", control.as_dict() if control else None))
    result = await improve_skill(session)
    before = after = None
    if result.confirmed_on:
        before, after = (rates(side, session.cases, name) for side in confirmation_samples(record, result.version))
    return TriggersImproveResult(
        **result.as_dict(), triggers=after, triggers_before=before, control=record.choices["control"]
    )


def rates(samples: Sequence[Sample], cases: Mapping[str, Case], name: str) -> TriggerRates:
    """Each query counts once, however often it was asked. A sample that failed counts nowhere."""
    picks: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for sample in samples:
        if sample.output:
            picks[sample.key.case][sample.output.text] += 1
    fired = {case: counts[name] / counts.total() for case, counts in picks.items()}
    wanted = [case for case in picks if should_trigger(cases[case])]
    misses = sum((picks[case] for case in wanted), Counter[str]())
    del misses[name]
    recall = _share([(fired[case], 1.0, picks[case].total()) for case in wanted])
    precision = None
    if len(wanted) < len(picks):
        precision = _share(
            [(share if case in wanted else 0, share, picks[case][name]) for case, share in fired.items() if share]
        )
    return TriggerRates(
        recall=recall.value if recall else None,
        recall_interval=recall.interval if recall else None,
        precision=precision.value if precision else None,
        precision_interval=precision.interval if precision else None,
        misses=dict(misses.most_common()),
        queries=tuple(
            QueryRate(query=case.input, should_trigger=key in wanted, rate=fired[key], picks=picks[key])
            for key, case in cases.items()
            if key in fired
        ),
    )


def _share(queries: Sequence[tuple[float, float, int]]) -> Estimate | None:
    """From each query's share that was right, its weight and its number of samples."""
    if not queries:
        return None
    right, weights, counts = zip(*queries, strict=True)
    return share_interval(right, weights, sum(counts))


def _ever_picked(samples: Sequence[Sample], name: str) -> bool:
    return any(sample.output and sample.output.text == name for sample in samples)


def _wanted_queries(session: Session) -> list[Case]:
    return [case for key, case in session.cases.items() if should_trigger(case) and key not in session.record.holdout]


async def _probe(session: Session) -> bool:
    for count in PROBES:
        samples = await session.ensure([(session.original, c.id) for c in _wanted_queries(session)[:count]], "probe")
        if _ever_picked(samples, session.spec.skill.name):
            return True
    return False


async def _control(session: Session) -> Control:
    """Asks each of a few queries with a description that quotes it. If even that is not picked, no edit can be."""
    queries = _wanted_queries(session)[:CONTROL_QUERIES]
    pairs = [(session.version(body=f"{CONTROL}{case.input}"[:LONGEST_DESCRIPTION]), case.id) for case in queries]
    samples = await session.ensure(pairs, "control")
    session.require_scored(samples)
    replies = [sample.output.text for sample in samples if sample.output]
    picked, asked = replies.count(session.spec.skill.name), len(replies)
    works = picked * 2 >= asked if asked else None
    found = f"Nothing triggered the skill. A description that quotes the query was picked {picked} of {asked} times"
    explanation = {
        True: f"{found}, so the measurement works and the description is at fault.",
        False: f"{found}, so the fault is not in the description. Try a stronger target model.",
        None: "Nothing triggered the skill, and no budget was left to test the measurement. Raise `budget`.",
    }[works]
    return Control(picked=picked, samples=asked, works=works, explanation=explanation)
