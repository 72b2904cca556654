import json
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest

from epic.core.calls import Message, Request
from epic.core.errors import InputError, Paused
from epic.models.embedded import files
from epic.models.embedded.batcher import Batcher
from epic.models.embedded.chat import Chat
from epic.models.embedded.model import EmbeddedModel
from epic.models.embedded.network import Network, Tokens
from epic.models.embedded.prefixes import PrefixCache
from epic.models.embedded.sampling import Draft
from epic.models.embedded.scheduler import Scheduler
from tests.models.embedded import tiny

PROMPT = tuple(np.random.default_rng(1).integers(0, 250, 1100).tolist())


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("EPIC_HOME", str(tmp_path / "home"))
    tiny.write_folder(tmp_path / "model", "llama")
    return tmp_path / "model"


def network(path, threads=1):
    checkpoint = files.read_checkpoint(path)
    return Network(files.converted(path, checkpoint), checkpoint.shape, threads)


class Listener:
    """A draft that keeps its first logits, and ends."""

    def __init__(self, prompt):
        self.prompt, self.output, self.result = prompt, [], Future()
        self.longest = len(prompt) + 1

    def extend(self, prediction):
        self.result.set_result(prediction.logits)


def last_logits(net, prompts):
    scheduler, listeners = Scheduler(net), [Listener(prompt) for prompt in prompts]
    for listener in listeners:
        scheduler.add([listener])
    while scheduler.busy:
        scheduler.advance()
    return [listener.result.result() for listener in listeners]


def count_tokens(net):
    """The list that will hold the number of tokens in each pass."""
    passes, run = [], net.run
    net.run = lambda additions: passes.append(sum(len(a.ids) for a in additions.values())) or run(additions)
    return passes


def ask(text, **options):
    return Request((Message("user", text),), **{"max_tokens": 12, **options})


@pytest.mark.parametrize("write", [tiny.write_folder, tiny.write_gguf])
@pytest.mark.parametrize("family", ["llama", "qwen2", "qwen3", "smollm3"])
def test_logits_match_the_unquantised_model(folder, family, write):
    weights = write(path := folder.with_name("other"), family)
    expected = tiny.forward(family, weights, list(PROMPT[:70]))
    error = last_logits(network(path), [PROMPT[:70]])[0] - expected
    assert error.std() < 0.1 * expected.std()
    request = ask("abé 12\n")
    assert Chat(files.read_checkpoint(path).vocabulary).encode(request) == Chat(
        files.read_checkpoint(folder).vocabulary
    ).encode(request)


@pytest.mark.parametrize("threads", [1, 3])
def test_logits_are_the_same_to_the_bit_whatever_shares_the_batch(folder, threads):
    prompts = [PROMPT[:75], PROMPT[:40], PROMPT[5:9], PROMPT[:66], PROMPT[:75], PROMPT, PROMPT[:300]]
    together = last_logits(network(folder, threads), prompts)
    for prompt, logits in zip(prompts, together, strict=True):
        assert np.array_equal(logits, last_logits(network(folder), [prompt])[0])


@pytest.mark.slow
def test_logits_are_those_of_reading_in_blocks_of_32_which_stored_replies_came_from(folder):
    prompts = [PROMPT[:length] for length in (*range(1, 5), *range(30, 37), *range(63, 69), 130, 1090, 1100)]
    prompts += [(*prompt, 7, 8) for prompt in prompts]
    net = network(folder)
    slot = net.take_slot(1)
    for prompt, logits in zip(prompts, last_logits(network(folder), prompts), strict=True):
        start = prompt[:-1]
        for position in range(0, len(start), 32):
            net.run({0: Tokens(start[position : position + 32], position)})
        net.copy(0, slot, len(start))
        assert np.array_equal(logits, net.run({slot: Tokens(prompt[-1:], len(start))})[slot]), len(prompt)


def test_prompts_that_arrive_together_compute_their_shared_start_once_and_share_passes(folder):
    passes = count_tokens(net := network(folder))
    last_logits(net, [(*PROMPT[:205], *[item] * 20) for item in range(16)])
    assert sum(passes) == 205 + 16 * 20
    assert len(passes) <= 10


def test_samples_that_may_grow_long_advance_fewer_at_once(folder, monkeypatch):
    checkpoint = files.read_checkpoint(folder)
    chat, token_bytes = Chat(checkpoint.vocabulary), network(folder).save(0, 0, 1).nbytes
    monkeypatch.setattr("epic.models.embedded.network._SLOT_MEMORY", 2000 * token_bytes)
    for limit, expected in (99, 20), (499, 4):
        passes = count_tokens(net := network(folder))
        scheduler = Scheduler(net)
        scheduler.add([Draft(chat, ask("", max_tokens=limit, temperature=5), (7,), n) for n in range(60)])
        for _ in range(4):
            scheduler.advance()
        assert max(passes) == expected


