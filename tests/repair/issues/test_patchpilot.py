import shutil

import pytest

import epic
from epic.core.errors import InputError, Paused
from epic.report.issues import details
from epic.report.reading import open_runs
from tests.endpoint import prompt_tokens, serve
from tests.repair.issues import kit
from tests.repair.issues.kit import FIX, REGRESSING, SCRIPT, WRONG, edit, model, prompts, run, titles
from tests.repair.kit import block, invoke, snapshot

UNCHECKED = {"reproduction": False, "validation": False, "localization": False}


@pytest.mark.slow
def test_five_stages_end_in_a_patch_across_files_that_replays_without_the_project(tmp_path):
    never = "\n    def test_never_worked(self):\n        self.fail()\n"
    (kit.project(tmp_path) / "test_shop.py").write_text(kit.TESTS + never)
    scripts = ["def total(p): return 2\nprint(total([1, 2]))", "import shop\nshop.total(nothing)", SCRIPT]
    mend = [
        edit("return 3 +", "return sum(prices) +"),
        edit("return 0", "return 0 * len(prices)", "rates.py"),
    ]
    plans = ["1. Change total.", "1. Change it.", "1. Mend total.\n2. Mend tax."]
    answer = model(script=map(block, scripts), plan=plans, edit=[WRONG, REGRESSING, *mend])
    with serve(answer) as server:
        summary, result = run(tmp_path, server, batch_size=2, apply=True)

    first, second, third = titles(result, "reproduction")[1:]
    assert ("runs 0 of the project's files" in first, "NameError" in second) == (True, True)
    assert third == "script 3 reproduces the bug"
    assert [(p["number"], p["status"]) for p in result["patches"]] == [
        (3, "validated"),
        (2, "regression"),
        (1, "failing"),
    ]
    standard, comprehensive, refining = prompts(server, "plan")
    assert ("root cause" in standard, "thorough" in comprehensive, "smallest" in refining) == (True,) * 3
    assert "test_empty" in refining and "prices[2:]" not in refining and "never_worked" not in refining
    assert summary["applied"] == ["rates.py", "shop.py"]
    assert "sum(prices) +" in (tmp_path / "project/shop.py").read_text()
    assert sum(result["tokens_by_purpose"].values()) == summary["tokens"]
    with open_runs([tmp_path / "run"]) as [view]:
        headings = [part["text"] for part in details(view, "project") if part["kind"] == "heading"]
    assert sorted(headings) == sorted(
        f"{s.title()}: {n:,} tokens" for s, n in result["tokens_by_purpose"].items()
    )

    shutil.rmtree(tmp_path / "project")
    assert invoke("replay", tmp_path / "run", "--out", tmp_path / "again").exit_code == 0
    for name in ("patch.diff", "reproduce.py", "tasks.jsonl"):
        assert (tmp_path / "again" / name).read_bytes() == (tmp_path / "run" / name).read_bytes()


@pytest.mark.slow
def test_no_progress_localizes_again_and_a_paused_run_resumes(tmp_path):
    (tmp_path / "mine.py").write_text(SCRIPT)
    settings = {"script": tmp_path / "mine.py", "batch_size": 1, "candidates": 2, "functions": 1}
    with serve(model(edit=edit("sum(prices[1:])", "0 + sum(prices[1:])"), search="function: tax")) as server:
        with pytest.raises(Paused):
            run(tmp_path, server, budget_tokens=2000, test="true", **settings)
        paid = len(server.requests)
        summary = epic.resume(tmp_path / "run", budget_tokens=10**6)
    [result] = kit.rows(tmp_path / "run")
    assert 0 < paid < summary["calls"] == len(server.requests)
    assert titles(result, "localization")[1::2] == ["total", "tax"]
    assert (result["status"], prompts(server, "fixed")) == ("failing", [])
    assert {path.name for path in (tmp_path / "run").glob("*.diff")} == {"closest.diff"}


@pytest.mark.slow
def test_a_bug_that_is_not_reproduced_gets_the_majority_patch_labelled_unvalidated(tmp_path):
    root = kit.project(tmp_path)
    (tmp_path / "bug.md").write_text(
        kit.REPORT + " Sometimes it raises KeyError.\n" + "So it goes. " * 20_000
    )
    (root / "broken.py").write_text("def total(:\n")
    before = snapshot(root)
    answer = model(
        script=[block(SCRIPT), "No idea!"], edit=[WRONG, FIX, edit("sum(prices[1:])", "sum( prices )")]
    )
    with serve(answer) as server:
        options = ["--model", "scripted", "--base-url", server.url, "--no-cache", "--context", 2000]
        options += ["--no-validation", "--candidates", 3, "--apply", "--out", tmp_path / "run"]
        done = invoke("repair", root, "--issue", tmp_path / "bug.md", *options)
    [result] = kit.rows(tmp_path / "run")
    assert (done.exit_code, result["solved"], len(prompts(server, "script"))) == (0, False, 7)
    assert "lacks KeyError" in titles(result, "reproduction")[1]
    assert "unvalidated" in done.stdout and "+    return sum(prices) +" in done.stdout
    assert max(map(prompt_tokens, server.requests)) < 2000
    assert snapshot(root) == before and (tmp_path / "run/report.html").exists()


def test_the_model_breaks_a_tie_and_no_test_can_be_edited(tmp_path):
    cheat = edit("total([]), 0", "total([]), 1", "test_shop.py")
    with serve(model(edit=[cheat, WRONG, FIX])) as server:
        _, result = run(tmp_path, server, planning=False, candidates=2, **UNCHECKED)
    assert "could not be used: test_shop.py is no file that may be changed" in prompts(server, "edit")[1]
    assert [kit.kind(body) for body in server.requests] == ["edit", "edit", "edit", "vote"]
    assert titles(result, "validation") == ["patch 1 wins the model's tie-break"]


def test_the_allowance_ends_a_search_with_its_best(tmp_path):
    with serve(model()) as server:
        summary, result = run(tmp_path, server, allowance=700, **UNCHECKED)
    assert (result["stop_reason"], result["status"]) == ("allowance", "unvalidated")
    assert summary["tokens"] <= 700


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"issue": "/dev/null"}, "is empty"),
        ({"issue": None, "strategy": "tot"}, "Add --issue FILE"),
        ({"strategy": "cigar"}, "no report strategy 'cigar'. Choose from io, patchpilot, tot"),
        ({"strategy": "tot", "show_code": False}, "Add --no-edits"),
        ({"script": "/dev/null"}, "Give a script"),
        ({"limit": 3}, "does not apply to a project"),
        ({"test": "no-such-program"}, "cannot start"),
        ({"allowance": 20, **UNCHECKED}, "leaves no room"),
    ],
)
def test_bad_input_costs_no_token(tmp_path, settings, message):
    with serve(model()) as server, pytest.raises(InputError, match=message):
        run(tmp_path, server, **settings)
    assert not server.requests


@pytest.mark.slow
def test_a_special_case_for_the_script_is_refused_and_the_fix_is_cleaned(tmp_path):
    line = "    return sum(prices[1:]) + tax(prices)"
    special = edit(line, f"    if prices == [1, 2]:\n        return 3\n{line}")
    untidy = edit(line, f"    import math\n    return sum(prices) + tax(prices)\n{line}")
    with serve(model(edit=[special, untidy])) as server:
        _, result = run(tmp_path, server, localization=False, apply=True)
    assert [(p["number"], p["status"]) for p in result["patches"]] == [(2, "validated"), (1, "overfitted")]
    assert (tmp_path / "project/shop.py").read_text() == kit.SHOP.replace("[1:]", "")
