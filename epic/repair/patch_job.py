"""What the two jobs of `epic repair` share: each item is a bug, with one allowance for its search."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from contextlib import ExitStack, suppress
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar

from epic.core.calls import Request, Usage
from epic.core.errors import EpicError, InputError, TaskError
from epic.models.account import SHORTEST_REPLY
from epic.repair.issues.plan import IssuePlan
from epic.repair.plan import RepairPlan
from epic.runs.ending import Files
from epic.runs.job import FirstCalls, Job, Record
from epic.runs.run import Run, default_folder
from epic.store.folder import write_atomically

P = TypeVar("P", RepairPlan, IssuePlan)


class PatchJob(Job[P]):
    @abstractmethod
    def first_request(self, item: str) -> tuple[str, Request]:
        """The place or stage that a search asks about first, and its request. May raise TaskError."""

    def first_requests(self) -> list[Request]:
        """One for each bug that can be asked about."""
        requests = []
        for item in self.items():
            with suppress(TaskError):
                requests.append(self.first_request(item)[1])
        return requests

    def items(self) -> list[str]:
        return self.plan.ids

    def default_folder(self, identity: Mapping[str, Any]) -> Path:
        return default_folder(f"{Path(self.plan.name).stem}-{self.plan.settings.strategy}", identity)

    def check_folder(self, folder: Path, *, apply: bool) -> None:
        if apply and not self.plan.project:
            raise InputError("--apply does not apply to a benchmark. Leave it out.")
        if self.plan.project and Path(self.plan.project).is_relative_to(folder.resolve()):
            raise InputError(f"--out {folder} holds the project. Give the run a folder of its own.")

    @cached_property
    def first_calls(self) -> FirstCalls:
        settings = self.plan.settings
        if self.plan.project or settings.budget().capped:
            with suppress(TaskError):  # The bug's own result will say what is wrong with it.
                _, request = self.first_request(self.plan.ids[0])
                if self.plan.project and settings.allowance - self.model.count(request) < SHORTEST_REPLY:
                    raise InputError(
                        f"--allowance {settings.allowance} leaves no room for a reply: "
                        f"the first prompt has {self.model.count(request):,} tokens."
                    )
                return FirstCalls([request])
        return FirstCalls()

    def estimate(self) -> dict[str, Any]:
        """The range from one call for each bug, to every search using its whole allowance."""
        price, allowance = self.plan.settings.budget().price, self.plan.settings.allowance
        fewest = [Usage(self.model.count(one), one.n * SHORTEST_REPLY) for one in self.first_requests()]
        tokens = [sum(min(usage.total, allowance) for usage in fewest), allowance * len(fewest)]
        dollars = price and [
            sum(map(price.cost, fewest)),
            max(price.cost(Usage(allowance, 0)), price.cost(Usage(0, allowance))) * len(fewest),
        ]
        return {"tasks": len(self.plan.ids), "tokens": tokens, "usd": dollars}

    def figures(self, results: Sequence[Record]) -> dict[str, Any]:
        return {"project": self.plan.project, "strategy": self.plan.settings.strategy}

    def files(self, run: Run) -> Files:
        return {**super().files(run), "templates.toml": [self.plan.templates.to_toml()]}

    def write_into_project(self, patch: Mapping[str, tuple[bytes, bytes]], run: Path) -> None:
        """Give each file its new contents, or leave them all with their old."""
        project = Path(str(self.plan.project))
        refusal = f"so the patch was not applied. It is in {run / 'patch.diff'}."
        with ExitStack() as undo:
            for path, (old, new) in patch.items():
                target = (project / path).resolve()
                if not target.is_relative_to(project):
                    raise InputError(f"{path} leads out of the project, {refusal}")
                if not target.is_file() or target.read_bytes() != old:
                    raise InputError(f"{target} has changed since the repair read it, {refusal}")
                try:
                    write_atomically(target, new)
                except EpicError as error:
                    cause = getattr(error.__cause__, "strerror", error)
                    raise InputError(f"Cannot change {target} ({cause}), {refusal}") from error
                undo.callback(write_atomically, target, old)
            undo.pop_all()
