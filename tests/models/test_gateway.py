import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from epic.core.calls import Reply, Sample, Usage
from epic.core.errors import AllowanceSpent, InputError, Paused, TaskError
from epic.core.ledger import call_key
from epic.models.gateway import Budget, Totals
from epic.store.cache import ReplyCache
from epic.store.run import RunStore
from tests.models.gateway_kit import Scripted, ask, in_turn, request, running


@pytest.fixture
def cache(tmp_path):
    with ReplyCache(tmp_path / "cache.sqlite") as cache:
        yield cache


def test_the_same_request_twice_counts_twice_and_is_billed_once(tmp_path):
    with running(tmp_path, Scripted()) as gateway:
        account = gateway.account("task")
        assert account.ask(request(seed=1), "code") == account.ask(request(seed=2), "tests")
        assert (account.calls, account.tokens, account.tally.usage) == (2, 200, Usage(120, 80))
        assert account.by_purpose == {"code": 100, "tests": 100}
        assert gateway.totals() == Totals(2, 1, 120, 80, tokens=200, billed_tokens=100)
    with RunStore.open(tmp_path) as store:
        calls = [(call.scope, call.position, call.purpose, bool(call.bill)) for call in store.ledger.calls()]
    assert calls == [("task", 0, "code", True), ("task", 1, "tests", False)]


def test_runs_share_replies_only_for_the_same_model_and_draw(tmp_path, cache):
    for number, (identity, seed, bill) in enumerate(
        [("a", 0, 100), ("a", 0, 0), ("a", 1, 100), ("b", 0, 100)]
    ):
        model = Scripted()
        model.identity = identity
        with running(tmp_path / str(number), model, cache=cache) as gateway:
            assert ask(gateway, temperature=1, seed=seed).tokens == 100
            assert gateway.totals().billed_tokens == model.bill.total == bill


def test_equal_requests_in_flight_are_paid_for_once(tmp_path):
    model = Scripted(lambda _: threading.Event().wait(0.05))
    with running(tmp_path, model) as gateway, ThreadPoolExecutor(16) as pool:
        replies = set(pool.map(lambda task: gateway.account(str(task)).ask(request(), "code"), range(16)))
        assert len(replies) == len(model.requests) == 1
        assert (gateway.totals().tokens, gateway.totals().billed_tokens) == (1600, 100)


def test_the_loser_of_a_race_for_the_cache_adopts_the_reply_and_pays_its_own_bill(tmp_path, cache):
    theirs = Reply((Sample("theirs"),), Usage(60, 5))

    def rival(request):
        cache.put(call_key("scripted", request), theirs)

    with running(tmp_path / "run", Scripted(rival), cache=cache) as gateway:
        assert ask(gateway) == theirs
        assert (gateway.totals().tokens, gateway.totals().billed_tokens) == (65, 100)


def test_a_cut_prompt_is_no_saving_and_is_not_shared(tmp_path, cache):
    model = Scripted(in_turn(Reply((Sample("cut"),), Usage(20, 40), unread_tokens=40)))
    with running(tmp_path / "run", model, cache=cache) as gateway:
        account = gateway.account("task")
        account.ask(request(), "code")
        assert (account.tokens, gateway.totals().tokens, gateway.totals().billed_tokens) == (100, 100, 60)
    assert cache.get(call_key("scripted", request())) is None


def test_missing_samples_come_from_further_draws(tmp_path):
    model = Scripted(most_samples=1)
    with running(tmp_path, model) as gateway:
        reply = ask(gateway, n=3, temperature=1)
        assert len(set(reply.samples)) == 3
        assert reply.tokens == gateway.totals().billed_tokens == 300
        assert [sent.n for sent in model.requests] == [3, 2, 1]


