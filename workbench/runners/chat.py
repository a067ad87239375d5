"""Runs a skill as the system prompt of a conversation, in which the model may call tools."""

import time
from collections.abc import Mapping
from contextlib import AbstractAsyncContextManager, nullcontext
from functools import cached_property
from statistics import fmean
from typing import Any

from workbench.domain.cases import Case
from workbench.domain.errors import CallFailed
from workbench.domain.matching import BINARY
from workbench.domain.samples import Output, Turn
from workbench.domain.skill import Skill
from workbench.domain.spec import StudySpec
from workbench.domain.tools import REFERENCE_TOOL
from workbench.models import catalogue
from workbench.models.client import Caller
from workbench.models.failures import Rejected
from workbench.models.messages import Message, Reply
from workbench.runners.keep import with_files
from workbench.runners.needs import unmet_needs
from workbench.runners.references import inline, listing, reference_tool, those_that_fit, unreadable_note
from workbench.runners.runner import Runner
from workbench.runners.tools.calling import NativeCalling, PromptedCalling, assistant_message, calls_tools
from workbench.runners.tools.tool import Toolbox
from workbench.runners.tools.toolset import Toolset
from workbench.runners.workspace import checks_files, fixtures, fresh_workspace, text_or_binary
from workbench.user_files.functions import call_function

TOOL_TURNS = 2  # typical, for planning
INLINE_BYTES_PER_TOKEN = 2  # of the context; text takes about four, so the rest is left for the case and the reply


class ChatRunner(Runner):
    def __init__(self, spec: StudySpec) -> None:
        super().__init__(spec)
        self.toolset = Toolset(spec)
        self._target = spec.settings.models.target

    @cached_property
    def calls_per_sample(self) -> int:  # type: ignore[override]
        def typical(case: Case) -> int:
            has_tools = self.toolset.has_tools(case, files_by_tool=bool(case.files) and self.expects_native)
            extra = TOOL_TURNS if has_tools else 0
            if self.spec.skill.references and self.expects_native:
                extra += 1
            return len(stretches(conversation("", case))) + min(extra, self.spec.settings.max_turns - 1)

        return round(fmean(map(typical, self.spec.cases))) if self.spec.cases else 1

    @property
    def identity(self) -> Any:
        spec, tools = self.spec, self.toolset.identity
        writers = sorted(case.id for case in spec.cases if checks_files(case))  # such a check brings a workspace
        if tools or writers or spec.skill.references or any(case.files or case.replies for case in spec.cases):
            return [tools, writers, spec.settings.max_turns, self._native, list(self._inlined)]
        return None

    @property
    def notes(self) -> list[str]:
        references = self.spec.skill.references
        notes = [
            *unreadable_note(self.spec.skill),
            *unmet_needs(self.spec),
            *self.toolset.notes,
            *self._unreadable_fixtures(),
        ]
        if not references or self.expects_native:
            return notes
        left_out = [path for path in references if path not in self.fitting_references]
        too_long = f" These do not fit its context, and are left out: {listing(left_out)}." if left_out else ""
        return [*notes, f"The target does not call tools itself, so reference files go in its prompt.{too_long}"]

    @property
    def problems(self) -> list[str]:
        return [*super().problems, *self.toolset.problems()]

    def opened(self) -> AbstractAsyncContextManager[object]:
        return self.toolset.opened()

    async def run(self, skill: Skill, case: Case, caller: Caller) -> Output:
        tools = self.toolset.for_case(case, files_by_tool=self._native)
        needs_folder = case.files or any(tool.needs_workspace for tool in tools.values())
        inlined = {path: skill.references[path] for path in self._inlined if path in skill.references}
        if skill.references and self._native:
            tools = {REFERENCE_TOOL: reference_tool(skill.references)} | tools
        calling = (NativeCalling if self._native else PromptedCalling)(tools.values())
        # What every version shares comes first, so that a model's cache of it outlives an edit.
        parts = (inline(inlined), calling.instructions(), skill.body.strip(), self._about_files(case, tools))
        script = conversation("\n\n".join(filter(None, parts)), case)
        with fresh_workspace(case, self.spec.folder) if needs_folder else nullcontext() as workspace:
            toolbox = Toolbox(tools, workspace.path if workspace else None)
            talk = _Talk(calling, toolbox, caller)
            for turns in stretches(script):
                await talk.answer(turns, self.spec.settings.max_turns)
            output = talk.output(list(inlined))
            return await call_function(with_files, output, workspace, caller.client.run_folder) if workspace else output

    @cached_property
    def _native(self) -> bool:
        return calls_tools(self._target, self.spec.folder)

    @cached_property
    def expects_native(self) -> bool:
        """`_native`, as far as it is known without running the study's code."""
        return calls_tools(self._target, self.spec.folder, may_run=False)

    @property
    def _inlined(self) -> dict[str, str]:
        return {} if self._native else self.fitting_references

    @cached_property
    def fitting_references(self) -> dict[str, str]:
        """The same files for every version, so that only their edits differ."""
        skill = self.spec.skill
        if not skill.references:
            return {}
        room = catalogue.abilities(self._target).context * INLINE_BYTES_PER_TOKEN - len(skill.body.encode())
        return those_that_fit(skill.references, skill.body, room)

    def _unreadable_fixtures(self) -> list[str]:
        cases = (case for case in self.spec.cases if case.files)
        files = {name: path for case in cases for name, path in fixtures(case, self.spec.folder).items()}
        unread = [name for name, path in files.items() if path.exists() and text_or_binary(path) == BINARY]
        cure = "Save them as UTF-8 text, or give the study a tool or a `runner` that can open them."
        return [f"The target cannot read these files of its cases: {listing(unread)}. {cure}"] if unread else []

    def _about_files(self, case: Case, tools: Mapping[str, object]) -> str:
        if not case.files:
            return ""
        files = fixtures(case, self.spec.folder)
        if "read_file" in tools:
            return f"Your workspace holds: {listing(files)}"
        return f"The user has attached:\n\n{inline({name: text_or_binary(path) for name, path in files.items()})}"


