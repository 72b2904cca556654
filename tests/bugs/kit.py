"""A small healthy project, with a history."""

import subprocess

from epic.bugs.making import make_bugs
from epic.repair.settings import ProjectSettings
from tests.repair.kit import UNITTEST

CODE = """\
def clamp(x, low, high):
    if x < low:
        return low
    return min(x, high)


def mean(numbers):
    \"\"\"The average, or 0 of nothing.\"\"\"
    if not numbers:
        return 0
    return sum(numbers) / len(numbers)


class Stack:
    def __init__(self):
        self.items = []

    def push(self, item):
        self.items.append(item)


def untested(x):
    return x + 1
"""
GUARD = "    if not numbers:\n        return 0\n"
TESTS = """\
import unittest

from calc import Stack, clamp, mean


class Tests(unittest.TestCase):
    def test_high(self):
        self.assertEqual(clamp(9, 1, 5), 5)

    def test_low(self):
        self.assertEqual(clamp(0, 1, 5), 1)

    def test_mean(self):
        self.assertEqual(mean([1, 2]), 1.5)

    def test_mean_of_nothing(self):
        self.assertEqual(mean([]), 0)

    def test_push(self):
        stack = Stack()
        stack.push(3)
        self.assertEqual(stack.items, [3])
"""


def project(folder, code=CODE, tests=TESTS):
    root = folder / "project"
    root.mkdir(parents=True)
    (root / "calc.py").write_text(code)
    (root / "test_calc.py").write_text(tests)
    return root


def commit(root, message, code=None):
    if code:
        (root / "calc.py").write_text(code)
    git = ["git", "-c", "user.name=A", "-c", "user.email=a@example.com", "-c", "commit.gpgsign=false"]
    for arguments in (["init", "-q"], ["add", "."], ["commit", "-qm", message]):
        subprocess.run([*git, *arguments], cwd=root, check=True, capture_output=True)


def make(root, out, limit=4, seed=0, note=len, **options):
    settings = ProjectSettings.parse({"test": UNITTEST, **options})
    return make_bugs(root, out, settings, limit=limit, seed=seed, note=note)
