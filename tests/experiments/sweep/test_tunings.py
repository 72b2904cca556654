"""Studies of tunings of a user's own prompt."""

import json
from collections import defaultdict

import pytest

import epic
from epic.experiments.sweep.costs import setting_costs
from tests.endpoint import serve
from tests.experiments.sweep.kit import sweep, table, write_tuning_study
from tests.repair.kit import invoke
from tests.report.kit import report
from tests.solve.kit import endpoint_options
from tests.tune import labelled_kit as kit

pytestmark = pytest.mark.slow


def by_model(body):
    """The dear model is always right, and the other half of the time."""
    if "item" not in kit.said(body) or "<instruction>" in kit.said(body):
        return "Be brief."
    return kit.knows(body) if body["model"] == "dear" else "even"


def test_three_seeds_tell_two_tunings_apart_and_keep_their_winners(tmp_path):
    path, out = write_tuning_study(tmp_path, 'model = ["cheap", "dear"]', rows=100), tmp_path / "run"
    with serve(by_model) as server:
        options = {"base_url": server.url, "cache": False, "price_input": 1, "price_output": 1}
        summary = epic.run_sweep(path, out, **options)
    assert summary["settings"][1]["versus"]["solved"]["verdict"] == "more"

    splits = defaultdict(set)
    for row in map(json.loads, (out / "tasks.jsonl").read_text().splitlines()):
        splits[row["seed"], row["setting"]].add(row["task_id"])
    assert len({frozenset(one) for one in splits.values()}) == 3
    assert all(splits[seed, "model=cheap"] == splits[seed, "model=dear"] for seed in range(3))

    rows, costs = table(out), summary["costs"]["model=dear"]
    assert len({row["winner_file"] for row in rows}) == 6
    for row in rows:
        assert "item 7" in epic.render_prompt(out / row["winner_file"], {"Number": "item 7"})[-1]["content"]
    assert 1e6 * costs["usd_per_task"] == pytest.approx(summary["settings"][1]["tokens"]["mean"])
    assert costs["search_tokens"] == pytest.approx(sum(int(row["search_tokens"]) for row in rows[3:]) / 3)
    page, tables = report(tmp_path / "page", out)
    assert "model=dear solves more tasks" in page and tables("study")[1]["Search tokens"]


def test_a_cheaper_search_does_not_make_an_extra_solution_cost_less_than_nothing():
    def cell(solved, tokens_per_task, search_tokens):
        spent = {"tokens": search_tokens + 50 * tokens_per_task, "search_tokens": search_tokens}
        return {
            "tasks": 50,
            "solved": solved,
            "tokens_per_task": tokens_per_task,
            "winner_usd": None,
            **spent,
        }

    reference = [cell(20, 100, 90_000)]
    assert setting_costs([cell(45, 130, 10_000)], reference)["tokens_per_extra_solved"] == 60
    assert setting_costs([cell(45, 80, 10_000)], reference)["tokens_per_extra_solved"] is None


def test_a_dry_run_says_what_the_test_split_and_the_seeds_can_detect(tmp_path):
    path = write_tuning_study(tmp_path, "token_weight = [0, 1]", rows=166)
    with serve(by_model) as server:
        said = invoke("sweep", path, "--dry-run", *endpoint_options(server)).stdout
        alone = invoke("sweep", path, "--dry-run", "--seed", 0, *endpoint_options(server)).stdout
    assert "a true difference of about 2" in said and " seeds." in said and not server.requests
    assert "too small to be likely to find any difference" in alone


def test_part_of_a_metrics_credit_counts_in_a_study(tmp_path, monkeypatch):
    (tmp_path / "halves.py").write_text("def half(reply, label):\n    return 0.5\n")
    monkeypatch.chdir(tmp_path)
    path = write_tuning_study(tmp_path, 'metric = ["halves:half"]', seeds=[0])
    with serve(by_model) as server:
        assert sweep(path, tmp_path / "run", server).summary["settings"][0]["solved"]["mean"] == 0.5
