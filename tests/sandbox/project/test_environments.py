import os
import subprocess
import sys
import venv
from pathlib import Path

import pytest

from epic.core.errors import InputError
from epic.sandbox.project.runner import ProjectRunner
from tests.sandbox.project.conftest import BUGGY, FIXED, PYTEST, PYTHON, UNITTEST, status, write

pytestmark = pytest.mark.slow

FINDER = """
    import importlib.util, sys

    class Finder:
        @classmethod
        def find_spec(cls, name, path=None, target=None):
            return importlib.util.spec_from_file_location(name, {!r}) if name == "calc" else None

    sys.meta_path.append(Finder)
"""


def own_environment(project):
    """Its folder of packages, after moving the source to where only an install can find it."""
    venv.create(project / ".venv", symlinks=True)
    write(project, {"lib/calc.py": BUGGY})
    (project / "calc.py").unlink()
    return next(project.glob(".venv/lib/*/site-packages"))


def contents(root):
    return {path: path.read_bytes() for path in root.rglob("*") if path.is_file() and not path.is_symlink()}


@pytest.mark.parametrize("style", ["pth", "finder", "link"])
def test_an_editable_install_leads_to_the_copy(project, style):
    packages = own_environment(project)
    if style == "pth":
        write(packages, {"calc.pth": str(project / "lib")})
    elif style == "finder":
        finder = FINDER.format(str(project / "lib/calc.py"))
        write(packages, {"calc.pth": "import calc_finder", "calc_finder.py": finder})
    else:
        (packages / "calc.py").symlink_to(project / "lib/calc.py")
    before = contents(project)
    with ProjectRunner(project, "python -m unittest") as runner:
        baseline = runner.baseline()
        assert runner.files == ("lib/calc.py", "test_calc.py")
        assert baseline.coverage["test_calc.Add.test_add"]["lib/calc.py"] == {1, 2}
        assert status(runner, baseline, FIXED, "lib/calc.py") == "plausible"
    assert contents(project) == before
    assert not runner.root.exists()


def test_an_installed_release_that_hides_the_source_is_reported(project):
    write(own_environment(project), {"calc.py": BUGGY})
    with (
        ProjectRunner(project, "python -m unittest") as runner,
        pytest.raises(InputError, match="import calc from"),
    ):
        runner.baseline()
    with ProjectRunner(project, "cd . && PYTHONPATH=lib .venv/bin/python -m unittest") as runner:
        assert status(runner, runner.baseline(), FIXED, "lib/calc.py") == "plausible"


def test_bare_pytest_falls_back_to_the_one_beside_this_interpreter(project, monkeypatch, tmp_path):
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/env").symlink_to("/usr/bin/env")
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))
    write(project, {"calc.py": FIXED})
    with ProjectRunner(project, "pytest") as runner:
        baseline = runner.baseline(coverage=False)
    assert (baseline.passing, baseline.failures) == (("test_calc.py::Add::test_add",), ())


@pytest.mark.parametrize("version", ["3.8", "3.13"])
def test_another_python_needs_nothing_installed(project, version):
    folders = [*Path.home().glob(f".pyenv/versions/{version}.*/bin"), Path("/usr/bin")]
    python = next((path for folder in folders if (path := folder / f"python{version}").exists()), None)
    if python is None:
        pytest.skip(f"needs Python {version}")
    tests = """
        import subprocess, sys, unittest

        class T(unittest.TestCase):
            def test_in_a_subprocess(self):
                assert not subprocess.call([sys.executable, "-c", "import calc; assert calc.add(1, 2) == 3"])
    """
    write(project, {"test_more.py": tests})
    with ProjectRunner(project, f"{python} -m unittest") as runner:
        baseline = runner.baseline()
        assert [files["calc.py"] for files in baseline.coverage.values()] == [{1, 2}, {1, 2}]
        assert status(runner, baseline, FIXED) == "plausible"


def test_bytecode_never_hides_a_patch_of_equal_size(project):
    subprocess.run([sys.executable, "-m", "compileall", "-q", project], check=True)
    # From the future, so that every patch gets the same time.
    os.utime(project / "test_calc.py", (2**32 - 99, 2**32 - 99))
    with ProjectRunner(project, UNITTEST) as runner:
        baseline = runner.baseline(coverage=False)
        verdicts = [runner.check(baseline, {"calc.py": BUGGY.replace("-", sign).encode()}) for sign in "*%+"]
        verdicts.append(runner.check(baseline, {}))
    messages = [failure.message for verdict in verdicts for failure in verdict.failures]
    assert messages == [f"AssertionError: {value} != 3" for value in (2, 1, -1)]


@pytest.mark.parametrize(
    ("command", "files", "complaint"),
    [
        ("", {}, "is empty"),
        ("pytest 'a", {}, "quotes"),
        ("no-such-program", {}, "(?s)cannot start.*not found"),
        (f"{PYTHON} -m no_such_module", {}, "cannot start"),
        (f"{PYTEST} --no-such-option", {}, "(?s)cannot start.*no-such-option"),
        (UNITTEST, {"test_calc.py": "import absent_package"}, "no module named 'absent_package'"),
        (PYTEST, {"test_calc.py": ""}, "collects no tests"),
        (UNITTEST, {"test_calc.py": ""}, "collects no tests"),
        ("sleep 100", {}, "hangs"),
        (f"true && {UNITTEST}", {"calc.py": "while True: pass"}, "hangs"),
    ],
    ids=range(10),
)
def test_a_suite_that_cannot_judge_is_reported(project, command, files, complaint):
    write(project, files)
    with pytest.raises(InputError, match=complaint), ProjectRunner(project, command, timeout=1) as runner:
        runner.baseline()
