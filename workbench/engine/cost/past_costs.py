"""What a study's samples cost in its earlier runs."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import datetime
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from workbench.domain.cases import Case
from workbench.domain.errors import StoreError
from workbench.domain.samples import SampleKey
from workbench.domain.settings import ModelSettings, Role
from workbench.domain.spec import StudySpec
from workbench.formats.reads import python_files
from workbench.models import catalogue
from workbench.runners.runner import Runner
from workbench.store.journal import Event, Reader, read_header, run_folders
from workbench.store.record import sample_scope

if TYPE_CHECKING:
    from workbench.engine.plan import Plan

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


def past_costs(plan: "Plan") -> list[Paid]:
    """From the latest runs of the same target, references and tools, on cases that the study still has."""
    from workbench.engine.identity import fingerprint

    spec, headers = plan.spec, _headers(plan)
    if not headers:
        return []
    # The runner's fingerprint takes running these files, so their age has to do.
    has_code = any(part.python for part in (spec.settings.models.target, *spec.settings.tools))  # type: ignore[attr-defined]
    saved = max((file.stat().st_mtime for file in (spec.path, *python_files(spec)) if has_code), default=0)
    now = fingerprint(type(plan)(spec, Runner(spec)) if has_code else plan)
    parts = ["target", "references", *([] if has_code else ["runner"])]
    alike = [(folder, h) for folder, h in headers if all(h["fingerprint"].get(part) == now[part] for part in parts)]
    paid: list[Paid] = []
    allowance = iter(range(MOST_EVENTS))
    for folder, header in alike:
        events = (event for _, event in zip(allowance, Reader(folder), strict=False))
        same_code = saved <= datetime.fromisoformat(header["created"]).timestamp()
        with suppress(StoreError, OSError):
            paid += _paid_in(folder.name, events, spec, header["fingerprint"].get("judge") == now["judge"], same_code)
        if len({each.run for each in paid if each.role == "target"}) == MOST_RUNS:
            break
    return paid


def _headers(plan: "Plan") -> list[tuple[Path, Event]]:
    """Of the runs that sampled this skill, latest first."""
    found = []
    for folder in run_folders(plan.runs_dir) if plan.runs_dir else ():
        with suppress(StoreError, OSError):  # another run's damage is no reason to fail this one
            if (header := read_header(folder)) and header["skill"] == plan.spec.skill.name:
                found.append((folder, header))
    return sorted(found, key=lambda item: item[1]["created"], reverse=True)


def _paid_in(run: str, events: Iterable[Event], spec: StudySpec, same_judge: bool, same_code: bool) -> Iterator[Paid]:
    today: dict[str, Case] = {}
    calls: defaultdict[tuple[str, str], list[Event]] = defaultdict(list)
    study: dict[str, Event] = {}
    original, growth = "", 0.0

    @cache
    def then(case: str) -> Case:
        return Case.from_dict(study[case])

    for event in events:
        if event["type"] == "run":
            original = event["fingerprint"]["skill"]
        elif event["type"] == "study":
            today = {case.fingerprint: case for case in spec.cases}
            study = {case["id"]: case for case in event["cases"]}
            growth = (len(spec.skill.body) - len(event["skill"]["body"])) / catalogue.CHARACTERS_PER_TOKEN
        elif event["type"] == "call" and event["request"]:  # and not one that a stop or the budget cut short
            calls[event["scope"], event["role"]].append(event)
        elif event["type"] == "sample" and event["output"] and event["version"] in (original, spec.skill.version):
            old, same_text = then(event["case"]), event["version"] == spec.skill.version
            if not (case := today.get(old.fingerprint)):
                continue
            scope = sample_scope(SampleKey(event["version"], event["case"], event["repeat"]))
            roles: list[Role] = ["target", "judge"] if same_judge and _asked(old) == _asked(case) else ["target"]
            for role in roles:
                model, made = spec.settings.models.for_role(role), calls.pop((scope, role), [])
                costs = [_cost(call, model, 0 if same_text or role == "judge" else growth) for call in made]
                if costs and None not in costs:
                    usd = sum(filter(None, costs))
                    yield Paid(run, role, case.id, len(made), usd, same_text and same_code)


def _asked(case: Case) -> tuple[str | None, set[str]]:
    return case.expected, {criterion.fingerprint for criterion in case.criteria if criterion.judged}


def _cost(call: Event, model: ModelSettings, growth: float) -> float | None:
    """As it was paid, or at the prices that the study now gives, and with `growth` more tokens sent."""
    price, usd = catalogue.price(model), call["usd"]
    if price and call["input_tokens"] is not None and (usd is None or model.input_price is not None):
        usd = price.of(call["input_tokens"], call["output_tokens"] or 0)
    return usd and max(usd + (price.input * growth if price else 0), 0)
