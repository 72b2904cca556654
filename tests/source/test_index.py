import os
import sqlite3
import subprocess
import sys
from contextlib import closing
from shutil import copytree

import pytest

from epic.repair.locating import Suspect
from epic.source.index import project as indexing
from epic.source.index.project import Index
from epic.source.index.ranking import rank
from epic.source.index.report import Report, ReportedFrame, exceptions
from epic.source.index.tools import search_class, search_function, search_string, source

FILES = {
    "shop/__init__.py": "",
    "shop/cart.py": """\
LIMIT = 100

class Cart:
    def add_item(self, item):
        self.items.append(item)

    def total(self):
        if not self.items:
            raise ValueError(
                f"cannot price the basket of {self.owner} "
                "because it holds nothing yet"
            )
        return sum(self.items)
""",
    "shop/invoice.py": "class Invoice:\n    def total(self):\n        return self.amount\n",
    "shop/utils.py": "def pad(text):\n    return text.ljust(9)\n\ndef trim(text):\n    return text[1:]\n",
    "shop/legacy.py": "def ship(parcel):\n    print 'courier refused the parcel'\n",
    "java/Queue.java": "class Queue {\n  int drain(int n) {\n    return n - 1;\n  }\n}\n",
    "tests/test_cart.py": "def total():\n    assert Cart().total() == 'basket courier'\n",
    "env/pyvenv.cfg": "",
    "env/cart.py": "class Cart: pass\n",
    "build/lib/cart.py": "class Cart: pass\n",
}


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("EPIC_HOME", str(tmp_path / "home"))
    return tmp_path / "home"


@pytest.fixture
def root(tmp_path):
    for path, text in FILES.items():
        (tmp_path / "project" / path).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "project" / path).write_text(text)
    return tmp_path / "project"


@pytest.fixture
def index(root):
    return Index.of_copy(root)


@pytest.fixture
def parsed(monkeypatch):
    paths, analyse = [], indexing.analyse
    monkeypatch.setattr(indexing, "analyse", lambda path, *rest: paths.append(path) or analyse(path, *rest))
    return paths


@pytest.mark.parametrize(
    ("report", "path", "name"),
    [
        ("Adding items twice loses one", "shop/cart.py", "Cart.add_item"),
        ("`Invoice.total` is off by one", "shop/invoice.py", "Invoice.total"),
        ("I get: cannot price the basket of Ann because it holds nothing yet", "shop/cart.py", "Cart.total"),
        ('Crash\n  File "C:\\env\\shop\\utils.py", line 5, in trim\nIndexError', "shop/utils.py", "trim"),
        ("Crash\nsee shop/utils.py#L5", "shop/utils.py", "trim"),
        ("Crash\n\tat app.Queue.drain(Queue.java:3)", "java/Queue.java", "drain"),
        ("The courier refused it", "shop/legacy.py", "<module>"),
    ],
)
def test_each_kind_of_evidence_leads_to_its_place(index, report, path, name):
    ranking = rank(index, report)
    assert (ranking.files[0], ranking.functions[0].path, ranking.functions[0].name) == (path, path, name)
    assert sum(place.score for place in ranking.functions) == pytest.approx(1)
    assert not any(file.startswith(("tests", "env", "build")) for file in ranking.files)


@pytest.mark.parametrize("report", ["", "zzz qqq", "???"])
def test_a_report_that_matches_nothing_ranks_nothing(index, report):
    assert rank(index, report).files == rank(index, report).functions == ()


def test_an_empty_project_finds_nothing(tmp_path):
    index = Index.of_copy(tmp_path)
    assert not (
        rank(index, "cart").files or search_class(index, "Cart") or search_string(index, "cart " * 20)
    )


def test_coverage_settles_what_the_report_leaves_open(index):
    for path, name, first, last in (
        ("shop/cart.py", "Cart.total", 7, 13),
        ("shop/invoice.py", "Invoice.total", 2, 3),
    ):
        covered = [
            Suspect("shop/utils.py", "pad", 1, 2, 0.5, (2,)),
            Suspect(path, name, first, last, 0.5, (last,)),
        ]
        ranking = rank(index, "total() is wrong", covered=covered)
        assert (ranking.functions[0].name, ranking.functions[0].lines[0]) == (name, last)
        assert ranking.files[0] == path and "shop/utils.py" in ranking.files


def test_prose_leaves_out_what_was_pasted():
    assert Report.of("Crash\n```\nlog\n```\n>>> go()\nnumpy: 2.1\nIt stops").prose == "Crash\nIt stops"


@pytest.mark.parametrize(
    "start", ["", "This used to work:\n", "# Bug report\n\n**Describe the bug**\n```py\n"]
)
@pytest.mark.parametrize(
    "title", ["assert total([1]) == 1", "Problem with the total", "Sums are wrong in total():"]
)
def test_the_title_is_the_first_line_that_says_something(start, title):
    assert Report.of(f"{start}{title}\nMore text").title == title


