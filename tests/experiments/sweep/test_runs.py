import csv
import json
import subprocess
import threading

import pytest

import epic
from epic.core.errors import InputError
from epic.experiments.sweep import analysis
from epic.runs import runner
from epic.store.run import RunStore
from tests.endpoint import Raw, serve
from tests.experiments.sweep.kit import BASE, VARY, results, sweep, table, write_study
from tests.repair import kit as repair_kit
from tests.solve import kit
from tests.tune.test_runs import fixer

pytestmark = pytest.mark.slow


@pytest.fixture
def server():
    with serve(kit.model) as running:
        yield running


def sent(server):
    return [json.dumps(body, sort_keys=True) for body in server.requests]


def test_a_cell_is_the_run_that_solve_would_make_and_no_call_is_bought_twice(tmp_path, server):
    summary = sweep(write_study(tmp_path), tmp_path / "run", server).summary
    assert len(set(sent(server))) == len(server.requests) < summary["calls"]
    assert summary["billed_tokens"] == server.billed
    rows = table(tmp_path / "run")
    assert summary["tokens"] == sum(int(row["tokens"]) for row in rows)
    settings = {"mutator": "model", "generations": 2, "population_size": 3, "seed": 1}
    alone = kit.solve(tmp_path / "tasks.jsonl", tmp_path / "alone", server, **settings)
    [row] = [row for row in rows if (row["setting"], row["seed"]) == ("population_size=3", "1")]
    assert [int(row[name]) for name in ("solved", "calls", "tokens")] == [
        alone[name] for name in ("solved", "calls", "tokens")
    ]
    cell = analysis(tmp_path / "run")["rows"][rows.index(row)]["cell"]
    with RunStore.open(tmp_path / "run", read_only=True) as store:
        assert store.within(cell).get("result", "add/0") == kit.rows(tmp_path / "alone")[0]


def test_an_edited_study_runs_only_its_new_cells_and_replays(tmp_path, server):
    out = tmp_path / "run"
    sweep(write_study(tmp_path, BASE, seeds=[1]), out, server)
    before, finished = table(out)[0], []
    watcher = runner.Watcher()
    watcher.finished = lambda task, solved, remark: finished.append(task)
    sweep(write_study(tmp_path), out, server, watcher=watcher)
    assert len(finished) == 5 * 2 and not any(task.startswith("base, seed 1") for task in finished)
    assert len(set(sent(server))) == len(server.requests)
    assert before.items() <= table(out)[1].items()
    (tmp_path / "tasks.jsonl").unlink()
    calls = len(server.requests)
    runner.replay(out, tmp_path / "again")
    assert results(tmp_path / "again") == results(out) and len(server.requests) == calls
    with RunStore.open(out) as store:
        part = store.within(analysis(out)["rows"][0]["cell"])
        part.put("result", "add/1", part.get("result", "add/1") | {"tokens": 1})
    with pytest.raises(InputError, match=r"base, seed 0, add/1 \(tokens\)"):
        runner.replay(out, None)


@pytest.mark.parametrize("refuses_temperature", [False, True])
def test_seeds_share_no_sampled_reply(tmp_path, refuses_temperature):
    def answer(body):
        if refuses_temperature and "temperature" in body:
            return Raw(400, {"error": {"message": "Unsupported parameter", "param": "temperature"}})
        return kit.model(body, code="None")

    with serve(answer) as server:
        sweep(write_study(tmp_path, tasks=1), tmp_path / "run", server)
    keys = {0: set(), 1: set()}
    with RunStore.open(tmp_path / "run", read_only=True) as store:
        for row in analysis(tmp_path / "run")["rows"]:
            calls = store.within(row["cell"]).ledger.calls()
            keys[row["seed"]] |= {(call.key, call.request.temperature) for call in calls}
    assert {heat for _, heat in keys[0] & keys[1]} == (set() if refuses_temperature else {0})


def test_a_sweep_over_a_dropped_setting_is_refused(tmp_path):
    def answer(body):
        return Raw(400, {"error": {"param": "temperature"}}) if "temperature" in body else kit.model(body)

    path = write_study(tmp_path, '[base]\nmethod = "direct"\n[vary]\ntemperature = [1]')
    with serve(answer) as server:
        for _ in range(2):
            with pytest.raises(InputError, match="a sweep over temperature would measure nothing"):
                sweep(path, tmp_path / "run", server, workers=1)
    with serve(kit.model) as server:
        assert sweep(path, tmp_path / "run", server, model="dear").summary["cells_done"] == 4
        assert len(server.requests) == 2


