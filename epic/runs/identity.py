"""The part that settings have in a run's identity, by which a command finds its run again."""

from typing import Any

from epic.core.redaction import Redacted
from epic.core.settings import Settings


def settings_identity(settings: Settings) -> dict[str, Any]:
    """Return the settings that decide a run's results, by name, as values that JSON can hold.

    A setting that names a file is left out, because the job's plan adds a checksum of the file's contents.
    """
    identity = {
        name: _plain(getattr(settings, name))
        for name, declared in settings.OPTIONS.items()
        if not (declared.adjustable or declared.checksummed)
    }
    commands = {name: value.checksum() for name, value in identity.items() if isinstance(value, Redacted)}
    return identity | {f"{name}'s hidden parts": checksum for name, checksum in commands.items() if checksum}


def _plain(value: object) -> object:
    if isinstance(value, Settings):
        return settings_identity(value)
    return tuple(map(_plain, value)) if isinstance(value, tuple) else value
