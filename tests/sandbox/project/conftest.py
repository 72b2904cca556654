import shlex
import sys
import textwrap

import pytest

PYTHON = shlex.quote(sys.executable)
UNITTEST = f"{PYTHON} -m unittest"
PYTEST = f"{PYTHON} -m pytest -q"
BUGGY = "def add(a, b):\n    return a - b\n"
FIXED = BUGGY.replace("-", "+")
TEST_ADD = """
    import unittest
    from calc import add

    class Add(unittest.TestCase):
        def test_add(self):
            self.assertEqual(add(1, 2), 3)
"""


def write(root, files):
    for path, text in files.items():
        (root / path).parent.mkdir(parents=True, exist_ok=True)
        (root / path).write_text(textwrap.dedent(text).lstrip("\n"))
    return root


def status(runner, baseline, text, path="calc.py"):
    return runner.check(baseline, {path: text.encode()}).status


@pytest.fixture(scope="package", autouse=True)
def no_pytest_plugins():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
        yield


@pytest.fixture
def project(tmp_path):
    return write(tmp_path / "my project", {"calc.py": BUGGY, "test_calc.py": TEST_ADD})
