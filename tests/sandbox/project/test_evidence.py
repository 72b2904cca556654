import pytest

from epic.sandbox.project.runner import ProjectRunner
from tests.sandbox.project.conftest import PYTEST, UNITTEST, write

BOX = """
    class Box:
        def __repr__(self):
            return self.label()

        def label(self):
            return "box"
"""
CASES = {
    PYTEST: """
        import pytest
        from box import Box

        @pytest.mark.parametrize("sizes", [[1, 2]])
        def test_equal(sizes):
            assert Box() == sizes

        def test_repr():
            assert repr(Box()) == "box"
    """,
    UNITTEST: """
        import unittest
        from box import Box

        class Boxes(unittest.TestCase):
            def test_equal(self):
                with self.subTest(sizes=[1, 2]):
                    self.assertEqual(Box(), [1, 2])

            def test_repr(self):
                self.assertEqual(repr(Box()), "box")
    """,
}


@pytest.mark.slow
@pytest.mark.parametrize("command", CASES, ids=["pytest", "unittest"])
def test_a_failure_has_its_parameters_and_its_message_adds_no_coverage(tmp_path, command):
    with ProjectRunner(write(tmp_path, {"box.py": BOX, "test_box.py": CASES[command]}), command) as runner:
        baseline = runner.baseline()
    [failure], [passing] = baseline.failures, baseline.passing
    assert failure.parameters == "sizes = [1, 2]" and "box" in failure.message
    assert not {3, 6} & baseline.coverage[failure.test].get("box.py", set())
    assert {3, 6} <= baseline.coverage[passing]["box.py"]
