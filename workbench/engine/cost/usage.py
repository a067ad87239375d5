"""The tokens that a sample takes, from a study's texts and a guess at what its models will do."""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

from workbench.criteria.judge import MOST_FILE_CHARACTERS, default_instructions
from workbench.domain.cases import Case
from workbench.domain.settings import ModelSettings, Role
from workbench.domain.spec import StudySpec
from workbench.domain.variables import with_variables
from workbench.models import catalogue
from workbench.runners.chat import TOOL_TURNS, ChatRunner, conversation, stretches
from workbench.runners.references import PAGE
from workbench.runners.runner import Runner
from workbench.runners.tools.tool import LONGEST_RESULT, as_text
from workbench.runners.trigger import TriggerRunner
from workbench.runners.workspace import fixtures

TOOL_TURN_SHARE = 0.25  # of what a whole reply writes and reasons
SERVER_SIZE = 2  # tool results, for the declarations of one MCP server
PROPOSER_PROMPT = 1000  # tokens
MOST_SHOWN, LONGEST_SHOWN = 60, 45_000  # to the proposer: failing samples, and their tokens


class Guess(NamedTuple):
    """What only a run can tell. In tokens, unless it says otherwise."""

    bytes_per_token: float
    overhead: int  # that a provider, or the wording around a text, adds to a request
    reply: int
    verdict: int  # on one question
    reasoning: int
    tool_turns: int
    tool_result: int
    references_read: float  # the share of their text
    files_read: float
    failing: float  # the share of the cases


LOW = Guess(6, 0, 1, 10, 0, 0, 0, 0, 0, 0)
LIKELY = Guess(4, 20, 300, 60, 1000, TOOL_TURNS, 200, 0.5, 1, 0.3)
HIGH = Guess(2.5, 500, 3000, 250, 8000, 6, 3000, 1, 1, 1)


class Usage(NamedTuple):
    sent: float = 0
    received: float = 0


