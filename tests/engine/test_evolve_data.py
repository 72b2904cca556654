"""`epic.evolve` on prompts that hold examples and data."""

import pytest

import epic

ASK = "Read the short story and compute a quick answer.\n\n"


@pytest.mark.parametrize(
    "data",
    [
        "Review: a big and beautiful film\nMood: happy\n\nReview: a small and terrible story\nMood: sad",
        "Q: What is the largest country?\nA: It is a big country.",
        "a big and beautiful film -> happy",
        "| product | remark |\n| car | a big and fast machine |",
        "product,remark\ncar,a big and fast machine",
        "<document>\nThe big company will buy a small firm.\n</document>",
        '"""\nThe big company will buy a small firm.\n\nIt will begin a large task.\n"""',
        "Here are some examples:\nThe big company will buy a small firm and begin a large task there.",
        "as happy, angry or sad",
    ],
)
def test_only_the_wording_around_the_data_changes(data):
    result = epic.evolve(ASK + data, len, mutation_probability=1, generations=1)
    assert len(result.history) > 1
    assert all(prompt.endswith(data) for prompt, _ in result.history)


def test_the_labels_of_examples_stay_in_the_instruction():
    result = epic.evolve("Compute if it seems big.\n\nelephant -> big", len, mutation_probability=1)
    assert len(result.history) > 1 and all(" big.\n" in prompt for prompt, _ in result.history)


def test_a_prompt_with_nothing_to_mutate_says_so(caplog):
    result = epic.evolve("Q: {question}\nA:", len)
    assert result.stop_reason == "nothing to mutate" and len(result.history) == 1
    assert "nothing to mutate" in caplog.text
