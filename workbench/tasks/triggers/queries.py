"""Drafts queries that should trigger a skill, and near misses that should not."""

import json
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from workbench.criteria.judge import object_schema
from workbench.domain.cases import TriggerQuery
from workbench.domain.description import one_line
from workbench.domain.errors import Inconclusive
from workbench.domain.events import Chosen
from workbench.domain.results import DraftedQueriesResult
from workbench.domain.spec import StudySpec
from workbench.engine.session import Session
from workbench.formats.files import write_text
from workbench.formats.study.triggers import drafted_file, read_trigger_file
from workbench.models import catalogue
from workbench.models.client import Caller
from workbench.models.prompts import ask_line, read_turns
from workbench.search.propose.brief import clip
from workbench.tasks.drafting import asking
from workbench.tasks.triggers.layer import read_rivals

_LISTS = {"should_trigger": True, "should_not_trigger": False}
_SMALL_TASKS = {True: "that needs this skill", False: "on the same subject that needs something else"}


async def draft_queries(session: Session, count: int) -> DraftedQueriesResult:
    """Up to `count` new queries, half of each kind, added to the skill's file of drafted queries."""
    spec, record = session.spec, session.record
    if "queries" not in record.choices:
        with session.caller("draft-triggers") as caller:
            proposer = catalogue.abilities(spec.settings.models.for_role("proposer"))
            write = _write if proposer.follows_long_prompts else _write_small
            queries = _new(await write(spec, caller, max(count // 2, 1)), spec.trigger_queries)
            record.log(Chosen("queries", [vars(query) for query in queries]))
    if not (rows := record.choices["queries"]):
        raise Inconclusive("The proposer wrote no new query. Name a stronger model under models.proposer.")
    path = drafted_file(spec.skill.path, spec.skill.folder)
    result = DraftedQueriesResult(drafted_queries=rows, path=str(path))
    _add_to_file(path, result.drafted_queries)
    return result


async def _write(spec: StudySpec, caller: Caller, each: int) -> list[TriggerQuery]:
    size = asking.room(spec.settings)
    parts = {
        "The skill": clip(spec.skill.text, size),
        "Competing skills": clip("\n".join(f"- {n}: {text}" for n, text in read_rivals(spec).items()), size // 3),
        "Existing queries": clip("\n".join(f"- {one_line(known.query)}" for known in spec.trigger_queries), size // 3),
        "Task": f"Write {each} queries of each kind.",
    }

    def read(reply: Any) -> list[TriggerQuery]:
        if not all(isinstance(reply[key], list) and all(isinstance(q, str) for q in reply[key]) for key in _LISTS):
            raise TypeError("the queries are not lists of text")
        return [TriggerQuery(text.strip(), answer) for key, answer in _LISTS.items() for text in reply[key][:each]]

    system = [str(read_turns(Path(__file__).with_name("draft.md"))[0]["content"])]
    schema = object_schema(dict.fromkeys(_LISTS, asking.list_of(asking.TEXT, each)))
    return await asking.ask(caller, system, parts, schema, read)


async def _write_small(spec: StudySpec, caller: Caller, each: int) -> list[TriggerQuery]:
    prompt, queries = Path(__file__).with_name("draft_small.md"), []
    purpose = asking.one_line(spec.skill.description or spec.skill.body, 200)
    for answer, task in _SMALL_TASKS.items():
        request, first = f"Skill: {purpose}\nWrite a message {task}.", len(spec.trigger_queries)
        for seed in range(first, first + each):
            line = await ask_line(caller, prompt, request, tokens=40, temperature=0.9, seed=seed)
            queries.append(TriggerQuery(line.strip('"'), answer))
    return queries


def _new(queries: Sequence[TriggerQuery], known: Iterable[TriggerQuery]) -> list[TriggerQuery]:
    """Without repeats, and without any that was given both labels."""

    def words(query: TriggerQuery) -> str:
        return one_line(query.query).casefold().strip(".?! ")

    labels = {(words(query), query.should_trigger) for query in queries}
    taken = {"", *map(words, known), *(text for text, label in labels if (text, not label) in labels)}
    return list({words(query): query for query in queries if words(query) not in taken}.values())


def _add_to_file(path: Path, queries: Sequence[TriggerQuery]) -> None:
    held = read_trigger_file(path, []) if path.exists() else ()
    if added := _new(queries, held):
        write_queries(path, [*held, *added])


def write_queries(path: Path, queries: Sequence[TriggerQuery]) -> None:
    rows = ",\n".join(f"  {json.dumps(vars(query), ensure_ascii=False)}" for query in queries)
    write_text(path, f"[\n{rows}\n]\n")