class Sizer:
    def __init__(self, spec: StudySpec, runner: Runner, guess: Guess) -> None:
        self._spec, self._guess = spec, guess
        self._chat = runner if isinstance(runner, ChatRunner) else None
        self._skill = self._tokens(spec.skill.description if isinstance(runner, TriggerRunner) else spec.skill.body)
        self._instructions = self._tokens(spec.judge_instructions or default_instructions())
        self._servers = sum(bool(tool.mcp) for tool in spec.settings.tools)
        self._references: list[float] = []  # that a tool reads
        self._start = self._skill + guess.overhead
        if isinstance(runner, TriggerRunner):
            self._start += self._tokens(*runner.rivals, *runner.rivals.values())
        elif self._chat and self._chat.expects_native:
            self._references = [self._tokens(text) * guess.references_read for text in spec.skill.references.values()]
            self._start += self._tokens(*spec.skill.references)
        elif self._chat:
            self._start += self._tokens(*self._chat.fitting_references.values())
        self._reply = self._capped("target", guess.reply)
        self._written = self._writes("target", guess.reply)
        self._judge_reasons = self._writes("judge", 0)
        target = spec.settings.models.target
        self._context = target.context or catalogue.listing(target).get("max_input_tokens") or math.inf

    def sample(self, case: Case) -> dict[Role, Usage]:
        target, seen = self._target(case)
        if not (questions := [str(criterion.argument) for criterion in case.criteria if criterion.judged]):
            return {"target": target, "judge": Usage()}
        sent = self._instructions + self._guess.overhead + self._tokens(*questions, case.expected or "") + seen
        written = self._capped("judge", self._guess.verdict * len(questions) + self._judge_reasons)
        return {"target": target, "judge": Usage(sent, written)}

    def proposal(self) -> Usage:
        cases = self._spec.cases
        each = sum(self._tokens(case.prompt) for case in cases) / len(cases) + self._reply
        shown = min(each * min(len(cases) * self._guess.failing, MOST_SHOWN), LONGEST_SHOWN)
        return Usage(PROPOSER_PROMPT + self._skill + shown, self._writes("proposer", self._guess.reply))

    def _target(self, case: Case) -> tuple[Usage, float]:
        """Each call sends all that came before it. Also gives the size of what a judge then reads."""
        paths = fixtures(case, self._spec.folder).values() if case.files else ()
        files = [path.stat().st_size / self._guess.bytes_per_token for path in paths if path.is_file()]
        shared, reads, results = self._tools(case, files)
        asking, said = self._written * TOOL_TURN_SHARE, 0.0
        if case.skill_values:
            said = self._tokens(with_variables(self._spec.skill.body, case.skill_values)) - self._skill
        sent: list[float] = []
        received = 0.0
        for number, turns in enumerate(stretches(conversation("", case))):
            said += self._tokens(*(turn["content"] for turn in turns))
            again = results if self._guess is HIGH else []  # tools are mostly called for the first message
            steps = [*reads, *results] if number == 0 else again
            for result in steps[: self._spec.settings.max_turns - 1]:
                sent.append(shared + said)
                said, received = said + asking + result, received + asking
            sent.append(shared + said)
            said, received = said + self._reply, received + self._written
        afterwards = min(sum(files), MOST_FILE_CHARACTERS / self._guess.bytes_per_token) * self._guess.files_read
        return Usage(sum(min(size, self._context) for size in sent), received), said + afterwards

    def _tools(self, case: Case, files: list[float]) -> tuple[float, list[float], list[float]]:
        """What every call starts with, what each turn of reading brings, and what each other tool turn does."""
        guess, start = self._guess, self._start
        if not self._chat:
            return start, [], []
        tools = self._chat.toolset.outlined_for(case, files_by_tool=self._chat.expects_native)
        start += self._tokens(*(as_text(tool.declaration) for tool in tools.values()))
        start += self._servers * SERVER_SIZE * guess.tool_result
        by_tool = "read_file" in tools
        reads = self._reading([*self._references, *(size * guess.files_read for size in files if by_tool)])
        replies = [*case.replies.values(), *(tool.reply for tool in self._spec.settings.tools if tool.reply)]
        result = max([guess.tool_result, *(self._tokens(as_text(reply)[:LONGEST_RESULT]) for reply in replies)])
        turns = guess.tool_turns if tools or self._servers else 0
        return start + (0 if by_tool else sum(files)), reads, [result] * turns

    def _reading(self, sizes: list[float]) -> list[float]:
        """At most a page a turn, or else as many as it takes within the limit on turns. Most models read at once."""
        if not (total := sum(sizes)):
            return []
        page, most = PAGE / self._guess.bytes_per_token, self._spec.settings.max_turns - 1
        if self._guess is not HIGH:
            return [min(total, page * TOOL_TURNS)]
        turns = max(min(sum(math.ceil(size / page) for size in sizes), most), 1)
        return [total / turns] * turns

    def _tokens(self, *texts: str) -> float:
        """Other scripts take more bytes and more tokens, though not for every model."""
        sizes = map(len, texts) if self._guess is LOW else (len(text.encode(errors="replace")) for text in texts)
        return sum(sizes) / self._guess.bytes_per_token

    def _writes(self, role: Role, reply: float) -> float:
        reasons = _reasons(self._spec.settings.models.for_role(role))
        if reasons is None:
            reasons = 1 if self._guess is HIGH else 0
        return self._capped(role, reply + self._guess.reasoning * reasons)

    def _capped(self, role: Role, tokens: float) -> float:
        model = getattr(self._spec.settings.models, role)  # a role that is left out has no limit of its own
        limit = model and (model.max_tokens or model.params.get("max_completion_tokens"))
        return min(tokens, limit) if isinstance(limit, int) else tokens


def _reasons(model: ModelSettings) -> int | None:
    """How many times the usual amount it reasons. None if it may, but is not expected to."""
    effort = model.params.get("reasoning_effort")
    if effort or model.params.keys() & {"thinking", "reasoning"}:
        return 0 if effort == "none" else 3 if effort in ("high", "xhigh", "max") else 1
    listed = catalogue.listing(model)
    if _reasons_unasked(model, listed):
        return 1
    return 0 if model.is_function or (listed and not model.api_base) else None


def _reasons_unasked(model: ModelSettings, listed: Mapping[str, Any]) -> bool:
    if "claude" in model.model:
        return bool(listed.get("thinking_on_by_default") or listed.get("thinking_always_on"))
    return bool(listed.get("supports_reasoning")) and listed.get("default_reasoning_effort") != "none"
