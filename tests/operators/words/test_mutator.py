import random
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given
from hypothesis import strategies as st

from epic.core.errors import InputError
from epic.datasets.catalog import load_problems
from epic.operators.words.guards import placeholders, split_examples
from epic.operators.words.mutator import WordMutator
from epic.source.stubs import split_stub

ALWAYS = WordMutator(probability=1)
CRITICAL = re.findall(
    r"\S+",
    """
not no never without all any each only smallest largest even odd prime ascending descending
greater less first last positive negative unique empty list string integer tuple sum product two 42 3.5
my_var camelCase Python True None""",
)
VERBATIM = [
    "`remove elements`",
    '"the function"',
    "'find the element'",
    "{task}",
    "{{ the result }}",
    "[INFILL]",
]
PLAIN = re.findall(
    r"\S+", "Return return returns the a an given function takes elements find Check if to that of"
)
GAPS = [" ", " ", " ", "  ", ". ", ", ", "\n", "\n\n    ", "\r\n", "\t"]
TEXTS = st.lists(
    st.tuples(st.sampled_from(PLAIN * 3 + CRITICAL + VERBATIM), st.sampled_from(GAPS)).map("".join),
    max_size=40,
).map("".join)
SEEDS = st.integers(0, 2**31)


def variants(text, mutator=ALWAYS, protected=()):
    return {mutator.mutate(text, random.Random(seed), protected) for seed in range(60)}


def critical_words(text):
    return [word for word in re.findall(r"\w+(?:\.\d+)?", text) if word in CRITICAL]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Return the list.", {"Give the list.", "Produce the list.", "Deliver the list."}),
        ("It takes a list.", {"It accepts a list.", "It receives a list."}),
        ("A list containing strings.", {"A list holding strings."}),
        ("Odd digits are removed.", {"Odd digits are deleted.", "Odd digits are eliminated."}),
        ("Sum the elements.", {"Sum the items."}),
        ("It is a result.", {"It is an outcome."}),
        ("An\n  aim is set.", {"A\n  goal is set.", "An\n  objective is set."}),
    ],
)
def test_a_replacement_keeps_part_of_speech_inflection_and_case(text, expected):
    assert variants(text) == expected


@pytest.mark.parametrize(
    "text",
    [
        "Sort the list in ascending order, the smallest even number first.",
        "It consists of digits. You need to stop.",
        "The return value is a string, for example.",
        "Returns:",
        "See the Function of remove_element, obj.remove or remove(element).",
        "It is true if element > 3.",
        'Print "the function\nreturns the element".',
        "Print 'it's the function'.",
        ">>> f(1)\nthe function returns",
        "",
    ],
)
def test_texts_with_nothing_to_reword(text):
    assert variants(text) == {text}


def test_identifiers_are_neither_replaced_nor_introduced():
    assert variants("Sum the elements.", protected=["elements"]) == {"Sum the elements."}
    assert variants("Sum the elements.", protected=["item"]) == {"Sum the elements."}
    assert variants("It is a result.", protected=["a"]) == {"It is a result."}


def test_the_three_choices():
    text = "Return the list."
    (best,) = variants(text, WordMutator(1, "best"))
    assert {best} < variants(text, WordMutator(1, top_n=2)) < variants(text)
    assert variants(text, WordMutator(1, "threshold", top_n=1, threshold=-1)) == variants(text)
    assert variants(text, WordMutator(1, "threshold", threshold=0.99)) == {text}


def test_a_threshold_beyond_the_default_vectors_is_pointed_out_once(caplog):
    variants("Return the list.", WordMutator(choice="threshold", threshold=0.71))
    assert caplog.text.count("hardly any synonym") == 1


@pytest.mark.parametrize("probability", [0, 0.1, 0.4, 1])
def test_the_probability_is_per_word(probability):
    mutated = WordMutator(probability).mutate("Sum the elements. " * 1000, random.Random(0))
    assert mutated.count("items") / 1000 == pytest.approx(probability, abs=0.04)


@pytest.mark.parametrize(
    "setting",
    [{"probability": 1.1}, {"probability": float("nan")}, {"choice": "x"}, {"top_n": 0}, {"threshold": 7}],
)
def test_bad_settings_are_refused(setting):
    with pytest.raises(InputError, match="must be"):
        WordMutator(**setting)


@given(TEXTS, SEEDS)
def test_layout_and_meaning_survive_generations(text, seed):
    rng, mutated = random.Random(seed), text
    for _ in range(4):
        mutated = ALWAYS.mutate(mutated, rng)
    assert re.sub("[a-z]+", "w", re.sub("[A-Z][a-z]*", "W", mutated)) == re.sub(
        "[a-z]+", "w", re.sub("[A-Z][a-z]*", "W", text)
    )
    assert critical_words(mutated) == critical_words(text)
    assert [mutated.count(span) for span in VERBATIM] == [text.count(span) for span in VERBATIM]
    assert placeholders(mutated) == placeholders(text)


@given(st.text(), SEEDS)
def test_any_text_keeps_all_but_its_letters(text, seed):
    text = f"Return the {text} element"
    mutated = ALWAYS.mutate(text, random.Random(seed))
    assert re.split("[A-Za-z]+", mutated) == re.split("[A-Za-z]+", text)


def test_only_the_given_generator_decides():
    def run(seed):
        return WordMutator().mutate("Write a function that takes a list and returns it.", random.Random(seed))

    state = random.getstate()
    with ThreadPoolExecutor(8) as pool:
        backwards = list(pool.map(run, reversed(range(50))))
    assert backwards[::-1] == [run(seed) for seed in range(50)]
    assert random.getstate() == state


def test_importing_and_constructing_load_no_word_data():
    code = (
        "import sys; from epic.operators.words import guards, mutator; mutator.WordMutator();"
        "print({'nltk', 'gensim', 'numpy', 'lemminflect'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"


def test_most_humaneval_docstrings_change_and_their_examples_never(public_data):
    problems = load_problems(str(public_data / "HumanEval.jsonl.gz")).problems
    rng, changed = random.Random(0), 0
    for problem in problems:
        text = split_stub(problem.task).description
        changed += WordMutator().mutate(text, rng) != text
        mutated = ALWAYS.mutate(text, rng)
        assert split_examples(mutated)[1] == split_examples(text)[1]
        assert critical_words(mutated) == critical_words(text)
    assert changed > len(problems) / 2
