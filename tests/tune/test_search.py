"""The searches, on evaluators whose true scores are known."""

import re
import sys
from pathlib import Path
from random import Random
from statistics import fmean
from types import SimpleNamespace

import pytest

import epic
from epic.core.calls import Reply, Sample, Usage
from epic.core.prompt import Demonstration, Prompt, Section
from epic.operators import lists
from epic.operators.genome import Genome
from epic.operators.reflecting import MOST_RULES, Reflector
from epic.tune.pruning import pruned
from tests.tune.kit import OFF, Scripted, by_switches, outcome, tuner, write_table

LABELS = ("red", "green", "blue", "grey")
ASK = Prompt((Section("instruction", "Name the colour of this thing."), Section("input", "{thing}")))


@pytest.fixture(scope="module")
def table(tmp_path_factory):
    return write_table(tmp_path_factory.mktemp("table") / "table.jsonl")


@pytest.mark.slow
@pytest.mark.parametrize("method", ["racing", "random"])
def test_every_search_finds_the_gain_on_a_table_within_its_allowance(table, method):
    found = epic.tune_table(table, method=method, allowance=60_000, token_weight=0.05)
    assert found["improved"] and found["best"]["helps"] and not found["best"]["harms"]
    assert found["tuning_tokens"] <= 60_000 and found["test"]["solved_gain"][1] > 0
    assert found == epic.tune_table(table, method=method, allowance=60_000, token_weight=0.05)


def test_the_manuals_search_runs_on_a_table(table, tmp_path, monkeypatch):
    manual = (Path(__file__).parents[2] / "docs" / "extending.md").read_text()
    [code] = re.findall(r"```python\n(# climbing\.py\n.*?)```", manual, re.DOTALL)
    (tmp_path / "climbing.py").write_text(code)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.delitem(sys.modules, "climbing", raising=False)
    found = epic.tune_table(table, method="climbing:climb", allowance=60_000, token_weight=0.05)
    assert len(code.splitlines()) < 40 and found["best"]["helps"] and found["tuning_tokens"] <= 60_000


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ('{"genes": {"helps": true}, "scores": [1], "tokens": [9]}', "line 17.*same genes"),
        ('{"genes": {}, "scores": [2], "tokens": [9]}', "line 17: scores"),
    ],
)
def test_a_faulty_table_is_named_by_its_line(table, tmp_path, line, message):
    (faulty := tmp_path / "table.jsonl").write_text(table.read_text() + line)
    with pytest.raises(epic.InputError, match=message):
        epic.tune_table(faulty)


def test_the_winner_keeps_only_what_pays_and_the_summary_says_what_that_is_worth():
    search = tuner(Scripted(by_switches), token_weight=0.33)
    [effect] = search.run()["effects"]
    assert search.chosen == [OFF.with_settings(helps=True)]
    assert "helps" in effect["change"] and abs(effect["points"] - 30) < 12 and 0 < effect["tokens"] < 20


def test_a_child_that_ties_at_first_and_costs_a_token_more_is_not_dropped():
    def judge(prompt, number):
        better = dict(prompt.settings)["helps"]
        return outcome(number % 4 == 0 or (better and number >= 8), 300 + better)

    search = tuner(Scripted(judge), sizes=(24, 24, 24), allowance=100_000)
    assert search.run()["improved"] and dict(search.chosen[0].settings)["helps"]


def test_the_search_sees_only_training_items_and_the_test_comes_last():
    evaluator = Scripted(by_switches)
    tuner(evaluator).run()
    splits = [(int(item) >= 80) + (int(item) >= 140) for _, item in evaluator.asked]
    assert splits == sorted(splits) and len({item for _, item in evaluator.asked if int(item) < 80}) > 48
    assert len({prompt for prompt, item in evaluator.asked if int(item) >= 140}) == 2


def test_a_prompt_with_no_room_to_gain_is_said_early_and_the_search_stops():
    notes = []
    evaluator = Scripted(lambda prompt, number: outcome(True, 100 + sum(dict(prompt.settings).values())))
    found = tuner(evaluator, allowance=2_000_000, more={"note": lambda text, _: notes.append(text)}).run()
    assert "little to gain" in notes[1] and not found["improved"] and found["tuning_tokens"] < 60_000


def peeks(tuning):
    tuning.evaluate([tuning.default], ["199"])


def spends_everything(tuning):
    while True:
        tuning.evaluate([tuning.default, tuning.default.with_settings(helps=True)], tuning.items[:40])
        tuning.evaluate([tuning.random_prompt()], tuning.items)


def names_no_prompt(tuning):
    return "the best"


@pytest.mark.parametrize(
    ("search", "message"), [(peeks, "not in `tuning.items`"), (names_no_prompt, "list of")]
)
def test_a_faulty_search_is_an_error(search, message):
    with pytest.raises(epic.PluginError, match=message):
        tuner(Scripted(by_switches), method=search).run()


def test_a_search_that_runs_out_of_tokens_still_has_its_best_validated():
    found = tuner(Scripted(by_switches), method=spends_everything, allowance=40_000).run()
    assert found["improved"] and found["search_stop"] == "allowance" and found["tuning_tokens"] <= 40_000


def switch_on(prompt, rng, context):
    return prompt.with_settings(helps=True, mine=rng.randrange(5))


@pytest.mark.parametrize(("option", "alone"), [("mutator", True), ("add_mutator", False)])
def test_a_users_mutator_replaces_the_built_in_ones_or_joins_them(option, alone):
    found = tuner(Scripted(by_switches), without=["crossover"], generations=3, **{option: switch_on}).run()
    names = {one["name"] for one in found["operators"]} - {"undo"}
    assert f"{__name__}:switch_on" in names and (len(names) == 1) == alone


