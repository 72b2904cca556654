import json
import shutil
import signal
import subprocess
import threading
from pathlib import Path

import pytest

import epic
from epic.runs import runner
from tests.endpoint import serve
from tests.repair.kit import UNITTEST, asked, block, in_turn, invoke, repair, sample_project, snapshot
from tests.solve.kit import command, endpoint_options

pytestmark = pytest.mark.slow

FIX = "return highest - lowest"
AT = "gradebook.py:13"
JARS = [Path("/usr/share/java", name) for name in ("junit4.jar", "hamcrest.jar")]


def git_apply(patch, project):
    subprocess.run(["git", "apply", patch], cwd=project, check=True, capture_output=True)


def test_finds_the_fault_and_changes_the_project_only_with_apply(tmp_path, monkeypatch):
    monkeypatch.chdir(project := sample_project(tmp_path))
    (project / "gradebook.py").chmod(0o751)
    before = snapshot(project)
    with serve(in_turn(["return abs(lowest - highest)", FIX])) as server:
        arguments = (
            "repair",
            ".",
            "--test",
            UNITTEST,
            "--strategy",
            "cigar",
            "--patches",
            2,
            *endpoint_options(server),
        )
        first = invoke(*arguments)
        assert first.exit_code == 0, first.stderr
        assert f"+    {FIX}" in first.stdout
        assert before.items() < snapshot(project).items()
        calls = len(server.requests)
        second = invoke(*arguments, "--apply", "--json")
    [run] = (project / "runs").iterdir()
    assert len(server.requests) == calls
    assert json.loads(second.stdout)["applied"] == "gradebook.py"
    assert b"abs(lowest" in (run / "patch-2.diff").read_bytes()
    fixed = before[Path("gradebook.py")].replace(b"highest + lowest", b"highest - lowest")
    assert (project / "gradebook.py").read_bytes() == fixed
    assert (project / "gradebook.py").stat().st_mode & 0o777 == 0o751


def test_the_patch_is_exact_for_latin_1_and_crlf_and_replays_without_the_project(tmp_path):
    project = sample_project(tmp_path)
    file = project / "gradebook.py"
    old = b"# coding: latin-1\n" + file.read_bytes().replace(b"min(scores)", b"min(scores)  # caf\xe9 {code}")
    file.write_bytes(old := old.replace(b"\n", b"\r\n").rstrip())
    with serve(in_turn([FIX])) as server:
        repair(project, tmp_path / "run", server, test=UNITTEST, at="gradebook.py:14", patches=1)
    assert "# café {code}" in asked(server.requests[0])
    git_apply(tmp_path / "run" / "patch.diff", project)
    assert file.read_bytes() == old.replace(b"highest + lowest", b"highest - lowest")
    shutil.rmtree(project)
    runner.replay(tmp_path / "run", tmp_path / "again")
    assert (tmp_path / "again" / "patch.diff").read_bytes() == (tmp_path / "run" / "patch.diff").read_bytes()


def test_no_fix_exits_1_with_the_closest_attempt(tmp_path):
    project, run = sample_project(tmp_path), tmp_path / "run"
    before = snapshot(project)
    with serve(in_turn(["return None", "return min(40, highest - lowest)"])) as server:
        options = (
            "--at",
            AT,
            "--strategy",
            "cigar",
            "--allowance",
            900,
            "--out",
            run,
            "--apply",
            *endpoint_options(server),
        )
        done = invoke("repair", project, "--test", UNITTEST, *options)
    assert done.exit_code == 1, done.stderr
    assert "+    return min(40" in done.stdout
    assert "test_report" in done.stdout
    assert not (run / "patch.diff").exists()
    assert snapshot(project) == before


def test_apply_is_refused_if_the_file_changed_meanwhile(tmp_path):
    project = sample_project(tmp_path)

    def edit_and_answer(body):
        (project / "gradebook.py").write_text("# rewritten\n")
        return block(FIX)

    with serve(edit_and_answer) as server, pytest.raises(epic.InputError, match="has changed since"):
        repair(project, tmp_path / "run", server, test=UNITTEST, at=AT, patches=1, apply=True)
    assert (project / "gradebook.py").read_text() == "# rewritten\n"
    assert (tmp_path / "run" / "patch.diff").exists()


def test_an_interrupted_repair_leaves_the_project_alone_and_resumes(tmp_path):
    project, run = sample_project(tmp_path), tmp_path / "run"
    before, waiting, released = snapshot(project), threading.Event(), threading.Event()

    def stall(body):
        if len(server.requests) == 2:
            waiting.set()
            released.wait(60)
        return block(FIX)

    with serve(stall) as server:
        options = (
            "--test",
            UNITTEST,
            "--at",
            AT,
            "--strategy",
            "cigar",
            "--out",
            run,
            "--apply",
            *endpoint_options(server),
        )
        with subprocess.Popen(command("repair", project, *options), stdout=subprocess.DEVNULL) as process:
            assert waiting.wait(120)
            process.send_signal(signal.SIGTERM)
            assert process.wait(60) == 130
        released.set()
        assert snapshot(project) == before
        assert FIX in (run / "patch.diff").read_text()
        (project / "notes.txt").write_text("new")
        with pytest.raises(epic.InputError, match="has changed since the run began"):
            epic.resume(run)
        (project / "notes.txt").unlink()
        assert epic.resume(run)["solved"] == 1
    assert snapshot(project) == before


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"test": f"{UNITTEST} -k average"}, "already pass"),
        ({"test": UNITTEST, "at": "test_gradebook.py:11"}, "is a test"),
        ({"test": UNITTEST, "at": "../outside.py:1"}, "outside the project"),
        ({"test": UNITTEST, "at": AT, "allowance": 50}, "no room for a reply"),
        ({"test": UNITTEST, "limit": 1}, "--limit does not apply to a project"),
    ],
)
def test_bad_input_costs_no_token(tmp_path, settings, message):
    (tmp_path / "outside.py").write_text("x = 1\n")
    with serve(in_turn([FIX])) as server, pytest.raises(epic.InputError, match=message):
        repair(sample_project(tmp_path), tmp_path / "run", server, **settings)
    assert not server.requests


@pytest.mark.skipif(
    not (shutil.which("javac") and all(map(Path.exists, JARS))), reason="needs a JDK and JUnit 4"
)
def test_a_java_bug(tmp_path):
    project = tmp_path / "project"
    project.mkdir()
    (project / "Span.java").write_text(
        "public class Span {\n\tstatic int of(int low, int high) {\n\t\treturn high + low;\n\t}\n}\n"
    )
    (project / "SpanTest.java").write_text(
        "public class SpanTest {\n"
        "  @org.junit.Test public void spans() { org.junit.Assert.assertEquals(3, Span.of(2, 5)); }\n}\n"
    )
    path = ":".join([*map(str, JARS), "."])
    quick = "-XX:TieredStopAtLevel=1"
    test = f"javac -J{quick} -cp {path} *.java && java {quick} -cp {path} org.junit.runner.JUnitCore SpanTest"
    method = "```java\nstatic int of(int low, int high) {\n    return high - low;\n}\n```"
    with serve(lambda body: ["```java\nreturn high -;\n```", *[method] * 49]) as server:
        summary = repair(
            project, tmp_path / "run", server, test=test, at="Span.java:3", patches=1, apply=True
        )
    assert "expected:<3> but was:<7>" in asked(server.requests[0])
    assert summary["solved"] == 1
    assert "\t\treturn high - low;\n\t}\n}" in (project / "Span.java").read_text()
    assert sorted(path.name for path in project.iterdir()) == ["Span.java", "SpanTest.java"]
