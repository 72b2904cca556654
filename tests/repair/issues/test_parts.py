from dataclasses import replace
from pathlib import PurePosixPath
from types import SimpleNamespace

import pytest

from epic.core.calls import Sample
from epic.repair.issues import reading
from epic.repair.issues.patching import apply_edits
from epic.repair.issues.results import open_environment
from epic.repair.issues.search import IssueSearch
from epic.repair.issues.sources import read_plan
from epic.repair.issues.spans import Span
from epic.repair.issues.validators import validator_of
from epic.repair.issues.verifying import verify
from epic.repair.settings import IssueSettings, RepairSettings
from epic.runs.pool import ResourcePool
from epic.sandbox.project.protected import named_as_test
from epic.source.edits import EditFailed
from epic.source.locations import Location
from tests.repair.issues import kit
from tests.repair.kit import UNITTEST, block

TOTAL, COUNT = Location("shop.py", "total", 4, 5), Location("shop.py", "count", 8, 9)
LIMIT = "def limit(x: int) -> int:\n    return min(x, 10)\n"


@pytest.fixture(scope="module")
def opened(tmp_path_factory):
    root = kit.project(tmp_path_factory.mktemp("parts"))
    (root / "limits.py").write_text(LIMIT)
    issue = str(root.parent / "bug.md")
    settings = IssueSettings(issue=issue, test=f"MODE='a b' {UNITTEST}", validation=False)
    with (
        ResourcePool() as pool,
        open_environment(
            (plan := read_plan(str(root), settings, pool)).issues[0], None, validator_of(plan, pool)
        ) as environment,
    ):
        client = SimpleNamespace(tokens=0)
        yield IssueSearch(plan.issues[0], settings, plan.templates, client, environment)


@pytest.fixture
def search(opened):
    return replace(opened)


def test_a_script_is_confined_and_traced_and_gets_the_test_commands_variables(search, tmp_path):
    script = f"import os, shop\nprint(os.environ['MODE'], shop.count([]))\nopen('{tmp_path}/out', 'w')"
    run = search.environment.run_script(script, {})
    assert run.output.startswith('a b 0\nTraceback (most recent call last):\n  File "_reproduce.py", line 3')
    assert (run.status, run.files, run.called) == (1, ["rates.py", "shop.py"], [("shop.py", 8)])
    assert not (tmp_path / "out").exists()


def test_an_endless_script_is_stopped(search):
    run = search.environment._environment().runner.run_script("print('begun')\nwhile True: pass", {}, 0.05)
    assert (run.status, run.output) == (None, "begun")


def test_edits_are_placed_within_the_code_shown_or_read_as_a_new_function(search):
    base = {"shop.py": "import os\n" + kit.SHOP}
    files = apply_edits(search, base, [COUNT], kit.edit("return", "return 1 +"))
    assert files["shop.py"] == base["shop.py"].replace("return len", "return 1 + len")
    files = apply_edits(search, base, [TOTAL, COUNT], block("def count(prices):\n    return 7"))
    assert files["shop.py"] == base["shop.py"].replace("len(prices)", "7")
    with pytest.raises(EditFailed, match="does not parse"):
        apply_edits(search, {}, [TOTAL], kit.edit("tax(prices)", "tax("))


def test_in_a_long_function_a_started_reply_gives_one_statement():
    text = "def f(x):\n" + "    x += 1\n" * 20
    span = Span.within(Location("a.py", "f", 1, 21, [3, 2]), text, turn=1)
    filled = span.filled(Sample(span.start + "\n    x = g(\n        x)\n    x += 1\n    x", truncated=True))
    assert filled == text.replace("x += 1", "x = g(\n        x)", 1)


def test_a_comment_is_no_statement():
    text = "def f(x):\n" + "    x += 1\n" * 20
    span = Span.within(Location("a.py", "f", 1, 21, [2]), text, turn=0)
    filled = span.filled(Sample(span.start + "\n    # Twice.\n    x *= 2\n    x += 1"))
    assert filled == text.replace("x += 1", "# Twice.\n    x *= 2", 1)


@pytest.mark.parametrize(
    ("reply", "agreed"),
    [
        ("Answer Yes or No: No.", False),
        ("If it printed 3, yes it would.", False),
        ("It prints 3. Yes.", True),
    ],
)
def test_a_verdict_opens_a_sentence(reply, agreed):
    assert reading.agrees(reply) == agreed


@pytest.mark.slow
def test_crosshair_shows_an_input_or_says_that_it_found_none(search):
    pytest.importorskip("crosshair")
    for code in ("min(x, 11)", "11 if x > 11 else x"):
        search.propose({"limits.py": LIMIT.replace("min(x, 10)", code)}, "")
    verify(search)
    original, rival = search.evidence
    assert "patch 1 returns 11; the original returns 10" in original["text"]
    assert rival["title"] == "patch 1 and patch 2, limit: none found in 10 seconds, which is no proof"


def test_short_answers_are_read():
    assert reading.steps("Plan:\n**Step 1:** A\n   1. detail\n\n2) B\n3. C", 2) == ["A\n   1. detail", "B"]
    assert reading.steps("1. A\n   2. B", 3) == ["A", "B"]
    assert reading.numbers("3, then 1. Not v2, 3 or 99", range(1, 5)) == [3, 1]
    assert [reading.conclusion(text, "choice", 3) for text in ("Choice 1 is bad.", "2", "choice is 4")] == [
        *(None, 2, None)
    ]
    assert [reading.agrees(text) for text in ("**Yes**, no error", "No. Yes", "Perhaps")] == [
        True,
        False,
        False,
    ]


def test_only_a_module_that_could_replace_the_test_tool_is_protected():
    paths = ("unittest.py", "src/pytest.py", "src/_pytest/unittest.py")
    assert [named_as_test(PurePosixPath(path)) for path in paths] == [True, True, False]


def test_other_strategies_settings_are_no_part_of_a_run():
    assert not {"issue", "votes", "depth"} & RepairSettings().model_dump().keys()
    paper = IssueSettings.parse({"issue": "bug.md", "strategy": "tot", "preset": "paper", "validation": True})
    assert IssueSettings.parse(paper.model_dump()) == paper and not paper.edits
