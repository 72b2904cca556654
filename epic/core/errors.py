"""Every error EPiC raises on purpose. Each message says what happened and what to do."""


class EpicError(Exception):
    """The root of EPiC's errors."""


class InputError(EpicError):
    """A file, name or setting is wrong, or something the job needs is missing. Exit status 2."""


class Paused(EpicError):
    """The run cannot go on for now, and `epic resume` will continue it. Exit status 3."""

    def __init__(self, reason: str, message: str) -> None:
        super().__init__(reason, message)
        self.reason = reason
        """The summary's `stop_reason`: "budget", "endpoint", "disk" or "interrupted"."""

    def __str__(self) -> str:
        return str(self.args[1])


class TaskError(EpicError):
    """One task cannot be finished, such as for a prompt beyond the model's context. The run goes on."""


class HarnessError(TaskError):
    """The sandbox itself failed, which says nothing about the code under test."""


class AllowanceSpent(EpicError):
    """A search has no tokens left for its next call, and should end with its best."""
