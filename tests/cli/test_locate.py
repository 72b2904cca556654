import json
import shlex
import sys

import pytest
from typer.testing import CliRunner

from epic.cli.main import app
from epic.core.errors import InputError

pytestmark = pytest.mark.slow

UNITTEST = ["--test", f"{shlex.quote(sys.executable)} -m unittest"]
TESTS = """\
import unittest
from shop.prices import total

class Prices(unittest.TestCase):
    def test_small(self):
        self.assertEqual(total([1, 2]), 3)

    def test_large(self):
        self.assertEqual(total([100, 100]), 190)
"""


@pytest.fixture
def project(tmp_path):
    (tmp_path / "shop").mkdir()
    (tmp_path / "shop/__init__.py").touch()
    (tmp_path / "shop/offers.py").write_text("def discounted(amount):\n    return amount + 10\n")
    (tmp_path / "shop/prices.py").write_text(
        "from shop.offers import discounted\n\n"
        "def total(items):\n    return discounted(sum(items)) if sum(items) > 100 else sum(items)\n"
    )
    (tmp_path / "test_prices.py").write_text(TESTS)
    return tmp_path


@pytest.fixture(autouse=True)
def home(tmp_path_factory, monkeypatch):
    monkeypatch.setenv("EPIC_HOME", str(tmp_path_factory.mktemp("home")))


def locate(project, *options, report=None):
    return (
        CliRunner()
        .invoke(app, ["locate", str(project), *options], input=report, catch_exceptions=False)
        .stdout
    )


def test_json_lists_files_and_functions_best_first(project):
    found = json.loads(locate(project, "--json", *UNITTEST))
    assert found["files"] == ["shop/offers.py", "shop/prices.py"]
    assert [(f["path"], f["name"], f["first"], f["last"], f["lines"]) for f in found["functions"]] == [
        ("shop/offers.py", "discounted", 1, 2, [2]),
        ("shop/prices.py", "total", 3, 4, [4]),
    ]


def test_the_listing_shows_the_lines_and_pytest_is_the_default(project):
    heading, line = locate(project, "--top", "1").splitlines()
    assert heading.split()[:3] == ["1.", "discounted", "shop/offers.py:1-2"]
    assert line.split(maxsplit=1) == ["2", "return amount + 10"]


def test_a_green_suite_is_bad_input(project):
    (project / "shop/offers.py").write_text("def discounted(amount):\n    return amount - 10\n")
    with pytest.raises(InputError, match="already passes"):
        locate(project, *UNITTEST)


def test_failures_that_lead_nowhere(project, caplog):
    (project / "test_prices.py").write_text(TESTS.replace("total(", "sum(").replace("from shop", "# "))
    assert json.loads(locate(project, "--json", *UNITTEST)) == {"files": [], "functions": []}
    assert "--at FILE:LINES" in caplog.text


def test_a_report_alone_runs_no_test(project):
    (project / "test_prices.py").write_text("raise SystemExit(3)")
    rows = locate(
        project, "--issue", "-", "--top", "1", report="discounted() adds to the amount\r\n".encode("utf-16")
    ).splitlines()
    assert rows[:4] == ["Files", " 1. shop/offers.py", "", "Functions"]
    assert rows[4].split()[:3] == ["1.", "discounted", "shop/offers.py:1-2"]


def test_failing_tests_add_what_the_report_does_not_name(project):
    def files(*options):
        return json.loads(locate(project, "--json", "--issue", "-", *options, report="total is wrong"))[
            "files"
        ]

    assert files() == ["shop/prices.py"]
    assert files(*UNITTEST) == ["shop/prices.py", "shop/offers.py"]


def test_with_a_green_suite_the_report_decides(project, caplog):
    (project / "shop/offers.py").write_text("def discounted(amount):\n    return amount - 10\n")
    assert "1. total" in locate(project, "--issue", "-", *UNITTEST, report="total is wrong")
    assert "report alone" in caplog.text


@pytest.mark.parametrize(
    ("folder", "options", "message"),
    [
        ("missing", [], "not a folder"),
        ("empty", [], "no source files"),
        (".", ["--allow-network"], "Add --test"),
    ],
)
def test_bad_input_with_a_report(project, folder, options, message):
    (project / "empty").mkdir()
    with pytest.raises(InputError, match=message):
        locate(project / folder, "--issue", "-", *options, report="total is wrong")
