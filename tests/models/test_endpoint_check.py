"""Finding out, for free, whether a model can be reached."""

from contextlib import closing

import pytest

from epic.core.errors import InputError
from epic.models.endpoint import Endpoint
from epic.models.endpoint.address import Address
from tests.endpoint import Raw, serve
from tests.models.test_endpoint import ask, connect


def listing(*models):
    return {"/v1/models": Raw(200, {"data": list(models)})}


def llama_cpp(file):
    properties = {"default_generation_settings": {"n_ctx": 512}, "model_path": f"/models/{file}"}
    model = {"id": "alias", "owned_by": "llamacpp", "meta": {"n_ctx_train": 8192, "size": 99}}
    return listing(model) | {"/props": Raw(200, properties)}


OLLAMA = listing({"id": "scripted:latest", "owned_by": "library"})


@pytest.mark.parametrize(
    ("pages", "context"),
    [
        (listing({"id": "scripted", "max_model_len": 4096}), 4096),
        (listing({"id": "models/scripted"}), None),
        (listing({"id": "scripted-2025"}) | {"/v1/models/scripted": Raw(200, {"id": "scripted-2025"})}, None),
        (llama_cpp("a.gguf"), 512),
        (OLLAMA, None),
        (OLLAMA | {"/api/ps": Raw(200, {"models": [{"name": "scripted:latest", "context_length": 64}]})}, 64),
        (listing(), None),
        ({"/v1/models": Raw(404)}, None),
        ({"/v1/models": Raw(501, "<html>")}, None),
        ({"/v1/models": Raw(401, {"error": "Missing scopes: api.model.read"})}, None),
    ],
)
def test_check_accepts_what_would_work_and_learns_the_context(pages, context):
    with connect("x", pages=pages) as (model, server):
        model.check()
    assert (model.context, server.requests) == (context, [])


def test_llama_cpp_is_asked_for_one_sample_a_call():
    with connect("x", pages=llama_cpp("a.gguf")) as (model, server):
        model.check()
        model.complete(ask(n=3))
    assert "n" not in server.requests[0]


def test_a_given_context_wins():
    with connect("x", pages=llama_cpp("a.gguf"), context=100) as (model, _):
        model.check()
    assert model.context == 100


def test_other_weights_behind_one_name_and_address_are_another_model():
    with connect("x", pages=llama_cpp("a.gguf")) as (model, server):
        model.check()
        before = model.identity
        server.pages |= llama_cpp("b.gguf")
        model.check()
    assert model.identity != before


@pytest.mark.parametrize(
    ("pages", "message"),
    [
        (listing({"id": "scripted-2"}, {"id": "other"}), r"no model 'scripted'\. Did you mean scripted-2\?"),
        (listing({"id": "gpt"}), "It lists gpt"),
        ({"/v1/models": Raw(401)}, "Set OPENAI_API_KEY"),
        (llama_cpp("a.gguf") | {"/props": Raw(401)}, "Set OPENAI_API_KEY"),
        ({"/v1/models": Raw(503, {"error": {"message": "Loading model"}})}, "not ready.*Loading model"),
        ({"/v1/models": Raw(308, "", {"Location": "/v2/models"})}, r"redirects to /v2\."),
    ],
)
def test_check_says_what_to_mend(pages, message):
    with connect("x", pages=pages) as (model, _), pytest.raises(InputError, match=message):
        model.check()


def test_check_notices_a_missing_v1_and_a_stopped_server():
    with serve(str) as server:
        model = Endpoint("scripted", server.url.removesuffix("/v1"))
        with pytest.raises(InputError, match=f"Use --base-url {server.url}"):
            model.check()
    with closing(model), pytest.raises(InputError, match="server is running"):
        model.check()


def test_only_openai_itself_needs_a_key(monkeypatch):
    assert Address(None).lacks_key
    assert not Address("http://localhost:8080/v1").lacks_key
    monkeypatch.setenv("OPENAI_API_KEY", "sk-1234")
    assert not Address(None).lacks_key


@pytest.mark.parametrize("ending", ["", "/", "/chat/completions", "?token=abc"])
def test_spellings_of_one_address_are_equal(ending):
    assert Address(f"http://LocalHost:8080/v1{ending}").public == "http://localhost:8080/v1"


@pytest.mark.parametrize(
    "url", ["localhost:80", "sk-1234", "http://", "http://a:port", "http://[", "http://a b"]
)
def test_a_malformed_address_is_refused(url):
    with pytest.raises(InputError, match="--base-url") as caught:
        Endpoint("scripted", url)
    assert "sk-1234" not in str(caught.value)


@pytest.mark.parametrize("key", ["sk-12\n34", "sk-12\u200b34"])
def test_a_key_that_no_header_can_carry_is_refused(key, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", key)
    with pytest.raises(InputError, match="Copy the key again"):
        Address(None)
