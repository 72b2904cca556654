import math
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from epic.core.calls import Reply, Sample, Usage
from epic.core.errors import AllowanceSpent, CallFailed, InputError, Paused
from epic.models.gateway import Budget, RetryPolicy
from epic.models.prices import Price
from tests.models.gateway_kit import Scripted, ask, in_turn, request, running
from tests.store.support import child, output

PRICE = Price(1000, 4000)


@pytest.mark.parametrize("caps", [{"usd": 1}, {"tokens": -1}, {"usd": math.nan, "price": PRICE}])
def test_a_cap_that_cannot_be_kept_is_refused(caps):
    with pytest.raises(InputError, match="--budget-"):
        Budget(**caps)


@pytest.mark.parametrize(
    ("small", "advice", "advised"),
    [
        (Budget(tokens=219), "--budget-tokens 220 ", Budget(tokens=220)),
        (Budget(usd=0.48, price=PRICE), "--budget-usd 0.4900 ", Budget(usd=0.49, price=PRICE)),
    ],
)
def test_a_spent_budget_pauses_and_the_advised_cap_resumes(tmp_path, small, advice, advised):
    model = Scripted()
    with running(tmp_path, model, small) as gateway, pytest.raises(Paused, match=advice) as pause:
        ask(gateway, "a"), ask(gateway, "b")
    assert pause.value.reason == "budget"
    with running(tmp_path, model, advised) as gateway:
        ask(gateway, "a"), ask(gateway, "b")
    assert model.requests == [request("a"), request("b")]


def test_dollars_are_recorded_at_the_price_of_the_day(tmp_path):
    with running(tmp_path, Scripted(), Budget(price=PRICE)) as gateway:
        ask(gateway, "a")
    with running(tmp_path, Scripted(), Budget(price=Price(1000, 1000))) as gateway:
        ask(gateway, "b")
    with running(tmp_path, None) as gateway:
        assert gateway.totals().usd == 0.32


def test_a_dollar_cap_added_later_covers_earlier_calls(tmp_path):
    with running(tmp_path, Scripted()) as gateway:
        ask(gateway, "a")
        assert gateway.totals().usd is None
    with running(tmp_path, Scripted(), Budget(usd=0.3, price=PRICE)) as gateway:
        with pytest.raises(Paused):
            ask(gateway, "b")
        assert gateway.totals().usd == 0.22


def test_a_hopeless_budget_is_refused_before_spending_and_known_replies_are_free(tmp_path):
    model = Scripted(context=110)
    with running(tmp_path, model, Budget(tokens=239)) as gateway:
        with pytest.raises(InputError, match=r"next 2 calls.*--budget-tokens 240 "):
            gateway.require([request("a"), request("b")])
        assert model.requests == []
        ask(gateway, "a", max_tokens=999)
        gateway.require([request("a", 999), request("b"), request("b"), request("too long" * 20)])


def test_a_reservation_that_does_not_fit_yet_waits_its_turn(tmp_path):
    model = Scripted(lambda _: time.sleep(0.01))
    with running(tmp_path, model, Budget(tokens=820)) as gateway, ThreadPoolExecutor(8) as pool:
        assert sum(reply.tokens for reply in pool.map(lambda name: ask(gateway, name), range(8))) == 800


def test_an_estimate_is_reported_and_the_whole_reservation_is_spent(tmp_path):
    for _ in range(2):
        with running(tmp_path, Scripted(silent=True), Budget(tokens=239)) as gateway:
            ask(gateway, "a")
            with pytest.raises(Paused, match="120 spent"):
                ask(gateway, "b")
            totals = gateway.totals()
            assert (totals.billed_tokens, totals.lost_tokens, totals.estimated) == (2, 0, True)


def test_a_server_that_ignores_limits_is_counted_in_full_and_named(tmp_path, caplog):
    model = Scripted(in_turn(Reply((Sample("long"),), Usage(60, 900))))
    with running(tmp_path, model, Budget(tokens=500)) as gateway, pytest.raises(Paused, match="960 spent"):
        ask(gateway, "a"), ask(gateway, "b")
    assert "budget may be exceeded" in caplog.text


@pytest.mark.parametrize("error", [Paused("interrupted", "Closed"), KeyboardInterrupt()])
def test_an_interrupted_call_is_spent(tmp_path, error):
    with running(tmp_path, Scripted(in_turn(error))) as gateway:
        with pytest.raises(type(error)):
            ask(gateway)
        assert gateway.totals().lost_tokens == 120


