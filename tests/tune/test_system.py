"""`epic.optimize`, with the user's own function as the evaluator."""

import asyncio
import json
import re
import threading
from pathlib import Path

import pytest

import epic
from epic.operators import lists
from epic.tune.system.items import describe, split_items
from epic.tune.system.parts import Parts
from tests.endpoint import serve

CHOICES = {"depth": epic.Choice(1, 4, 2), "shots": epic.Choice(None, [1, 2], len)}
QUICK = {"trials": 150, "generations": 4}


def deep_is_best(parts, item):
    return parts["depth"] == 4 or item % 4 == 0


def counting(calls, function=deep_is_best, tokens=None):
    def evaluate(parts, item):
        calls.append((describe(parts), item))
        return {"score": function(parts, item), "tokens": tokens}

    return evaluate


def test_choices_alone_need_no_model_no_other_thread_and_no_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("EPIC_HOME", str(tmp_path / "home"))
    monkeypatch.setattr("epic.runs.pool.open_model", lambda spec: pytest.fail("a model was opened"))
    calls, threads = [], set()

    def noting_the_thread(parts, item):
        threads.add(threading.current_thread())
        return deep_is_best(parts, item)

    result = epic.optimize(CHOICES, counting(calls, noting_the_thread), range(80), test=[], **QUICK)
    assert result.improved and result.best["depth"] == 4 and result.best["shots"] in (None, [1, 2], len)
    assert len(calls) == len(set(calls)) <= 150 and "test" not in result.summary
    assert threads == {threading.current_thread()} and not list(tmp_path.iterdir())


@pytest.mark.slow
def test_an_exception_is_no_score_and_the_same_call_goes_on_without_repeating_a_trial(tmp_path):
    first, second, third = [], [], []

    def failing(parts, item):
        return deep_is_best(parts, item) if len(first) < 40 else 1 / 0

    def tune(evaluate, out=tmp_path):
        return epic.optimize(CHOICES, evaluate, range(80), out=out, **QUICK)

    with pytest.raises(epic.PluginError, match=r"items\[\d+\]") as raised:
        tune(counting(first, failing))
    assert isinstance(raised.value.__cause__, ZeroDivisionError)
    with pytest.raises(epic.InputError, match=r"epic\.optimize again"):
        epic.resume(tmp_path)
    result = tune(counting(second))
    assert not set(first[:-1]) & set(second) and result.summary["trials"] == len(first[:-1] + second)
    assert result.summary["test"] == tune(deep_is_best, None).summary["test"]
    assert tune(counting(third)).best == result.best and not third
    assert json.loads((tmp_path / "best.json").read_text())["depth"] == 4
    assert "Each case of the test" in (tmp_path / "report.html").read_text()


@pytest.mark.parametrize(("workers", "in_a_loop"), [(1, False), (1, True), (4, True)])
def test_an_async_function_runs_on_one_loop_even_inside_another(workers, in_a_loop):
    loops = set()

    async def evaluate(parts, item):
        loops.add(asyncio.get_running_loop())
        await asyncio.sleep(0)
        return deep_is_best(parts, item)

    def tune():
        return epic.optimize({"depth": epic.Choice(1, 4)}, evaluate, range(70), workers=workers, test=[])

    async def notebook():
        return tune()

    assert (asyncio.run(notebook()) if in_a_loop else tune()).best == {"depth": 4} and len(loops) == 1


def test_reported_tokens_count_against_the_allowance_and_the_budget():
    calls = []
    epic.optimize(CHOICES, counting(calls, tokens=10), range(80), test=[], allowance=900)
    assert 30 < len(calls) <= 90
    calls.clear()
    with pytest.raises(epic.Paused, match="budget_tokens"):
        epic.optimize(CHOICES, counting(calls, tokens=10), range(80), budget_tokens=120)
    assert len(calls) == 12


@pytest.mark.slow
def test_a_run_without_a_test_split_writes_its_result_and_its_report(tmp_path):
    result = epic.optimize(CHOICES, deep_is_best, range(80), test=[], out=tmp_path, **QUICK)
    assert json.loads((tmp_path / "best.json").read_text())["depth"] == result.best["depth"] == 4
    assert "nothing shows how the winner does" in (tmp_path / "report.html").read_text()


def test_few_items_are_cross_validated():
    result = epic.optimize({"depth": epic.Choice(1, 4)}, deep_is_best, range(30))
    assert result.summary["folds"] == 3 and result.best == {"depth": 4}


def reflecting(body):
    asked = body["messages"][-1]["content"]
    if "most to blame" in asked:
        return "writer"
    return f"<instruction>{'Name the unit.' if 'lacks its unit' in asked else 'Be good.'}</instruction>"


