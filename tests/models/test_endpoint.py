"""Replies, bills and connections."""

import json
import logging
import threading
import traceback
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager

import pytest

from epic.core import notices
from epic.core.calls import Message, Request, Sample, Usage
from epic.core.errors import CallFailed, EpicError, Paused, TaskError
from epic.models.endpoint import Endpoint
from tests.endpoint import Raw, serve

KEY = "sk-test-4f9a/b7c1+d2e8"


def ask(text="Write f.", max_tokens=50, **settings):
    return Request((Message("user", text),), max_tokens, **settings)


@contextmanager
def connect(answer, name="scripted", pages=None, **settings):
    notices._said.clear()
    script = answer if callable(answer) else lambda body: answer
    with serve(script, pages=pages) as server, closing(Endpoint(name, server.url, **settings)) as model:
        yield model, server


def raw(content="return 1", finish="stop", usage=None, **message):
    choice = {"message": {"content": content, **message}, "finish_reason": finish}
    return Raw(200, {"choices": [choice], "usage": usage})


def counts(prompt, completion, total=None, **more):
    return {"prompt_tokens": prompt, "completion_tokens": completion, "total_tokens": total, **more}


def test_a_plain_call_sends_only_what_it_needs_and_reports_the_bill():
    with connect("return 1") as (model, server):
        reply = model.complete(ask(seed=7))
    messages = [{"role": "user", "content": "Write f."}]
    assert server.requests == [
        {"model": "scripted", "messages": messages, "temperature": 0, "max_tokens": 50}
    ]
    assert reply.samples == (Sample("return 1"),)
    assert reply.tokens == server.billed
    assert not reply.usage.estimated


def test_several_samples_come_from_one_call_and_cut_ones_are_marked():
    with connect(["a", "b" * 100, "c"]) as (model, server):
        reply = model.complete(ask(max_tokens=2, n=3, temperature=0.8, seed=7))
    assert reply.samples == (Sample("a"), Sample("b" * 8, truncated=True), Sample("c"))
    assert [(body["n"], body["seed"]) for body in server.requests] == [(3, 7)]


def test_missing_samples_are_left_to_the_gateway():
    with connect(["only"]) as (model, server):
        assert model.complete(ask(n=3)).samples == (Sample("only"),)
    assert len(server.requests) == 1


def test_stop_is_applied_when_the_server_ignores_it():
    with connect("return 1\nEND\n```" + "x" * 500) as (model, server):
        reply = model.complete(ask(stop=("```", "A", "B", "C", "END")))
    assert reply.samples == (Sample("return 1\n"),)
    assert reply.tokens == server.billed
    assert len(server.requests[0]["stop"]) == 4


@pytest.mark.parametrize(
    ("response", "sample"),
    [
        (raw(None, "length", counts(20, 50)), Sample("", truncated=True)),
        (raw(None, usage=counts(20, 50), refusal="I cannot help."), Sample("")),
        (raw("def f(", "content_filter", counts(20, 50)), Sample("def f(", truncated=True)),
        (raw("x", usage=counts(20, 50), reasoning_content="draft"), Sample("x")),
        (raw([{"thinking": "draft"}, {"text": "x"}], usage=counts(20, 50)), Sample("x")),
        (raw("x\ud83d", usage=counts(20, 50)), Sample("x?")),
        (Raw(200, {"choices": [{"finish_reason": "length"}], "usage": counts(20, 50)}), Sample("", True)),
    ],
)
def test_odd_content_is_a_sample_and_is_charged(response, sample):
    with connect(response) as (model, _):
        reply = model.complete(ask())
    assert (reply.samples, reply.usage) == ((sample,), Usage(20, 50))


@pytest.mark.parametrize(
    ("usage", "expected"),
    [
        (counts(20, 198, 623), Usage(20, 603)),
        (counts(20, 198, 218, completion_tokens_details=None), Usage(20, 198)),
        (counts(20, 198, 218, completion_tokens_details={"reasoning_tokens": 190}), Usage(20, 198)),
        (counts(20, 8, completion_tokens_details={"reasoning_tokens": 190}), Usage(20, 198)),
        (counts(20, None, 30), Usage(20, 10)),
        (counts(None, 10, 30), Usage(20, 10)),
        (counts(20, None), Usage(20, 2, estimated=True)),
        (counts(None, None, 30), Usage(28, 2, estimated=True)),
        (None, Usage(9, 2, estimated=True)),
        (counts(0, 0, 0), Usage(9, 2, estimated=True)),
        (counts(-1, "many", float("nan")), Usage(9, 2, estimated=True)),
    ],
)
def test_usage_is_the_servers_or_else_a_labelled_estimate(usage, expected):
    with connect(raw(usage=usage)) as (model, _):
        assert model.complete(ask(max_tokens=1000)).usage == expected


@pytest.mark.parametrize(
    ("response", "output"),
    [(raw(None, "length"), 50), (raw(""), 1), (raw("", reasoning="four" * 9), 9), (raw("x" * 9000), 50)],
)
def test_an_estimate_covers_unseen_output_and_stays_within_the_limit(response, output):
    with connect(response) as (model, _):
        assert model.complete(ask()).usage == Usage(9, output, estimated=True)


def test_llama_cpps_count_of_the_first_sample_is_not_taken_for_all():
    choices = raw("cut", "length").body["choices"] * 3
    response = Raw(200, {"choices": choices, "usage": counts(20, 50, 70), "timings": {"predicted_n": 50}})
    with connect(response) as (model, _):
        assert model.complete(ask(n=3)).usage == Usage(20, 150, estimated=True)
    assert "n" in model.adaptations


