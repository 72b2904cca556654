"""Calls the user's function, which may be async, and checks what it returns."""

import asyncio
import inspect
import threading
from collections.abc import Awaitable, Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from numbers import Real
from reprlib import repr as shortened
from typing import Any, NamedTuple, TypeVar

from epic.core.errors import PluginError
from epic.datasets.files import encodable

T = TypeVar("T")
R = TypeVar("R")
Evaluate = Callable[[dict[str, Any], Any], Any]


class Result(NamedTuple):
    """What the user's function said of one trial."""

    score: float
    feedback: str
    tokens: int | None
    """None if it did not say."""


class Caller:
    """With one worker, a plain function runs in the caller's own thread, so it need not be thread-safe.

    All coroutines share one event loop, since an async client belongs to the loop that first used it.
    """

    def __init__(self, evaluate: Evaluate, workers: int) -> None:
        self._evaluate, self._workers = evaluate, workers
        self._resources, self._lock = ExitStack(), threading.Lock()
        self._wait: Callable[[Awaitable[Any]], Any] | None = None

    def call(self, parts: dict[str, Any], item: Any, name: str) -> Result:
        """Score the item called `name`. Raises PluginError if the function fails or returns no score."""
        try:
            returned = self._evaluate(parts, item)
            if inspect.isawaitable(returned):
                returned = self._waiter()(returned)
        except Exception as error:
            raise PluginError(
                f"evaluate raised {error!r} on {_as_index(name)}. An exception is never a score: to count "
                "a failure against the parts, catch it and return 0."
            ) from error
        return _as_result(returned, name)

    def each(self, work: Callable[[T], R], pieces: Sequence[T]) -> list[R]:
        """Do the pieces of work, `workers` at a time. After a failure no more start, and the rest finish."""
        if self._workers == 1:
            return list(map(work, pieces))
        failures: list[BaseException] = []

        def unless_failed(piece: T) -> R:
            if failures:
                raise failures[0]
            try:
                return work(piece)
            except BaseException as error:
                failures.append(error)
                raise

        with ThreadPoolExecutor(self._workers) as threads:
            return list(threads.map(unless_failed, pieces))

    def close(self) -> None:
        self._resources.close()

    def _waiter(self) -> Callable[[Awaitable[Any]], Any]:
        with self._lock:
            if self._wait is None and self._workers == 1 and not _loop_is_running():
                runner = self._resources.enter_context(asyncio.Runner(loop_factory=asyncio.new_event_loop))
                self._wait = lambda pending: runner.run(_awaited(pending))
            elif self._wait is None:
                loop = self._resources.enter_context(_loop_in_a_thread())
                self._wait = lambda pending: asyncio.run_coroutine_threadsafe(
                    _awaited(pending), loop
                ).result()
            return self._wait


async def _awaited(pending: Awaitable[Any]) -> Any:
    return await pending


def _loop_is_running() -> bool:
    """In a notebook one is, and it cannot run anything while `optimize` blocks it."""
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        return False
    return True


@contextmanager
def _loop_in_a_thread() -> Iterator[asyncio.AbstractEventLoop]:
    loop = asyncio.new_event_loop()
    ended = loop.create_future()

    def serve() -> None:
        with asyncio.Runner(loop_factory=lambda: loop) as runner:
            runner.run(_awaited(ended))

    thread = threading.Thread(target=serve, name="evaluate", daemon=True)
    thread.start()
    try:
        yield loop
    finally:
        loop.call_soon_threadsafe(ended.set_result, None)
        thread.join()


def _as_result(returned: Any, name: str) -> Result:
    fields = returned if isinstance(returned, Mapping) else {"score": returned}
    if isinstance(returned, tuple) and len(returned) == 2:  # As a metric may return them.
        fields = dict(zip(("score", "feedback"), returned, strict=True))
    score, tokens = (_plain_number(fields.get(key)) for key in ("score", "tokens"))
    has_score = isinstance(score, Real) and 0 <= float(score) <= 1
    if not has_score or not (tokens is None or (isinstance(tokens, Real) and 0 <= float(tokens) < 2**53)):
        raise PluginError(
            'evaluate must return a score from 0 to 1, or a dict of "score", "feedback" and a count of '
            f'"tokens". On {_as_index(name)} it returned {shortened(returned)}.'
        )
    feedback = "" if fields.get("feedback") is None else encodable(str(fields["feedback"]))
    return Result(float(score), feedback, None if tokens is None else round(float(tokens)))


def _plain_number(value: Any) -> Any:
    """NumPy's booleans and a tensor's scalars are no `Real` until they are converted."""
    return value.item() if getattr(value, "shape", None) == () else value


def _as_index(name: str) -> str:
    return "{}[{}]".format(*name.split("/"))