class _Talk:
    def __init__(self, calling: NativeCalling, toolbox: Toolbox, caller: Caller) -> None:
        self._messages: list[Message] = []
        self._calling, self._toolbox, self._caller = calling, toolbox, caller
        self.replies: list[Reply] = []
        self.turns: list[Turn] = []
        self.tool_seconds, self.cut_off = 0.0, False

    async def answer(self, turns: list[Message], max_turns: int) -> None:
        """Add these turns, and run the model's calls until it answers or reaches a limit."""
        self._messages += turns
        for _ in range(max_turns):
            reply = await self._ask()
            if reply.cut_off or reply.withheld or not (calls := self._calling.calls(reply)):
                self._messages.append(assistant_message(reply))
                self.cut_off |= reply.cut_off
                break
            start = time.monotonic()
            results = [(call, await self._toolbox.use(call.name, call.arguments)) for call in calls]
            self.tool_seconds += time.monotonic() - start
            self._messages += self._calling.exchange(reply, results)
            self.turns.append(Turn(self._calling.words(reply), tuple(self._toolbox.trace[-len(calls) :])))
        else:
            self.cut_off = True
        self.turns.append(Turn(reply.text))

    def output(self, inlined: list[str]) -> Output:
        counts = [reply.answer_tokens for reply in self.replies]
        return Output(
            text=self.turns[-1].text,
            cut_off=self.cut_off,
            tokens=None if None in counts else sum(filter(None, counts)),
            seconds=self.tool_seconds + sum(reply.seconds for reply in self.replies),
            turns=tuple(self.turns[:-1]),
            tools=self._toolbox.liveness,
            inlined=inlined,
            withheld=self.replies[-1].withheld,
        )

    async def _ask(self) -> Reply:
        request = self._calling.request(self._messages)
        try:
            self.replies.append(await self._caller.ask("target", request))
        except Rejected as error:
            if request.tools and not self.replies and "tool" in error.said:
                raise CallFailed(f"{error} If it cannot call tools, set `tool_calling: false` on the target.") from None
            raise
        return self.replies[-1]


def conversation(instructions: str, case: Case) -> list[Message]:
    system = [{"role": "system", "content": instructions.strip()}] if instructions.strip() else []
    return [*system, *case.history, {"role": "user", "content": case.prompt}]


def stretches(script: list[Message]) -> list[list[Message]]:
    """The turns up to each point where the model replies: at the end, and between two turns of the user's."""
    found: list[list[Message]] = [[]]
    for turn in script:
        if found[-1] and found[-1][-1]["role"] == turn["role"] == "user":
            found.append([])
        found[-1].append(turn)
    return found
