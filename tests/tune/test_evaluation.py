"""`epic eval`, a tuning's dry run, and a tuning that goes on from an earlier one."""

import json
import re
import shlex
from pathlib import Path
from random import Random

import pytest

import epic
from epic.operators import lists
from epic.tune.evaluation.scores import gain_over, score_of
from epic.tune.labelled.saved import read_templates
from tests.endpoint import serve
from tests.repair.kit import invoke
from tests.solve.kit import endpoint_options
from tests.tune.labelled_kit import PROMPT, knows, said, tune, write_data

GOOD = "Reply in one word. {Number}"
ROWS = [{"Number": f"item {n}", "Parity": ("even", "odd")[n % 2]} for n in range(20)]


def picky(body):
    """The model `dear` is always right, and the others only if they are asked for one word."""
    return knows(body) if body["model"] == "dear" or "one word" in said(body) else "even"


def evaluate(prompts, server, out, **settings):
    given = {"model": "scripted", "base_url": server.url, "cache": False, "data": ROWS, "label": "Parity"}
    return epic.evaluate(prompts, out, **given | settings)


@pytest.mark.slow
def test_each_prompt_meets_each_model_once_even_across_a_pause(tmp_path):
    given = {"model": ["cheap", "dear"], "price_input": 1, "price_output": 2, "max_tokens": 16}
    with serve(picky) as server:
        with pytest.raises(epic.Paused):
            evaluate([PROMPT, GOOD], server, tmp_path, budget_tokens=700, **given)
        summary = epic.resume(tmp_path, budget_tokens=10**6)
    first, second, *_ = prompts = summary["prompts"]
    scores = [(one["model"], one["score"]) for one in prompts]
    assert scores == [("cheap", 0.5), ("cheap", 1), ("dear", 1), ("dear", 1)] and len(server.requests) == 80
    assert first["gain"] is None and 0 < second["gain"][1] < second["gain"][0] == 0.5
    assert first["tokens_per_call"] < first["usd_per_call"] * 1e6 < 2 * first["tokens_per_call"]


def test_f1_is_the_macro_f1(tmp_path):
    with serve(picky) as server:
        [result] = evaluate(PROMPT, server, tmp_path, metric="f1")["prompts"]
    assert result["score"] == pytest.approx((2 / 3 + 0) / 2)


def test_a_judge_that_grades_nothing_is_an_error_and_no_score(tmp_path):
    with serve(lambda body: "Hmm.") as server, pytest.raises(epic.InputError, match="Every row"):
        evaluate(PROMPT, server, tmp_path, metric="judge", rubric="Be right.", limit=2)


def test_a_prompts_request_fields_go_with_it_alone(tmp_path):
    own = {"messages": [{"role": "user", "content": GOOD}], "top_p": 0.5}
    with serve(picky) as server:
        evaluate([own, PROMPT], server, tmp_path, limit=4)
    assert {("one word" in said(one), one.get("top_p")) for one in server.requests} == {
        (True, 0.5),
        (False, None),
    }


def test_intervals_cover_the_truth_about_nineteen_times_in_twenty():
    rng, groups, covered = Random(0), list(map(str, range(40))), [0, 0]
    for _ in range(200):
        old, new = ([{"score": rng.random() < p, "class": ""} for _ in groups] for p in (0.9, 0.7))
        (low, high), (_, least, most) = score_of(old, groups)[1], gain_over(old, new, groups)
        covered = [covered[0] + (low <= 0.9 <= high), covered[1] + (least <= -0.2 <= most)]
    assert min(covered) >= 184


@pytest.mark.slow
def test_the_manuals_example_is_a_check_for_ci(tmp_path, monkeypatch):
    manual = (Path(__file__).parents[2] / "docs/prompts.md").read_text()
    [example] = re.findall(r"```sh\n(epic samples[^`]*epic eval[^`]*)```", manual)
    monkeypatch.chdir(tmp_path)
    samples, copy, command = map(shlex.split, example.splitlines())
    invoke(*samples[1:])
    Path(copy[-1]).write_text(copy[1])
    with serve(lambda body: "billing") as server:
        command = [*command[1:], *endpoint_options(server)]
        done, calls = invoke(*command), len(server.requests)
        assert done.exit_code == 1 and "below the threshold" in done.stdout, done.output
        assert invoke(*command, "--threshold", 0.1).exit_code == 0 and len(server.requests) == calls
        assert json.loads(invoke(*command, "--dry-run", "--json").stdout)["calls"] == [calls, calls]
    [run] = Path("runs").iterdir()
    assert "Each row" in (run / "report.html").read_text() and invoke("replay", run).exit_code == 0


def test_a_dry_run_gives_splits_calls_and_time_and_counts_thinking(tmp_path):
    write_data(tmp_path, 100)
    with serve(picky) as server:
        command = ["tune", tmp_path / "prompt.txt", "--data", tmp_path / "data.csv", "--label", "Parity"]
        command += [*endpoint_options(server), "--price-input", 1, "--price-output", 4, "--dry-run"]
        efforts = ((), ("--reasoning-effort", "high"))
        plain, thinking = (json.loads(invoke(*command, "--json", *more).stdout) for more in efforts)
        assert "40 for training, 30 for validation and 30 for the test" in invoke(*command).stdout
    assert plain["reasoning_tokens"] == [0, 0] and plain["calls"][0] > 60 and not server.requests
    assert all(thinking[name][0] > plain[name][1] for name in ("tokens", "usd", "seconds"))


def needs_a_rule(body):
    if "<failures>" in said(body):
        return "<instruction>Reply in one word.</instruction>"
    return knows(body) if "one word" in said(body) else "Hard to say."


@pytest.mark.slow
def test_a_tuning_goes_on_from_an_earlier_runs_folder(tmp_path, empty_cache):
    write_data(tmp_path, 80)
    first, second, small = tmp_path / "run", tmp_path / "more", {"generations": 2, "population_size": 4}
    with serve(needs_a_rule) as server:
        tune(tmp_path, server, mutator="reflect", metric="contains", cache=True, **small)
        earlier = [said(one) for one in server.requests]
        write_data(tmp_path, 100)
        summary = epic.tune_templates(first, second, **small)
        later = [said(one) for one in server.requests[len(earlier) :]]
        scored = evaluate(first / "prompt.json", server, tmp_path / "eval", data=tmp_path / "data.csv")
    assert later and not set(earlier) & set(later) and summary["settings"]["metric"] == "contains"
    assert all(text.count("Reply in one word.") <= 1 for text in later)
    assert lists.entries(read_templates(second / "templates.toml").prompt, "rules") == ["Reply in one word."]
    tested = [
        {json.loads(line)["task_id"] for line in (run / "tasks.jsonl").read_text().splitlines()}
        for run in (first, second)
    ]
    assert tested[1] <= tested[0] | {f"data/{n}" for n in range(81, 101)}
    assert scored["rows"] == len(tested[0]) + 20
