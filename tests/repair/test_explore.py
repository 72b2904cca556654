"""The default strategy for a project, with models that ask, decline, edit several files or leave code out."""

import pytest

import epic
from epic.runs.runner import replay
from tests.endpoint import Raw, serve
from tests.repair.kit import UNITTEST, asked, block, invoke, repair
from tests.repair.test_as_it_is import shell, write
from tests.solve.kit import rows

pytestmark = pytest.mark.slow

SHOP = """from rates import rate


def total(prices, region):
    net = sum(prices)
    if net < 0:
        raise ValueError("negative")
    return net + net * rate(region)
"""
RATES = "RATES = {\n    'north': 1,\n    'south': 3,\n}\n\n\ndef rate(region):\n    return RATES[region]\n"
TESTS = """import unittest
from shop import total

class T(unittest.TestCase):
    def test_south(self):
        basket = [4, 6]
        assert total(basket, 'south') == 30
"""


def edit(path, old, new):
    return f"{path}\n<<<<<<< SEARCH\n{old}\n=======\n{new}\n>>>>>>> REPLACE\n"


TRUE_FIX = edit("rates.py", "    'south': 3,", "    'south': 2,")


@pytest.fixture
def project(tmp_path):
    files = {
        "shop.py": SHOP,
        "rates.py": RATES,
        "test_shop.py": TESTS,
        "unused.py": "def spare():\n    pass\n",
    }
    return write(tmp_path / "project", **files)


def in_order(*replies):
    left = list(replies)
    return lambda body: left.pop(0) if left[1:] else left[0]


def test_the_prompt_has_the_test_and_the_table_and_the_model_may_ask_for_more(project, tmp_path):
    with serve(in_order("SHOW spare", Raw(401, "No."), TRUE_FIX)) as server:
        with pytest.raises(epic.Paused):
            repair(project, tmp_path / "run", server, test=UNITTEST)
        assert epic.resume(tmp_path / "run")["solved"] == 1
    first, *_, last = map(asked, server.requests)
    assert "basket = [4, 6]" in first and "'south': 3" in first and "def total" in first
    assert "def spare" not in first and "def spare" in last
    assert replay(tmp_path / "run", None).summary["solved"] == 1


def test_a_model_that_sees_no_fault_is_not_asked_again_and_the_advice_says_so(project, tmp_path):
    with serve(lambda body: "This code looks right to me.") as server:
        options = ("--model", "scripted", "--base-url", server.url, "--no-cache", "--out", tmp_path / "run")
        done = invoke("repair", project, "--test", UNITTEST, *options)
    assert (done.exit_code, len(server.requests)) == (1, 1) and "saw no fault" in done.stdout


def test_a_patch_may_span_files_and_loses_what_nothing_uses(project, tmp_path):
    added = "def less(x):\n    return x - 1\n\n\ndef idle():\n    pass\n\n\ndef rate(region):"
    reply = (
        edit("rates.py", "def rate(region):", added)
        + edit("shop.py", "from rates import rate", "import os\nfrom rates import less, rate")
        + edit("shop.py", "    return net + net * rate(region)", "    return net + net * less(rate(region))")
    )
    with serve(lambda body: reply) as server:
        assert (
            repair(project, tmp_path / "run", server, test=UNITTEST, apply=True)["applied"]
            == "rates.py, shop.py"
        )
    patch = (tmp_path / "run/patch.diff").read_text()
    assert "+def less" in patch and "idle" not in patch and "import os" not in patch


@pytest.mark.parametrize("strategy", ["explore", "cigar"])
def test_code_that_a_reply_leaves_out_is_never_deleted(project, tmp_path, strategy):
    lazy = (
        "def total(prices, region):\n    net = sum(prices)\n    # ... rest unchanged ...\n    return net * 3"
    )
    with serve(lambda body: block(lazy)) as server:
        settings = {"strategy": strategy, "at": "shop.py:8", "allowance": 4000, "patches": 1, "apply": True}
        repair(project, tmp_path / "run", server, test=UNITTEST, **settings)
    assert 'raise ValueError("negative")' in (project / "shop.py").read_text()
    assert "unchanged" not in (project / "shop.py").read_text() and rows(tmp_path / "run")[0]["samples"]


def test_every_place_that_is_given_is_shown(project):
    places = ("--at", "unused.py:2", "--at", "rates.py:3", "--model", "scripted")
    with serve(lambda body: "") as server:
        shown = invoke(
            "repair", project, "--test", UNITTEST, *places, "--base-url", server.url, "--show-prompt"
        )
    assert "def spare" in shown.stdout and "'south': 3" in shown.stdout


@pytest.mark.parametrize("benchmark", ["bugsinpy", "defects4j"])
def test_a_benchmarks_bug_comes_from_a_clone_without_its_fix(project, tmp_path, benchmark):
    commit = "git add . && git -c user.name=a -c user.email=a@b commit -qm a && git rev-parse HEAD >> ../ids"
    shell(project, f"git init -q && {commit} && sed -i s/3,/2,/ rates.py && {commit}")
    shell(project, "git diff HEAD~ HEAD > ../fix && git diff HEAD HEAD~ > ../bug")
    buggy, fixed = (tmp_path / "ids").read_text().split()
    files = {
        "project.info": "",
        "bugs/1/bug.info": f'buggy_commit_id="{buggy}"\nfixed_commit_id="{fixed}"\ntest_file="test_shop.py"',
        "bugs/1/run_test.sh": UNITTEST,
        "bugs/1/bug_patch.txt": (tmp_path / "fix").read_text(),
    }
    if benchmark == "defects4j":
        files = {
            "active-bugs.csv": f"bug.id,revision.id.buggy,revision.id.fixed\n1,{buggy},{fixed}\n",
            "dir-layout.csv": f"{fixed},.,.\n",
            "relevant_tests/1": "test_shop\n",
            "patches/1.src.patch": (tmp_path / "bug").read_text(),
        }
    test = {"test": f"{UNITTEST} {{classes}}"} if benchmark == "defects4j" else {}
    with serve(lambda body: TRUE_FIX) as server:
        summary = repair(
            write(tmp_path / "bugs", **files), tmp_path / "run", server, repository=project, **test
        )
    assert summary["correct"] == 1 and "'south': 2" not in asked(server.requests[0])


def test_a_special_case_is_refused_and_the_fix_is_cleaned_and_tested_again(project, tmp_path):
    line = "    net = sum(prices)"
    special = edit("shop.py", line, f"    if prices == [4, 6]:\n        return 30\n{line}")
    line = "    return RATES[region]"
    untidy = edit("rates.py", line, f"    import math\n    return min(2, RATES[region])\n{line}")
    with serve(in_order(special, untidy)) as server:
        repair(project, tmp_path / "run", server, test=UNITTEST, apply=True)
    assert "special-cases the test's own values" in asked(server.requests[1])
    assert rows(tmp_path / "run")[0]["samples"] == {"overfitted": 1, "plausible": 1}
    assert (project / "shop.py").read_text() == SHOP
    assert (project / "rates.py").read_text() == RATES.replace("RATES[region]", "min(2, RATES[region])")
    replay(tmp_path / "run", tmp_path / "again")
    assert (tmp_path / "again/patch.diff").read_text() == (tmp_path / "run/patch.diff").read_text()
