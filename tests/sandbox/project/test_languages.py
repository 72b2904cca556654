import shutil
from pathlib import Path

import pytest

from epic.core.suites import Baseline, Failure, Frame
from epic.sandbox.project.protected import is_protected
from epic.sandbox.project.runner import ProjectRunner
from tests.sandbox.project.conftest import status, write

pytestmark = pytest.mark.slow

JUNIT = Path("/usr/share/java/junit4.jar")
CALC = "package demo;\npublic class Calc {\n    static int add(int a, int b) { return a - b; }\n}\n"
CALC_TEST = """
    package demo;
    public class CalcTest {
        @org.junit.Test public void adds() {
            org.junit.Assert.assertEquals(3, Calc.add(1, 2));
        }
    }
"""


@pytest.mark.skipif(not (JUNIT.exists() and shutil.which("javac")), reason="needs javac and Debian's junit4")
def test_java_by_exit_status(tmp_path):
    write(tmp_path, {"src/demo/Calc.java": CALC, "test/demo/CalcTest.java": CALC_TEST})
    quick = "-XX:TieredStopAtLevel=1"
    command = (
        f"javac -J{quick} -proc:none -cp {JUNIT} -d out src/demo/*.java test/demo/*.java"
        f" && java {quick} -cp out:{JUNIT} org.junit.runner.JUnitCore demo.CalcTest"
    )
    with ProjectRunner(tmp_path, command) as runner:
        baseline = runner.baseline()
        (failure,) = baseline.failures
        assert "expected:<3> but was:<-1>" in failure.message
        assert failure.frames == (Frame("test/demo/CalcTest.java", 4),)
        assert failure.assertion == "org.junit.Assert.assertEquals(3, Calc.add(1, 2));"
        assert baseline.coverage is None
        bodies = ("return a +;", "System.exit(0); return 0;", "return a + b;")
        texts = (CALC.replace("return a - b;", body) for body in bodies)
        verdicts = [status(runner, baseline, text, "src/demo/Calc.java") for text in texts]
    assert verdicts == ["broken", "fewer tests", "plausible"]


@pytest.mark.parametrize("report", ['"$EPIC_JUNIT"', "report.xml"])
def test_junit_xml(tmp_path, report):
    script = f"""
        . ./calc.sh
        try() {{
            [ "$(add $1 $2)" = $3 ] && inside= || inside="<failure type='Wrong' message='not $3'/>"
            [ "$(add $1 $2)" = skip ] && inside="<skipped/>"
            echo "<testcase classname='Add' name='$3'>$inside</testcase>"
        }}
        echo "<testsuite>$(try 1 2 3)$(try 5 0 5)</testsuite>" > {report}
    """
    stale = "<testsuite><testcase name='old'><failure/></testcase></testsuite>"
    write(tmp_path, {"check.sh": script, "calc.sh": "add() { echo $1; }", "old.xml": stale})
    with ProjectRunner(tmp_path, "sh check.sh") as runner:
        baseline = runner.baseline()
        assert baseline == Baseline(("Add.5",), (Failure("Add.3", "Wrong: not 3"),))
        expected = {
            "add() { echo $(($1 + $2)); }": "plausible",
            "add() { echo 3; }": "regression",
            "add() { echo 0; }": "failing",
            "add() { echo skip; }": "fewer tests",
            "exit 0": "fewer tests",
            "add() {": "broken",
        }
        assert {text: status(runner, baseline, text, "calc.sh") for text in expected} == expected


def test_protected_paths():
    tests = (
        "checks/sums.py::check_one",
        "pkg/calc.py::pkg.calc.add",
        "verify.Sums.test_a",
        "demo.Checks.adds",
    )
    baseline = Baseline(tests, ())
    protected = [
        *(
            "tests/data.json",
            "pkg/test_a.py",
            "a_test.go",
            "src/a.spec.ts",
            "src/CalcTest.java",
            "conftest.py",
        ),
        *("pyproject.toml", "pom.xml", "Makefile", "sitecustomize.py", "../a.py", "/a.py", "a/../../b.py"),
        *("checks/sums.py", "verify.py", "src/demo/Checks.java", "python_testcases/node.py"),
    ]
    free = [
        "pkg/calc.py",
        "pkg/testing.py",
        "contest.py",
        "latest/a.py",
        "src/demo/Calc.java",
        "java/SPLIT.java",
    ]
    assert [path for path in protected + free if is_protected(path, baseline)] == protected
