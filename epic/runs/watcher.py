"""How a job reports its progress."""

from collections.abc import Callable
from pathlib import Path

from epic.models.gateway import LiveTotals
from epic.store.run import IndividualRecord


class Watcher:
    """Receives a job's progress, and ignores it. A subclass's methods are called from many threads."""

    def started(
        self, folder: Path, tasks: int, done: list[bool | None], totals: Callable[[], LiveTotals]
    ) -> None:
        """The run has begun.

        Args:
            folder: The run's folder.
            tasks: How many tasks it has. It is 0 for a job that is one long search, whose remarks have no
                task id.
            done: For each task that was finished earlier, whether it was solved, or None if that is unknown.
            totals: Returns the run's calls and costs so far.
        """

    def scored(self, task_id: str, individual: IndividualRecord) -> None:
        """A task's search has scored a prompt."""

    def noted(self, task_id: str, remark: str, detail: bool) -> None:
        """A search has taken another kind of step. If `detail` is true, only --verbose should show it."""

    def finished(self, task_id: str, solved: bool | None, remark: str) -> None:
        """A task has ended. `solved` is None if that is unknown."""
