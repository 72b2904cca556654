import pytest

from epic.bugs.faults import InjectedFault
from epic.core.suites import Baseline, Failure
from epic.experiments.benchmarks.locating import judge, ochiai, tops

RUNS = {"a": {2, 4}, "b": {6}, "c": {2, 4, 6}}
BASELINE = Baseline(
    ("b",),
    (Failure("a", "Error"), Failure("c", "Error")),
    coverage={test: {"m.py": frozenset(lines)} for test, lines in RUNS.items()},
)


@pytest.fixture
def root(tmp_path):
    (tmp_path / "m.py").write_text("".join(f"def {name}():\n    return 1\n" for name in "fghi"))
    return tmp_path


def test_the_rival_is_ochiais_formula(root):
    assert ochiai(root, BASELINE) == {("m.py", "f", 1): 1, ("m.py", "g", 3): 1, ("m.py", "h", 5): 0.5}


def test_ties_unranked_functions_and_broken_suites_count_against_both(root):
    cases = [(2, BASELINE), (4, BASELINE), (8, BASELINE), (2, None)]
    rows = [
        judge(root, InjectedFault("m.py", line, "constant", "", ""), baseline) for line, baseline in cases
    ]
    assert [row["epic"] for row in rows] == [row["ochiai"] for row in rows] == [2, 2, None, None]
    assert tops(rows)["epic"] == {"top_1": 0, "top_3": 2, "top_5": 2}
