"""Every error EPiC raises on purpose. Each message says what happened and what to do."""

import difflib
from collections.abc import Iterable

_LONGEST_CHAIN = 10


class EpicError(Exception):
    """The root of EPiC's errors."""


class InputError(EpicError):
    """A file, name or setting is wrong, or something the job needs is missing. Exit status 2."""


class PluginError(EpicError):
    """A user's plug-in raised an exception, or returned something of the wrong type. Exit status 2."""


class Paused(EpicError):
    """The run cannot go on for now, and `epic resume` will continue it. Exit status 3."""

    def __init__(self, reason: str, message: str) -> None:
        super().__init__(reason, message)
        self.reason = reason
        """The `stop_reason`: budget, endpoint, replies, disk, memory, sandbox, scheduler or interrupted."""

    def __str__(self) -> str:
        return str(self.args[1])


class CallFailed(EpicError):
    """One call to a model failed in a way that may pass. The gateway decides whether to try again."""

    def __init__(
        self, message: str, *, billed: bool, rate_limited: bool = False, retry_after: float | None = None
    ) -> None:
        super().__init__(message)
        self.billed = billed
        """The server may have charged for it, as when the connection drops while we wait."""
        self.rate_limited = rate_limited
        self.retry_after = retry_after


class TaskError(EpicError):
    """One task cannot be finished, such as for a prompt beyond the model's context. The run goes on."""


class HarnessError(TaskError):
    """The sandbox itself failed, which says nothing about the code under test."""


class ThinkingCutOff(TaskError):
    """The model was still reasoning at its largest token limit, so the prompt could not be scored."""


class AllowanceSpent(EpicError):
    """A search has no tokens left for its next call, and should end with its best result so far."""


def unknown_name(name: str, known: Iterable[str], noun: str = "setting") -> str:
    """Return the message for a `noun` called `name` that is not among the `known`, with the nearest one."""
    near = difflib.get_close_matches(name, known := list(known), n=1)
    advice = f"Did you mean {near[0]}?" if near else f"Choose from {', '.join(known)}."
    return f"There is no {noun} {name!r}. {advice}"


def out_of_memory(error: BaseException | None) -> Paused | None:
    """Return a pause if the error or one of its causes is a lack of memory, and otherwise None.

    Python and native libraries report that in several ways besides MemoryError.
    """
    signs = ("can't start new thread", "failed to map segment", "Cannot allocate memory", "bad_alloc")
    for _ in range(_LONGEST_CHAIN):
        if error is None or isinstance(error, EpicError):
            break
        if isinstance(error, MemoryError) or any(sign in str(error) for sign in signs):
            return Paused("memory", "EPiC ran out of memory. Free some, or lower --workers.")
        error = error.__cause__ or error.__context__
    return None
