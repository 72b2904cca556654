import json
import sys
from pathlib import Path

import pytest

from epic.core.errors import InputError
from epic.datasets.bugs.catalog import load_bugs
from epic.source.trees import tree_digest
from epic.tune.settings import TuneSettings
from epic.tune.sources import with_bugs
from tests.bugs import kit
from tests.repair.kit import UNITTEST, invoke, snapshot

pytestmark = pytest.mark.slow


def records(path):
    return list(map(json.loads, path.read_text().splitlines()))[1:]


def test_a_fix_is_undone_without_its_docstring(made):
    first = records(made)[0]
    assert (first["origin"], first["report"]) == ("commit", "Fix the mean of nothing")
    assert first["edit"] == {"line": 9, "fix": kit.GUARD.splitlines(), "buggy": []}
    assert [test.rpartition(".")[2] for test in first["failing"]] == ["test_mean_of_nothing"]


def test_injected_bugs_are_distinct_and_spread_over_tested_functions(made):
    bugs = load_bugs(str(made)).bugs
    assert {solved.fix for solved in bugs} == {kit.CODE}
    assert len({tree_digest("calc.py", solved.bug.program) for solved in bugs}) == 4
    injected = [solved.bug for solved in bugs[1:]]
    assert len({bug.function for bug in injected} & {"clamp", "mean", "Stack.__init__", "Stack.push"}) == 3
    assert all(bug.failure.message in bug.report and "calc.py" not in bug.report for bug in injected)


def test_a_smaller_limit_gives_a_prefix_and_the_project_stays(made, tmp_path):
    root, out = made.with_name("project"), tmp_path / "new" / "two.jsonl"
    before = snapshot(root)
    result = invoke("bugs", root, "--test", UNITTEST, "--out", out, "--limit", 2, "--json")
    assert json.loads(result.stdout).items() >= {"bugs": 2, "mined": 1, "injected": 1}.items()
    assert records(out) == records(made)[:2]
    assert snapshot(root) == before


def test_with_no_history_it_injects_until_none_is_left_and_skips_hangs(tmp_path):
    code = "def drain(items):\n    while items:\n        items.clear()\n    return items\n"
    tests = (
        "import unittest, calc\nclass T(unittest.TestCase):\n"
        "    def test(self):\n        self.assertEqual(calc.drain([1]), [])\n"
    )
    out = tmp_path / "bugs.jsonl"
    result = invoke("bugs", kit.project(tmp_path, code, tests), "--test", UNITTEST, "--out", out)
    assert "1, of 3 changes tried" in result.stdout
    assert [record["edit"]["buggy"] for record in records(out)] == [["    while not items:"]]


def test_a_long_pytest_test_and_the_next_one_both_give_bugs(tmp_path):
    code = "def one():\n    return 1\n\n\ndef two():\n    return 2\n"
    tests = (
        "import calc\n"
        "def test_long():\n    for _ in range(100_000):\n        assert calc.one() == 1\n"
        "def test_next():\n    assert calc.two() == 2\n"
    )
    kit.make(kit.project(tmp_path, code, tests), tmp_path / "bugs.jsonl", test="pytest -q")
    assert {bug["id"]: bug["failing"] for bug in records(tmp_path / "bugs.jsonl")} == {
        "one/1": ["test_calc.py::test_long"],
        "one/2": ["test_calc.py::test_long"],
        "two/1": ["test_calc.py::test_next"],
        "two/2": ["test_calc.py::test_next"],
    }
    if sys.version_info < (3, 12):
        assert [bug["function"] for bug in records(tmp_path / "bugs.jsonl")] == ["two", "two", "one", "one"]


def test_a_red_suite_is_refused(tmp_path):
    root = kit.project(tmp_path, kit.CODE.replace("min(", "max("))
    with pytest.raises(InputError, match=r"must pass before .*test_high fails"):
        kit.make(root, tmp_path / "bugs.jsonl")


def test_a_flaky_suite_is_refused(tmp_path):
    (shared := tmp_path / "shared").mkdir()
    test = f"    def test_once(self):\n        open({str(shared / 'mark')!r}, 'x').close()\n"
    with pytest.raises(InputError, match=r"is flaky: \S*test_once"):
        kit.make(kit.project(tmp_path, tests=kit.TESTS + test), tmp_path / "bugs.jsonl", allow_path=[shared])


def test_a_command_without_coverage_is_refused(tmp_path):
    with pytest.raises(InputError, match="calls pytest or unittest itself"):
        kit.make(kit.project(tmp_path), tmp_path / "bugs.jsonl", test="true")


@pytest.mark.parametrize(
    ("name", "message"), [("bugs.txt", "ends in .jsonl"), ("mine.jsonl", "is not a file of")]
)
def test_another_file_is_never_overwritten(tmp_path, name, message):
    (tmp_path / name).write_text('{"mine": 1}')
    with pytest.raises(InputError, match=message):
        kit.make(tmp_path, tmp_path / name)


def test_a_tuning_reuses_what_it_tried_until_the_project_changes(tmp_path, empty_cache):
    (log := tmp_path / "log").mkdir()
    counting = f"open({str(log / 'runs')!r}, 'a').write('.')\n        self.assertEqual(clamp(9"
    root = kit.project(tmp_path, tests=kit.TESTS.replace("self.assertEqual(clamp(9", counting))

    def made(name, **settings):
        (log / "runs").write_text("")
        given = TuneSettings(test=kit.UNITTEST, limit=4, allow_path=[log], **settings)
        bugs, _ = with_bugs(str(root), tmp_path / name, given)
        return len((log / "runs").read_text()), records(Path(bugs))

    runs, bugs = made("first")
    fewer, same = made("second")
    assert same == bugs and fewer < runs == made("uncached", cache=False)[0]
    (root / "data.txt").write_text("A test might read this.")
    assert made("changed")[0] == runs


def test_a_tunings_dry_run_makes_no_bug_and_runs_no_test(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    root = kit.project(tmp_path, tests="raise SystemExit('The suite must not run.')")
    before = snapshot(tmp_path)
    done = invoke("tune", root, "--test", UNITTEST, "--model", "gpt-4o", "--limit", 50, "--dry-run", "--json")
    found = json.loads(done.stdout)
    assert found["splits"] == {"training": 10, "validation": 10, "test": 30} and found["usd"][0] > 0
    assert snapshot(tmp_path) == before


def test_a_fix_is_found_after_its_file_was_renamed_twice(tmp_path):
    root = kit.project(tmp_path)
    kit.commit(root, "Begin", kit.CODE.replace(kit.GUARD, ""))
    kit.commit(root, "Fix the mean of nothing", kit.CODE)
    (root / "calc").mkdir()
    for old, new in (("calc.py", "sums.py"), ("sums.py", "calc/__init__.py")):
        (root / old).rename(root / new)
        kit.commit(root, "Move")
    kit.make(root, tmp_path / "bugs.jsonl", limit=1)
    [bug] = records(tmp_path / "bugs.jsonl")
    assert (bug["origin"], bug["path"]) == ("commit", "calc/__init__.py")
