"""Runs a skill in an outside agent: a program, in a fresh folder that has the candidate installed."""

import asyncio
import shutil
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

import orjson

from workbench.domain.cases import Case
from workbench.domain.digest import digest
from workbench.domain.errors import BudgetError, BudgetSpent, CallFailed
from workbench.domain.matching import BINARY, path_parts
from workbench.domain.redaction import redact, redacted
from workbench.domain.samples import Output, Turn
from workbench.domain.skill import Skill
from workbench.domain.spec import StudySpec
from workbench.domain.tools import REFERENCE_TOOL, AgentSettings
from workbench.formats.files import read_bytes, visible_files
from workbench.formats.study.skill_file import RESOURCE_FOLDERS
from workbench.models.agents.preset import Installed
from workbench.models.agents.source import PRESETS
from workbench.models.client import Caller, Client
from workbench.models.messages import Reply
from workbench.runners.keep import with_files
from workbench.runners.runner import Runner
from workbench.runners.tools.tool import clipped, safe_name
from workbench.runners.workspace import Workspace, fresh_workspace, text_or_binary
from workbench.user_files.confine import OutsideFolder, confine
from workbench.user_files.functions import call_function
from workbench.user_files.programs import EndedProgram, named_files_digest, run_program, study_file

SKILLS_FOLDER = ".agents/skills"
_TRACE_CHECKS = ("tool_called", "tool_not_called", "tool_order", "reference_read", "max_tool_calls", "max_tokens")


