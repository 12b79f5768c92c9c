"""What the person who runs an import can say about their file."""

from dataclasses import dataclass, field
from datetime import tzinfo
from pathlib import Path


@dataclass
class Options:
    columns: list[tuple[str, str]] = field(default_factory=list)  # our name, the file's
    attributes: list[str] | None = None
    types: dict[str, str] = field(default_factory=dict)
    private: list[str] = field(default_factory=list)
    where: list[str] = field(default_factory=list)
    cancelled: list[str] = field(default_factory=list)
    gaps: str | None = None
    kind: str | None = None
    guests: list[str] = field(default_factory=list)
    accounts: str | None = None
    customers: str | None = None
    upper_keys: bool = False
    alike: str | None = None
    dates: str | None = None
    timezone: tzinfo | None = None
    decimal: str | None = None
    encoding: str = "utf-8-sig"
    sheet: str | None = None
    skip_bad: Path | None = None
    dry_run: bool = False
