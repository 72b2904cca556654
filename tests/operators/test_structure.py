from functools import partial
from random import Random

from hypothesis import given
from hypothesis import strategies as st

from epic.core.prompt import Prompt, Section
from epic.operators import structure

TEXTS = {"role": "You fix bugs.", "code": "This is the code:\n{code}", "ask": "Write a fix, with no words."}
PROMPT = Prompt(
    tuple(Section(f"{part}.{name}", text) for part in "ab" for name, text in TEXTS.items()),
    (("a.samples", 8), ("b.samples", 8), ("a.detail", "full")),
)
CHOICES = {"samples": (1, 2, 4, 8, 16, 32, 64), "detail": ("full", "error")}
seeds = st.integers(0, 10_000)


def names(prompt):
    return [section.name for section in prompt.sections]


@given(seeds)
def test_namesakes_are_dropped_together_and_restored_in_place(seed):
    dropped = structure.drop(PROMPT, Random(seed))
    assert len(dropped.sections) == 4
    assert structure.restore(PROMPT, dropped, Random(seed)) == PROMPT


@given(seeds)
def test_reordering_stays_within_one_prompt(seed):
    moved = structure.reorder(PROMPT, Random(seed))
    assert sorted(names(moved)) == sorted(names(PROMPT))
    assert [structure.part(name) for name in names(moved)] == list("aaabbb")


def test_shortening_keeps_placeholders():
    texts = {s.text for seed in range(60) for s in structure.shorten(PROMPT, Random(seed)).sections}
    assert texts - set(TEXTS.values()) == {
        "{code}",
        "Is code:\n{code}",
        "Write a fix",
        "with no words.",
        "Write fix, with no words.",
    }


def test_a_number_moves_a_short_way():
    change = partial(structure.change_setting, CHOICES, PROMPT)
    settings = [dict(change(Random(seed)).settings) for seed in range(60)]
    assert {(s["a.samples"], s["b.samples"]) for s in settings} == {(n, n) for n in (2, 4, 8, 16, 32)}
    assert {s["a.detail"] for s in settings} == {"full", "error"}


def test_a_leap_reaches_every_choice_and_keeps_namesakes_together():
    settings = [dict(structure.redraw_settings(CHOICES, PROMPT, Random(n)).settings) for n in range(200)]
    assert {(s["a.samples"], s["b.samples"]) for s in settings} == {(n, n) for n in CHOICES["samples"]}


def test_crossover_can_join_both_parents_changes():
    one = Prompt(tuple(s for s in PROMPT.sections if "role" not in s.name), PROMPT.settings)
    other = structure.reworded(PROMPT, PROMPT.sections[2], "Fix it.")
    children = {
        tuple(structure.differences(PROMPT, structure.cross(one, other, Random(seed)))) for seed in range(40)
    }
    assert children == {(), ("dropped role",), ("reworded ask",), ("dropped role", "reworded ask")}


def test_a_changed_setting_names_its_prompt_only_where_namesakes_differ():
    def sampling(a, b):
        return Prompt(PROMPT.sections, (("a.samples", a), ("b.samples", b)))

    assert structure.differences(sampling(8, 8), sampling(4, 4)) == ["samples 8 -> 4"]
    assert structure.differences(sampling(8, 4), sampling(4, 4)) == ["a.samples 8 -> 4"]
    assert structure.differences(sampling(8, 2), sampling(4, 4)) == ["a.samples 8 -> 4", "b.samples 2 -> 4"]
