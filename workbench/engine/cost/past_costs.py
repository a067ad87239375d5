"""What a study's samples cost in its earlier runs."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

from workbench.domain.calls import Call
from workbench.domain.cases import Case
from workbench.domain.errors import StoreError
from workbench.domain.events import Event, Header, Sampled, StudyRead
from workbench.domain.settings import ModelSettings, Role
from workbench.domain.spec import StudySpec
from workbench.engine.earlier_runs import latest_runs
from workbench.engine.identity import fingerprint
from workbench.formats.reads import python_files
from workbench.models import catalogue
from workbench.runners.runner import Runner
from workbench.store.journal import EventReader
from workbench.store.record import sample_scope

MOST_RUNS = 5  # that paid the target
MOST_EVENTS = 20_000  # over all runs, so that `check` stays quick


class Paid(NamedTuple):
    """One role's calls for one finished sample."""

    run: str
    role: Role
    case: str  # by today's id
    calls: int
    usd: float
    exact: bool  # False if the instructions, or perhaps a tool's code, have changed since


def past_costs(spec: StudySpec, runner: Runner, runs_dir: Path) -> list[Paid]:
    """From the latest runs of the same target, references and tools, on cases that the study still has."""
    runs = [(folder, header) for folder, header in latest_runs(runs_dir) if header.skill == spec.skill.name]
    if not runs:
        return []
    must_match, code_saved = {"target", "references", "runner"}, 0.0
    if spec.settings.models.target.python or any(tool.python for tool in spec.settings.tools):
        # The runner's fingerprint takes running these files, so their age has to do.
        must_match, runner = {"target", "references"}, Runner(spec)
        code_saved = max(file.stat().st_mtime for file in (spec.path, *python_files(spec)))
    now, paid = fingerprint(spec, runner), list[Paid]()
    allowance = iter(range(MOST_EVENTS))
    for folder, header in runs:
        changed = header.fingerprint.differs_in(now)
        if must_match.intersection(changed):
            continue
        events = (event for _, event in zip(allowance, EventReader(folder), strict=False))
        same_code = code_saved <= datetime.fromisoformat(header.created).timestamp()
        with suppress(StoreError, OSError):
            paid += _paid_in(folder.name, events, spec, "judge" not in changed, same_code)
        if len({each.run for each in paid if each.role == "target"}) == MOST_RUNS:
            break
    return paid


def _paid_in(run: str, events: Iterable[Event], spec: StudySpec, same_judge: bool, same_code: bool) -> Iterator[Paid]:
    today = {case.fingerprint: case for case in spec.cases}
    calls: defaultdict[tuple[str, str], list[Call]] = defaultdict(list)
    then: dict[str, Case] = {}
    original, growth = "", 0.0
    for event in events:
        if isinstance(event, Header):
            original = event.original
        elif isinstance(event, StudyRead):
            then = event.whole_cases()
            added = len(spec.skill.parts[spec.part]) - len(event.skill.parts[event.part])
            growth = added / catalogue.CHARACTERS_PER_TOKEN
        elif isinstance(event, Call) and event.request:  # and not one that a stop or the budget cut short
            calls[event.scope, event.role].append(event)
        elif isinstance(event, Sampled) and event.output and event.version in (original, spec.skill.version):
            old, same_text = then[event.case], event.version == spec.skill.version
            if not (case := today.get(old.fingerprint)):
                continue
            roles: list[Role] = ["target", "judge"] if same_judge and _asked(old) == _asked(case) else ["target"]
            for role in roles:
                model, made = spec.settings.models.for_role(role), calls.pop((sample_scope(event.sample.key), role), [])
                costs = [_cost(call, model, 0 if same_text or role == "judge" else growth) for call in made]
                if costs and None not in costs:
                    yield Paid(run, role, case.id, len(made), sum(filter(None, costs)), same_text and same_code)


def _asked(case: Case) -> tuple[str | None, set[str]]:
    return case.expected, {criterion.fingerprint for criterion in case.criteria if criterion.judged}


def _cost(call: Call, model: ModelSettings, growth: float) -> float | None:
    """As it was paid, or at the prices that the study now gives, and with `growth` more tokens sent."""
    price, usd = catalogue.abilities(model).price, call.usd
    if price and call.input_tokens is not None and (usd is None or model.input_price is not None):
        usd = price.of(call.input_tokens, call.output_tokens or 0)
    if usd and price:
        return max(usd + price.input * growth, 0)
    return usd
