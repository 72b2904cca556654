"""All that a repair from reports works from. It is recorded, so a replay needs no other file."""

import tomllib
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Self

from epic.core.seeds import digest
from epic.datasets.bugs.made import Checkout
from epic.datasets.bugs.solved import SolvedBug
from epic.repair.issues.templates import IssueTemplates
from epic.repair.issues.values import Issue
from epic.repair.settings import IssueSettings
from epic.repair.stored_bugs import record_bugs, recorded_bugs
from epic.runs.identity import settings_identity
from epic.store.run import RunStore


@dataclass(frozen=True)
class IssuePlan:
    settings: IssueSettings
    name: str
    templates: IssueTemplates
    checksum: str
    issues: Sequence[Issue]
    project: str | None = None
    script: str | None = None
    bugs: Sequence[SolvedBug] = ()
    checkout: Checkout | None = None
    """With `bugs`, for a file that `epic bugs` made."""
    instances: str | None = None
    clones: str | None = None
    """The paths of a SWE-bench file and of its repositories."""

    @property
    def ids(self) -> list[str]:
        return [issue.id for issue in self.issues]

    @classmethod
    def recorded(cls, store: RunStore, **changes: Any) -> Self:
        return cls.from_store(store, IssueSettings.recorded(store.opening("settings"), **changes))

    @classmethod
    def from_store(cls, store: RunStore, settings: IssueSettings) -> Self:
        plan: Any = store.get("run", "plan")
        typed = {
            "templates": IssueTemplates.parse(tomllib.loads(plan["templates"]), str(store.folder)),
            "issues": [Issue(**issue) for _, issue in store.items("issue")],
            "bugs": recorded_bugs(store),
            "checkout": plan["checkout"] and Checkout(**plan["checkout"]),
        }
        return cls(settings, **plan | typed)

    def record(self, store: RunStore) -> None:
        record_bugs(store, self.bugs)
        store.put_many("issue", ((issue.id, asdict(issue)) for issue in self.issues))
        plain = ("name", "checksum", "project", "script", "instances", "clones")
        typed = {"templates": self.templates.to_toml(), "checkout": self.checkout and asdict(self.checkout)}
        store.put("run", "plan", {name: getattr(self, name) for name in plain} | typed)

    def identity(self) -> dict[str, Any]:
        return {
            "job": "repair",
            **settings_identity(self.settings),
            "templates checksum": digest(self.templates.to_toml())[:16],
            "reports checksum": digest(self.issues, self.script)[:16],
            "project checksum" if self.project else "bugs checksum": self.checksum,
        }

    @property
    def folder(self) -> Path:
        """The project that all of the bugs are in. SWE-bench has none."""
        return Path(self.checkout.folder if self.checkout else str(self.project))
