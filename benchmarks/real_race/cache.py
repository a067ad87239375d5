"""Keeps repeatable replies on disk, so that no entry, seed or resumed race pays for one twice."""

import json
from contextlib import AbstractContextManager
from dataclasses import asdict
from pathlib import Path
from unittest.mock import patch

from workbench.domain.digest import digest
from workbench.domain.settings import ModelSettings
from workbench.models.catalogue import Abilities
from workbench.models.local import embedded
from workbench.models.messages import Reply, Request
from workbench.models.provider import Provider
from workbench.models.secrets import Secrets


def cached_replies(folder: Path) -> AbstractContextManager[object]:
    """The cache stands below the budget: a stored reply still counts as a call, and the search cannot tell."""

    class CachedProvider(Provider):
        def __init__(self, settings: ModelSettings, abilities: Abilities, secrets: Secrets) -> None:
            super().__init__(settings, abilities, secrets)
            self.settings, self.local, self.opened = settings, abilities.local, False

        async def open(self) -> int | None:
            if self.local:  # it is loaded when a reply is first missing
                return embedded.SLOTS
            self.opened = True
            return await super().open()

        async def send(self, request: Request, reread: bool = False) -> Reply:
            asked = (request.messages, request.schema, request.tools, request.defaults)
            kept = folder / f"{digest(self.settings.identity, *asked)}.json"
            if kept.exists():
                return Reply(**json.loads(kept.read_bytes()))
            if not self.opened:
                await super().open()
                self.opened = True
            reply = await super().send(request, reread)
            repeatable = self.settings.temperature == 0 or "seed" in request.defaults
            if repeatable and not reply.unusable:
                write_json(kept, asdict(reply))
            return reply

    return patch("workbench.models.client.Provider", CachedProvider)


def write_json(path: Path, value: object) -> None:
    """Whole or not at all, since a race may be stopped at any time."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_suffix(".part")
    draft.write_text(json.dumps(value, indent=1), encoding="utf-8")
    draft.replace(path)
