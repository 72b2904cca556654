import random
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest

from epic.core.calls import Reply, Usage
from epic.core.errors import CallFailed, Paused
from epic.models.endpoint import Endpoint
from epic.models.gateway import Budget, RetryPolicy
from epic.models.halt import Halt
from epic.models.retries import Retrier
from tests.endpoint import DROP, Raw, serve
from tests.models.gateway_kit import QUICK, Scripted, ask, in_turn, running


def limited(retry_after=None):
    return CallFailed("Slow down", billed=False, rate_limited=True, retry_after=retry_after)


def test_only_tries_that_may_be_billed_are_spent_and_global_random_is_left_alone(tmp_path):
    failures = CallFailed("Dropped", billed=True), limited(), CallFailed("Refused", billed=False)
    state = random.getstate()
    with running(tmp_path, Scripted(in_turn(*failures))) as gateway:
        ask(gateway)
        assert (gateway.totals().billed_tokens, gateway.totals().lost_tokens) == (100, 120)
    assert random.getstate() == state


@pytest.mark.parametrize(
    ("fault", "tries", "message"),
    [
        (CallFailed("Down", billed=False), 3, "3 times in a row: Down"),
        (limited(), 3, "3 times in a row: Slow down"),
        (Reply((), Usage()), 3, "no sample"),
        (limited(retry_after=3600), 1, "wait of 3,600 seconds"),
    ],
)
def test_lasting_failure_pauses_the_run_resumably(tmp_path, fault, tries, message):
    model = Scripted(in_turn(*[fault] * tries))
    with running(tmp_path, model) as gateway, pytest.raises(Paused, match=message) as pause:
        ask(gateway)
    assert (pause.value.reason, len(model.requests)) == ("endpoint", tries)
    with running(tmp_path, model) as gateway:
        assert ask(gateway).tokens == 100


def test_each_retry_is_budgeted(tmp_path):
    model = Scripted(in_turn(*[CallFailed("Dropped", billed=True)] * 2))
    with running(tmp_path, model, Budget(tokens=300)) as gateway, pytest.raises(Paused, match="240 spent"):
        ask(gateway)


def test_delays_double_up_to_a_limit_and_honour_retry_after():
    halt, delays = Halt(), []
    halt.sleep = delays.append
    script = in_turn(
        *[CallFailed("Down", billed=False, retry_after=wait) for wait in (None, 30, 0, None, None)]
    )
    Retrier(RetryPolicy(max_delay=8), halt).run(lambda: script(None))
    assert delays[1] == 30
    assert all(0.75 * most <= delay <= most for delay, most in zip(delays, [1, 30, 4, 8, 8], strict=True))


@pytest.mark.parametrize("rate_limited", [False, True])
def test_stop_ends_a_wait_for_the_next_try(tmp_path, rate_limited):
    def fail(request):
        threading.Timer(0.02, gateway.stop).start()
        raise CallFailed("Later", billed=False, rate_limited=rate_limited, retry_after=300)

    with running(tmp_path, Scripted(fail), retries=RetryPolicy()) as gateway, pytest.raises(Paused) as pause:
        ask(gateway)
    assert pause.value.reason == "interrupted"


def test_rate_limits_never_add_up_while_calls_get_through(tmp_path):
    model = Scripted(in_turn(*[limited(), limited(), None] * 5))
    with running(tmp_path, model) as gateway:
        assert [ask(gateway, name).tokens for name in range(5)] == [100] * 5


def test_a_burst_of_rate_limits_counts_as_one(tmp_path):
    burst = threading.Barrier(8, timeout=60)

    def refuse_the_first_eight(request):
        if len(model.requests) <= 8:
            burst.wait()
            raise limited()

    model = Scripted(refuse_the_first_eight)
    with running(tmp_path, model) as gateway, ThreadPoolExecutor(8) as pool:
        assert len(list(pool.map(lambda name: ask(gateway, name), range(8)))) == 8
    assert len(model.requests) == 16


def test_a_rate_limit_lowers_concurrency_and_it_recovers(tmp_path):
    places, together = threading.Semaphore(2), threading.Barrier(8, timeout=60)

    def narrow(request):
        if not places.acquire(blocking=False):
            raise limited()
        time.sleep(0.002)
        places.release()

    def wide(request):
        together.wait()

    model = Scripted(narrow)
    with (
        running(tmp_path, model, retries=replace(QUICK, tries=20)) as gateway,
        ThreadPoolExecutor(16) as pool,
    ):
        assert len(list(pool.map(lambda name: ask(gateway, name), range(100)))) == 100
        assert 100 < len(model.requests) < 200
        model.script = in_turn()
        list(pool.map(lambda name: ask(gateway, name), range(100, 200)))
        model.script = wide
        assert len(list(pool.map(lambda name: ask(gateway, name), range(200, 208)))) == 8


def test_http_faults_are_retried_and_the_bill_is_the_servers(tmp_path):
    faults = iter([Raw(429, "Slow down", {"Retry-After": "0.01"}), Raw(503, "Busy"), DROP])
    with serve(lambda body: next(faults, "return 1")) as server:
        with running(tmp_path, Endpoint("scripted", server.url)) as gateway:
            assert ask(gateway).samples[0].text == "return 1"
        assert len(server.requests) == 4
        assert gateway.totals().billed_tokens == server.billed
        assert gateway.totals().lost_tokens > server.billed


@pytest.mark.parametrize(
    ("fault", "tries"),
    [
        (Raw(500, "Broken"), 3),
        (Raw(429, "Tomorrow", {"Retry-After": "86400"}), 1),
        (Raw(429, {"error": {"code": "insufficient_quota", "message": "No credit"}}), 1),
    ],
)
def test_a_lasting_http_fault_is_a_resumable_stop(tmp_path, fault, tries):
    with serve(lambda body: fault) as server, running(tmp_path, Endpoint("scripted", server.url)) as gateway:
        with pytest.raises(Paused) as pause:
            ask(gateway)
        assert (pause.value.reason, len(server.requests)) == ("endpoint", tries)
