import json
import subprocess
from dataclasses import replace

import pytest

from epic.core.errors import InputError
from epic.datasets.bugs.swebench import Instance, exported, prediction, read_instances
from epic.datasets.bugs.swebench_answers import InstanceAnswer, read_answers

PATCH = "--- a/a.py\n+++ b/a.py\n@@ -3,3 +3,3 @@\n x\n--- y\n+z\n w\n"
PATCH += "--- /dev/null\n+++ b/new.py\n@@ -0,0 +1 @@\n+n\n"
ROW = {
    "instance_id": "acme__shop-1",
    "repo": "acme/shop",
    "base_commit": "abc1234",
    "problem_statement": "It breaks\r\nbadly",
    "patch": PATCH,
    "test_patch": "tests",
    "hints_text": "hint",
    "FAIL_TO_PASS": '["t::a"]',
    "PASS_TO_PASS": ["t::b"],
}


@pytest.mark.parametrize("text", [json.dumps(ROW) + "\n", json.dumps([ROW], indent=1)])
def test_an_instance_and_its_answer_are_read_apart(tmp_path, text):
    (tmp_path / "set").write_text(text)
    assert read_instances(tmp_path / "set") == [
        Instance("acme__shop-1", "acme/shop", "abc1234", "It breaks\nbadly")
    ]
    (answer,) = read_answers(tmp_path / "set").values()
    assert answer == InstanceAnswer(PATCH, "tests", ("t::a",), ("t::b",), "hint")
    assert answer.changed_lines() == {"a.py": [4]}


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([], "no instances"),
        ([ROW, ROW], "Keep one"),
        ([ROW | {"base_commit": "--all"}], "a commit's hash"),
        ([ROW | {"repo": "../.."}], "owner/name"),
        ([ROW | {"problem_statement": " "}], "is empty"),
    ],
)
def test_bad_instances_are_refused(tmp_path, rows, message):
    (tmp_path / "set").write_text(json.dumps(rows))
    with pytest.raises(InputError, match=message):
        read_instances(tmp_path / "set")


def test_the_base_commit_is_exported_whole_and_the_clone_is_untouched(tmp_path):
    clone = tmp_path / "shop"
    clone.mkdir()

    def git(*arguments):
        command = ["git", "-c", "user.name=a", "-c", "user.email=a@example.com", *arguments]
        return subprocess.check_output(command, cwd=clone, text=True).strip()

    def contents():
        return {path: path.read_bytes() for path in clone.rglob("*") if path.is_file()}

    git("init", "-q")
    (clone / ".gitattributes").write_text("a.py export-ignore\n")
    (clone / "a.py").write_text("old\n")
    git("add", ".")
    git("commit", "-m", "Start")
    instance = Instance("acme__shop-1", "acme/shop", git("rev-parse", "HEAD"), "It breaks")
    (clone / "a.py").write_text("fixed\n")
    git("commit", "-am", "Fix")
    before = contents()
    for clones in (tmp_path, clone):
        with exported(instance, clones) as root:
            assert sorted(path.name for path in root.iterdir()) == [".gitattributes", "a.py"]
            assert (root / "a.py").read_text() == "old\n"
        assert not root.exists()
    assert contents() == before
    for wrong, message in (
        ({"base_commit": "0" * 40}, "whole history"),
        ({"repository": "a/b"}, "needs a git clone"),
    ):
        with pytest.raises(InputError, match=message), exported(replace(instance, **wrong), tmp_path):
            pass


@pytest.mark.parametrize(("patch", "written"), [(None, ""), ("+é", "+é\n"), ("+a\r\n", "+a\r\n")])
def test_a_prediction_is_one_line(patch, written):
    (line,) = prediction("a-1", "small", patch).splitlines()
    assert json.loads(line) == {"instance_id": "a-1", "model_name_or_path": "small", "model_patch": written}


def test_the_published_instances(public_data):
    file = public_data / "swebench-lite-26.jsonl"
    answers = read_answers(file)
    assert [len(answers[instance.id].changed_lines()) for instance in read_instances(file)] == [1] * 26
