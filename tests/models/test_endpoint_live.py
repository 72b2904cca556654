"""A few short calls to a real server, started as docs/architecture.md describes."""

import os
from contextlib import closing

import pytest

from epic.core.calls import Sample
from epic.core.errors import InputError, Paused, TaskError
from epic.models.endpoint import Endpoint
from epic.models.prefill_probe import continues_replies
from tests.models.test_endpoint import ask

URL = os.environ.get("EPIC_TEST_BASE_URL")
KEY = os.environ.get("EPIC_TEST_API_KEY", "")
NAME = os.environ.get("EPIC_TEST_MODEL", "any")
pytestmark = pytest.mark.skipif(
    not URL, reason="needs a running server: set EPIC_TEST_BASE_URL to its address"
)


@pytest.fixture
def model(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    with closing(Endpoint(NAME, URL)) as endpoint:
        yield endpoint


@pytest.mark.parametrize("n", [1, 2, 9])
def test_the_bill_covers_every_sample_and_stays_within_the_bound(model, n):
    request = ask("Tell a long story.", 4, n=n, temperature=0.7, seed=1)
    bound = model.bound(request)
    reply = model.complete(request)
    assert 1 <= len(reply.samples) <= n
    assert all(sample.truncated for sample in reply.samples)
    assert reply.usage.output_tokens == 4 * len(reply.samples)
    assert 0 < reply.usage.prompt_tokens <= bound
    assert reply.unread_tokens == 0


def test_a_sample_ends_before_its_stop(model):
    question = "What is the capital of France? Answer in a sentence."
    start = model.complete(ask(question, 8)).samples[0].text.partition(" is")[0]
    assert model.complete(ask(question, 8, stop=(" is",))).samples == (Sample(start),)


def test_a_started_reply_is_continued(model):
    model.check()
    if not model.can_prefill:
        pytest.skip("the server offers no started replies")
    assert continues_replies(model.complete)
    request = ask("Write a Python function add(a, b).", 4, prefill="```python\ndef add(a, b):\n    return")
    reply = model.complete(request)
    assert reply.samples[0].text.startswith(" a + b")
    assert reply.usage.prompt_tokens <= model.bound(request)


def test_an_overlong_prompt_fails_its_task(model):
    model.check()
    if model.context is None:
        pytest.skip("the server does not tell its context size")
    request = ask(" word" * (model.context + 100), 1)
    with closing(Endpoint(NAME, URL)) as unchecked, pytest.raises(TaskError, match="too long"):
        unchecked.complete(request)


@pytest.mark.skipif(not KEY, reason="needs a server that wants a key: set EPIC_TEST_API_KEY")
def test_a_wrong_key_is_named(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-wrong-key-1")
    with closing(Endpoint(NAME, URL)) as model:
        with pytest.raises(InputError, match="refused the key"):
            model.check()
        with pytest.raises(Paused, match="refused the key"):
            model.complete(ask())
