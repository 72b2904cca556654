import json
import re

import pytest

import epic
from epic.runs import runner
from tests.endpoint import prompt_tokens, serve
from tests.repair.kit import asked, block, in_turn, invoke, purpose, repair, snapshot, write_bugs
from tests.solve.kit import chance, endpoint_options, rows


def run(tmp_path, model, **settings):
    with serve(model) as server:
        repair(write_bugs(tmp_path), tmp_path / "run", server, **settings)
    return rows(tmp_path / "run")[0], server


@pytest.mark.slow
def test_cigar_improves_and_then_multiplies(tmp_path):
    model = in_turn(["y = (", "y = 0", "y = 7"], ["y = x * 0", "y = 2"], ["y = 1 + 0 + x"], ["y = x + 1"])
    result, server = run(tmp_path, model)
    assert list(map(purpose, server.requests)) == [
        "initiation",
        *["improvement"] * 2,
        *["multiplication"] * 5,
    ]
    first, _, third, fourth, *_ = map(asked, server.requests)
    assert server.requests[0]["n"] > 5
    assert all(part in first for part in ("is_even", "[INFILL]", "y = x - 1", "f(1) == 2", "returned 0"))
    assert "is_even" not in third
    assert "y = (" not in third
    # The best partial patch leads, the rest come newest first, and equal failures are told once.
    assert re.findall(r"^y = .*", third.partition("were wrong")[2], re.M) == [
        "y = 0",
        "y = x * 0",
        "y = 2",
        "y = 7",
    ]
    assert third.count("fails in the same way") == 1
    assert "y = 1 + 0 + x" in fourth
    assert [patch["lines"] for patch in result["patches"]] == [["    y = x + 1"], ["    y = 1 + 0 + x"]]
    assert result["correct_rank"] == 1
    assert result["tokens"] == server.billed
    assert result["tokens_to_first"] == server.billed - result["tokens_by_purpose"]["multiplication"]


def test_cigar_reboots_after_ten_calls_and_moves_on_to_the_function(tmp_path):
    result, server = run(
        tmp_path, in_turn(["y = 111"], *[["y = 222"]] * 9, ["y = 333"]), rounds=3, allowance=10**6
    )
    assert list(map(purpose, server.requests)) == ["initiation", *["improvement"] * 9] * 3
    assert "111" in asked(server.requests[9])
    assert "111" not in asked(server.requests[11])
    assert "[INFILL]" not in asked(server.requests[20])
    assert (result["solved"], result["stop_reason"]) == (False, "limit")


def test_seen_trees_and_invalid_code_are_not_run(tmp_path):
    codes = ["y = x - 1", "y = 5", "y = (5)  # again", "y = = 5", "y = x+1"]
    result, _ = run(tmp_path, in_turn(codes), patches=1)
    assert result["samples"] == {"repeated": 2, "failing": 1, "invalid": 1, "plausible": 1}
    assert result["calls"] == 1


def test_a_cut_off_reply_is_not_a_patch(tmp_path):
    result, _ = run(
        tmp_path, in_turn(["y = x + 1" + " " * 99 + "- 5"]), max_tokens=16, rounds=1, allowance=900
    )
    assert set(result["samples"]) == {"truncated"}


def test_chatrepair_converses_restarts_and_asks_for_alternatives(tmp_path):
    model = in_turn(["y = 7"], ["y = ("], ["y = 0"], ["y = 8"], ["y = x + 1"], ["y = 1 + x"])
    result, server = run(tmp_path, model, strategy="chatrepair", patches=2)
    assert [len(body["messages"]) for body in server.requests] == [2, 4, 6, 2, 4, 2]
    assert all("n" not in body for body in server.requests)
    assert "returned 7" in asked(server.requests[1])
    assert "not valid code" in asked(server.requests[2])
    assert purpose(server.requests[5]) == "multiplication"
    assert len(result["patches"]) == 2


@pytest.mark.parametrize("strategy", ["cigar", "chatrepair"])
def test_the_allowance_ends_a_search_that_reached_every_mode(tmp_path, strategy):
    result, server = run(tmp_path, in_turn(["y = 2"]), strategy=strategy, allowance=4000)
    assert (result["stop_reason"], result["error"]) == ("allowance", "")
    assert 3000 < server.billed <= 4000
    assert any("This function has a bug" in asked(body) for body in server.requests)
    assert result["closest"]["lines"] == ["    y = 2"]


