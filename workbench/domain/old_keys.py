"""Lets typed journal values be read by key, until every reader uses their fields."""

from typing import Any


class OldKeys:
    __slots__ = ()

    def __getitem__(self, key: str) -> Any:
        value = getattr(self, key)
        if key in ("budget", "stop"):
            return value.model_dump()
        if key == "models":
            return {role: {**model.identity, "description": model.description} for role, model in value.items()}
        return str(value) if key == "study" else value

    def __contains__(self, key: str) -> bool:
        return hasattr(self, key)

    def __bool__(self) -> bool:
        return getattr(self, "kind", None) != ""

    def get(self, key: str, default: Any = None) -> Any:
        return self[key] if hasattr(self, key) else default

    def keys(self) -> Any:
        return self.__dataclass_fields__.keys()  # type: ignore[attr-defined]

    def items(self) -> Any:
        return [(key, self[key]) for key in self.keys()]