class AgentRunner(Runner):
    uses_target = False

    def __init__(self, spec: StudySpec, settings: AgentSettings) -> None:
        super().__init__(spec)
        self._settings = settings
        self._preset = preset = PRESETS[settings.preset] if settings.preset else None
        self._command = settings.command or (preset.program if preset else "",)
        self._name = Path(self._command[0]).name
        self._skills_folder = preset.skills_folder if preset else settings.skills_folder or SKILLS_FOLDER
        self.is_target = bool(preset) and settings.preset == spec.settings.models.target.preset
        self._room = asyncio.Semaphore(settings.at_once)

    @property
    def identity(self) -> Any:
        settings = self._settings.model_dump(exclude={"timeout", "at_once"})
        resources = {name: digest(content.hex()) for name, (content, _) in self._resources.items()}
        return [settings, self.spec.settings.max_turns, named_files_digest(self._command, self.spec.folder), resources]

    @property
    def notes(self) -> list[str]:
        place = "as the target" if self.is_target else "in place of the target model"
        return [f"`{self._name}` runs the skill {place}. Each run of it counts as one call."]

    @property
    def problems(self) -> list[str]:
        spec, preset, program = self.spec, self._preset, self._command[0]
        traced = [name for name, criterion in spec.criteria.items() if criterion.kind in _TRACE_CHECKS]
        reserved = {path_parts(self._skills_folder)[:1], (".mcp.json",), (".codex",)}
        intruders = [name for case in spec.cases for name in case.files if path_parts(name.lower())[:1] in reserved]
        problems = super().problems
        if not study_file(program, spec.folder) and not shutil.which(program):
            problems.append(f"The runner `{program}` is not installed, or not on PATH.")
        if spec.settings.tools or any(case.replies for case in spec.cases):
            problems.append("An outside agent brings its own tools. Remove `tools` and `replies`, or `runner`.")
        if spec.settings.budget.usd and not (preset and preset.reports_cost):
            problems.append(f"`{self._name}` reports no cost, so budget it by `calls` or `hours`.")
        if not preset and traced:
            problems.append(f"A plain command reports no tool calls or tokens, which `{traced[0]}` needs. Remove it.")
        for tool, name in _tools_checked(spec).items():
            if preset and preset.tools and tool not in preset.tools and not tool.startswith("mcp__"):
                cure = f"It reports {', '.join(preset.tools)}."
                problems.append(f"`{self._name}` does not report every call to {tool}, which `{name}` needs. {cure}")
        if intruders:
            problems.append(f"{intruders[0]} would change the agent's own settings. Take it out of `files`.")
        return problems

    async def run(self, skill: Skill, case: Case, caller: Caller) -> Output:
        replies: list[Reply] = []

        async def send(usd: float | None) -> Reply:
            replies.append(await self._launch(skill, case, caller.client, usd))
            return replies[-1]

        try:
            async with self._room:
                reply = await caller.pay_for("target", self._name, (skill.file_hash, case.fingerprint), send)
        except BudgetError as error:
            if isinstance(error, BudgetSpent) or not replies or not replies[-1].unusable:
                raise
            cause = f"`{self._name}` ended before it reported its cost, so a dollar budget cannot hold"
            raise BudgetError(f"{cause}: {replies[-1].unusable}") from None
        if reply.unusable:
            raise CallFailed(f"The runner `{self._name}` gave no result: {reply.unusable}")
        return Output.from_dict(orjson.loads(reply.text))

    async def _launch(self, skill: Skill, case: Case, client: Client, usd: float | None) -> Reply:
        """The reply's text is the whole output as JSON, so that a resumed run replays its trace and files too."""
        settings = self._settings
        environment = client.secrets.environment(settings.env, self._preset.keys if self._preset else ())
        with fresh_workspace(case, self.spec.folder) as workspace:
            installed = self._install(skill, workspace.path)
            prompt_file = workspace.path.with_name("prompt.txt")
            prompt_file.write_bytes(_prompt(case).encode(errors="replace"))
            arguments = self._arguments(installed, prompt_file, case)
            if self._preset:
                placed = Installed(workspace.path, installed) if installed else None
                arguments += self._preset.acting(self._command, placed, self.spec.settings.max_turns, usd)
                arguments += self.spec.settings.models.target.preset_flags if self.is_target else ()
            finished = await run_program(arguments, workspace.path, prompt_file, environment, settings.timeout)
            return await call_function(self._read, finished, installed, workspace, client.run_folder)

    def _install(self, skill: Skill, root: Path) -> str | None:
        """The skill's folder, from the workspace. With no skill, nothing is installed."""
        if not skill.body:
            return None
        folder = confine(root, f"{self._skills_folder}/{safe_name(skill.name) or 'skill'}")
        files = {**self._resources, "SKILL.md": (skill.text.encode(), 0o644)}
        for name in skill.changes_from(self.spec.skill).keys() & self._resources.keys():
            files[name] = (skill.references[name].encode(), files[name][1])
        for name, (content, mode) in files.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(content)
            (folder / name).chmod(mode & 0o777)
        return folder.relative_to(root).as_posix()

    @cached_property
    def _resources(self) -> dict[str, tuple[bytes, int]]:
        """The content and mode of each reference file and asset, read once so that they stay frozen."""
        skill, resources = self.spec.skill, {}
        for file in visible_files(skill.folder) if skill.folder else ():
            name = file.relative_to(skill.path.parent).as_posix()
            if name in skill.references or name.partition("/")[0] in RESOURCE_FOLDERS:
                try:
                    real = confine(skill.path.parent, name)
                except OutsideFolder:
                    continue
                if real.is_file() and (name in skill.references or _is_binary_asset(file, real)):
                    resources[name] = (read_bytes(real), real.stat().st_mode)
        return resources

    def _arguments(self, installed: str | None, prompt_file: Path, case: Case) -> list[str]:
        arguments = []
        for argument in self._command:
            file = None if argument in case.files else study_file(argument, self.spec.folder)
            filled = argument.replace("{skill}", installed or "").replace("{prompt_file}", str(prompt_file))
            arguments.append(str(file or filled))
        return arguments

    def _read(self, finished: EndedProgram, installed: str | None, workspace: Workspace, run_folder: Path) -> Reply:
        def cleaned(text: str) -> str:
            """The scratch folder's own path differs every time, and means nothing afterwards."""
            return redact(text, message=False).replace(f"{workspace.path}/", "").replace(str(workspace.path), ".")

        finished = finished._replace(stdout=cleaned(finished.stdout), stderr=cleaned(finished.stderr))
        if self._preset:
            reply, turns = self._preset.read(finished, installed)
        else:
            reply, turns = Reply(finished.stdout.strip(), unusable=finished.failure, seconds=finished.seconds), []
        if reply.unusable:
            return replace(reply, text="")
        turns = [Turn(turn.text, tuple(replace(s, result=clipped(s.result)) for s in turn.steps)) for turn in turns]
        output = Output(reply.text, reply.cut_off, reply.answer_tokens, finished.seconds, tuple(turns), "live")
        output = with_files(output, workspace, run_folder, workspace.path / installed if installed else None)
        output = redacted(replace(output, withheld=reply.withheld))
        return replace(reply, text=orjson.dumps(output).decode())


def _tools_checked(spec: StudySpec) -> dict[str, str]:
    """Each tool that a criterion looks for, with that criterion's id."""
    found = {}
    for criterion in (each for case in spec.cases for each in case.criteria):
        if criterion.kind in ("tool_called", "tool_not_called"):
            found[criterion.argument] = criterion.id
        elif criterion.kind == "tool_order":
            found |= dict.fromkeys(criterion.argument, criterion.id)
        elif criterion.kind == "reference_read":
            found[REFERENCE_TOOL] = criterion.id
    return found


def _is_binary_asset(file: Path, real: Path) -> bool:
    """Text that is no reference was withheld on purpose, as tests and keys are."""
    return not file.is_symlink() and text_or_binary(real) == BINARY


def _prompt(case: Case) -> str:
    if not case.history:
        return case.prompt
    earlier = "\n\n".join(f"{turn['role'].capitalize()}: {turn['content']}" for turn in case.history)
    return f"The conversation so far:\n\n{earlier}\n\nReply to the user's latest message:\n\n{case.prompt}"
