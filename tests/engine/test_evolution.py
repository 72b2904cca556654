import random
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import pytest

import epic
from epic.core.prompt import Prompt
from epic.engine.evolution import Evolution, Operators, mutants
from epic.engine.individual import Child, Score
from epic.engine.stopping import StoppingRule
from epic.operators.rewording import mutate_prose


def add_letter(text, rng):
    random.random()
    return text + rng.choice("abc")


def count_a(text):
    return text.count("a")


def evolution(elite="best", **more):
    def mutate(parent, seed):
        return Child(mutate_prose(lambda text, own: f"{text} {own}", parent, seed), "append", ("item",))

    operators = Operators(partial(mutants, mutate), mutate, elite=elite, **more)
    return Evolution(Prompt.of("x"), operators, 4, StoppingRule(3), seed=0)


def test_selection_climbs_and_no_prompt_is_scored_twice():
    seen = []
    found = epic.evolve(
        "", lambda text: seen.append(text) or count_a(text), mutate=add_letter, generations=12
    )
    assert found.score == max(map(count_a, seen)) == count_a(found.prompt) >= 5
    assert [text for text, _ in found.history] == seen == list(dict.fromkeys(seen))


def test_the_search_ends_at_the_first_score_to_reach_the_target():
    found = epic.evolve("", count_a, mutate=add_letter, generations=99, target=2)
    assert found.stop_reason == "target"
    assert [score for _, score in found.history].index(2) == len(found.history) - 1


@pytest.mark.parametrize("score", [0, -3])
def test_a_flat_population_still_breeds_until_it_stalls(score):
    found = epic.evolve("", lambda text: score, mutate=add_letter, generations=99, patience=2)
    assert (found.prompt, found.stop_reason) == ("", "stalled")
    assert max(len(text) for text, _ in found.history) == 3


def test_threads_change_no_result():
    def search(seed):
        return epic.evolve("", count_a, mutate=add_letter, generations=20, seed=seed)

    with ThreadPoolExecutor(8) as pool:
        together = list(pool.map(search, range(8)))
    assert together == [search(seed) for seed in range(8)]
    assert len({found.history for found in together}) == 8


def test_a_mutation_that_alters_a_placeholder_is_never_evaluated():
    found = epic.evolve("Fix {code}", len, mutate=lambda text, rng: text.replace("{code}", "{source code}"))
    assert found.history == (("Fix {code}", 10),)


def test_word_mutation_finds_a_wording_that_scores():
    prompt = "Compute the total of {code} and return it."
    found = epic.evolve(prompt, lambda text: "alculate" in text, target=1, generations=10)
    assert found.score == 1
    assert "{code}" in found.prompt


@pytest.mark.parametrize("value", [None, "1", float("nan")])
def test_a_score_that_is_no_number_is_named(value):
    with pytest.raises(epic.InputError, match="finite number"):
        epic.evolve("", lambda text: value, mutate=add_letter)


@pytest.mark.parametrize(("elite", "best_generation"), [("best", 0), ("roulette", 3)])
def test_only_the_published_elite_can_lose_the_best(elite, best_generation):
    search = evolution(elite)
    while generation := search.ask():
        search.tell((one, Score({"fitness": float(one.prompt.text == "x")})) for one in generation)
    assert search.best.generation == best_generation
    assert search.logbook.select("size") == [1, 4, 4, 4]


def test_a_later_objective_breaks_ties_and_the_elite_keeps_its_evidence():
    search = evolution()
    for _ in range(2):
        search.tell(
            (one, Score({"fitness": 0.5, "nearness": -abs(one.number - 3)}, {"of": one.number}))
            for one in search.ask()
        )
    elite = search.ask()[0]
    assert (elite.operator, elite.parents, elite.score.evidence) == ("elite", (3,), {"of": 3})


def test_a_child_keeps_its_origin_and_survivors_can_breed_again():
    def join(one, other, rng):
        return Prompt.of(f"{one.text}+{other.text}")

    search = evolution("none", cross=join, crossover_probability=0.5, mutates_crossed=False)
    everyone = []
    while generation := search.ask():
        everyone += generation
        search.tell((one, Score({"fitness": 1.0})) for one in everyone[:3])
    bred = [one for one in everyone if one.generation > 1]
    assert len(bred) == 8 and {number for one in bred for number in one.parents} <= {0, 1, 2}
    origins = {(one.operator, len(one.parents), one.targets, "+" in one.prompt.text) for one in bred}
    assert origins == {("append", 1, ("item",), False), ("crossover", 2, (), True)}
