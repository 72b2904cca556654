"""Decides whether a command asks for a run that another version of the search made.

The two identities cannot be compared as they are, since defaults and checksums change between versions.
So today's code computes the identity of the recorded plan again, and only what the user chose must agree.
"""

import json
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any

from epic.runs.settings import RunSettings
from epic.store.codec import dump_json

Differences = dict[str, tuple[Any, Any]]
"""For each name that differs, its recorded value and the value that the command asks for."""
TEMPLATE_CHECKSUMS = ("templates checksum", "prompt texts checksum")


@dataclass(frozen=True)
class RecordedChoices:
    """What a run, or one setting of a study, was made with."""

    settings: RunSettings
    """The recorded settings, as today's release reads them."""
    identity: Mapping[str, Any]
    """The identity that today's release computes for the recorded plan."""
    original: Mapping[str, Any]
    """The identity, the settings and the models' identities, as they were stored."""
    defaults: Mapping[str, list[Any]]
    """The defaults of the release that made the run, for the settings whose defaults have changed."""

    def other_settings(
        self, settings: RunSettings, identity: Mapping[str, Any], given: Collection[str]
    ) -> Differences:
        """Compare the settings that either side chose, and the endpoints.

        Args:
            settings: The command's settings.
            identity: The command's identity, with its models' identities.
            given: The names of the settings that the command gives.
        """
        chosen = {name for name, value in self.original.items() if value not in self.defaults.get(name, ())}
        names = {"job", "tunes"} | ((chosen | set(given)) & settings.OPTIONS.keys())
        hidden = {f"{name}'s hidden parts" for name in names}
        return self._differing(identity, names | hidden | endpoint_names(settings))

    def other_inputs(self, settings: RunSettings, identity: Mapping[str, Any]) -> Differences:
        """Compare the checksums of the user's files. The arguments are as for `other_settings`.

        The splits and the bundled templates are EPiC's own choice, so they may differ.
        """
        names = {name for name in identity if name.endswith("checksum")} - {"splits checksum"}
        if not any(getattr(side, "templates", None) for side in (settings, self.settings)):
            names -= set(TEMPLATE_CHECKSUMS)
        return self._differing(identity, names)

    def _differing(self, identity: Mapping[str, Any], names: Collection[str]) -> Differences:
        recorded, wanted = json.loads(dump_json([dict(self.identity), dict(identity)]))
        differences = {}
        for name in sorted(wanted.keys() & names):
            known = [side[name] for side in (self.original, recorded) if name in side]
            if wanted[name] not in known:
                differences[name] = (known[0] if known else None, wanted[name])
        return differences


def endpoint_names(settings: RunSettings) -> set[str]:
    """The names under which an identity holds the models that an endpoint serves.

    These must stay the same across versions. An embedded model's identity also covers EPiC's own way of
    running it, so there the model's name has to do.
    """
    return {f"{role} identity" for role, spec in settings.roles().items() if not spec.embedded}


def carried_over(settings: RunSettings) -> dict[str, Any]:
    """The values that a recorded run takes from its command: budgets and the like, and secrets."""
    return {
        name: getattr(settings, name)
        for name, declared in settings.OPTIONS.items()
        if declared.adjustable or declared.secret
    }
