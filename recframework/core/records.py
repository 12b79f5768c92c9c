"""Typed objects that are stored as JSON."""

from functools import cache
from typing import Any, Self


class Record:
    """For a dataclass. What an older release did not store gets the field's default."""

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> Self:
        return cls._adapter().validate_python(data)

    def to_json(self) -> dict[str, Any]:
        return self._adapter().dump_python(self, mode="json")

    @classmethod
    @cache
    def _adapter(cls) -> Any:
        from pydantic import TypeAdapter  # a process that only serves pages does without

        return TypeAdapter(cls)