def teacher(write):
    """A reflecting model that continues the reply that it is given."""

    def ask(request, purpose):
        return Reply((Sample(write(request)),), Usage(1, 1))

    return Reflector(SimpleNamespace(is_small=False, can_prefill=True, ask=ask), 96)


def colours(prompt, number):
    """The model knows grey, and another label only from a rule that describes it well."""
    label = LABELS[number % 4]
    right = label == "grey" or f"Use {label} when it is {label}" in prompt.text
    return outcome(right, len(prompt.text), wrong="" if right else f"thing {number}", cause=label)


def learning(write, **settings):
    pool = [Demonstration(str(n), (("thing", f"thing {n}"),), LABELS[n % 4]) for n in range(80)]
    evaluator = Scripted(colours, Genome(ASK, places=(), examples=pool, protected=LABELS, owned=True))
    without = ["words", *settings.pop("without", ())]
    search = tuner(evaluator, more={"reflector": teacher(write)}, without=without, **settings)
    return search, search.run(), evaluator


def helpful_half_the_time(request):
    label = request.prefill.split()[1] if " " in request.prefill else ""
    return f" it is {label}." if request.seed % 2 else f" in doubt, case {request.seed}."


def test_rules_are_inherited_and_add_up_where_without_inheritance_they_cannot():
    search, found, _ = learning(helpful_half_the_time)
    assert sorted(lists.entries(search.chosen[0], "rules")) == [
        f"Use {label} when it is {label}." for label in ("blue", "green", "red")
    ]
    assert found["test"]["winner"]["solved"] == 60 and len(found["effects"]) == 3
    assert learning(helpful_half_the_time, without=["inheritance"])[1]["test"]["winner"]["solved"] == 30


def test_a_useless_rule_costs_only_its_screening():
    _, found, evaluator = learning(lambda request: f" in doubt, case {request.seed}.", generations=3)
    children = {prompt for prompt, _ in evaluator.asked} - {ASK}
    assert children and not found["improved"]
    assert all(sum(asked == child for asked, _ in evaluator.asked) <= 4 for child in children)


def test_the_number_of_rules_is_capped():
    def judge(prompt, number):
        right = number % 20 < len(lists.entries(prompt, "rules")) + 1
        return outcome(right, wrong="" if right else "wrong")

    evaluator = Scripted(judge, Genome(ASK, places=(), owned=True))
    reflector = teacher(lambda request: f"Mind case {request.seed}.")
    tuner(
        evaluator, allowance=100_000, generations=12, more={"reflector": reflector}, without=["words"]
    ).run()
    assert 3 < max(len(lists.entries(prompt, "rules")) for prompt, _ in evaluator.asked) <= MOST_RULES


def tries_everything_at_once(tuning):
    tuning.evaluate([tuning.default.with_settings(mine=number) for number in range(100)], tuning.items)


def test_a_guessed_allowance_bounds_even_a_searchs_first_request():
    search = tuner(Scripted(by_switches), method=tries_everything_at_once, more={"stretches": True})
    assert search.run()["tuning_tokens"] <= search.allowance == 80_000


def test_where_most_items_are_hopeless_scouting_spends_more_trials_on_the_others(monkeypatch):
    def useful_trials():
        evaluator = Scripted(lambda prompt, n: outcome(False) if n % 4 else by_switches(prompt, n))
        for seed in range(3):
            tuner(evaluator, sizes=(400, 4, 4), allowance=40_000, seed=seed).run()
        return fmean(int(item) % 4 == 0 for _, item in evaluator.asked)

    scouted = useful_trials()
    monkeypatch.setattr("epic.tune.race._SCARCE", 0)
    assert scouted > 1.2 * useful_trials()


BOTH = OFF.with_settings(helps=True, idle=True)


def prunes_both(tuning):
    """The seed stands for the trials that are left for pruning."""
    tuning.evaluate([OFF, BOTH], tuning.items[:30])
    tuning.lift_limit(tuning.trials.spent + 120 * tuning.settings.seed)
    return [pruned(BOTH, tuning)]


def pruning_both(trials_to_spare):
    """Prune two switches of which either gives the whole gain."""

    def judge(prompt, number):
        on = dict(prompt.settings)
        return outcome(on["helps"] or on["idle"] or number % 4 == 0, 100 + 10 * (on["helps"] + on["idle"]))

    search = tuner(Scripted(judge), method=prunes_both, seed=trials_to_spare)
    search.run()
    return dict(search.chosen[0].settings)


def test_of_two_changes_that_do_the_same_job_one_is_undone_and_the_other_stays():
    on = pruning_both(100)
    assert on["helps"] != on["idle"]


@pytest.mark.parametrize("trials", [0, 3])
def test_no_change_is_undone_without_the_trials_to_measure_it(trials):
    assert pruning_both(trials) == dict(BOTH.settings)


@pytest.mark.parametrize("seed", range(3))
def test_a_short_search_tries_every_form_on_the_same_items_and_recommends_a_well_measured_prompt(seed):
    forms = [ASK.with_text("input", f"{word}: {{thing}}") for word in ("A", "B", "C", "D", "E", "F")]
    genome = Genome(ASK, {"max_tokens": range(8, 40)}, places=(), forms=forms)

    def judge(prompt, number):
        return outcome(Random(number).random() < (0.9 if "F:" in prompt.text else 0.4))

    evaluator = Scripted(judge, genome)
    search = tuner(evaluator, allowance=16_000, seed=seed, without=["words"])
    search.run()
    met = {prompt: {i for p, i in evaluator.asked if p == prompt and int(i) < 80} for prompt in forms}
    assert len(set.intersection(*met.values())) >= 6
    assert search.chosen == [forms[-1]] and len(met[forms[-1]]) > 12
