import random
import subprocess

import pytest

from epic.source.diffs import make_diff
from epic.source.edits import replace_lines
from epic.source.textfile import TextFile

FILES = {
    "crlf.py": b"def f():\r\n    return 1\r\nx = 2\r\n",
    "mixed.py": b"def f():\n    return 1\r\nx = 2\n",
    "tabs.py": b"def f():\n\treturn 1\nx = 2\n",
    "bom.py": b"\xef\xbb\xbfdef f():\n    return 1\n",
    "latin.py": b"def f():  # caf\xe9 \x85\n    return 1\n",
    "feed.py": b"def f():  # \x0c\n    return 1\n\x0c\nx = 2\n",
    "unfinished.py": b"def f():\n    return 1",
    "unfinished_context.py": b"def f():\r\n    return 1\r\nx = 2",
    "my folder/a b.py": b"def f():\n    return 1\n",
    "caf\u00e9 \u4e2d.py": b"def f():\n    return 1\n",
    'quote"back\\slash\t.py': b"def f():\n    return 1\n",
}


def applied(folder, files, diff):
    for path, data in files.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_bytes(data)
    subprocess.run(["git", "-c", "core.autocrlf=false", "apply"], input=diff, cwd=folder, check=True)
    return {path: (folder / path).read_bytes() for path in files}


@pytest.mark.parametrize("path", FILES)
def test_an_edit_changes_one_line_and_git_applies_it(tmp_path, path):
    old = FILES[path]
    file = TextFile.of(old)
    diff = make_diff(path, old, file.encode(replace_lines(file.text, 2, 2, "return 7\n")))
    assert applied(tmp_path, {path: old}, diff) == {path: old.replace(b"return 1", b"return 7")}
    assert [line[:1] for line in diff.split(b"\n")[2:] if line[:1] in (b"+", b"-")] == [b"-", b"+"]


def test_a_project_below_the_root_of_its_repository(tmp_path):
    subprocess.run(["git", "init", "-q"], cwd=tmp_path, check=True)
    diff = make_diff("a.py", b"1\n", b"2\n")
    assert applied(tmp_path / "project", {"a.py": b"1\n"}, diff) == {"a.py": b"2\n"}


def test_no_change_makes_no_diff():
    assert make_diff("a.py", b"x\n", b"x\n") == b""


def test_distant_changes_get_a_hunk_each():
    old = b"".join(b"line %d\n" % number for number in range(100))
    diff = make_diff("a", old, old.replace(b"line 10\n", b"").replace(b"line 80\n", b"new\n"))
    assert [line for line in diff.splitlines() if line.startswith(b"@@")] == [
        b"@@ -8,7 +8,6 @@",
        b"@@ -78,7 +77,7 @@",
    ]


def test_git_applies_the_joined_diffs_of_random_edits(tmp_path):
    chance = random.Random(0)
    parts = [
        b"a",
        b"b\n",
        b"c\n",
        b"\n",
        b"\r\n",
        b"\r",
        b"\x0c",
        b"\xe9",
        b"-- x\n",
        b"++ y\n",
        b"\\",
        b"@@ ",
    ]
    old, new = {}, {}
    for number in range(300):
        pieces = chance.choices(parts, k=chance.choice([0, 1, 5, 60]))
        old[f"f{number}"] = b"".join(pieces)
        for _ in range(chance.randint(1, 4)):
            at = chance.randint(0, len(pieces))
            pieces[at : at + chance.randint(0, 3)] = chance.choices(parts, k=chance.randint(0, 3))
        new[f"f{number}"] = b"".join(pieces)
    assert applied(tmp_path, old, b"".join(make_diff(p, old[p], new[p]) for p in old)) == new
