"""Takes a value of the wanted shape from a mapping, or says where and how it is wrong."""

import json
import os
import re
import unicodedata
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from workbench.domain.errors import StudyError
from workbench.domain.scalars import COMMA_HINT, is_null, suggestion, typed
from workbench.formats.documents import Fields
from workbench.user_files.confine import confine

_TRUTHS = {**dict.fromkeys(("true", "yes", "y", "1"), True), **dict.fromkeys(("false", "no", "n", "0"), False)}


def plain_name(name: object) -> str:
    """The same for `Expected Output`, `expected-output` and `expectedOutput`."""
    words = re.sub(r"(?<=[a-z]{2})(?=[A-Z][a-z])", " ", unicodedata.normalize("NFKC", str(name))).casefold()
    return "_".join(re.findall(r"[^\W_]+", words))


def with_plain_keys(fields: Fields) -> Fields:
    plain = fields.adopt({plain_name(key) or key: value for key, value in fields.items()})
    plain.lines = {plain_name(key): line for key, line in fields.lines.items()}
    return plain


def refuse_unknown(fields: Fields, known: Collection[str], what: str) -> None:
    for key in fields:
        if key not in known:
            hint = COMMA_HINT if fields[key] is None else ""
            raise fields.error(f"unknown key `{key}` in {what}. {suggestion(key, known)}{hint}", key)


def as_text(value: Any, fields: Fields, key: str) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, str | int | float | os.PathLike):
        return str(value)
    raise fields.error(f"`{key}` should be text. Put it in quotes if it holds a colon or starts with [ or {{.", key)


def text_of(fields: Fields, key: str) -> str | None:
    return None if is_null(value := fields.get(key)) else as_text(value, fields, key)


def truth(value: Any) -> bool | None:
    """True or false, in any of the ways that people write them. None for any other value."""
    return _TRUTHS.get(str(value).strip().lower())


def list_of(fields: Fields, key: str) -> list[Any]:
    """A list, where one item alone may stand for a list of one."""
    value = fields.get(key)
    return [] if is_null(value) else list(value) if isinstance(value, list | tuple) else [value]


def texts_of(fields: Fields, key: str) -> tuple[str, ...]:
    return tuple(as_text(item, fields, key) for item in list_of(fields, key) if item is not None)


def mapping_of(fields: Fields, key: str) -> Fields:
    value = fields.get(key)
    if not is_null(value) and not isinstance(value, Mapping):
        raise fields.error(f"`{key}` should hold keys and values, such as {{name: value}}.", key)
    return fields.adopt(value if isinstance(value, Mapping) else {}, key)


def mappings_of(fields: Fields, key: str, example: str) -> list[Fields]:
    items = list_of(fields, key)
    if not all(isinstance(item, Mapping) for item in items):
        raise fields.error(f"each item of `{key}` should hold keys and values, such as {example}.", key)
    return [fields.adopt(item, key) for item in items]


def cases_of(fields: Fields, key: str) -> list[Fields]:
    """A case that is only text is its input."""
    return [fields.adopt(item if isinstance(item, Mapping) else {"input": item}, key) for item in list_of(fields, key)]


def first_key(fields: Mapping[str, Any], *keys: str) -> str | None:
    """The first of these keys that has a value."""
    return next((key for key in keys if not is_null(fields.get(key)) and fields[key] != ""), None)


def path_of(fields: Fields, key: str, folder: Path, *, confined: bool = False, name: str | None = None) -> Path:
    """The existing file or folder that a key names. Someone else's file may only name one inside `folder`."""
    name = name or text_of(fields, key) or ""
    with placed(fields, key):
        try:
            path = confine(folder, name) if confined else folder / Path(name.replace("\\", "/")).expanduser()
            if name.strip() and exists(path):
                return path
        except RuntimeError:  # ~name is nobody's home folder
            pass
        raise StudyError(f"`{key}` names `{name[:200]}`, which does not exist. Paths are relative to {folder}.")


def exists(path: Path) -> bool:
    """False too for a name that no file could have."""
    return os.path.exists(path)  # noqa: PTH110


@contextmanager
def placed(fields: Fields, key: str | None = None, label: str = "") -> Iterator[None]:
    """Gives an error that has no place the place of this key."""
    try:
        yield
    except StudyError as error:
        raise fields.error(f"{label}{error}", getattr(error, "key", None) or key) from None


def as_written(value: Any) -> str:
    """Text as it is, and anything else as JSON."""
    return str(value) if isinstance(value, str) else json.dumps(typed(value), ensure_ascii=False, default=str)


def keys_found(fields: Mapping[str, Any]) -> str:
    return ", ".join(f"`{str(key)[:40]}`" for key in list(fields)[:30]) or "none"
