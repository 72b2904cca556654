"""Refused parameters and failed calls."""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from epic.core.calls import Message, Request, Sample
from epic.core.errors import CallFailed, Paused, TaskError
from epic.models.endpoint import Endpoint
from tests.endpoint import DROP, Raw, serve
from tests.models.test_endpoint import ask, connect, counts, raw

EVERYTHING = ask(temperature=0.7, n=3, seed=5, stop=("END",))


def error(status, message, headers=None, **fields):
    return Raw(status, {"error": {"message": message, **fields}}, headers or {})


def refusing(*fields):
    def answer(body):
        for field in fields:
            if field in body:
                return error(400, f"Unsupported parameter: '{field}'.", param=field)
        return "ok END more"

    return answer


def failure(response, kind):
    with connect(response) as (model, server), pytest.raises(kind) as caught:
        model.complete(EVERYTHING)
    assert len(server.requests) == 1
    assert model.adaptations == {}
    return caught.value


@pytest.mark.parametrize(
    ("field", "refusal"),
    [
        ("max_tokens", error(400, "'max_tokens' is not supported. Use 'max_completion_tokens' instead.")),
        ("temperature", error(400, "Only the default (1) value is supported.", param="temperature")),
        ("stop", Raw(400, "This model doesn't support the stopSequences field")),
        ("seed", Raw(400, [{"error": {"code": 400, "message": 'Unknown name "seed": Cannot find field.'}}])),
        ("seed", Raw(422, {"detail": [{"input": {"n": 3}, "loc": ["body", "seed"], "msg": "Extra input"}]})),
        ("n", error(400, "n: Input should be 1")),
        ("n", error(400, "'n' : number must be at most 1")),
        ("n", error(400, "Multiple candidates is not enabled for this model")),
        ("n", error(500, "Only one completion choice is allowed")),
        ("n", error(400, "n_cmpl cannot be greater than the number of slots, please increase -np")),
    ],
)
def test_a_refused_field_is_adapted_to_once(field, refusal):
    with connect(lambda body: refusal if field in body else "ok END more") as (model, server):
        replies = [model.complete(EVERYTHING) for _ in range(2)]
    assert list(model.adaptations) == [field]
    assert [field in body for body in server.requests] == [True, False, False]
    assert replies[0].samples == (Sample("ok "),) * (1 if field == "n" else 3)
    assert sum(reply.tokens for reply in replies) == server.billed


def test_threads_that_meet_the_same_refusals_all_succeed():
    together = threading.Barrier(16, timeout=60)
    fields = ("max_tokens", "temperature", "stop", "seed", "n")

    def answer(body):
        if "max_tokens" in body:
            together.wait()
        return refusing(*fields)(body)

    with connect(answer) as (model, server), ThreadPoolExecutor(16) as pool:
        replies = list(pool.map(model.complete, [EVERYTHING] * 16))
    assert {reply.samples for reply in replies} == {(Sample("ok "),)}
    assert set(model.adaptations) == set(fields)
    assert all(body.get("max_tokens", body.get("max_completion_tokens")) == 50 for body in server.requests)
    assert model.bound(EVERYTHING) == model.bound(ask())


def test_a_server_that_takes_no_output_limit_is_never_called_without_one():
    with connect(refusing("max_tokens", "max_completion_tokens")) as (model, server):
        for _ in range(2):
            with pytest.raises(Paused, match="no bound"):
                model.complete(ask())
    assert server.billed == 0


@pytest.mark.parametrize("takes_both", [True, False])
def test_a_server_that_ignores_the_old_limit_is_given_the_new_one(takes_both, caplog):
    def answer(body):
        if "max_completion_tokens" not in body:
            return raw(usage=counts(9, 900))
        if "max_tokens" in body and not takes_both:
            return error(400, "max_completion_tokens and max_tokens cannot both be set")
        return "x" * 9000

    with connect(answer) as (model, _):
        assert [model.complete(ask()).usage.output_tokens for _ in range(2)] == [900, 50]
    assert "budget may be overrun" in caplog.text


def test_a_temperature_out_of_range_is_capped_rather_than_dropped():
    def answer(body):
        return error(400, "temperature: range: 0..1") if body["temperature"] > 1 else "ok"

    with connect(answer) as (model, server):
        model.complete(ask(temperature=1.4))
        model.complete(ask(temperature=0.2))
    assert [body["temperature"] for body in server.requests] == [1.4, 1, 0.2]
    assert model.adaptations == {"temperature": "capped at 1"}