def test_one_budget_covers_the_study_and_leaves_whole_seeds(tmp_path, server):
    path, out = (
        write_study(tmp_path, BASE + "max_tokens = 64\nsamples = 1\n" + VARY, seeds=range(3)),
        tmp_path / "run",
    )
    whole = sweep(path, tmp_path / "whole", server, workers=8).summary["billed_tokens"]
    server.billed, cap = 0, whole * 3 // 4
    assert sweep(path, out, server, budget_tokens=cap, workers=1).pause.reason == "budget"
    assert server.billed <= cap
    found = analysis(out)
    done = [row["seed"] for row in found["rows"] if row["status"] == "done"]
    assert done.count(0) == 3 and done.count(2) < 3 and found["stop_reason"] == "unfinished"
    assert {row["solved"] for row in table(out) if row["status"] != "done"} == {""}
    assert epic.resume(out, budget_tokens=2 * whole)["billed_tokens"] == whole == server.billed
    assert results(out) == results(tmp_path / "whole")


def test_the_command_resumes_after_a_kill(tmp_path):
    path, out, stalled, killed = write_study(tmp_path), tmp_path / "run", threading.Event(), threading.Event()

    def answer(body):
        if len(server.requests) > 6 and not killed.is_set():
            stalled.set()
            killed.wait()
        return kit.model(body)

    with serve(answer) as server:
        command = kit.command("sweep", path, "--out", out, "--workers", 2, *kit.endpoint_options(server))
        with subprocess.Popen(command, stderr=subprocess.DEVNULL) as process:
            assert stalled.wait(120)
            process.kill()
        killed.set()
        assert analysis(out)["stop_reason"] == "unfinished"
        shown = repair_kit.invoke("resume", out)
        assert len(server.requests) - len(set(sent(server))) <= 2
        sweep(path, tmp_path / "whole", server)
    assert results(out) == results(tmp_path / "whole")
    assert (
        shown.exit_code == 0 and "In tasks solved, the data cannot tell any setting from base" in shown.stdout
    )


def test_a_failed_cell_is_not_a_zero(tmp_path):
    def answer(body):
        if body["max_tokens"] > 2000:
            return Raw(400, {"error": {"message": "max_tokens is too large", "param": "max_tokens"}})
        return kit.model(body)

    path = write_study(tmp_path, '[base]\nmethod = "direct"\n[vary]\nmax_tokens = [5000]', seeds=[0])
    with serve(answer) as server:
        shown = repair_kit.invoke("sweep", path, "--out", tmp_path / "run", *kit.endpoint_options(server))
    good, bad = table(tmp_path / "run")
    assert (good["status"], bad["status"], bad["solved"], bad["tokens"]) == ("done", "failed", "", "")
    assert "refused an output limit" in bad["error"] and "failed    max_tokens=5000, seed 0" in shown.stdout
    assert analysis(tmp_path / "run")["settings"][1]["solved"] is None


def test_bad_cells_and_dry_runs_call_nothing(tmp_path, server):
    with pytest.raises(InputError, match="missing"):
        sweep(write_study(tmp_path, BASE + '[vary]\ntests = ["missing.py"]'), tmp_path / "run", server)
    with pytest.raises(InputError, match="allowance=20: --allowance 20 leaves no room"):
        sweep(write_study(tmp_path, BASE + "[vary]\nallowance = [20]"), tmp_path / "run", server)
    path = write_study(tmp_path)
    shown = repair_kit.invoke("sweep", path, "--dry-run", "--json", *kit.endpoint_options(server))
    assert not server.requests
    low, high = json.loads(shown.stdout)["tokens"]
    assert low <= sweep(path, tmp_path / "run", server).summary["billed_tokens"] <= high


def test_models_vary_under_one_record_that_holds_no_credentials(tmp_path, server):
    with serve(lambda body: kit.model(body, code="x + N")) as other:
        address = other.url.replace("//", "//user:SECRET_MARKER@")
        path = write_study(
            tmp_path, f'[base]\nmethod = "direct"\n[[cells]]\nbase_url = "{address}"', seeds=[0]
        )
        summary = sweep(path, tmp_path / "run", server).summary
    assert summary["billed_tokens"] == server.billed + other.billed
    assert table(tmp_path / "run")[1]["solved"] == "2"
    assert not any(b"SECRET_MARKER" in file.read_bytes() for file in (tmp_path / "run").iterdir())


