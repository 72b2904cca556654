"""A job as the user asked for it, on the command line or from Python."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from epic.core.errors import InputError
from epic.core.notices import warn_once
from epic.core.settings import Settings, flag
from epic.runs.settings import RunSettings
from epic.store.run import RunStore


@dataclass(frozen=True)
class Invocation:
    """A command's input, settings and folder, before any of them is checked."""

    source: str
    values: Mapping[str, Any] = field(default_factory=dict)
    """The settings that were given."""
    out: Path | None = None
    origins: Mapping[str, str] = field(default_factory=dict)
    """The file of each value that came from one."""
    apply: bool = False

    def recorded(self) -> dict[str, Any]:
        """Return the settings of the run that `out` holds. They are empty if there is none."""
        if self.out:
            with suppress(InputError), RunStore.open(self.out, read_only=True) as store:
                return store.get("run", "settings") or {}
        return {}

    def settings(self, kind: type[Settings]) -> RunSettings:
        """Return the values as settings of this kind, and warn of those that will have no effect."""
        assert issubclass(kind, RunSettings)
        settings = kind.parse(kind.kept_from(self.recorded()) | dict(self.values), self.origins)
        settings.budgets()  # This raises if a budget lacks a price, before any slow work is done.
        unused = settings.unused()
        ignored = [name for name, value in self.values.items() if name in unused and value is not None]
        if ignored:
            warn_once(f"With these settings, the run does not use {', '.join(map(flag, sorted(ignored)))}.")
        return settings
