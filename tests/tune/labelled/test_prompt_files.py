"""Prompts as other tools keep them are sent as those tools send them."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import epic
from epic.core.errors import InputError
from epic.runs.rendering import COLUMN, fill
from epic.store.codec import dump_value, load_prompt
from epic.tune.labelled.braces import escaped
from epic.tune.labelled.saved import prompt_json
from tests.tune.labelled.kit import ROWS, planned, sent

FIRST = "Kettle 0 boils"
CHAT = [
    {"role": "developer", "content": "\n  You judge reviews.\n\n\nBe brief. "},
    {"role": "user", "content": "Leaks"},
    {"role": "assistant", "content": "bad"},
    {"role": "user", "content": "Good or bad?\n\n{review}\n"},
    {"role": "system", "content": "One word."},
]


def pairs(messages):
    return [(one["role"], one["content"]) for one in messages]


@pytest.mark.parametrize(
    ("prompt", "text"),
    [
        ('{{ review }} as {"a": {"b": 1}} or {word}', 'X as {"a": {"b": 1}} or {word}'),
        ("{{{review}}}", "X"),
        ('{{"a": {{"b": {review}}}}} and {{}}', '{"a": {"b": X}} and {}'),
        ('{"a": {"b": 1}} and {{word}}: {Review}', '{"a": {"b": 1}} and {word}: X'),
        (r"\frac{a}{b}, x^{n}, \boxed{gold}: {review}", r"\frac{a}{b}, x^{n}, \boxed{gold}: X"),
        ("{high|low} {0} { a } {review}", "{high|low} {0} { a } X"),
        ("{meta.shop} {meta[shop]} {shop}: {review}", "Inn Inn Inn: X"),
        ("\n    if {review}:\n        pass\n", "    if X:\n        pass"),
        ("Say:\n\n{note}\n\n{review}", "Say:\n\n\n\nX"),
    ],
)
def test_placeholders_are_told_from_other_braces(tmp_path, prompt, text):
    rows = [row | {"a": 1, "note": "", "meta": {"shop": "Inn"}} for row in ROWS]
    assert sent(planned(tmp_path, prompt, rows)[1]) == [("user", text.replace("X", FIRST))]


@settings(derandomize=True, database=None, max_examples=200)
@given(st.text('{}a" \n', max_size=12))
def test_any_text_can_be_escaped(text):
    assert fill(escaped(text), {}, COLUMN) == text


@pytest.mark.parametrize(
    ("prompt", "message"),
    [
        ("{reviw}", 'Did you mean "review"'),
        ("{{review}} {{gold}}", "would show the model the right answer"),
        ("{% if review %}{{review}}{% endif %}", "runs no loop, condition or filter"),
        ("{review:.20}", "does not format values"),
        ("<epic:keep>Be kind. {review}", "<epic:keep> is not closed"),
        ("Be kind.</epic:keep> {review}", "closes nothing"),
        ("<epic:keep>a<epic:optional>b</epic:optional></epic:keep> {review}", "before any other mark"),
        ("<epic:fixed>a</epic:fixed> {review}", "is no mark"),
        ([{"role": "robot", "content": "{review}"}], 'message 1: "role" must be'),
        ([{"role": "user", "content": [{"type": "image_url"}]}], '"content" must be text'),
        ({"messages": CHAT, "temperature": "hot"}, "temperature should be"),
        ({"prompt": "{review}"}, "has no chat messages"),
    ],
)
def test_a_prompt_that_cannot_be_sent_as_meant_is_refused(tmp_path, prompt, message):
    with pytest.raises(InputError, match=message):
        planned(tmp_path, prompt)


def test_chat_messages_are_sent_unchanged_from_every_file(tmp_path):
    workload = planned(tmp_path, CHAT)[1]
    wanted = [(role, text.format(review=FIRST)) for role, text in pairs(CHAT)]
    (tmp_path / "templates.toml").write_text(toml := workload.to_toml(workload.default))
    (tmp_path / "saved.json").write_text(prompt_json(toml, {}))
    assert sent(workload) == wanted
    for name in ("prompt.json", "templates.toml", "saved.json"):
        assert pairs(epic.render_prompt(tmp_path / name, ROWS[0])) == wanted


def test_a_prompt_with_no_placeholder_is_the_system_message(tmp_path):
    system = ("system", "Judge reviews.")
    assert sent(planned(tmp_path, "Judge reviews.")[1]) == [system, ("user", FIRST)]
    rows = [row | {"shop": "Inn"} for row in ROWS]
    with pytest.raises(InputError, match="--user"):
        planned(tmp_path, "Judge reviews.", rows)
    workload = planned(tmp_path, "Judge reviews.", rows, user="{shop}: {review}")[1]
    assert sent(workload) == [system, ("user", f"Inn: {FIRST}")]


def test_a_rows_conversation_is_sent_as_its_messages(tmp_path):
    def chat(row):
        said = [("system", "Old."), ("user", "Hi"), ("assistant", "Yes?"), ("user", row["review"])]
        return [{"role": role, "content": text} for role, text in said]

    rows = [{"chat": chat(row), "gold": row["gold"]} for row in ROWS]
    workload = planned(tmp_path, "Judge reviews.", rows)[1]
    assert sent(workload) == [("system", "Judge reviews."), *pairs(chat(ROWS[0])[1:])]
    assert not workload.genome.examples and "shots" not in workload.genome.choices
    saved = json.loads(prompt_json(workload.to_toml(workload.default), {}))
    assert saved["messages"][1] == {"role": "placeholder", "content": "{chat}"}
    history = [row | {"chat": chat(row)[1:3]} for row in ROWS]
    assert sent(planned(tmp_path, ["{chat}", ["human", "{review}"]], history)[1]) == pairs(chat(ROWS[0])[1:])
    with pytest.raises(InputError, match="line 1: the conversation ends with the assistant's"):
        planned(tmp_path, "Judge reviews.", history, user="{chat}")


def test_render_prompt_writes_values_as_a_tuning_does(tmp_path):
    rows = [row | {"tags": ["\u00e9", None], "member": True, "count": 2.0, "code": "  x\n"} for row in ROWS]
    workload = planned(tmp_path, "{review} {tags} {member} {count} {code}!", rows)[1]
    (tmp_path / "templates.toml").write_text(workload.to_toml(workload.default))
    wanted = [("user", f'{FIRST} ["\u00e9", null] true 2   x\n!')]
    assert sent(workload) == pairs(epic.render_prompt(tmp_path / "templates.toml", rows[0])) == wanted


def test_a_file_without_a_frame_renders_as_it_always_has(tmp_path):
    sections = 'instruction = "{{text}} {{\\"a\\": {{\\"b\\": 1}}}}"\ninput = "{note}"\ninput_2 = "{text}"'
    (tmp_path / "old.toml").write_text(f"format = 1\n[prompt.sections]\n{sections}\n[prompt.settings]\n")
    [message] = epic.render_prompt(tmp_path / "old.toml", {"text": "  a\n b ", "note": None})
    assert message["content"] == '{text} {{"a": {"b": 1}}}\n\na\n b'


def test_marks_are_never_sent_and_survive_every_file(tmp_path):
    prompt = (
        "<epic:optional>Hello!</epic:optional> <keep>Judge.</keep>\n"
        "<epic:keep>\nBe {{kind}}.\n\nQuote {review}\n</epic:keep>\nNow."
    )
    workload = planned(tmp_path, prompt)[1]
    toml = workload.to_toml(workload.default)
    rows = [row | {"review": f"Toaster {n + 100}"} for n, row in enumerate(ROWS)]
    files = {"templates.toml": toml, "saved.json": prompt_json(toml, {})}
    again = [planned(tmp_path, text, rows, name)[1].default for name, text in files.items()]
    assert sent(workload) == [("user", f"Hello! <keep>Judge.</keep>\nBe {{kind}}.\n\nQuote {FIRST}\nNow.")]
    for read in (workload.default, load_prompt(dump_value(workload.default)), *again):
        assert (read.fixed, read.optional) == (("Be {{kind}}.", "Quote {review}"), ("Hello!",))