@pytest.mark.parametrize(
    ("allowance", "sent"),
    [(210, [(3, 50)]), (160, [(2, 50)]), (90, [(1, 30)]), (205, [(2, 50)]), (76, [(1, 16)]), (75, [])],
)
def test_the_allowance_cuts_samples_first_and_then_length(tmp_path, allowance, sent):
    model = Scripted()
    with running(tmp_path, model) as gateway:
        account = gateway.account("task", allowance)
        with pytest.raises(AllowanceSpent):
            while True:
                account.ask(request(n=3, temperature=1), "code")
        assert [(part.n, part.max_tokens) for part in model.requests] == sent
        assert account.tokens <= allowance


def test_cache_hits_use_up_the_allowance(tmp_path):
    with running(tmp_path, Scripted()) as gateway:
        account = gateway.account("task", 250)
        assert [account.ask(request(), "code").tokens for _ in range(2)] == [100, 100]
        with pytest.raises(AllowanceSpent):
            account.ask(request(), "code")


def test_a_reply_is_fitted_to_the_context(tmp_path):
    model = Scripted(context=90)
    with running(tmp_path, model) as gateway:
        assert ask(gateway).samples[0].truncated
        with pytest.raises(TaskError, match="85 tokens leaves no room"):
            ask(gateway, "x" * 85)
        assert [sent.max_tokens for sent in model.requests] == [30]


def search(gateway):
    account = gateway.account("task", 450)
    seen = [
        (account.can_prefill, account.is_small, account.in_process),
        account.context,
        account.count(request("never sent")),
    ]
    for step in range(9):
        try:
            seen.append(account.ask(request(step, n=2, temperature=1, stop=("```",), prefill="def"), "code"))
        except (TaskError, AllowanceSpent) as error:
            seen.append(repr(error))
    return seen, account.tokens, gateway.totals()


def test_resume_and_replay_decide_as_the_run_did_without_a_call(tmp_path):
    model = Scripted(in_turn(None, None, TaskError("Refused \ud800")), context=105, most_samples=1)
    with running(tmp_path, model) as gateway:
        original = search(gateway)
    changed = Scripted(context=9999)
    changed.can_prefill = changed.is_small = changed.in_process = False
    changed.count = lambda request: 1
    for later in (changed, None):
        with running(tmp_path, later, Budget(tokens=0)) as gateway:
            assert search(gateway) == original
    assert changed.requests == []
    assert "Refused" in original[0][4]


def test_a_search_that_leaves_the_record_is_stopped(tmp_path):
    with running(tmp_path, Scripted()) as gateway:
        ask(gateway, "a")
        with pytest.raises(InputError, match="Call 1 of a is not the one"):
            ask(gateway, "a", max_tokens=51)
    with running(tmp_path, None) as gateway, pytest.raises(InputError, match="no record of call 1 of b"):
        ask(gateway, "b")


def test_stop_wakes_waiters_and_lets_the_call_in_flight_settle(tmp_path):
    started, finish = threading.Event(), threading.Event()

    def slow(request):
        started.set()
        finish.wait(60)

    with running(tmp_path, Scripted(slow), Budget(tokens=230)) as gateway, ThreadPoolExecutor(3) as pool:
        flying = pool.submit(ask, gateway, "a")
        started.wait(60)
        waiters = [
            pool.submit(ask, gateway, "b"),
            pool.submit(gateway.account("twin").ask, request("a"), "code"),
        ]
        finish.wait(0.05)
        gateway.stop()
        assert [waiter.exception(60).reason for waiter in waiters] == ["interrupted"] * 2
        finish.set()
        assert flying.result().tokens == gateway.totals().billed_tokens == 100
        with pytest.raises(Paused, match="Interrupted"):
            ask(gateway, "a")


def test_after_a_pause_only_recorded_calls_are_answered(tmp_path):
    model = Scripted(in_turn(None, Paused("endpoint", "No credit")))
    with running(tmp_path, model) as gateway:
        first = ask(gateway, "a")
        for name in "bc":
            with pytest.raises(Paused, match="No credit"):
                ask(gateway, name)
        assert ask(gateway, "a") == first
        assert (len(model.requests), gateway.totals().lost_tokens) == (2, 0)
