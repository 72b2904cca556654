"""The test split holds nothing that the prompt was shaped by."""

from dataclasses import replace
from random import Random

import pytest

from epic.core.errors import InputError
from epic.tune.labelled.saved import prompt_json
from epic.tune.labelled.similarity import Inputs
from tests.tune.labelled.kit import planned, sent, write_rows

WORDS = [f"w{n}" for n in range(300)]
COPIES = ("{}", "{}.", "Re: {}", "{} thanks")


def messages(count, seed=0):
    rng = Random(seed)
    return [" ".join(rng.sample(WORDS, 14)) for _ in range(count)]


def rows_of(texts):
    return [{"review": text, "gold": ("good", "bad")[n % 2]} for n, text in enumerate(texts)]


def texts(workload, *splits):
    return [workload.rows[item].text for split in splits for item in split]


def originals(found, among):
    return {one for one in among if any(one in text for text in found)}


def test_copies_edits_and_many_forwards_are_one_cluster():
    first, second, *others = messages(60)
    edits = [first, first.upper() + "!", first.replace(first.split()[6], "typo", 1)]
    forwards = [second, *(f"Fwd {n}: {second}" for n in range(9))]
    assert Inputs([*edits, *forwards, *others]).clusters() == [0] * 3 + [3] * 10 + list(range(13, 71))


@pytest.mark.parametrize("template", ["Ticket {} needs an answer", " ".join(WORDS[:60]) + " {} " + "end"])
def test_rows_that_fill_one_template_stay_apart(template):
    assert len(set(Inputs([template.format(n) for n in range(20)]).clusters())) == 20


def test_formulas_that_differ_only_in_symbols_stay_apart():
    assert Inputs([f"Close these: {one}" for one in ("( [ [", "{ < (", "< { {")]).clusters() == [0, 1, 2]


def test_near_duplicates_share_a_split_and_are_never_each_others_examples(tmp_path):
    bases = messages(20)
    splits, workload = planned(tmp_path, rows=rows_of(copy.format(one) for one in bases for copy in COPIES))
    parts = (splits.training, splits.validation, splits.test)
    assert [len(originals(texts(workload, part), bases)) for part in parts] == [8, 6, 6]
    assert len(set(splits.groups.values())) == 20
    every_example = replace(workload.default, demonstrations=tuple(workload.genome.examples))
    [base] = originals(texts(workload, splits.training[:1]), bases)
    said = sent(workload, splits.training[0], every_example)
    assert len(said) == 2 * 28 + 1 and str(said).count(base) == 1


def test_rows_that_resemble_your_own_test_rows_are_left_out(tmp_path):
    bases = messages(30)
    test = write_rows(tmp_path / "test.jsonl", rows_of(f"Re: {one}" for one in bases[:6]))
    splits, workload = planned(tmp_path, rows=rows_of(bases), test_data=test)
    assert len(splits.test) == 6 and set(texts(workload, splits.training, splits.validation)) == set(
        bases[6:]
    )


@pytest.mark.parametrize("name", ["templates.toml", "saved.json"])
def test_tuning_again_never_tests_on_rows_that_shaped_the_prompt(tmp_path, name):
    bases = messages(40)
    shaped, prompt, file = set(), "Good or bad?\n\n{review}", "prompt.txt"
    # The same rows with another seed, and then new rows beside edited copies of the old.
    later = [*(f"Re: {one}" for one in bases), *messages(30, seed=1)]
    for seed, data in enumerate([bases, bases, later]):
        splits, workload = planned(tmp_path, prompt, rows_of(data), file, seed=seed)
        assert len(splits.test) >= 0.28 * len(data) and not originals(texts(workload, splits.test), shaped)
        shaped |= set(texts(workload, splits.training, splits.validation))
        toml = workload.to_toml(workload.default)
        prompt, file = toml if name.endswith("toml") else prompt_json(toml, {}), name
        assert not any(word in prompt for word in WORDS)
    used = rows_of(texts(workload, splits.training))
    with pytest.raises(InputError, match="have not shaped this prompt"):
        planned(tmp_path, prompt, used, file)


def test_a_row_that_the_prompt_quotes_is_not_tested(tmp_path):
    bases = messages(24)
    prompt = "Examples:\n" + "\n".join(bases[:12]) + "\n\n{review}"
    splits, workload = planned(tmp_path, prompt, rows_of(bases))
    assert set(texts(workload, splits.test)) <= set(bases[12:])