def test_a_call_lost_to_a_kill_stays_spent(tmp_path):
    victim = """
        import sys
        from tests.models.gateway_kit import Scripted, ask, running
        with running(sys.argv[1], Scripted(lambda sent: sent.seed and input("calling\\n"))) as gateway:
            ask(gateway, "a"), ask(gateway, "b", seed=1)
    """
    with child(victim, tmp_path) as process:
        process.stdout.readline()
    model = Scripted()
    with running(tmp_path, model, Budget(tokens=339)) as gateway:
        assert (gateway.totals().billed_tokens, gateway.totals().lost_tokens) == (100, 120)
        with pytest.raises(Paused, match="220 spent"):
            ask(gateway, "a"), ask(gateway, "b")
    assert model.requests == []


def test_no_call_goes_unrecorded_when_the_disk_fills(tmp_path):
    filler = """
        import resource, sys
        from epic.core.errors import Paused
        from tests.models.gateway_kit import Scripted, ask, running
        for step in range(8):
            resource.setrlimit(resource.RLIMIT_FSIZE, (120_000 + 4200 * step, resource.RLIM_INFINITY))
            model = Scripted()
            with running(f"{sys.argv[1]}/{step}", model) as gateway:
                try:
                    [ask(gateway, name) for name in range(999)]
                except Paused as pause:
                    print(pause.reason, len(model.requests))
    """
    lines = output(filler, tmp_path).splitlines()
    assert len(lines) == 8
    for step, line in enumerate(lines):
        with running(tmp_path / str(step), None) as gateway:
            assert line == f"disk {gateway.totals().calls + gateway.totals().lost_tokens // 120}"


ASKS = st.tuples(st.integers(0, 6), st.integers(1, 3), st.integers(16, 80))
FAULTS = st.sampled_from(
    [None, None, {"billed": True}, {"billed": False}, {"billed": False, "rate_limited": True}]
)
CAPS = st.builds(Budget, tokens=st.integers(0, 3000)) | st.builds(
    Budget, usd=st.floats(0, 8), price=st.just(Price(1000, 4000, tiers=((65, 2000, 5000),)))
)


def run_all(gateway, tasks, allowance, workers):
    def search(number):
        account, replies = gateway.account(str(number), allowance), []
        for name, n, max_tokens in tasks[number]:
            try:
                replies.append(account.ask(request(name, max_tokens, n=n, temperature=1), "code"))
            except AllowanceSpent:
                break
            except Paused as pause:
                return pause.reason
        assert allowance is None or account.tokens <= allowance
        return replies

    with ThreadPoolExecutor(workers) as pool:
        return list(pool.map(search, range(len(tasks))))


@pytest.mark.slow
@settings(max_examples=30)
@given(
    tasks=st.lists(st.lists(ASKS, min_size=1, max_size=4), min_size=4, max_size=12),
    faults=st.lists(FAULTS, max_size=12),
    budget=CAPS,
    workers=st.integers(1, 12),
    allowance=st.none() | st.integers(50, 600),
    quirks=st.fixed_dictionaries({"silent": st.booleans(), "most_samples": st.integers(1, 3)}),
)
def test_no_cap_is_passed_and_no_result_changes(tasks, faults, budget, workers, allowance, quirks):
    fail = in_turn(*(fault and CallFailed("Down", **fault) for fault in faults))
    model = Scripted(lambda sent: time.sleep(sent.max_tokens / 50_000) or fail(sent), **quirks)
    patient = RetryPolicy(tries=99, first_delay=0, max_delay=0)
    with tempfile.TemporaryDirectory() as folder:
        for _ in range(2):
            with running(f"{folder}/capped", model, budget, retries=patient) as gateway:
                results = run_all(gateway, tasks, allowance, workers)
            assert all(result == "budget" or isinstance(result, list) for result in results)
            assert budget.tokens is None or model.bill.total <= budget.tokens
            assert budget.usd is None or PRICE.cost(model.bill) <= budget.usd
        with running(f"{folder}/capped", model, retries=patient) as gateway:
            resumed, totals = run_all(gateway, tasks, allowance, workers), gateway.totals()
        with running(f"{folder}/plain", Scripted(**quirks)) as gateway:
            assert resumed == run_all(gateway, tasks, allowance, 1)
            assert (totals.tokens, totals.billed_tokens) == (
                gateway.totals().tokens,
                gateway.totals().billed_tokens,
            )
        assert quirks["silent"] or model.bill.total <= totals.billed_tokens + totals.lost_tokens