@pytest.mark.slow
def test_the_manuals_example_learns_a_rule_for_the_part_to_blame(tmp_path, monkeypatch):
    manual = (Path(__file__).parents[2] / "docs/python.md").read_text()
    [example] = [one for one in re.findall(r"```python\n(.*?)```", manual, re.DOTALL) if "optimize(" in one]
    assert len(example.splitlines()) < 20

    def model(body):
        first, last = body["messages"][0]["content"], body["messages"][-1]["content"]
        if "<failures>" in last:
            return reflecting({"messages": [{"content": last.replace("Expected", "lacks its unit")}]})
        hours = int(re.search(r"\d+", last)[0])
        return f"{hours * 60} min" if first.startswith("Answer") and "Name the unit." in first else "Plan."

    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("EPIC_HOME", str(tmp_path / "home"))
    with serve(model) as server:
        monkeypatch.setenv("OPENAI_BASE_URL", server.url)
        monkeypatch.setenv("OPENAI_API_KEY", "none")
        names = {}
        exec(example.replace("gpt-6.1-terra", "scripted"), names)
    assert names["result"].best["writer"] == "Answer briefly.\n\nRules:\n- Name the unit."
    assert names["result"].best["planner"] == "Plan the steps."


def test_reflection_without_a_folder_writes_nothing(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("EPIC_HOME", str(tmp_path / "home"))

    def evaluate(parts, item):
        return {"score": "unit" in parts["a.writer"], "feedback": f"Reply {item} lacks its unit."}

    with serve(reflecting) as server:
        model = {"model": "scripted", "base_url": server.url}
        result = epic.optimize({"a.writer": "Be brief."}, evaluate, range(70), **model, **QUICK)
    assert result.best == {"a.writer": "Be brief.\n\nRules:\n- Name the unit."}
    assert result.summary["calls"] == len(server.requests) and not list(tmp_path.iterdir())


def test_the_first_rule_is_written_for_one_part_from_several_failures(empty_cache):
    def evaluate(parts, item):
        return {
            "score": item % 4 > 0,
            "feedback": f"Plan: {'and so on ' * (item % 7)}step {chr(65 + item % 26)}",
        }

    with serve(reflecting) as server:
        settings = {"model": "scripted", "base_url": server.url, "generations": 1, "population_size": 2}
        epic.optimize({"planner": "Plan.", "writer": "Write."}, evaluate, range(120), **settings)
    asked = [body["messages"][-1]["content"] for body in server.requests]
    request = next(text for text in asked if "general rule" in text)
    assert request.count("Feedback: Plan") == 4 and "The rule is for the part [" in request


def test_a_rule_cannot_break_a_template():
    parts = Parts({"ask": "Answer {question}", "plain": "Be brief."})
    default = parts.genome.default
    assert not parts.accepts(lists.with_entries(default, "ask.rules", ['Reply as {"a": 1}.']))
    assert parts.accepts(lists.with_entries(default, "plain.rules", ['Reply as {"a": 1}.']))


def test_new_rules_join_the_list_that_a_text_ends_with():
    parts = Parts({"ask": "Be brief.\n\nRules:\n- One."})
    grown = lists.with_entries(parts.genome.default, "ask.rules", ["Two."])
    assert parts.described(grown) == {"ask": "Be brief.\n\nRules:\n- One.\n- Two."}


def test_near_duplicates_share_a_split_and_stay_out_of_training_if_held_out():
    texts = {f"items/{n}": f"w{n // 2}a w{n // 2}b w{n // 2}c w{n // 2}d end{n % 2}" for n in range(60)}
    splits = split_items(texts | {"test/0": texts["items/0"]}, ["items", "test"], 0)
    training, validation = ({int(i[6:]) // 2 for i in own} for own in (splits.training, splits.validation))
    assert not training & validation and training | validation == set(range(1, 30))


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"parts": {"depth": [1, 2]}}, "epic.Choice"),
        ({"parts": {"depth": epic.Choice(1)}}, "nothing to tune"),
        ({"items": range(5)}, "too few items"),
        ({"items": "rows.csv"}, "must be a sequence"),
        ({"trails": 5}, "Did you mean trials"),
        ({"trials": 50, "allowance": 50}, "not both"),
        ({"allowance": 5000}, "returned none"),
        ({"evaluate": lambda parts, item: 7}, "from 0 to 1"),
        ({"evaluate": lambda parts, item: float("nan")}, "from 0 to 1"),
        ({"evaluate": lambda parts, item: {"score": 1, "tokens": -1}}, "from 0 to 1"),
    ],
)
def test_a_wrong_argument_is_named(changes, message):
    with pytest.raises(epic.EpicError, match=message):
        epic.optimize(**{"parts": CHOICES, "evaluate": deep_is_best, "items": range(80)} | changes)