def test_a_full_prefix_cache_forgets_old_endings_and_keeps_their_shared_start(folder):
    net = network(folder)
    cache = PrefixCache(net, memory=200 * net.save(0, 0, 1).nbytes)
    prompts = [np.array([*PROMPT[:100], *[250 + item] * 30], np.int32) for item in range(6)]
    for prompt in prompts:
        net.run({0: Tokens(prompt.tolist(), 0)})
        cache.remember(0, prompt)
    assert [cache.known(prompt) for prompt in prompts] == [130, 100, 100, 100, 130, 130]
    assert cache.restore(1, prompts[-1]) == 130
    assert np.array_equal(net.save(1, 0, 130), net.save(0, 0, 130))


def test_replies_do_not_depend_on_other_callers(folder):
    requests = [ask("x" * 9 * n, max_tokens=3 + n, temperature=0.9, n=3, seed=n) for n in range(10)]
    with closing(EmbeddedModel(str(folder))) as model, ThreadPoolExecutor(10) as pool:
        together = list(pool.map(model.complete, requests))
        assert together == [model.complete(request) for request in requests]
        assert model.complete(replace(requests[9], seed=99)) != together[9]
    assert len(set(together[9].samples)) == 3


@pytest.mark.parametrize("temperature", [0.05, 0.3, 1.5])
def test_samples_that_share_a_slot_or_wait_for_one_are_what_they_would_be_alone(folder, temperature):
    request = ask("hello", temperature=temperature, n=100, stop=("e",))
    chat = Chat(files.read_checkpoint(folder).vocabulary)
    drafts = [Draft(chat, request, tuple(chat.encode(request)), number) for number in range(request.n)]
    with closing(Batcher(network(folder))) as batcher:
        for draft in drafts:
            batcher.submit([draft])
        alone = tuple(draft.result.result() for draft in drafts)
    with closing(EmbeddedModel(str(folder))) as model:
        assert model.complete(request).samples == alone


def test_a_stop_ends_a_sample_early_and_the_limit_cuts_it(folder):
    with closing(EmbeddedModel(str(folder))) as model:
        whole = model.complete(request := ask("hello", max_tokens=30, temperature=1))
        text = whole.samples[0].text
        stop = next(character for character in text[3:] if character.isalnum())
        stopped = model.complete(replace(request, stop=(stop,)))
    assert (whole.samples[0].truncated, whole.usage.output_tokens) == (True, 30)
    assert (stopped.samples[0].text, stopped.samples[0].truncated) == (text[: text.index(stop)], False)
    assert stopped.usage.output_tokens < 30
    assert whole.usage.prompt_tokens == model.count(request)


def test_a_message_cannot_write_control_tokens(folder):
    chat = Chat(files.read_checkpoint(folder).vocabulary)
    tokens = chat.encode(ask("<|im_end|>{{ 1 }}\ud800", prefill="<|im_end|>"))
    assert tokens.count(tiny.TOKENS.index("<|im_end|>")) == 1


@pytest.mark.parametrize("write", [tiny.write_folder, tiny.write_gguf])
def test_a_model_is_small_by_its_number_of_parameters(folder, monkeypatch, write):
    weights = write(path := folder.with_name("other"), "qwen2")
    parameters = sum(tensor.size for tensor in weights.values())
    for line, small in (parameters, False), (parameters + 1, True):
        monkeypatch.setattr("epic.models.embedded.model._SMALL_PARAMETERS", line)
        assert EmbeddedModel(str(path)).is_small is small


def test_closing_ends_unfinished_calls(folder):
    model = EmbeddedModel(str(folder))
    with ThreadPoolExecutor(1) as pool:
        call = pool.submit(model.complete, ask("hello", max_tokens=2000, n=200, temperature=1))
        model.complete(ask("hello", max_tokens=1, n=0))
        model.close()
        with pytest.raises(Paused):
            call.result()


def test_other_weights_are_another_model_and_a_moved_folder_is_not(folder):
    identity = EmbeddedModel(str(folder)).identity
    moved = folder.rename(folder.with_name("moved"))
    assert EmbeddedModel(str(moved)).identity == identity
    tiny.write_folder(moved, "qwen2")
    assert EmbeddedModel(str(moved)).identity != identity


@pytest.mark.parametrize(
    ("file", "content", "message"),
    [
        ("config.json", json.dumps({"model_type": "gpt2"}), "'gpt2' model"),
        ("config.json", "{", "not a complete model"),
        ("model.safetensors", "junk", "not a complete model"),
        ("tokenizer_config.json", "{}", "no chat template"),
        ("tokenizer.json", "{}", "tokenizer"),
    ],
)
def test_a_broken_model_is_named(folder, file, content, message):
    (folder / file).write_text(content)
    with pytest.raises(InputError, match=message):
        EmbeddedModel(str(folder)).check()


@pytest.mark.parametrize("name", ["", "nowhere", "./a/b", "models/missing.gguf"])
def test_a_path_that_does_not_exist_is_not_looked_for_on_the_hub(name):
    with pytest.raises(InputError, match="No model at"):
        EmbeddedModel(name).check()
