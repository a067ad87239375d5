"""Finds API keys in the environment or a study's .env, and keeps them out of text."""

import os
import re
from collections.abc import Iterable
from pathlib import Path
from urllib.parse import urlsplit

from dotenv import dotenv_values

from workbench.domain.errors import MissingKey, StudyError
from workbench.domain.settings import ModelSettings

_SECRET_NAME = re.compile(r"(^|_)(KEY|TOKEN|SECRET|PASSWORD)(_|$)", re.IGNORECASE)
_SHORTEST_REAL_KEY = 12  # shorter values are placeholders such as "none", which a reply may hold by chance


class Secrets:
    """A study's .env is read but never exported, so one study's keys cannot reach another's provider."""

    def __init__(self, folder: Path) -> None:
        self._file = folder / ".env"
        try:
            from_file = dotenv_values(self._file, encoding="utf-8-sig", interpolate=False)
        except UnicodeDecodeError:
            raise StudyError(f"{self._file} is not UTF-8 text. Save it as UTF-8.") from None
        merged = [*from_file.items(), *os.environ.items()]
        self._values = {name: value.strip() for name, value in merged if value and value.strip()}
        named = (value.strip() for name, value in merged if value and _SECRET_NAME.search(name))
        self._hidden = {value for value in named if len(value) >= _SHORTEST_REAL_KEY}

    def key_for(self, settings: ModelSettings, provider: str) -> str | None:
        """The key to send. None leaves the provider's other ways of signing in to litellm."""
        if settings.api_base:
            self.hide_address(settings.api_base)
        if settings.api_key_env:
            key = self._values.get(settings.api_key_env)
            if key is None:
                raise MissingKey(
                    f"The variable that `api_key_env` names for {settings.model} ({_shown(settings.api_key_env)}) "
                    f"is not set. Set it in the environment, or in {self._file}."
                )
        elif settings.api_base:
            return "no-key"  # else litellm would send the provider's own key to this other address
        else:
            self._refuse_ignored_address(provider.upper())
            key = self._values.get(f"{provider.upper()}_API_KEY")
        if key:
            self._hidden.add(key)
        return key

    def _refuse_ignored_address(self, provider: str) -> None:
        """The key beside it, meant for that address, would go to the provider's own."""
        for name in (f"{provider}_API_BASE", f"{provider}_BASE_URL"):
            if name in self._values and name not in os.environ:
                raise StudyError(
                    f"{self._file} sets {name}, but only keys are read from there. Give the model "
                    f"`api_base` and `api_key_env: {provider}_API_KEY` in the study, or remove that line."
                )

    def hide_address(self, address: str) -> None:
        url = urlsplit(address)
        self._hidden |= {part for part in (url.password, url.query) if part}

    def named(self, names: Iterable[str]) -> dict[str, str]:
        """The variables that a study hands to a tool or an agent. From now on they are hidden like keys."""
        names = list(names)
        if missing := [name for name in names if name not in self._values]:
            raise StudyError(f"The variable {_shown(missing[0])} is not set. Set it, or put it in {self._file}.")
        self._hidden |= {self._values[name] for name in names if len(self._values[name]) >= _SHORTEST_REAL_KEY}
        return {name: self._values[name] for name in names}

    def environment(self, required: Iterable[str], optional: Iterable[str] = ()) -> dict[str, str]:
        """This process's variables for a child, with no keys but those named."""
        plain = {name: value for name, value in os.environ.items() if value.strip() not in self._hidden}
        return plain | self.named([*required, *(name for name in optional if name in self._values)])

    def redact(self, text: str, *, shortest: int = 4) -> str:
        for secret in sorted(self._hidden, key=len, reverse=True):
            if len(secret) >= shortest:
                text = text.replace(secret, "[key]")
        return text

    def redact_reply(self, text: str) -> str:
        """Also replaces lone surrogates, which no file can hold."""
        return self.redact(text, shortest=_SHORTEST_REAL_KEY).encode(errors="replace").decode()


def _shown(name: str) -> str:
    """People paste the key itself where its variable's name belongs."""
    return name if name.isupper() or len(name) < 20 else f"{name[:4]}..."
