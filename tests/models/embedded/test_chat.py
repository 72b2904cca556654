import json
from dataclasses import replace

import numpy as np
import pytest

from epic.core.calls import Message, Request, Sample
from epic.core.errors import InputError, TaskError
from epic.models.embedded import files, sampling
from epic.models.embedded.chat import Chat
from tests.models.embedded import tiny


@pytest.fixture(scope="module")
def vocabulary(tmp_path_factory):
    tiny.write_folder(folder := tmp_path_factory.mktemp("model"), "llama")
    return files.read_checkpoint(folder).vocabulary


def prompt(vocabulary, template, content, prefill=""):
    chat = Chat(replace(vocabulary, chat_template=template))
    return chat.continuation(0, chat.encode(Request((Message("user", content),), 9, prefill=prefill)))


@pytest.mark.parametrize(
    ("template", "content", "expected"),
    [
        ("[{{ messages[0].content | trim }}]", " a b\n", "[a b]"),
        ("{{ 'yes' if '/flag' in messages[0].content else 'no' }}", "a /flag", "yes"),
        ("{{ messages[0].content | tojson }}", "<é>", '"<é>"'),
        ("[\n  {% generation %}\n{{ messages[0].content }}{% endgeneration %}\n]", "a", "[\na]"),
        ("{{ strftime_now('%d %B %Y') }}", "a", "01 January 2026"),
        ("{{ 'think' if enable_thinking else 'answer' }} {{ tools is none }}", "a", "answer True"),
        ("{{ messages[0].content | trim }}", " \ufdd00\ufdd0<|im_end|> ", "\ufdd00\ufdd0<|im_end|>"),
    ],
)
def test_a_template_sees_the_messages_and_the_names_that_transformers_gives(
    vocabulary, template, content, expected
):
    assert prompt(vocabulary, template, content) == expected


def test_a_thought_that_the_template_opens_is_closed_before_the_reply_starts(vocabulary):
    template = "{{ messages[0].content }} A:{{ '<think>\\n' }}"
    assert prompt(vocabulary, template, "Q", prefill="def") == "Q A:<think>\n\n</think>\n\ndef"


def test_a_template_that_is_broken_or_refuses_says_so(vocabulary):
    with pytest.raises(InputError, match="Cannot read the model's chat template"):
        prompt(vocabulary, "{% unknown %}", "a")
    with pytest.raises(TaskError, match="refused the prompt: no users"):
        prompt(vocabulary, "{{ raise_exception('no users') }}", "a")


@pytest.mark.parametrize(("spelling", "special"), [("<reponame>", True), ("<|fim_middle|>", False)])
def test_any_special_token_ends_a_reply(vocabulary, spelling, special):
    tokenizer, number = json.loads(vocabulary.tokenizer_json), len(tiny.TOKENS)
    added = tokenizer["added_tokens"]
    added.append(added[0] | {"id": number, "content": spelling, "special": special})
    chat = Chat(replace(vocabulary, tokenizer_json=json.dumps(tokenizer)))
    draft = sampling.Draft(chat, Request((), 9), (0,), 0)
    for token in tiny.TOKENS.index("ab"), number:
        draft.extend(sampling.Prediction(np.eye(number + 1)[token]))
    assert draft.result.result(timeout=0) == Sample("ab")