@pytest.mark.slow
def test_prompts_are_packed_to_the_context(tmp_path):
    long = "def add_{n}(x):\n" + "".join(f"    unused_{i} = 'some padding number {i}'\n" for i in range(200))
    with serve(lambda body: [block(f"y = {chance(body, i)}") for i in range(body.get("n", 1))]) as server:
        repair(
            write_bugs(tmp_path, prompt=long), tmp_path / "run", server, context=700, rounds=3, allowance=6000
        )
    assert {"initiation", "improvement"} == set(map(purpose, server.requests))
    assert all(prompt_tokens(body) + body["max_tokens"] <= 700 for body in server.requests)
    assert all("def add_1" in asked(body) and "[INFILL]" in asked(body) for body in server.requests)


@pytest.mark.slow
@pytest.mark.parametrize("strategy", ["cigar", "chatrepair"])
@pytest.mark.parametrize("location", ["given", "hidden"])
def test_no_true_fix_reaches_a_request(tmp_path, strategy, location):
    with serve(in_turn(["def add_1(x):\n    return x"])) as server:
        settings = {"strategy": strategy, "location": location, "allowance": 2500}
        summary = repair(write_bugs(tmp_path, 2), tmp_path / "run", server, **settings)
    assert not re.search(r"FIX_MARKER|x \+ [12]", json.dumps(server.requests))
    assert ("[INFILL]" in json.dumps(server.requests)) == (location == "given")
    assert summary["location"] == location


def by_chance(body):
    n = re.search(r"add_(\d+)", body["messages"][1]["content"])[1]
    codes = [f"y = x + {n}", f"y = {n} + x", *(f"y = {k}" for k in range(40))]
    return [block(codes[chance(body, i) % len(codes)]) for i in range(body.get("n", 1))]


@pytest.mark.slow
def test_a_paused_run_resumes_to_the_same_results_and_replays(tmp_path):
    bugs, settings = write_bugs(tmp_path, 3), {"strategy": "chatrepair", "patches": 1, "max_tokens": 30}
    with serve(by_chance) as server:
        whole = repair(bugs, tmp_path / "whole", server, workers=1, **settings)
        with pytest.raises(epic.Paused):
            repair(bugs, tmp_path / "run", server, workers=3, budget_tokens=whole["tokens"] // 2, **settings)
        bugs.unlink()
        resumed = epic.resume(tmp_path / "run", budget_tokens=10**6)
    assert server.billed == 2 * whole["tokens"] == 2 * resumed["tokens"]
    assert rows(tmp_path / "run") == rows(tmp_path / "whole")
    assert whole["solved"] == 3
    runner.replay(tmp_path / "run", tmp_path / "again")
    assert snapshot(tmp_path / "again").items() < snapshot(tmp_path / "run").items()


def test_a_call_near_the_end_of_the_allowance_is_not_split_in_two(tmp_path):
    result, server = run(tmp_path, in_turn(["y = x + 1"]), allowance=1200, patches=1)
    assert result["calls"] == 1 < server.requests[0]["n"]


@pytest.mark.slow
def test_the_command_estimates_reports_and_reads_a_config(tmp_path):
    (config := tmp_path / "config.toml").write_text("allowance = 800\npatches = 1\n")
    with serve(in_turn(["y = x + 1"])) as server:
        arguments = ("repair", write_bugs(tmp_path, 2), "--config", config, *endpoint_options(server))
        assert "to 1,600 tokens" in invoke(*arguments, "--dry-run").stdout
        assert not server.requests
        done = invoke(*arguments, "--out", tmp_path / "run")
    assert done.exit_code == 0
    for line in (r"add/1 +correct", r"add/2 +no fix", "plausible 1 of 2", "location  given"):
        assert re.search(line, done.stdout)


def test_a_budget_too_small_for_the_first_call_is_refused(tmp_path):
    with serve(by_chance) as server, pytest.raises(epic.InputError, match="budget"):
        repair(write_bugs(tmp_path), tmp_path / "run", server, budget_tokens=50)
    assert not server.requests
