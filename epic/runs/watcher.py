"""How a job tells whoever is watching what it does."""

from collections.abc import Callable
from pathlib import Path

from epic.models.gateway import LiveTotals
from epic.store.run import IndividualRecord


class Watcher:
    """Ignores everything. A subclass is called from many threads."""

    def started(
        self, folder: Path, tasks: int, done: list[bool | None], totals: Callable[[], LiveTotals]
    ) -> None:
        """`done` says of each task that finished earlier whether it was solved, if that is known.

        A job that is one long search has no `tasks`, and its remarks have no task's id.
        """

    def scored(self, task_id: str, individual: IndividualRecord) -> None:
        pass

    def noted(self, task_id: str, remark: str, detail: bool) -> None:
        """A step of a search that scores no prompts. A detail is for those who asked to see everything."""

    def finished(self, task_id: str, solved: bool | None, remark: str) -> None:
        pass
