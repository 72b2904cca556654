"""What the gateway adds to a call: CPU time, wall time at 64 workers, and memory as calls grow."""

import json
import resource
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from epic.core.calls import Message, Reply, Request, Sample, Usage
from epic.models.gateway import Budget, Gateway
from epic.store.cache import ReplyCache
from epic.store.run import RunStore


class _Sleeper:
    name = identity = "sleeper"
    can_prefill = False
    context = 8192

    def __init__(self, latency: float) -> None:
        self.adaptations: dict[str, str] = {}
        self._latency = latency

    def check(self) -> None: ...

    def close(self) -> None: ...

    def count(self, request: Request) -> int:
        return 250

    def bound(self, request: Request) -> int:
        return 1000

    def complete(self, request: Request) -> Reply:
        time.sleep(self._latency)
        return Reply((Sample("x" * 600),), Usage(250, 150))


def measure(workers: int, calls_each: int, latency: float) -> dict[str, float]:
    """The dearest path: every prompt is new, and a context, an allowance and a cap all apply."""
    with (
        tempfile.TemporaryDirectory() as folder,
        RunStore.start(folder, {}) as store,
        ReplyCache(Path(folder, "cache.sqlite")) as cache,
        ThreadPoolExecutor(workers) as pool,
    ):
        gateway = Gateway(_Sleeper(latency), store.ledger, cache, Budget(tokens=10**12))

        def search(worker: int) -> None:
            account = gateway.account(str(worker), 10**9)
            for step in range(calls_each):
                account.ask(Request((Message("user", f"{worker} {step}".ljust(1000)),), 512), "code")

        wall, cpu = time.perf_counter(), time.process_time()
        list(pool.map(search, range(workers)))
        wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
        calls = gateway.totals().calls
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
    result = {"calls": calls, "cpu_ms_per_call": 1000 * cpu / calls, "seconds": wall, "peak_mb": peak}
    if latency:
        result["times_ideal"] = wall / (calls_each * latency)
    return {name: round(value, 3) for name, value in result.items()}


def main() -> None:
    cases = {"serial": (1, 1000, 0.0), "serial_tenfold": (1, 10_000, 0.0), "concurrent": (64, 20, 0.5)}
    print(json.dumps({name: measure(*case) for name, case in cases.items()}, indent=2))


if __name__ == "__main__":
    main()
