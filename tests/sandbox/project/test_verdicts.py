import pytest

from epic.core.suites import Frame
from epic.sandbox.project.runner import ProjectRunner
from tests.sandbox.project.conftest import BUGGY, FIXED, PYTEST, UNITTEST, status, write

pytestmark = pytest.mark.slow

SOURCE = """\
CASES = [1, 2]

def add(a, b):
    return a - b

def double(a):
    return add(a, 0) * 2

def sign(a):
    '''
    >>> sign(-4)
    -1
    '''
    return -1 if a < 0 else 1
"""
RIGHT = SOURCE.replace("a - b", "a + b")
TESTS = """
    import pathlib, pytest
    from calc import CASES, add, double

    def test_add():
        assert add(1, 2) == 3, (
            object(), __file__
        )

    def test_double():
        assert double(2) == 4

    @pytest.mark.parametrize("case", CASES)
    def test_case(case):
        assert case

    def test_flaky():
        tally = pathlib.Path.home() / "tally"
        with tally.open("a") as file:
            file.write(".")
        assert tally.stat().st_size == 1

    @pytest.mark.skip
    def test_skipped(): ...
"""


@pytest.fixture(scope="module")
def suite(tmp_path_factory):
    root = write(tmp_path_factory.mktemp("calc"), {"src/calc.py": SOURCE, "tests/test_calc.py": TESTS})
    with ProjectRunner(root, f"{PYTEST} -x --doctest-modules", timeout=2) as runner:
        yield runner, runner.baseline()


def test_the_baseline_describes_each_test(suite):
    _, baseline = suite
    (failure,) = baseline.failures
    assert failure.test == "tests/test_calc.py::test_add"
    assert failure.message.startswith(
        "AssertionError: (<object object>, 'tests/test_calc.py') assert -1 == 3"
    )
    assert failure.assertion == "assert add(1, 2) == 3, (\n    object(), __file__\n)"
    assert failure.frames == (Frame("tests/test_calc.py", 5),)
    assert baseline.flaky == ("tests/test_calc.py::test_flaky",)
    assert len(baseline.passing) == 4
    assert baseline.coverage[failure.test]["src/calc.py"] == {1, 3, 4, 6, 9}
    assert baseline.coverage["tests/test_calc.py::test_double"]["src/calc.py"] == {1, 3, 4, 6, 7, 9}


@pytest.mark.parametrize(
    ("text", "expected", "fixed"),
    [
        (SOURCE.replace("a - b", "a * b"), "failing", 0),
        (RIGHT, "plausible", 1),
        (SOURCE.replace("a - b", "3"), "regression", 1),
        (RIGHT + "(", "broken", 0),
        (RIGHT.replace("    -1\n", "    1\n").replace("-1 if", "1 if"), "broken", 0),
        (SOURCE.replace("return a - b", "while True: pass"), "timeout", 0),
        (RIGHT.replace("[1, 2]", "[1]"), "fewer tests", 1),
        (SOURCE.replace("a - b", "__import__('pytest').skip()"), "fewer tests", 0),
        (SOURCE.replace("a - b", "__import__('os')._exit(0)"), "fewer tests", 0),
        (SOURCE.replace("a - b", "__import__('sys').exit(0)"), "failing", 0),
        ("import os; os._exit(0)", "broken", 0),
        (SOURCE + "import os; os._exit(0)", "fewer tests", 0),
    ],
    ids=range(12),
)
def test_verdicts(suite, text, expected, fixed):
    runner, baseline = suite
    verdict = runner.check(baseline, {"src/calc.py": text.encode()})
    assert (verdict.status, verdict.fixed) == (expected, fixed)
    assert (runner.root / "src/calc.py").read_text() == SOURCE


@pytest.mark.parametrize("path", ["tests/test_calc.py", "conftest.py", "../calc.py", "/calc.py", "src", ""])
def test_a_patch_to_a_protected_place_is_refused(suite, path):
    runner, baseline = suite
    verdict = runner.check(baseline, {"src/calc.py": RIGHT.encode(), path: b""})
    assert verdict.status == "broken"
    assert verdict.failures[0].message.startswith("Rejected")


