"""Starting the reply on servers that offer it, and doing without where that fails."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest

from epic.core.errors import Paused
from epic.models import prefill_probe
from epic.models.budget import Budget
from epic.runs.runner import replay
from tests.endpoint import Raw, completion, serve
from tests.models.gateway_kit import running
from tests.models.services import Service, refusal
from tests.models.test_endpoint import ask, connect
from tests.models.test_endpoint_check import listing
from tests.repair.kit import invoke
from tests.solve.kit import endpoint_options, solve, write_tasks

START = prefill_probe.STARTED.prefill


def start_of(body):
    last = body["messages"][-1]
    return last["content"] if last["role"] == "assistant" else ""


def continuing(body):
    return {"": "OK", START: " counted them"}.get(start_of(body), "    return x + 0\n```")


def echoing(body):
    """As llama.cpp does: the start comes back too, and is not billed as output."""
    response = completion(body, continuing(body))
    message = response["choices"][0]["message"]
    message["content"] = start_of(body) + message["content"]
    return Raw(200, response)


def solving(body):
    """Completes the function's stub, wherever the start leaves off."""
    return "\n    return x + 0\n```" if "def add_0" in start_of(body) else continuing(body)


def on_start(answer):
    return lambda body: answer if start_of(body) else "OK"


def owned_by(owner, name="scripted"):
    return listing({"id": name, "owned_by": owner})


@contextmanager
def checked(answer, owner="vllm", name="scripted"):
    with connect(answer, name, pages=owned_by(owner, name)) as (model, server):
        model.check()
        yield model, server


@pytest.mark.parametrize(
    ("owner", "answer", "path", "fields", "marks"),
    [
        ("vllm", continuing, "/v1", {"continue_final_message": True, "add_generation_prompt": False}, {}),
        ("llamacpp", echoing, "/v1", {"continue_final_message": True, "add_generation_prompt": False}, {}),
        ("library", continuing, "/v1", {}, {}),
        ("deepseek", continuing, "/beta", {}, {"prefix": True}),
    ],
)
def test_each_server_is_sent_the_start_in_its_own_way(tmp_path, owner, answer, path, fields, marks):
    request = ask(prefill="def f(x):\n", stop=("\n```",))
    with checked(answer, owner) as (model, server), running(tmp_path, model) as gateway:
        account = gateway.account("task")
        assert account.can_prefill
        reply = account.ask(request, "code")
        assert gateway.totals().billed_tokens > account.tokens == reply.usage.total
    assert reply.samples[0].text == "    return x + 0"
    plain, _, started = server.requests
    assert started["messages"][-1] == {"role": "assistant", "content": "def f(x):\n", **marks}
    assert {name: started[name] for name in started.keys() - plain.keys() - {"stop"}} == fields
    assert server.visits[-1][0] == f"{path}/chat/completions"


@pytest.mark.parametrize(
    ("answer", "calls"),
    [
        (on_start(refusal("Conversation roles must alternate, and temperature must be 1")), 2),
        (on_start(refusal("Assistant response prefill is incompatible with enable_thinking.", 500)), 2),
        (on_start(Raw(404, "Not found")), 2),
        (on_start(f"{START} counted them twice."), 2),
        (on_start("counted them"), 2),
        (Service(continuing, thinking=5, field="reasoning"), 1),
    ],
    ids=["refused", "a template's objection", "no such path", "ignored", "trimmed", "it thinks"],
)
def test_a_run_does_without_where_the_probe_fails(tmp_path, answer, calls):
    with checked(answer) as (model, server), running(tmp_path, model) as gateway:
        account = gateway.account("task")
        assert not account.can_prefill
        assert (len(server.requests), model.adaptations) == (calls, {})
        assert account.ask(ask(), "answer").samples[0].text == "OK"


@pytest.mark.parametrize(("owner", "name"), [("openai", "scripted"), ("vllm", "qwen3-8b")])
def test_other_services_and_reasoning_models_are_not_probed(tmp_path, owner, name):
    with checked(continuing, owner, name) as (model, server), running(tmp_path, model) as gateway:
        assert not gateway.account("task").can_prefill
    assert server.requests == []


def test_the_probe_keeps_to_the_budget_and_is_paid_for_once(tmp_path):
    def can_prefill(model, budget):
        with running(tmp_path, model, budget) as gateway, ThreadPoolExecutor(4) as threads:
            return set(threads.map(lambda scope: gateway.account(scope).can_prefill, "abcd"))

    with checked(continuing) as (model, server):
        for cap, calls in (0, 0), (model.bound(prefill_probe.PLAIN) + 64, 1):
            with pytest.raises(Paused, match="budget"):
                can_prefill(model, Budget(tokens=cap))
            assert len(server.requests) == calls
        assert can_prefill(model, Budget(tokens=9999)) == {True}
        assert can_prefill(model, Budget(tokens=0)) == can_prefill(None, Budget()) == {True}
    assert len(server.requests) == 2


def test_the_bound_and_the_count_cover_the_start():
    with checked(continuing) as (model, _):
        for measure in model.bound, model.count:
            assert measure(ask(prefill="word " * 200)) >= measure(ask()) + 200


@pytest.mark.slow
def test_a_solve_run_bills_the_probe_and_replays_and_its_dry_run_calls_nothing(tmp_path):
    tasks = write_tasks(tmp_path / "tasks.jsonl", 1)
    with serve(solving, pages=owned_by("vllm")) as server:
        done = invoke("solve", tasks, "--dry-run", *endpoint_options(server))
        assert (done.exit_code, server.requests) == (0, [])
        summary = solve(tasks, tmp_path / "run", server, method="direct")
    assert (summary["solved"], summary["calls"], summary["billed_tokens"]) == (1, 3, server.billed)
    assert "def add_0" in start_of(server.requests[-1])
    assert replay(tmp_path / "run", None).summary["tokens"] == summary["tokens"]
    assert invoke("report", tmp_path / "run").exit_code == 0
