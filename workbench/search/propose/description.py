"""Asks for edits to a skill's description, which decides whether an agent picks it."""

import random
from dataclasses import replace
from itertools import cycle, islice
from pathlib import Path

from workbench.domain.edits import Edit
from workbench.models.client import Caller
from workbench.models.prompts import ask_line, read_turns
from workbench.search.propose.brief import Brief, case_ids, clip
from workbench.search.propose.prompt import Prompt, build_prompt
from workbench.search.propose.samples import fenced

MOST_BACKGROUND = 8000  # bytes of the instructions, and again of the rivals
QUERIES_PER_EDIT = 2


def description_prompt(brief: Brief, context_tokens: int) -> Prompt:
    """The agent that picks a skill reads no reference file, so none is shown."""
    size = min(MOST_BACKGROUND, context_tokens // 4)
    prompt = build_prompt(replace(brief, skill=replace(brief.skill, references={})), context_tokens - size)
    background = (f"# {title}\n\n{fenced(clip(text, size))}" for title, text in brief.background.items())
    request = "\n\n".join([*background, prompt.messages[-1]["content"]])
    system = read_turns(Path(__file__).with_name("description.md"))
    return prompt._replace(messages=[*system, {"role": "user", "content": request}])


async def small_description_edits(brief: Brief, caller: Caller) -> list[Edit]:
    """A tiny model only names what some wrongly routed queries are about, and code makes a sentence of that."""
    dice, edits = random.Random(brief.seed), list[Edit]()
    prompt = Path(__file__).with_name("tiny_topic.md")
    for name in islice(cycle(name for name in brief.criteria if brief.failing(name)), brief.most):
        failing = list({attempt.case.id: attempt for attempt in brief.failing(name)}.values())
        shown = dice.sample(failing, min(len(failing), QUERIES_PER_EDIT))
        queries = "\n".join(f'"{clip(" ".join(attempt.case.input.split()), 160)}"' for attempt in shown)
        line = await ask_line(caller, prompt, queries, tokens=24, temperature=0.5, seed=dice.getrandbits(31))
        if topic := line.strip('". '):
            unwanted = shown[0].criterion(name).options.get("negate")
            sentence = f"Not for {topic}." if unwanted else f"Use for {topic}."
            why = f"The description does not say whether it covers {topic}."
            edits.append(Edit("", sentence, name, why, case_ids(shown)))
    return edits
