"""One prompt type: its layout, its worked examples and its file."""

import tomllib
from dataclasses import replace
from pathlib import Path

import pytest

from epic.core.errors import InputError
from epic.core.prompt import Demonstration, Prompt, Section
from epic.core.seeds import digest
from epic.runs.rendering import COLUMN, render, request_for
from epic.runs.template_files import template_text
from epic.runs.templates import TemplateKind
from epic.store.codec import dump_value, load_prompt

KIND = TemplateKind({"": ("text",)}, (), {}, Path("bundled.toml"))
GOAL = Demonstration("1", (("text", "The striker scored a goal"),), "sport")
BANK = Demonstration("2", (("text", "Shares of the bank fell"),), "money")


def prompt(text_place="user", **settings):
    sections = (
        Section("ask", "Name the topic."),
        Section("text", "Text: {text}", place=text_place),
        Section("cue", "Topic:", place="reply"),
    )
    return Prompt(sections, tuple(settings.items()), (GOAL, BANK))


def sent(prompt, text="Rain", prefill=True, **options):
    messages, start = render(prompt, {"text": text}, prefill=prefill, **options)
    return [f"{message.role}: {message.content}" for message in messages], start


def test_a_reply_is_started_only_where_the_model_allows_it():
    assert sent(prompt(shots=0)) == (["user: Name the topic.\n\nText: Rain"], "Topic:")
    assert sent(prompt(shots=0), prefill=False) == (["user: Name the topic.\n\nText: Rain\n\nTopic:"], "")


def test_examples_are_chat_turns_or_inline_where_the_item_stands():
    example = "Text: The striker scored a goal"
    assert sent(prompt(shots=1)) == (
        [f"user: Name the topic.\n\n{example}", "assistant: Topic: sport", "user: Text: Rain"],
        "Topic:",
    )
    assert sent(prompt(shots=1, example_style="inline"), prefill=False) == (
        [f"user: Name the topic.\n\n{example}\nTopic: sport\n\nText: Rain\nTopic:"],
        "",
    )
    assert sent(prompt("reply", shots=1, example_style="inline")) == (
        ["user: Name the topic."],
        f"{example}\nTopic: sport\n\nText: Rain\nTopic:",
    )


@pytest.mark.parametrize("choice", ["fixed", "nearest"])
def test_an_item_never_sees_its_own_answer(choice):
    both = prompt(shots=2, example_choice=choice)
    for said in (sent(both, "The striker scored a goal"), sent(both, "The striker reworded", item="1")):
        assert "sport" not in str(said) and "money" in str(said)


def test_the_nearest_example_needs_no_word_in_common():
    nearest = prompt(shots=1, example_choice="nearest")
    assert "assistant: Topic: money" in sent(nearest, "Investors sold stocks")[0]
    assert "assistant: Topic: sport" in sent(nearest, "Football tournament")[0]


def test_a_users_placeholder_may_hold_spaces_and_other_braces_stay_text():
    own = Prompt.of('{Review text} as {"label": 1}, {{label}} or {{"a": 1}}')
    [message], _ = render(own, {"Review text": "{x}"}, prefill=False, placeholder=COLUMN)
    assert message.content == '{x} as {"label": 1}, {label} or {"a": 1}'


def test_decoding_settings_reach_the_request():
    hot = prompt(temperature=0.5, samples=3, max_tokens=9, stop="\n")
    request = request_for(hot, render(hot, {"text": "Rain"}, prefill=True), 100, seed=7)
    assert (request.temperature, request.n, request.max_tokens, request.stop) == (0.5, 3, 9, ("\n",))


def test_a_prompt_survives_its_file_and_the_store():
    whole = prompt("reply", shots=1, stop="\n")
    assert KIND.parse("p", tomllib.loads(template_text({"p": whole}))["p"], "") == whole
    assert load_prompt(dump_value(whole)) == whole


@pytest.mark.parametrize(
    ("more", "message"),
    [
        ({"layout": {"text": "top"}}, '"system", "user" or "reply"'),
        ({"layout": {"txt": "user"}}, '"txt", which is no section'),
        ({"demonstrations": [{"answer": "a"}]}, "a demonstration needs"),
        ({"settings": {"shots": -1}}, "shots should be greater"),
    ],
)
def test_a_wrong_gene_is_refused(more, message):
    with pytest.raises(InputError, match=message):
        KIND.parse("p", {"sections": {"text": "{text}"}, "settings": {}} | more, "file")


def test_a_prompt_without_the_new_genes_keeps_its_released_digest():
    plain = Prompt.of("Hello")
    released = {"sections": [{"name": "text", "text": "Hello", "prose": True}], "settings": []}
    assert digest(plain) == digest(released) != digest(replace(plain, demonstrations=(GOAL,)))
