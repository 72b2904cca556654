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
    """Call `work` on each item, in threads. No thread is left running afterwards.

    Threads are enough, because the time is spent in models and sandboxes, outside the interpreter.

    Args:
        items: The pieces of work.
        work: Does one piece.
        workers: How many pieces run at once.
        wind_down: Is called after a failure. It must stop new calls, and let those already paid for finish.
        abort: Is called on Ctrl-C. It must end the calls in progress too.

    Returns:
        The pause that stopped the work, or None. Any other exception from `work` is raised.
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
            calls = [delayed(guarded)(item) for item in items]
            # A tuning comes here for every wave of trials, and most waves are small.
            threads = max(1, min(workers, len(calls)))
            Parallel(threads, backend="threading", batch_size=1)(calls)
        except BaseException as error:
            failures.append(out_of_memory(error) or error)
        finally:
            finished.set()

    # Ctrl-C interrupts the main thread. So the main thread only waits, and no write is cut short.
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
