"""What a finalist must show before it is recommended."""

from random import Random

import pytest

from epic.experiments.benchmarks.gate import recommends
from epic.tune.validation import judged, least_gain, paired_gains
from epic.tune.verdict import verdict
from tests.tune.kit import OFF, Scripted, outcome, tuner

RIVAL = OFF.with_settings(helps=True)


def names_the_rival(tuning):
    tuning.evaluate([tuning.default, RIVAL], tuning.items[:4])
    return [RIVAL]


def contest(default, rival, tokens=200, classes=lambda number: "", **more):
    """Each prompt is a function from an item's number to whether it is right. The default costs 100."""

    def judge(prompt, number):
        return outcome(rival(number), tokens) if prompt == RIVAL else outcome(default(number))

    return tuner(Scripted(judge, classes=classes), method=names_the_rival, **more).run()


def half(number):
    return number % 2 == 0


def test_a_dearer_prompt_must_be_shown_to_be_better():
    slightly = contest(half, lambda n: half(n) or n == 81, tokens=101, token_weight=0)
    assert not slightly["improved"] and "is better than the default" in verdict(slightly, "row")
    clearly = contest(half, lambda n: n % 4 != 1)
    assert clearly["improved"] and "better than the default" in verdict(clearly, "row")


def test_a_cheaper_prompt_must_be_shown_to_be_no_worse_and_few_items_do_not_widen_the_margin():
    found = contest(half, half, tokens=50)
    assert found["improved"] and "within 5 points" in verdict(found, "row")
    few = contest(half, half, tokens=50, sizes=(20, 8, 20))
    assert not few["improved"] and few["margin"] == 0.05
    assert not contest(half, lambda n: half(n) and n % 10 > 0, tokens=10, token_weight=1)["improved"]


def test_a_winner_that_the_test_shows_to_be_worse_is_withdrawn():
    found = contest(half, lambda n: n < 140)
    assert not found["improved"] and found["winner"] == 0 and "0 of 60 against 30" in verdict(found, "row")
    assert found["test"]["winner"] == found["test"]["default"]


@pytest.mark.parametrize("fraud", [(3, 30, 50), (150, 160, 170)], ids=["in training", "in the test"])
def test_a_winner_that_gives_up_a_rare_class_is_not_recommended(fraud):
    def classes(number):
        return "fraud" if number in fraud else "fine"

    found = contest(lambda n: n in fraud or half(n), lambda n: n not in fraud, classes=classes)
    assert not found["improved"] and "0 of 3 in the rare class fraud" in verdict(found, "row")
    assert contest(lambda n: n in fraud or half(n), lambda n: True, classes=classes)["improved"]


def test_related_items_count_as_one_observation():
    gains = [1.0] * 8 + [0.0] * 32
    assert (
        least_gain(gains, list(map(str, range(40)))) > 0 > least_gain(gains, [str(n // 8) for n in range(40)])
    )


@pytest.mark.slow
@pytest.mark.parametrize(("finalists", "related"), [(1, 1), (3, 1), (3, 2)])
def test_the_confidence_holds_for_several_finalists_and_related_items(finalists, related):
    """Each finalist is cheaper, and worse by just over the margin."""
    trials, rng, wrong = tuner(Scripted(None)).trials, Random(0), 0
    groups = [str(number // related) for number in range(40)]

    def results(chance, tokens):
        return [
            one for _ in range(40 // related) for one in [outcome(rng.random() < chance, tokens)] * related
        ]

    for _ in range(400):
        field = [results(0.7, 100), *(results(0.649, 10) for _ in range(finalists))]
        wrong += any(one.evidence["passes"] for one in judged(trials, field, groups, 0.05, finalists)[1:])
    assert 0 < wrong <= 0.125 * 400


def test_with_few_items_each_fold_is_judged_by_a_search_that_never_saw_it():
    seen = []

    def judge(prompt, number):
        return outcome(prompt == RIVAL or half(number))

    search = tuner(Scripted(judge), sizes=(10, 8, 6), method=watches, more={"cross_validates": True})
    watches.seen = seen
    found = search.run()
    held_out = [set(seen[0]) - set(items) for items in seen[1:]]
    assert len(seen[0]) == 18 and sorted(item for fold in held_out for item in fold) == sorted(seen[0])
    assert found["improved"] and "18 cross-validated rows" in verdict(found, "row")


def watches(tuning):
    watches.seen.append(tuning.items)
    return names_the_rival(tuning)


@pytest.mark.slow
def test_whole_tunings_seldom_crown_noise_and_do_find_a_large_gain():
    assert sum(recommends(40, 0.7, 0, seed) for seed in range(6)) <= 1
    assert recommends(200, 0.6, 0.35, 0)


def test_under_macro_f1_a_gain_on_a_small_class_counts_although_accuracy_stays():
    def rows(named):
        labels = ["rare" if number % 8 == 0 else "common" for number in range(80)]
        return [outcome(named(n) == label, label=label, named=named(n)) for n, label in enumerate(labels)]

    blind, alert = rows(lambda n: "common"), rows(lambda n: "rare" if n % 4 == 0 else "common")
    assert sum(trial.solved for trial in blind) == sum(trial.solved for trial in alert)
    assert least_gain(paired_gains(alert, blind), list(map(str, range(80)))) > 0.1


def test_a_few_graded_ties_do_not_rule_out_a_rare_collapse():
    assert least_gain([0.0] * 19 + [-0.01], list(map(str, range(20)))) < -0.05