def test_repairs_sweep_and_replay(tmp_path):
    repair_kit.write_bugs(tmp_path)
    path = tmp_path / "study.toml"
    path.write_text('job = "repair"\ntasks = "bugs.jsonl"\n[base]\npatches = 1\n[vary]\npatches = [2]')

    def answer(body):
        return repair_kit.block("y = 1 + x" if repair_kit.purpose(body) == "initiation" else "y = x + 1")

    with serve(answer) as server:
        sweep(path, tmp_path / "run", server)
    assert [(row["plausible_patches"], row["correct"]) for row in table(tmp_path / "run")] == [
        ("1", "0"),
        ("2", "1"),
    ]
    assert runner.replay(tmp_path / "run", None).summary["solved"] == 2


def test_a_cell_is_the_tuning_that_tune_would_make(tmp_path):
    bugs, path, out = repair_kit.write_bugs(tmp_path, 20), tmp_path / "study.toml", tmp_path / "run"
    path.write_text('job = "tune"\ntasks = "bugs.jsonl"\nseeds = [3]')
    small = {"generations": 1, "population_size": 2, "calls": 1, "token_weight": 2}
    with serve(fixer) as server:
        sweep(path, out, server, budget_tokens=10**7, **small)
        endpoint = {"model": "scripted", "base_url": server.url, "cache": False}
        alone = epic.tune_templates(bugs, tmp_path / "alone", seed=3, **small, **endpoint)
    figures = ("tasks", "solved", "calls", "tokens")
    assert [int(table(out)[0][name]) for name in figures] == [alone[name] for name in figures]
    bugs.unlink()
    assert runner.replay(out, None).summary["cells_done"] == 1


def test_a_cold_and_a_warm_cache_give_one_table_with_the_true_cost(tmp_path, server, empty_cache):
    path = write_study(tmp_path, '[base]\nmethod = "direct"\n[vary]\nmethod = ["retry"]', tasks=4)
    cold, warm = (
        sweep(path, tmp_path / name, server, cache=True, price_input=1, price_output=4).summary
        for name in ("cold", "warm")
    )
    assert results(tmp_path / "cold") == results(tmp_path / "warm") and cold["costs"] == warm["costs"]
    assert 0 == warm["usd"] < cold["usd"] < cold["usd_uncached"] == warm["usd_uncached"]
    rows = table(tmp_path / "warm")
    for row in rows:
        priced = (int(row["prompt_tokens"]) + 4 * int(row["output_tokens"])) / 1e6
        assert float(row["usd_uncached"]) == pytest.approx(priced)
    tokens, solved = (
        sum(int(r[n]) for r in rows[2:]) - sum(int(r[n]) for r in rows[:2]) for n in ("tokens", "solved")
    )
    assert warm["costs"]["method=retry"]["tokens_per_extra_solved"] == pytest.approx(tokens / solved)


def test_a_study_varies_the_model_and_the_tasks_and_compares_like_with_like(tmp_path, server):
    kit.write_tasks(tmp_path / "more.jsonl", 3)
    vary = 'tasks = ["tasks.jsonl", "more.jsonl"]\nmodel = ["cheap", "dear"]'
    path = write_study(tmp_path, f'design = "grid"\n[base]\nmethod = "direct"\n[vary]\n{vary}', seeds=[0])
    summary = epic.run_sweep(path, tmp_path / "run", base_url=server.url, cache=False)
    assert [(row["tasks_setting"], row["model"], row["tasks"]) for row in table(tmp_path / "run")] == [
        (name, model, count)
        for name, count in (("tasks.jsonl", "2"), ("more.jsonl", "3"))
        for model in ("cheap", "dear")
    ]
    assert [one["versus"] and one["versus"]["tasks"] for one in summary["settings"]] == [None, 2, None, 3]
    [models] = [factor for factor in summary["factors"] if factor["name"] == "model"]
    assert models["levels"][1]["versus"]["tasks"] == 5
    assert runner.replay(tmp_path / "run", None).summary["solved"] == summary["solved"]
    assert "more.jsonl" in epic.write_report(tmp_path / "run").read_text()


def test_table2_runs_every_method_and_its_report_shows_each_ones_own_settings(tmp_path, server):
    tasks = kit.write_tasks(tmp_path / "tasks.jsonl", 2)
    summary = sweep("table2", tmp_path / "run", server, tasks=str(tasks)).summary
    assert summary["cells_done"] == 9 and "population_size" not in summary["base"]
    epic.write_report(tmp_path / "run", export=tmp_path)
    with (tmp_path / "each-setting.csv").open() as file:
        sizes = {row["method"]: row["population_size"] for row in csv.DictReader(file)}
    assert (sizes["forms"], sizes["paper"]) == ("2", "5")
    assert "> best-of-n<" in (tmp_path / "solved-against-tokens.svg").read_text()