def test_a_similar_test_points_at_its_module(root):
    (root / "tests/test_invoice.py").write_text("def test_refund():\n    pass\n")
    assert rank(Index.of_copy(root), "Refunds fail").files == ("shop/invoice.py",)


def test_frames_come_innermost_first():
    text = 'Crash\n  File "a.py", line 1, in main\nsrc/b.py:7: in run\nFile ~/c.py:9, in C.go(self)\n'
    assert Report.of(text).frames == (
        ReportedFrame("~/c.py", 9, "go"),
        ReportedFrame("src/b.py", 7, "run"),
        ReportedFrame("a.py", 1, "main"),
    )


def test_exceptions_are_known_by_name_or_by_ending_a_traceback():
    text = (
        "Error: I expected a KeyError, or StopIteration. <!-- such as OSError -->\n"
        '  File "a.py", line 1, in main\n    Cart()\nshop.errors.OutOfStock: none left\nThanks\nKeyError'
    )
    assert exceptions(text) == ("KeyError", "StopIteration", "OutOfStock")


def test_definitions_are_found_by_name_owner_and_near_spelling(index):
    def names(asked):
        return [(match.name, match.similarity == 1) for match in search_function(index, asked)]

    assert names("total") == [("Cart.total", True), ("Invoice.total", True), ("total", True)]
    assert names("`shop.invoice.total()`") == names("Invoice::total") == [("Invoice.total", True)]
    assert names("def addItems(self)") == [("Cart.add_item", False)]
    assert names("") == names("Cart") == names("nothing") == []
    (match,) = search_class(index, "class invoice:")
    assert source(index, match) == FILES["shop/invoice.py"].rstrip()


def test_strings_are_found_across_lines_and_nearly(index):
    (exact,) = search_string(index, "if not self.items: raise   ValueError(")
    assert (exact.name, exact.lines, exact.similarity) == ("Cart.total", (8, 9), 1)
    (near,) = search_string(index, "cannot price the basket of {owner} because it holds nothing at all, yet")
    assert near.name == "Cart.total" and 10 in near.lines and near.similarity < 1
    assert search_string(index, "currier refused the parcel")[0].path == "shop/legacy.py"
    assert search_string(index, " ") == search_string(index, "no such words anywhere") == []


def test_only_changed_files_are_parsed_again(root, parsed, monkeypatch):
    monkeypatch.setattr(indexing, "_CLOCK_TICK_NS", 0)
    before = sorted(root.rglob("*"))
    Index.open(root)
    assert sorted(root.rglob("*")) == before
    parsed.clear()
    file = root / "shop/utils.py"
    status = file.stat()
    file.write_text(FILES["shop/utils.py"].replace("trim", "chop"))
    os.utime(file, ns=(status.st_atime_ns, status.st_mtime_ns))
    (root / "shop/invoice.py").unlink()
    for _ in range(2):
        assert {"chop", "trim", "Invoice"} & set(Index.open(root).defined) == {"chop"}
    assert parsed == ["shop/utils.py"]


def test_a_copy_borrows_the_cache_and_leaves_it_alone(root, home, tmp_path, parsed):
    Index.open(root)
    stored = {path: path.read_bytes() for path in home.glob("index/*")}
    copy = copytree(root, tmp_path / "copy")
    (copy / "new.py").write_text("def fresh(): pass\n")
    parsed.clear()
    assert "fresh" in Index.of_copy(copy, root).defined and parsed == ["new.py"]
    assert {path: path.read_bytes() for path in home.glob("index/*")} == stored


@pytest.mark.parametrize("damage", ["file", "row"])
def test_a_damaged_cache_is_rebuilt(root, home, parsed, damage):
    expected = rank(Index.open(root), "basket")
    (file,) = home.glob("index/*")
    if damage == "file":
        file.write_bytes(b"junk" * 999)
    else:
        with closing(sqlite3.connect(file)) as database, database:
            database.execute("UPDATE files SET terms = x'01'")
    assert rank(Index.open(root), "basket") == expected
    parsed.clear()
    Index.open(root)
    assert not parsed


def test_a_home_that_cannot_be_written_costs_only_time(root, home, caplog):
    home.touch()
    assert "Cart" in Index.open(root).defined
    assert "could not be saved" in caplog.text


@pytest.mark.slow
def test_two_processes_share_a_cache(root, parsed):
    script = "import sys, pathlib, epic.source.index.project as p; p.Index.open(pathlib.Path(sys.argv[1]))"
    both = [subprocess.Popen([sys.executable, "-c", script, root], stderr=subprocess.PIPE) for _ in range(2)]
    assert [(child.communicate()[1], child.returncode) for child in both] == [(b"", 0)] * 2
    assert "Cart" in Index.open(root).defined and not parsed
