import json
import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest

from epic.core.errors import InputError
from epic.datasets.bugs.catalog import load_bugs
from epic.repair.plan import RepairPlan, read_plan
from epic.repair.settings import RepairSettings
from epic.runs.pool import ResourcePool
from epic.store.run import RunStore
from tests.bugs.kit import CODE, GUARD
from tests.endpoint import serve
from tests.repair.kit import asked, in_turn, invoke, repair

pytestmark = pytest.mark.slow

MEAN = "    return sum(numbers) / len(numbers)\n"


@pytest.fixture(scope="module")
def bench(made):
    with (
        ResourcePool() as pool,
        read_plan(str(made), RepairSettings(strategy="cigar"), pool).validator(pool) as bench,
    ):
        yield bench


@pytest.fixture
def copy(made, tmp_path):
    return shutil.copytree(made.parent, tmp_path / "copy") / made.name


def test_a_case_comes_from_the_record(bench):
    case = bench.case("mean/1")
    assert case.sources == {"calc.py": CODE.replace(GUARD, "").encode()}
    assert (case.failing, case.failure.message) == (1, "ZeroDivisionError: division by zero")
    assert [(site.name, site.first, site.last) for site in case.sites[::2]] == [
        ("mean", 9, 8),
        ("mean", 7, 9),
    ]


@pytest.mark.parametrize(
    ("body", "status", "fixed"),
    [
        (GUARD + MEAN, "plausible", 1),
        ("    return sum(numbers) / (len(numbers) or 1)\n", "plausible", 1),
        (MEAN, "failing", 0),
        ("    return 0\n", "regression", 1),
        ("    while True:\n        pass\n", "timeout", 0),
        ("    import itertools\n    return sum(itertools.count())\n", "timeout", 0),
        ("    import itertools\n    return list(itertools.repeat(0))\n", "timeout", 0),
        ("    import os\n    os._exit(0)\n", "fewer tests", 0),
        ("    return 0\nraise ValueError\n", "broken", 0),
    ],
)
def test_a_verdict_counts_the_bugs_own_tests(bench, body, status, fixed):
    verdict = bench.check("mean/1", {"calc.py": CODE.replace(GUARD + MEAN, body).encode()})
    assert (verdict.status, verdict.fixed) == (status, fixed)


def test_threads_get_the_same_verdicts(bench):
    code = CODE.replace(GUARD + MEAN, "    import random\n    return random.random()\n").encode()
    with ThreadPoolExecutor(4) as pool:
        verdicts = set(pool.map(lambda _: bench.check("mean/1", {"calc.py": code}), range(4)))
    assert [verdict.status for verdict in verdicts] == ["failing"]


def test_a_repair_is_correct_and_replays_without_the_project(copy, tmp_path):
    fix = f"def mean(numbers):\n{GUARD}{MEAN}"
    with serve(in_turn([fix])) as server:
        summary = repair(copy, tmp_path / "run", server, task=["mean/1"], location="hidden", patches=1)
    assert (summary["solved"], summary["correct"]) == (1, 1)
    assert "if not numbers" not in asked(server.requests[0])
    bug = load_bugs(str(copy)).bugs[0]
    shutil.rmtree(copy.parent)
    assert json.loads(invoke("replay", tmp_path / "run", "--json").stdout)["correct"] == 1
    with RunStore.open(tmp_path / "run") as store:
        plan = RepairPlan.recorded(store)
        assert "def clamp" not in json.dumps(store.get("bug", "mean/1"))
    assert [(s.fix, s.bug.program, s.bug.failure) for s in plan.bugs] == [
        (bug.fix, bug.bug.program, bug.bug.failure)
    ]
    with pytest.raises(InputError, match="is not at"), plan.validator(ResourcePool()):
        pass


def test_bugs_survive_unrelated_edits_but_not_a_move(copy):
    root = copy.with_name("project")
    (root / "README.md").write_text("No test reads this.")
    assert len(load_bugs(str(copy)).bugs) == 4
    before = load_bugs(str(copy)).bugs
    (root / "calc.py").write_text(f"import os\n\n{CODE}")
    assert [s.bug.program for s in load_bugs(str(copy)).bugs] == [
        f"import os\n\n{s.bug.program}" for s in before
    ]
    (root / "calc.py").write_text(CODE.replace(GUARD, ""))
    assert 0 < len(left := load_bugs(str(copy)).bugs) < 4 and "mean/1" not in [s.bug.id for s in left]
    (root / "calc.py").write_text("")
    with pytest.raises(InputError, match="has changed under 4 of the 4 bugs"):
        load_bugs(str(copy))
    root.rename(copy.with_name("elsewhere"))
    with pytest.raises(InputError, match='If it has moved, correct "project"'):
        load_bugs(str(copy))


@pytest.mark.parametrize(
    ("line", "change", "message"),
    [
        (0, {"version": 2}, "has version 2"),
        (0, {"files": {"../calc.py": "0"}}, "paths within the project"),
        (1, {"path": "other.py"}, 'line 2: "path" must be'),
        (1, {"edit": {"line": 1, "fix": ["x"], "buggy": []}}, "does not fit"),
        (1, {"failing": []}, "one test or more"),
        (1, {"failure": None}, '"failure" must be'),
        (2, {"id": "mean/1"}, "two bugs"),
    ],
)
def test_a_damaged_file_is_refused(copy, line, change, message):
    records = list(map(json.loads, copy.read_text().splitlines()))
    records[line] |= change
    copy.write_text("\n".join(map(json.dumps, records)))
    with pytest.raises(InputError, match=message):
        load_bugs(str(copy))


def test_a_command_without_the_bugs_tests_is_refused(made):
    command = json.loads(made.read_text().splitlines()[0])["test"] + " -k push"
    with (
        pytest.raises(InputError, match="mean/1 needs the test"),
        ResourcePool() as pool,
    ):
        read_plan(str(made), RepairSettings(test=command), pool)


@pytest.mark.parametrize("wanted", [False, True])
def test_a_commits_message_is_shown_only_on_request(made, tmp_path, wanted):
    with serve(lambda body: "I see no bug.") as server:
        repair(made, tmp_path / "run", server, limit=1, commit_messages=wanted)
    assert ("Fix the mean of nothing" in asked(server.requests[0])) == wanted
