"""Runs a job's searches side by side, and winds them down when the run must pause."""

import threading
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import TypeVar

from joblib import Parallel, delayed

from epic.core.errors import Paused, out_of_memory

T = TypeVar("T")


def work_through(
    items: Iterable[T],
    work: Callable[[T], None],
    workers: int,
    *,
    wind_down: Callable[[], None],
    abort: Callable[[], None],
) -> Paused | None:
    """Return why the work paused, if it did. No worker is left running.

    `wind_down` must stop new calls, while those already paid for finish. `abort` must end those too.
    Threads suffice: the time goes to models and sandboxes, outside the interpreter.
    """
    failures: list[BaseException] = []
    finished = threading.Event()

    def guarded(item: T) -> None:
        try:
            if not failures:
                work(item)
        except BaseException as error:
            failures.append(out_of_memory(error) or error)
            wind_down()

    def run_all() -> None:
        try:
            Parallel(workers, backend="threading", batch_size=1)(delayed(guarded)(item) for item in items)
        except BaseException as error:
            failures.append(out_of_memory(error) or error)
        finally:
            finished.set()

    # Ctrl-C lands in the main thread, so that one only waits and cannot be cut off in mid-write.
    threading.Thread(target=run_all, name="searches", daemon=True).start()
    try:
        finished.wait()
    except KeyboardInterrupt:
        failures.insert(0, Paused("interrupted", "Interrupted."))
        with suppress(KeyboardInterrupt):
            wind_down()
            abort()
            finished.wait()
    if failures and not isinstance(failures[0], Paused):
        raise failures[0]
    return next((failure for failure in failures if isinstance(failure, Paused)), None)
