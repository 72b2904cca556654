import json
import subprocess

import pytest

import epic
from epic.core.errors import InputError
from epic.source.diffs import make_diff
from tests.bugs import kit as bugs
from tests.bugs.conftest import made  # noqa: F401
from tests.endpoint import serve
from tests.repair.issues import kit
from tests.repair.issues.kit import FIX, SHOP, TESTS, edit, model, prompts, rows
from tests.repair.kit import UNITTEST, block, invoke, repair

pytestmark = pytest.mark.slow

GUARD = edit("    return sum(numbers)", bugs.GUARD + "    return sum(numbers)", "calc.py")
QUICK = {"reproduction": False, "validation": False, "planning": False, "localization": False}


def test_swebench_instances_are_graded_by_tests_that_the_search_never_sees(tmp_path):
    clone = kit.project(tmp_path)
    bugs.commit(clone, "Begin", "")
    commit = subprocess.check_output(["git", "rev-parse", "HEAD"], cwd=clone, text=True).strip()
    test = "\n    def test_SECRET(self):\n        self.assertEqual(shop.total([4]), 4)\n"
    instance = {
        **{
            "repo": "a/project",
            "base_commit": commit,
            "problem_statement": kit.REPORT,
            "hints_text": "SECRET",
        },
        "patch": make_diff("shop.py", SHOP.encode(), SHOP.replace("[1:]", "[:]").encode()).decode(),
        "test_patch": make_diff("test_shop.py", TESTS.encode(), (TESTS + test).encode()).decode(),
        "FAIL_TO_PASS": '["test_SECRET (test_shop.Tests)"]',
        "PASS_TO_PASS": ["test_shop.Tests.test_empty"],
    }
    source = tmp_path / "lite.jsonl"
    source.write_text("\n".join(json.dumps({"instance_id": f"a-{n}", **instance}) for n in (1, 2)))
    with serve(model(edit=[FIX, kit.WRONG])) as server:
        with pytest.raises(InputError, match="--clones"):
            repair(source, tmp_path / "run", server)
        settings = {"clones": tmp_path, "test": UNITTEST, "candidates": 1, "workers": 1}
        repair(source, tmp_path / "run", server, **settings, **QUICK)
    assert [row["resolved"] for row in rows(tmp_path / "run")] == [True, False]
    assert "SECRET" not in json.dumps(server.requests)
    first, _ = rows(tmp_path / "run", "predictions.jsonl")
    subprocess.run(["git", "apply"], cwd=clone, input=first["model_patch"], text=True, check=True)
    assert first["instance_id"] == "a-1" and "sum(prices) +" in (clone / "shop.py").read_text()
    assert invoke("replay", tmp_path / "run").exit_code == 0 and (tmp_path / "run/report.html").exists()


def test_an_instance_that_cannot_be_set_up_is_not_graded_and_is_tried_again(tmp_path):
    bugs.commit(origin := kit.project(tmp_path), "Begin", "")
    commit = subprocess.check_output(["git", "rev-parse", "HEAD"], cwd=origin, text=True).strip()
    subprocess.run(["git", "init", "-q", clone := tmp_path / "clones/project"], check=True)
    instance = {
        "instance_id": "a-1",
        "repo": "a/project",
        "base_commit": commit,
        "problem_statement": kit.REPORT,
    }
    (source := tmp_path / "lite.jsonl").write_text(json.dumps(instance))
    with serve(model()) as server:
        summary = repair(source, tmp_path / "run", server, clones=clone.parent, candidates=1, **QUICK)
        assert (summary["errors"], summary["ungraded"], summary["patched"]) == (1, 1, 0)
        subprocess.run(["git", "fetch", "-q", origin, "HEAD"], cwd=clone, check=True)
        summary = epic.resume(tmp_path / "run")
    assert (summary["errors"], summary["patched"]) == (0, 1)


def test_a_made_bug_hides_its_failing_tests_and_its_fix_in_a_sweep(made, tmp_path):  # noqa: F811
    script = "import calc\nprint(open('test_calc.py').read(), open('calc.py').read())\ncalc.mean([])"
    (tmp_path / "study.toml").write_text(
        f'job = "repair"\ntasks = "{made}"\nseeds = [0]\n[base]\nstrategy = "patchpilot"\nlimit = 1\n'
        "candidates = 1\n[vary]\nreproduction = [true, false]\n"
    )
    with serve(model(script=block(script), edit=GUARD, search="string: mean([])")) as server:
        epic.run_sweep(
            tmp_path / "study.toml", tmp_path / "run", model="scripted", base_url=server.url, cache=False
        )
    seen = prompts(server, "reproduced") + prompts(server, "plan")
    assert "ZeroDivisionError" in seen[0] and len(seen) == 3
    assert not any("test_mean_of_nothing" in text or "if not numbers" in text for text in seen)
    head, *cells = (line.split(",") for line in (tmp_path / "run/results.csv").read_text().splitlines())
    figures = [[cell[head.index(name)] for name in ("solved", "validated")] for cell in cells]
    assert figures == [["1", "1"], ["1", "0"]]
