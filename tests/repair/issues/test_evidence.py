"""No patch is labelled better than its evidence, however willing the model is to say yes."""

import sys

import pytest

from tests.endpoint import serve
from tests.repair.issues import kit
from tests.repair.issues.kit import SCRIPT, SHOP, WRONG, edit, model, prompts, titles
from tests.repair.kit import block

pytestmark = pytest.mark.slow


@pytest.fixture
def root(tmp_path):
    return kit.project(tmp_path)


def result_of(root, answer, script=None, **settings):
    if script:
        (path := root.parent / "mine.py").write_text(script)
        settings["script"] = path
    with serve(answer) as server:
        return kit.run(root.parent, server, candidates=1, **settings)[1]


def test_a_patch_that_ends_the_script_early_is_unvalidated(root):
    leaving = edit("    return sum(prices[1:]) + tax(prices)", "    return exit() if prices else 0")
    assert result_of(root, model(edit=leaving), SCRIPT)["status"] == "unvalidated"


def test_changing_a_doctest_is_a_regression(root):
    (root / "shop.py").write_text(
        SHOP.replace("total(prices):\n", 'total(prices):\n    """\n    >>> total([0, 5])\n    5\n    """\n')
    )
    cheat = edit("    5\n", "    3\n") + edit("sum(prices[1:])", "(3 if prices else 0)")
    test = f"{sys.executable} -m pytest -q --doctest-modules"
    assert result_of(root, model(edit=cheat), SCRIPT, test=test)["status"] == "regression"


def test_a_script_that_is_slow_only_when_traced_validates_nothing(root):
    script = "import shop, sys\nwhile sys.getprofile() or sys.gettrace(): shop.count(())\n"
    assert result_of(root, model(edit=WRONG), script, test_timeout=1)["status"] == "failing"


def test_another_of_the_reports_wrong_exceptions_is_no_fix(root):
    (root.parent / "bug.md").write_text("total raises IndexError, and sometimes KeyError. It should give 3.")
    (root / "shop.py").write_text(SHOP.replace("sum(prices[1:])", "(prices[5] if prices else 0)"))
    answer = model(behaviour="Expected: 3\nWrong: IndexError or KeyError", edit=edit("prices[5]", "{}[5]"))
    assert result_of(root, answer)["status"] == "failing"


def test_a_script_that_only_imports_the_project_reproduces_nothing(root):
    answer = model(script=[block("from shop import total\nassert 2 == 3"), block(SCRIPT)])
    result = result_of(root, answer, judge="status")
    assert "calls none of the project's functions" in titles(result, "reproduction")[1]
    assert result["status"] == "validated"


def test_a_script_within_the_project_is_no_suspect(root):
    (root / "repro.py").write_text(
        "import shop\n\ndef main():\n    assert shop.total([1, 2]) == 3  # first price\n\nmain()\n"
    )
    with serve(model()) as server:
        kit.run(root.parent, server, script=root / "repro.py", candidates=1)
    assert "shop.py" in "".join(shown := prompts(server, "choose") + prompts(server, "edit"))
    assert "repro.py" not in "".join(shown)


def test_a_function_written_again_keeps_its_decorator(root):
    (root / "shop.py").write_text(SHOP.replace("def total", "@(lambda function: function)\ndef total"))
    result = result_of(root, model(edit=block("def total(prices):\n    return sum(prices)")), SCRIPT)
    assert result["status"] == "validated"
    assert "\n @(lambda" in result["patches"][0]["diff"]