def test_a_refused_system_message_joins_the_users():
    def answer(body):
        return error(500, "System role not supported") if body["messages"][0]["role"] == "system" else "ok"

    with connect(answer) as (model, server):
        model.complete(Request((Message("system", "Be brief."), Message("user", "Write f.")), 5))
    assert server.requests[-1]["messages"] == [{"role": "user", "content": "Be brief.\n\nWrite f."}]


@pytest.mark.parametrize(
    ("response", "billed"),
    [
        (error(200, "The provider failed at this temperature"), True),
        (Raw(200, {"choices": None}), True),
        (Raw(200, {"choices": [None, 3]}), True),
        (Raw(200, {"choices": [{"message": {"content": "de"}, "finish_reason": "error"}]}), True),
        (Raw(200, "<html>Sign in</html>"), True),
        (Raw(200, b"\xff\x00"), True),
        (Raw(200, "[" * 100_000), True),
        (Raw(200, '{"choices"', {"Content-Length": 99, "Connection": "close"}), True),
        (Raw(200, "not gzip", {"Content-Encoding": "gzip"}), True),
        (DROP, True),
        (Raw(504, "Gateway timeout"), True),
        (error(500, "The worker had to stop: bad seed"), False),
        (Raw(503), False),
    ],
)
def test_passing_failures_say_whether_they_may_have_cost(response, billed):
    failed = failure(response, CallFailed)
    assert (failed.billed, failed.rate_limited) == (billed, False)


def test_a_refused_connection_costs_nothing():
    with serve(str) as server:
        model = Endpoint("scripted", server.url)
    with closing(model), pytest.raises(CallFailed, match="Cannot connect") as caught:
        model.complete(ask())
    assert not caught.value.billed


@pytest.mark.parametrize(
    ("response", "wait"),
    [
        (error(429, "Slow down", {"Retry-After": "7"}), 7),
        (error(429, "Slow down", {"Retry-After": "1", "Retry-After-Ms": "250"}), 0.25),
        (error(429, "Slow down", {"Retry-After": "Wed, 21 Oct 2015 07:28:00 GMT"}), 0),
        (error(429, "Slow down", {"Retry-After": "inf"}), None),
        (error(429, "Too many tokens, please wait"), None),
        (error(429, "You exceeded your current quota", status_name="RESOURCE_EXHAUSTED"), None),
        (error(200, "Busy", code=429), None),
    ],
)
def test_rate_limits_carry_their_wait(response, wait):
    failed = failure(response, CallFailed)
    assert (failed.rate_limited, failed.billed, failed.retry_after) == (True, False, wait)


@pytest.mark.parametrize(
    ("response", "advice"),
    [
        (error(429, "Quota", type="insufficient_quota"), "no credit"),
        (error(429, "Quota", code="insufficient_quota"), "no credit"),
        (error(400, "Your credit balance is too low"), "no credit"),
        (Raw(402), "no credit"),
        (Raw(401), "OPENAI_API_KEY"),
        (Raw(400, [{"error": {"message": "API key not valid."}}]), "OPENAI_API_KEY"),
        (Raw(404, {"error": "model 'scripted' not found"}), "--model"),
        (error(400, "Invalid model name passed in"), "--model"),
        (Raw(403, "Region not supported"), "rights"),
        (Raw(307, "", {"Location": "/elsewhere"}), "--base-url"),
    ],
)
def test_faults_that_every_call_would_meet_pause_the_run(response, advice):
    paused = failure(response, Paused)
    assert paused.reason == "endpoint"
    assert advice in str(paused)


@pytest.mark.parametrize(
    ("response", "words"),
    [
        (error(400, "Reduce the length.", code="context_length_exceeded"), "too long"),
        (error(400, "'max_tokens' is too large. This model's maximum context length is 2048"), "too long"),
        (error(400, "The request exceeds the available context size"), "too long"),
        (error(429, "Request too large for gpt-4o on tokens per min"), "too long"),
        (Raw(413), "too long"),
        (error(400, "Filtered.", code="content_filter"), "content filter"),
        (error(400, "max_tokens is too large: 50", param="max_tokens"), "output limit of 50"),
        (error(400, "Something\\n else isn't right"), "Something"),
    ],
)
def test_faults_of_one_request_fail_only_its_task(response, words):
    assert words in str(failure(response, TaskError))