def test_a_truncated_prompt_is_reported_and_saves_nothing(caplog):
    with connect(raw(usage=counts(2048, 5))) as (model, _):
        reply = model.complete(ask(" word" * 10_000))
    assert reply.usage == Usage(2048, 5)
    assert reply.tokens >= 10_000
    assert "truncate" in caplog.text


def test_a_high_estimate_of_indented_code_is_not_taken_for_truncation(caplog):
    request = ask((" " * 24 + "total += value\n") * 1000)  # Five tokens a line for a modern tokenizer.
    with connect(raw(usage=counts(5000, 5))) as (model, _):
        assert model.count(request) > 5000 * 1.6
        assert model.complete(request).unread_tokens == 0
    assert not caplog.text


@pytest.mark.parametrize("settings", [{"text": " word" * 3000}, {"max_tokens": 0}, {"prefill": "def"}])
def test_a_request_that_cannot_work_is_never_sent(settings):
    with connect("x", context=2048) as (model, server), pytest.raises(TaskError):
        model.complete(ask(**settings))
    assert server.requests == []


@pytest.mark.parametrize("text", ["", "a b " * 500, "\U0001f600漢" * 500, "<|endoftext|>{x}\ud83d"])
def test_the_bound_holds_for_a_token_a_byte_billed_for_each_sample(text):
    def answer(body):
        return raw(usage=counts(body["n"] * (len(json.dumps(body, ensure_ascii=False).encode()) + 300), 1))

    with connect(answer) as (model, _):
        bound = model.bound(ask(text, n=3))
        assert model.complete(ask(text, n=3)).usage.prompt_tokens <= bound


def test_the_bound_grows_to_cover_a_servers_own_long_prompt(caplog):
    with connect(raw(usage=counts(1500, 1))) as (model, _):
        model.complete(ask())
        assert model.bound(ask("")) >= 1500
    assert "long prompt of its own" in caplog.text


@pytest.mark.slow
def test_many_calls_run_at_once_and_reuse_their_connections():
    together = threading.Barrier(128, timeout=60)

    def answer(body):
        together.wait()
        return body["messages"][0]["content"]

    with connect(answer) as (model, server), ThreadPoolExecutor(128) as pool:
        replies = list(pool.map(lambda i: model.complete(ask(str(i))), range(256)))
    assert [reply.samples[0].text for reply in replies] == [str(i) for i in range(256)]
    assert sum(reply.tokens for reply in replies) == server.billed
    assert len(server.connections) < 256


def test_close_interrupts_unfinished_and_later_calls():
    arrived, release = threading.Barrier(9, timeout=60), threading.Event()

    def answer(body):
        arrived.wait()
        release.wait()
        return "late"

    with connect(answer) as (model, _), ThreadPoolExecutor(8) as pool:
        try:
            calls = [pool.submit(model.complete, ask()) for _ in range(8)]
            arrived.wait()
            model.close()
            calls.append(pool.submit(model.complete, ask()))
            errors = [call.exception(timeout=60) for call in calls]
        finally:
            release.set()
    assert {(type(error), error.reason) for error in errors} == {(Paused, "interrupted")}


def test_a_timeout_may_have_been_billed():
    release = threading.Event()
    with connect(lambda body: str(release.wait()), timeout=0.2) as (model, _):
        with pytest.raises(CallFailed, match=r"no answer within 0\.2 s") as caught:
            model.complete(ask())
        release.set()
    assert caught.value.billed


@pytest.mark.parametrize("status", [200, 400, 401, 404, 429, 500])
def test_an_echoed_key_reaches_no_message_or_log(status, monkeypatch, caplog):
    monkeypatch.setenv("OPENAI_API_KEY", f" {KEY}\n")
    caplog.set_level(logging.DEBUG)
    message = f"sk-test****d2e8 {'x' * 270} {KEY}"  # It straddles the place where messages are cut.
    response = Raw(status, {"error": {"message": message}}, {"X-Request-Id": KEY})
    with connect(response) as (model, server), pytest.raises(EpicError) as caught:
        model.complete(ask())
    assert server.visits[0][1]["Authorization"] == f"Bearer {KEY}"
    assert "sk-test" not in "".join(traceback.format_exception(caught.value)) + caplog.text + model.identity


@pytest.mark.parametrize(("key", "shown"), [(KEY, "[hidden]"), ("sk-1234", "[hidden]"), ("EMPTY", "EMPTY")])
def test_replies_lose_a_real_key_but_keep_a_stand_in(key, shown, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", key)
    with connect(f"return {key}") as (model, _):
        assert model.complete(ask()).samples[0].text == f"return {shown}"


def test_secrets_in_the_address_are_sent_but_never_shown(monkeypatch, caplog):
    caplog.set_level(logging.DEBUG)
    with serve(lambda body: "hunter2secret query5secret") as server:
        url = server.url.replace("//", "//me:hunter2secret@") + "/?key=query5secret&api-version=2"
        monkeypatch.setenv("OPENAI_BASE_URL", url)
        with closing(Endpoint("scripted")) as model:
            model.check()
            reply = model.complete(ask())
    path, headers = server.visits[-1]
    assert path == "/v1/chat/completions?key=query5secret&api-version=2"
    assert headers.get_all("Authorization") == ["Basic bWU6aHVudGVyMnNlY3JldA=="]
    assert model.base_url == f"{server.url}?api-version=2"
    assert "secret" not in model.identity + caplog.text + reply.samples[0].text
