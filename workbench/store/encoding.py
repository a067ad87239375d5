"""An event as a line of JSON, and back."""

from functools import cache
from typing import Annotated, Any

import orjson
from pydantic import BaseModel, Field, TypeAdapter, ValidationError

from workbench.domain.events import Event

# orjson would write a dataclass's cached properties along with its fields.
_OPTIONS = (
    orjson.OPT_APPEND_NEWLINE | orjson.OPT_SERIALIZE_NUMPY | orjson.OPT_NON_STR_KEYS | orjson.OPT_PASSTHROUGH_DATACLASS
)


def encode(event: Event | dict[str, Any]) -> bytes:
    return orjson.dumps(event, default=_plain, option=_OPTIONS)


def decode(line: bytes) -> Event:
    """Raises ValueError for anything else."""
    try:
        return _events().validator.validate_json(line)
    except ValidationError:  # a tool's arguments may nest deeper than pydantic's own parser goes
        return _events().validate_python(orjson.loads(line))


@cache  # building it takes a moment, which a command that reads no run is spared
def _events() -> TypeAdapter[Event]:
    return TypeAdapter(Annotated[Event, Field(discriminator="type")])


def _plain(value: Any) -> object:
    if names := getattr(value, "__dataclass_fields__", None):
        first = {"type": value.type} if "type" in names else {}
        return first | {name: getattr(value, name) for name in names}
    if isinstance(value, BaseModel):
        return value.model_dump(mode="json", by_alias=True)
    return list(value) if isinstance(value, tuple | set | frozenset) else str(value)
