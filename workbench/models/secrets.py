"""Finds API keys in the environment or a study's .env, and has them hidden."""

import os
import re
from base64 import b64encode
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from itertools import pairwise
from pathlib import Path
from urllib.parse import parse_qsl, unquote, urlsplit

from dotenv import dotenv_values

from workbench.domain.errors import MissingKey, StudyError
from workbench.domain.redaction import SHORTEST_REAL_KEY, hide
from workbench.domain.settings import ModelSettings, Settings

_SECRET_NAME = re.compile(
    r"((?<!CACHE_)KEY|TOKEN|SECRET|PASSWORD)([_-]|$)|(^|[_-])(PASS|PASSWD|PAT|AUTH|AUTHORIZATION|COOKIE)$",
    re.IGNORECASE,
)
_PUBLIC_HEADER = re.compile(r"(referer|title|agent|beta|version|type|accept)$", re.IGNORECASE)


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
        self._hidden = {value for value in named if len(value) >= SHORTEST_REAL_KEY}
        logins = (part for value in self._values.values() for part in _in_address(value.partition("?")[0]))
        hide([*self._hidden, *logins])

    def hide_settings(self, settings: Settings) -> None:
        """Hide every key that a study holds or names, before any of its code can come across one."""
        models = [model for _, model in settings.models if model]
        variables = [each.api_key_env for each in (*models, *settings.tools)]
        variables += [name for each in (*settings.tools, settings.runner) if each for name in each.env]
        hide(self._values[name] for name in variables if name in self._values)
        hide(_held([[model.api_base, model.params] for model in models]))
        for command in (*(tool.mcp for tool in settings.tools), settings.runner and settings.runner.command):
            words = [word for argument in command or () for word in argument.split("=", 1)]
            hide(_held([command, {flag: value for flag, value in pairwise(words) if flag.startswith("-")}]))

    def key_for(self, settings: ModelSettings, provider: str) -> str | None:
        """The key to send. None leaves the provider's other ways of signing in to litellm."""
        hide(_held([settings.api_base, settings.params]))
        if settings.api_key_env:
            key = self._values.get(settings.api_key_env)
            if key is None:
                raise MissingKey(
                    f"The variable that `api_key_env` names for {settings.model} ({shown_name(settings.api_key_env)}) "
                    f"is not set. Set it in the environment, or in {self._file}."
                )
        elif settings.api_base:
            return "no-key"  # else litellm would send the provider's own key to this other address
        else:
            self._refuse_ignored_address(provider.upper())
            key = self._values.get(f"{provider.upper()}_API_KEY")
        if key:
            self._hidden.add(key)
            hide([key])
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
        hide(_held(address))

    def named(self, names: Iterable[str]) -> dict[str, str]:
        """The variables that a study hands to a tool or an agent. From now on they are hidden like keys."""
        names = list(names)
        if missing := [name for name in names if name not in self._values]:
            raise StudyError(f"The variable {shown_name(missing[0])} is not set. Set it, or put it in {self._file}.")
        self._hidden |= {self._values[name] for name in names if len(self._values[name]) >= SHORTEST_REAL_KEY}
        hide(self._hidden)
        return {name: self._values[name] for name in names}

    def environment(self, required: Iterable[str], optional: Iterable[str] = ()) -> dict[str, str]:
        """This process's variables for a child, with no keys but those named."""
        plain = {name: value for name, value in os.environ.items() if value.strip() not in self._hidden}
        return plain | self.named([*required, *(name for name in optional if name in self._values)])


def _held(value: object, secret: bool = False, headers: bool = False) -> Iterator[str]:
    """The keys within settings, at any depth: what has a secret's name, headers, and logins in addresses."""
    if isinstance(value, Mapping):
        for name, item in ((str(name), item) for name, item in value.items()):
            named = _SECRET_NAME.search(name) or "credential" in name.lower()
            private = headers and not _PUBLIC_HEADER.search(name)
            yield from _held(item, secret or private or bool(named), "header" in name.lower())
    elif isinstance(value, list | tuple):
        for item in value:
            yield from _held(item, secret, headers)
    elif isinstance(value, str):
        yield from _in_address(value)
        if secret:
            yield re.sub(r"(?i)^(bearer|basic|token) ", "", value.strip())


def _in_address(text: str) -> Iterator[str]:
    with suppress(ValueError):
        if not (url := urlsplit(text)).netloc:
            return
        if secret := url.password or (url.scheme.startswith("http") and url.username):
            login = unquote(f"{url.username}:{url.password or ''}")
            yield from (secret, unquote(secret), b64encode(login.encode(errors="replace")).decode())
        yield from (
            value for name, value in parse_qsl(url.query) if _SECRET_NAME.search(name) or name in ("code", "sig")
        )


def shown_name(name: str) -> str:
    """People paste the key itself where its variable's name belongs."""
    return name if name.isupper() or len(name) < 20 else f"{name[:4]}..."
