import os
import threading
import unicodedata

import pytest
import tiktoken
from hypothesis import given
from hypothesis import strategies as st

from epic.core.errors import InputError
from epic.models import tokens

BYTES = {bytes([byte]): byte for byte in range(256)}


def encoding(name):
    return tiktoken.Encoding(
        name, pat_str=r"\S+|\s+", mergeable_ranks=BYTES, special_tokens={"<|endoftext|>": 256}
    )


def unreachable(*args, **kwargs):
    raise OSError("no route")


@pytest.fixture(autouse=True)
def fresh(monkeypatch, tmp_path):
    """A new process, on a network that does not reach tiktoken's host."""
    monkeypatch.setenv("EPIC_HOME", str(tmp_path))
    monkeypatch.setattr(tiktoken, "get_encoding", unreachable)
    monkeypatch.delenv("EPIC_VOCABULARY")
    tokens._load.cache_clear()
    yield
    tokens._load.cache_clear()


@pytest.mark.parametrize(("model", "name"), [("openai/gpt-4o", "o200k_base"), ("qwen3", "cl100k_base")])
def test_a_models_own_vocabulary_comes_first_and_markers_are_plain_text(model, name, monkeypatch):
    monkeypatch.setattr(tiktoken, "get_encoding", encoding)
    estimator = tokens.estimator(model)
    assert (estimator.name, estimator.count("<|endoftext|>")) == (name, 13)


@pytest.mark.slow
def test_gpt2_stands_in(monkeypatch):
    monkeypatch.setattr(tokens, "DOWNLOAD_SECONDS", 60)
    estimator = tokens.estimator("gpt-4o")
    if estimator.name == "bytes":
        pytest.skip("needs openai-community/gpt2 from Hugging Face")
    assert estimator.encoding.encode_ordinary("Hello world\n") == [15496, 995, 198]
    assert estimator.count("<|endoftext|>") == 7
    assert estimator.count(" " * 1_000_000) == 1_000_000
    every_byte = "".join(map(chr, range(0x800))) + "漢\U0001f600"
    assert estimator.encoding.decode(estimator.encoding.encode_ordinary(every_byte)) == every_byte


def test_a_hanging_download_is_given_up_for_a_day(monkeypatch, tmp_path):
    release = threading.Event()
    monkeypatch.setattr(tokens, "DOWNLOAD_SECONDS", 0.05)
    monkeypatch.setattr(tiktoken, "get_encoding", lambda name: release.wait())
    monkeypatch.setattr("huggingface_hub.hf_hub_download", unreachable)
    assert tokens.estimator("gpt-4o").name == "bytes"
    release.set()

    monkeypatch.setattr(tokens, "DOWNLOAD_SECONDS", 60)
    monkeypatch.setattr(tiktoken, "get_encoding", encoding)
    tokens._load.cache_clear()
    assert tokens.estimator("gpt-4o").name == "bytes"

    for mark in tmp_path.rglob("*.failed"):
        os.utime(mark, (0, mark.stat().st_mtime - tokens.RETRY_SECONDS))
    tokens._load.cache_clear()
    assert tokens.estimator("gpt-4o").name == "o200k_base"


def test_downloads_can_be_turned_off(monkeypatch):
    monkeypatch.setattr(tiktoken, "get_encoding", encoding)
    monkeypatch.setenv("EPIC_VOCABULARY", "bytes")
    assert [tokens.estimator("gpt-4o").count(text) for text in ("", "a", "漢漢漢")] == [0, 1, 3]
    monkeypatch.setenv("EPIC_VOCABULARY", "off")
    with pytest.raises(InputError, match="tiktoken, gpt2 or bytes"):
        tokens.estimator("gpt-4o")


@given(st.text("\ufdfa\ufb03\u0344é漢\U0001f600 \n\ta_1,("))
def test_the_floor_and_the_ceiling_enclose_an_estimate(text):
    assert tokens.fewest(text) <= tokens.Estimator().count(text) <= tokens.most(text)
    assert len(unicodedata.normalize("NFKC", text).encode()) <= tokens.most(text)