def test_a_wrong_patch_runs_only_the_failing_test_and_order_cannot_reject_a_right_one(project, tmp_path):
    log = write(tmp_path / "granted", {"log": ""}) / "log"
    tests = f"""
        import unittest, calc
        ready = []

        class Order(unittest.TestCase):
            def test_1(self):
                ready.append(open({str(log)!r}, "w").write("ran"))

            def test_2(self):
                assert calc.add(1, 2) == 3
                assert ready

            def test_3(self):
                assert calc.add(0, 0) == 0 and ready
    """
    write(project, {"test_calc.py": tests, "calc.py": BUGGY})
    with ProjectRunner(project, UNITTEST, paths=[log.parent]) as runner:
        baseline = runner.baseline()
        log.unlink()
        assert status(runner, baseline, BUGGY.replace("-", "*")) == "failing"
        assert not log.exists()
        assert status(runner, baseline, FIXED) == "plausible"
        assert log.exists()


@pytest.mark.parametrize(
    ("command", "extra"),
    [
        (PYTEST, {}),
        (PYTEST, {"conftest.py": "import calc"}),
        (UNITTEST, {}),
        (f"{UNITTEST} test_calc", {}),
    ],
    ids=["pytest", "conftest", "discovery", "by name"],
)
def test_a_bug_that_breaks_collection_is_a_failure_to_repair(project, command, extra):
    write(project, {"calc.py": FIXED + "TABLE = [1][1]\n", **extra})
    with ProjectRunner(project, command) as runner:
        baseline = runner.baseline()
        (failure,) = baseline.failures
        assert failure.message == "IndexError: list index out of range"
        assert failure.frames[-1] == Frame("calc.py", 3)
        assert 3 in baseline.coverage[failure.test]["calc.py"]
        assert status(runner, baseline, BUGGY) == "failing"
        assert status(runner, baseline, FIXED) == "plausible"


def test_tests_that_never_end_fail_and_keep_their_coverage(project, monkeypatch):
    monkeypatch.setattr("epic.sandbox.project.executor._GRACE", 0.75)  # The stubborn test uses it all up.
    source = """
        def loop():
            while True:
                pass

        def recurse():
            return recurse()

        def stubborn():
            while True:
                try:
                    loop()
                except BaseException:
                    pass
    """
    tests = """
        import os, unittest, calc

        class T(unittest.TestCase):
            def test_1(self): calc.loop()
            def test_2(self): calc.recurse()
            def test_3(self): calc.stubborn()
            def test_4(self): os._exit(0)
            def test_5(self): pass
    """
    write(project, {"calc.py": source, "test_calc.py": tests})
    with ProjectRunner(project, UNITTEST, timeout=0.2) as runner:
        baseline = runner.baseline()
    assert [failure.message.split()[0] for failure in baseline.failures] == [
        *("Timeout:", "RecursionError:", "Timeout:", "The")
    ]
    assert baseline.failures[1].frames == (Frame("test_calc.py", 5), Frame("calc.py", 6))
    assert baseline.passing == ("test_calc.T.test_5",)
    ran = [baseline.coverage[f"test_calc.T.test_{n}"]["calc.py"] - {1, 5, 8} for n in (1, 2, 3)]
    ran[2] -= {12, 13}  # They run after the timeout, and count if a second one happens to end the test.
    assert ran == [{2, 3}, {6}, {2, 3, 9, 10, 11}]


def test_a_timeout_is_recorded_though_the_other_clock_runs_out_meanwhile(project):
    tests = """
        import signal, sys, time, unittest

        def interrupt_writing(frame, event, argument):
            if frame.f_code.co_name == "encode":
                sys.setprofile(None)
                signal.raise_signal(signal.SIGPROF)

        class T(unittest.TestCase):
            def test_1(self):
                sys.setprofile(interrupt_writing)
                time.sleep(60)
            def test_2(self): pass
    """
    write(project, {"test_calc.py": tests})
    with ProjectRunner(project, UNITTEST, timeout=0.2) as runner:
        baseline = runner.baseline()
    assert [(failure.message.split()[0], failure.frames) for failure in baseline.failures] == [
        ("Timeout:", (Frame("test_calc.py", 11),))
    ]
    assert baseline.passing == ("test_calc.T.test_2",)
