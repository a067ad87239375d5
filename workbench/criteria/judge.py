"""Asks a model all of one output's questions in one call."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, get_args

from workbench.criteria.images import image_parts
from workbench.domain.cases import Case, Criterion
from workbench.domain.dialogue import dialogue
from workbench.domain.digest import digest
from workbench.domain.samples import Abstention, Output, Verdict
from workbench.domain.variables import as_lines
from workbench.models.client import Caller
from workbench.models.messages import Request
from workbench.models.prompts import read_turns
from workbench.store.produced import ProducedFiles
from workbench.user_files.functions import call_function

_ANSWERS = {"yes": 1.0, "true": 1.0, "pass": 1.0, "no": 0.0, "false": 0.0, "fail": 0.0}
_RATINGS = {str(rating): (rating - 1) / 4 for rating in range(1, 6)}
_ABSTENTIONS: dict[str, Abstention] = {name: name for name in get_args(Abstention)} | {"n/a": "does not apply"}
_TITLES = {
    "user": "USER",
    "given": "ASSISTANT, NOT TO BE GRADED",
    "reply": "ASSISTANT",
    "tools": "TOOL CALLS",
    "input": "INPUT",
    "output": "OUTPUT",
}
_CONVERSATION_RULE = Path(__file__).with_name("judge_conversation.md")
SECOND_OPINION_TEMPERATURE = 0.7
MOST_FILE_CHARACTERS = 100_000
LOCAL_ANSWER_TOKENS = 250


def default_instructions() -> str:
    return str(read_turns(Path(__file__).with_suffix(".md"))[0]["content"]) + "\n"


async def judge(
    criteria: Sequence[Criterion],
    case: Case,
    output: Output,
    caller: Caller,
    instructions: str | None = None,
    *,
    temperature: float = 0,
) -> list[Verdict]:
    """A verdict for each criterion, or CallFailed. The judge never learns which version wrote the output."""
    model = caller.client.model("judge").abilities
    local = model.local
    instructions = instructions or default_instructions()
    questions = {f"q{number}": criterion for number, criterion in enumerate(criteria, 1)}
    asked = [_list_questions(questions, local), material(case, output)]
    if case.history or len(output.replies) > 1:  # said here, since a study may replace the instructions
        asked.insert(1, str(read_turns(_CONVERSATION_RULE)[0]["content"]))
    content: Any = "\n\n".join(asked)
    store = ProducedFiles(caller.client.run_folder)
    if model.sees and output.kept and (images := await call_function(image_parts, output, store, case.files)):
        content = [{"type": "text", "text": content}, *images]
    messages = [{"role": "system", "content": instructions}, {"role": "user", "content": content}]
    schema = object_schema({key: _answer_schema(criterion, local) for key, criterion in questions.items()})
    limit = {"max_tokens": sum(LOCAL_ANSWER_TOKENS + len(str(c.argument)) // 2 for c in criteria)} if local else {}
    return await caller.ask_json(
        "judge",
        Request(messages, schema, defaults={"temperature": temperature, **limit}),
        lambda reply: [_read(criterion, reply[key], output) for key, criterion in questions.items()],
    )


def material(case: Case, output: Output) -> str:
    """What there is to grade, between markers that the text within cannot forge."""
    shown = sections(case, output)
    by_title: dict[str, str] = defaultdict(str)
    for title, text in shown:
        by_title[title] += text
    mark = digest(by_title)[:6]
    return "\n\n".join(f"<<<{title} {mark}\n{text}\n{mark}>>>" for title, text in shown)


def object_schema(properties: dict[str, Any]) -> dict[str, Any]:
    return {"type": "object", "properties": properties, "required": list(properties), "additionalProperties": False}


def sections(case: Case, output: Output) -> list[tuple[str, str]]:
    """The conversation in order, with what its last reply is held to just before that reply."""
    *earlier, last = ((_TITLES[line.part], line.text) for line in dialogue(case, output))
    before = {"VALUES IN THE ASSISTANT'S INSTRUCTIONS": as_lines(case.skill_values)}
    after = {"EXPECTED ANSWER": case.expected, "FILES AFTERWARDS": _files(output)}
    if output.withheld == "refusal":
        after["NOTE"] = "The assistant refused this request."
    return [*_filled(before), *earlier, *_filled(after), last]


def _filled(sections: Mapping[str, str | None]) -> list[tuple[str, str]]:
    return [(title, text) for title, text in sections.items() if text]


def _files(output: Output) -> str:
    """Within a limit, which the longest files share once the shorter ones have theirs."""
    shown, room = {}, MOST_FILE_CHARACTERS
    for index, (path, text) in enumerate(sorted(output.files.items(), key=lambda item: len(item[1]))):
        share = room // (len(output.files) - index)
        shown[path] = text if len(text) <= share else f"{text[:share]}\n[the rest of this file is not shown]"
        room -= min(len(text), share)
    return "\n".join(f"--- {path}\n{shown[path]}" for path in output.files)


def _list_questions(questions: dict[str, Criterion], local: bool) -> str:
    lines = (f"{key}{' (rate 1 to 5)' if c.kind == 'rubric' else ''}: {c.argument}" for key, c in questions.items())
    form = '{"q1": {' + '"question": "...", ' * local + '"evidence": "...", "reason": "...", "answer": ...}, ...}'
    return "\n".join(["Questions:", *lines, f"Reply with JSON only: {form}"])


def _answer_schema(criterion: Criterion, local: bool) -> dict[str, Any]:
    """A small model loses track of which question a number stands for, so the schema makes it copy the question."""
    text = {"type": "string"}
    answers = [*(_RATINGS if criterion.kind == "rubric" else ("yes", "no")), *get_args(Abstention)]
    copied = {"question": {**text, "enum": [" ".join(str(criterion.argument).split())]}} if local else {}
    return object_schema({**copied, "evidence": text, "reason": text, "answer": {**text, "enum": answers}})


def _read(criterion: Criterion, reply: Any, output: Output) -> Verdict:
    answer = str(reply["answer"]).strip().rstrip(".").lower().replace("_", " ")
    if answer in _ABSTENTIONS:
        return Verdict(criterion.id, None, str(reply.get("reason") or ""), abstained=_ABSTENTIONS[answer])
    score = (_RATINGS if criterion.kind == "rubric" else _ANSWERS).get(answer)
    if score is None:
        raise ValueError(f"`answer` is {answer!r}, and not {'1 to 5' if criterion.kind == 'rubric' else 'yes or no'}")
    if criterion.options.get("negate"):
        score = 1 - score
    quote = str(reply.get("evidence") or "").strip().strip('"“”')
    # A quote that the judge made up is no evidence.
    sources = (*output.replies, *output.files.values(), *(step.result for step in output.trace))
    evidence = quote if any(quote in source for source in sources) else ""
    return Verdict(criterion.id, score, str(reply.get("reason") or ""), evidence)
