"""A coding agent as a plain model: each request is one run of its program, with no tools, in an empty folder."""

import shutil
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from workbench.domain.errors import MissingKey
from workbench.domain.settings import ModelSettings
from workbench.domain.tools import AGENTS_AT_ONCE
from workbench.models.agents.claude_code import ClaudeCode
from workbench.models.agents.codex import Codex
from workbench.models.agents.preset import Preset
from workbench.models.catalogue import Price
from workbench.models.messages import Reply, Request
from workbench.models.provider import TIMEOUT
from workbench.models.secrets import Secrets
from workbench.user_files.programs import run_program

PRESETS: dict[str, Preset] = {"claude-code": ClaudeCode(), "codex": Codex()}


class AgentModel:
    def __init__(self, settings: ModelSettings, price: Price | None, secrets: Secrets) -> None:
        self._settings, self._price, self._secrets = settings, price, secrets
        self._preset = PRESETS[str(settings.preset)]
        if not shutil.which(self._preset.program):
            raise MissingKey(f"The model {settings.model} needs `{self._preset.program}`, which is not on PATH.")

    async def open(self) -> int:
        return AGENTS_AT_ONCE

    async def send(self, request: Request, reread: bool = False) -> Reply:
        preset, settings = self._preset, self._settings
        arguments = [preset.program, *preset.answering(), *settings.preset_flags]
        environment = {**self._secrets.environment((), preset.keys), **preset.answering_variables}
        with TemporaryDirectory(prefix="workbench-", ignore_cleanup_errors=True) as scratch:
            folder, prompt = Path(scratch, "empty"), Path(scratch, "prompt.txt")
            folder.mkdir()
            text = f"Answer from this text alone, with no tools. The reply is {request.form}.\n\n{request.as_text()}"
            prompt.write_bytes(text.encode(errors="replace"))
            ended = await run_program(arguments, folder, prompt, environment, settings.timeout or TIMEOUT)
        reply, turns = preset.read(ended)
        if turns:  # a version with a tool that no flag turned off may have read held-out cases
            return replace(reply, text="", unusable=f"it called the tool {turns[0].steps[0].tool}, and may use none")
        if self._price and reply.output_tokens is not None:
            return replace(reply, usd=self._price.of(reply.input_tokens or 0, reply.output_tokens))
        return reply
