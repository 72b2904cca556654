"""Projects with their own tools, settings and secrets, repaired as they are."""

import errno
import json
import os
import re
import shlex
import signal
import subprocess
import sys
import threading
from pathlib import Path

import pytest

import epic
from tests.endpoint import Raw, serve
from tests.repair.kit import UNITTEST, block, invoke, repair, snapshot
from tests.solve.kit import command, endpoint_options

pytestmark = pytest.mark.slow

TOOLS = Path(sys.prefix, "tools")
FIX = block("def area(w, h):\n    return w * h")
TESTS = "import os, subprocess, tempfile, unittest\nfrom shapes import area\n\nclass T(unittest.TestCase):\n"
needs_tools = pytest.mark.skipif(not (TOOLS / "installed").exists(), reason="`make test` installs the tools")


def write(root, **files):
    for name, text in files.items():
        (path := root / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
    return root


def project_with(folder, check="pass", **files):
    tests = f"{TESTS}    def test_area(self):\n        assert area(2, 3) == 6\n\n"
    tests += f"    def test_more(self):\n        {check}\n"
    own = {"shapes.py": "def area(w, h):\n    return w + h\n", "test_shapes.py": tests}
    return write(folder / "project", **own | files)


def shell(root, script):
    subprocess.run(script, shell=True, cwd=root, check=True, capture_output=True)


@pytest.fixture
def server():
    with serve(lambda body: FIX) as running:
        yield running


def test_tests_may_use_git_and_tmp_and_cannot_change_the_repository(tmp_path, server):
    script = "git describe --tags | grep v1 && git ls-files | grep shapes && (git tag v2 || true)"
    check = f"subprocess.run({script!r}, shell=True, check=True); tempfile.TemporaryFile(dir='/tmp').close()"
    root = project_with(tmp_path, check)
    shell(root, "git init -q && git add . && git -c user.name=a -c user.email=a@b commit -qm a && git tag v1")
    before = snapshot(root)
    assert repair(root, tmp_path / "run", server, test=UNITTEST)["solved"] == 1
    assert snapshot(root) == before


@needs_tools
@pytest.mark.parametrize(
    ("files", "setup", "test"),
    [
        ({"tox.ini": "[testenv]\nskip_install = true\ncommands = python -m unittest"}, "tox --notest", "tox"),
        (
            {"pyproject.toml": "[tool.poetry]\npackage-mode = false"},
            f"{shlex.quote(sys.executable)} -m venv --without-pip .venv",
            "poetry run python -m unittest",
        ),
        (
            {"pyproject.toml": '[project]\nname = "shapes"\nversion = "1"'},
            f"uv sync --offline --python {shlex.quote(sys.executable)}",
            "uv run python -m unittest",
        ),
    ],
    ids=["tox", "poetry", "uv"],
)
def test_a_suite_that_runs_through_a_tool(tmp_path, server, monkeypatch, files, setup, test):
    monkeypatch.setenv("PATH", f"{TOOLS / 'bin'}{os.pathsep}{os.environ['PATH']}")
    shell(root := project_with(tmp_path, **files), setup)
    assert repair(root, tmp_path / "run", server, test=test)["solved"] == 1


@needs_tools
def test_vitest_with_a_config_and_a_workspace_package(tmp_path):
    files = {
        "package.json": '{"type": "module", "workspaces": ["shapes"]}',
        "vitest.config.js": "export default { test: { globals: true } };",
        "shapes/package.json": '{"name": "shapes", "type": "module", "main": "index.js"}',
        "shapes/index.js": "export function area(w, h) {\n  return w + h;\n}\n",
        "area.test.js": "import { area } from 'shapes';\ntest('area', () => expect(area(2, 3)).toBe(6));\n",
    }
    root = write(tmp_path / "project", **files)
    shell(root, f"cp -a {shlex.quote(str(TOOLS / 'node_modules'))} . && ln -s ../shapes node_modules/shapes")
    with serve(lambda body: "```js\nexport function area(w, h) {\n  return w * h;\n}\n```") as server:
        assert repair(root, tmp_path / "run", server, test="npx vitest run")["solved"] == 1


def test_what_only_the_sandbox_breaks_is_refused_with_an_option_that_works(tmp_path, server):
    root = project_with(tmp_path, "assert open('data/size').read() == '3'")
    (root / "data").symlink_to(write(tmp_path / "disk", size="3"))
    with pytest.raises(epic.InputError, match=r"(?s)test_more.*--allow-path") as refusal:
        repair(root, tmp_path / "run", server, test=UNITTEST)
    assert not server.requests
    granted = re.search(r"--allow-path (\S+)", str(refusal.value))[1]
    assert repair(root, tmp_path / "run", server, test=UNITTEST, allow_path=granted)["solved"] == 1


def test_a_secret_reaches_the_tests_alone_and_resume_asks_for_it(tmp_path, server):
    check = "assert os.environ['DB'][::-1] == '4d2e7c19-kt' and area(1, 1) == 1, os.environ['DB']"
    root, test = project_with(tmp_path, check), f"DB=tk-91c7e2d4 {UNITTEST} -k more"
    server.answer = lambda body: Raw(401, "No.")
    with pytest.raises(epic.Paused):
        repair(root, tmp_path / "run", server, test=test)
    server.answer = lambda body: FIX
    with pytest.raises(epic.InputError, match="--test"):
        epic.resume(tmp_path / "run")
    assert epic.resume(tmp_path / "run", test=test)["solved"] == 1
    epic.write_report(tmp_path / "run")
    assert "91c7e2d4" not in json.dumps(server.requests)
    assert not [name for name, data in snapshot(tmp_path / "run").items() if b"91c7e2d4" in data]


def test_a_small_budget_that_covers_the_likely_cost_is_accepted(tmp_path, server):
    root, prices = project_with(tmp_path), {"price_input": 2.5, "price_output": 10, "budget_usd": 0.02}
    for strategy in ("explore", "cigar"):
        summary = repair(
            root, tmp_path / strategy, server, test=UNITTEST, strategy=strategy, patches=1, **prices
        )
        assert summary["solved"] == 1 and summary["usd"] <= 0.02


@pytest.mark.parametrize("stop", [signal.SIGHUP, signal.SIGKILL])
def test_no_copy_outlives_a_closed_terminal_or_the_run_after_a_kill(tmp_path, server, stop, monkeypatch):
    root, asking, released = project_with(tmp_path), threading.Event(), threading.Event()
    (scratch := tmp_path / "scratch").mkdir()
    monkeypatch.setenv("TMPDIR", str(scratch))
    server.answer = lambda body: (asking.set(), released.wait(1), FIX)[-1]
    arguments = command(
        "repair", root, "--test", UNITTEST, "--out", tmp_path / "run", *endpoint_options(server)
    )
    with subprocess.Popen(arguments, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        assert asking.wait(60) and list(scratch.rglob("shapes.py"))
        process.send_signal(stop)
    released.set()
    if stop == signal.SIGKILL:
        subprocess.run(arguments, check=True, capture_output=True)
    assert not list(scratch.rglob("shapes.py"))


def test_a_full_disk_is_no_verdict(tmp_path, server, monkeypatch):
    def full(*arguments):
        raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch, pytest.raises(epic.Paused, match=r"(?i)disk|space"):
        server.answer = lambda body: patch.setattr(Path, "write_bytes", full) or FIX
        repair(project_with(tmp_path), tmp_path / "run", server, test=UNITTEST)
    assert (epic.resume(tmp_path / "run")["solved"], len(server.requests)) == (1, 1)


def settings_file(server, more=""):
    common = f'model = "scripted"\nbase_url = "{server.url}"\ncache = false'
    return {
        "pyproject.toml": f"[tool.epic]\n{common}\n[tool.epic.repair]\ntest = {json.dumps(UNITTEST)}\n{more}"
    }


def test_the_projects_settings_do_the_job_flags_win_and_the_key_stays_at_home(
    tmp_path, server, monkeypatch, caplog
):
    monkeypatch.setenv("OPENAI_API_KEY", "my-key-1234")
    monkeypatch.chdir(project_with(tmp_path, **settings_file(server, "seed = 5")))
    assert json.loads(invoke("repair", "--json").stdout)["settings"]["seed"] == 5
    assert not any(headers["Authorization"] for _, headers in server.visits)
    assert "--api-key-env OPENAI_API_KEY" in caplog.text
    granted = invoke("repair", "--json", "--seed", 6, "--api-key-env", "OPENAI_API_KEY")
    assert json.loads(granted.stdout)["settings"]["seed"] == 6
    assert server.visits[-1][1]["Authorization"] == "Bearer my-key-1234"
    assert "area" in invoke("locate", ".").stdout


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("allow_network = true", "may not set allow_network"),
        ('allow_path = ["~"]', "may not set allow_path"),
        ('api_key_env = "HOME"', "may not set api_key_env"),
        ('models = [{model = "scripted", api_key_env = "HOME"}]', "may not name a key"),
        ('strategy = "shapes:area"', "may not name the plug-in"),
        ('issue = "../notes.txt"', "outside the project"),
        ("alowance = 5", "Did you mean allowance"),
    ],
)
def test_a_projects_file_gets_no_more_trust_than_its_code(tmp_path, server, line, message):
    with pytest.raises(epic.InputError, match=message):
        epic.repair_bugs(project_with(tmp_path, **settings_file(server, line)), tmp_path / "run")
    assert not server.visits


def test_the_manuals_ci_job_proposes_a_patch_and_is_quiet_on_a_green_build(tmp_path, server):
    page = (Path(__file__).parents[2] / "docs/projects.md").read_text()
    [script] = re.findall(r"name: Repair\n.*?run: \|\n((?: {10}[^\n]*\n)+)", page, re.DOTALL)
    root = project_with(tmp_path, **settings_file(server))
    variables = os.environ | {
        "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
        "OPENAI_API_KEY": "my-key-1234",
        "RUNNER_TEMP": str(tmp_path / "red"),
        "GITHUB_STEP_SUMMARY": str(tmp_path / "step.md"),
    }
    for folder in ("red", "green"):
        own = variables | {"RUNNER_TEMP": str(tmp_path / folder)}
        subprocess.run(["bash", "-ec", script], cwd=root, env=own, check=True, capture_output=True)
        assert "w * h" in (root / "shapes.py").read_text() and len(server.requests) == 1
    summary = (tmp_path / "step.md").read_text()
    assert (
        summary.count("+    return w * h") == 1 and "test_area" in summary and "tokens in 1 call" in summary
    )
