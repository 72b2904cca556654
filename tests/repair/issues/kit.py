"""A project with a reported bug that its tests miss, and a scripted model for each prompt."""

import json

from tests.repair.kit import UNITTEST, asked, block, repair

SHOP = """\
from rates import tax


def total(prices):
    return sum(prices[1:]) + tax(prices)


def count(prices):
    return len(prices)
"""
RATES = "def tax(prices):\n    return 0\n"
TESTS = """\
import unittest

import shop


class Tests(unittest.TestCase):
    def test_empty(self):
        self.assertEqual(shop.total([]), 0)

    def test_count(self):
        self.assertEqual(shop.count([1]), 1)
"""
REPORT = "total forgets the first price\n\n`total([1, 2])` gives 2, with no tax, and should give 3."
SCRIPT = "from shop import total\nprint(total([1, 2]))\nassert total([1, 2]) == 3"
_MARKS = {
    "Sum up the report": "behaviour",
    "Write a short Python script": "script",
    "show the wrong behaviour?": "reproduced",
    "ask for up to 5 searches": "search",
    "must change to fix": "choose",
    "numbered list": "plan",
    ">>>>>>> REPLACE": "edit",
    "show the expected behaviour?": "fixed",
    "The best choice is": "vote",
    "The score is": "score",
    "unified diff": "diff",
}


def project(folder):
    root = folder / "project"
    root.mkdir()
    for name, text in {"shop.py": SHOP, "rates.py": RATES, "test_shop.py": TESTS}.items():
        (root / name).write_text(text)
    (folder / "bug.md").write_text(REPORT)
    return root


def edit(old, new, path="shop.py"):
    return f"{path}\n<<<<<<< SEARCH\n{old}\n=======\n{new}\n>>>>>>> REPLACE\n"


FIX = edit("sum(prices[1:])", "sum(prices)")
WRONG = edit("sum(prices[1:])", "sum(prices[2:])")
REGRESSING = edit("sum(prices[1:])", "3")


def kind(body):
    return next(name for mark, name in _MARKS.items() if mark in asked(body)[-400:])


def prompts(server, name):
    return [asked(body) for body in server.requests if kind(body) == name]


def model(**own):
    """Each kind of prompt has its samples in turn, and then the last one for ever."""
    usual = {
        "behaviour": "Expected: 3\nWrong: 2",
        "script": block(SCRIPT),
        "reproduced": "Yes.",
        "search": "function: totl",
        "choose": "1",
        "plan": "1. Change total.",
        "edit": FIX,
        "fixed": "Yes.",
        "vote": "The best choice is 2",
        "score": "The score is 5",
    }
    left = {name: [texts] if isinstance(texts, str) else list(texts) for name, texts in (usual | own).items()}

    def answer(body):
        texts = left[kind(body)]
        return [texts.pop(0) if len(texts) > 1 else texts[0] for _ in range(body.get("n", 1))]

    return answer


def run(folder, server, **settings):
    """The summary and the result."""
    root = folder / "project" if (folder / "project").exists() else project(folder)
    summary = repair(
        root, folder / "run", server, **{"issue": folder / "bug.md", "test": UNITTEST, **settings}
    )
    return summary, rows(folder / "run")[0]


def rows(run, name="tasks.jsonl"):
    return [json.loads(line) for line in (run / name).read_text().splitlines()]


def titles(result, stage):
    return [entry["title"] for entry in result["evidence"] if entry["stage"] == stage]
