"""Systems that lack a mechanism, imitated on Linux."""

import os

import pytest
from typer.testing import CliRunner

from epic.cli.main import app
from epic.core import notices
from epic.core.errors import HarnessError, InputError
from epic.core.task import Suite
from epic.sandbox import client, exposure, landlock, seatbelt, seccomp, syscalls
from epic.sandbox.checks import self_check
from epic.sandbox.functions import Sandbox
from epic.sandbox.profile import Profile
from epic.sandbox.project import self_check as projects
from tests.endpoint import serve

RIGHT = "def f(): return 1", Suite("f", ("assert f() == 1",))
MACOS = "sys.platform = 'darwin'"
LEAKY_MACOS = f"{MACOS}\nfrom epic.sandbox import seatbelt; seatbelt.enter = lambda policy: None"
NO_NETWORK_NAMESPACE = (
    "import os; from epic.sandbox.project import namespaces; namespaces.leave_network = lambda: os.close(-1)"
)


@pytest.fixture
def start_servers_with(monkeypatch):
    """Runs a statement in each server before it starts, to stand for another system."""
    monkeypatch.setattr(notices, "_said", set())
    monkeypatch.setenv(exposure.ACCEPTING_VARIABLE, "")

    def start_with(code):
        monkeypatch.setattr(client, "_START", client._START.replace("; from", f"\n{code}\nfrom"))
        monkeypatch.setattr(projects, "_START", projects._START.replace("\nfrom", f"\n{code}\nfrom"))

    projects.try_sandbox.cache_clear()
    yield start_with
    projects.try_sandbox.cache_clear()


def without_call(number):
    """A real filter, which makes the kernel answer as if it lacked the call."""
    machine = os.uname().machine
    code = seccomp.assemble([seccomp.ALLOW] * number + [seccomp.ABSENT, seccomp.ALLOW], machine)
    return (
        "from epic.sandbox import libc, seccomp\n"
        f"libc.syscall({syscalls.numbers(machine)['prctl']}, 38, 1, 0, 0, 0)\n"
        f"seccomp.Filter({machine!r}, {code!r}).enter()"
    )


@pytest.mark.slow
def test_without_landlock_there_is_one_warning_and_the_checks_say_so(start_servers_with, caplog):
    start_servers_with(without_call(landlock.CREATE_RULESET))
    self_check()
    checks = {check.name: check for check in self_check()}
    assert [name for name in ("runs code", "network", "signals") if not checks[name].ok] == []
    assert not checks["writing files"].ok
    assert "landlock" in checks["writing files"].remedy
    assert "reading files" in checks["projects"].detail
    assert caplog.text.count("runs without: Landlock") == 1


def test_a_limit_that_cannot_be_set_is_a_warning(start_servers_with, caplog):
    start_servers_with("import resource; resource.setrlimit(resource.RLIMIT_NOFILE, (40, 40))")
    with Sandbox(1) as sandbox:
        assert sandbox.run(*RIGHT).passed
    assert "open file limit (ulimit allows 40" in caplog.text


def test_a_limit_that_fails_later_is_a_harness_error(start_servers_with):
    start_servers_with(
        "from epic.sandbox.confinement import Confinement; Confinement.enter = lambda _: 1 / 0"
    )
    with Sandbox(1) as sandbox, pytest.raises(HarnessError, match="could not confine"):
        sandbox.run(*RIGHT)


@pytest.mark.parametrize(
    ("system", "said"),
    [
        (without_call(landlock.CREATE_RULESET), "read your files.* without Landlock"),
        (MACOS, "read your files and change your files and use the network, because.* without .*Seatbelt"),
        (LEAKY_MACOS, "read your files and change your files and use the network"),
    ],
    ids=["no Landlock", "no Seatbelt", "a Seatbelt that does not hold"],
)
def test_no_code_runs_where_the_self_check_fails(start_servers_with, tmp_path, system, said):
    start_servers_with(system)
    program = f"open({str(tmp_path / 'ran')!r}, 'w')"
    with Sandbox(1) as sandbox:
        for _ in range(2):
            with pytest.raises(InputError, match=f"{said}.*--allow-unconfined"):
                sandbox.run(program, RIGHT[1])
    assert not (tmp_path / "ran").exists()
    with pytest.raises(InputError, match=f"{said}.*--allow-unconfined"):
        projects.require_confined(network=False)


def test_an_open_network_stops_a_project_unless_it_is_granted(start_servers_with, needs_landlock):
    start_servers_with(NO_NETWORK_NAMESPACE)
    with pytest.raises(InputError, match=r"code use the network, because.*--allow-network"):
        projects.require_confined(network=False)
    projects.require_confined(network=True)


@pytest.mark.slow
def test_jobs_stop_before_any_call_and_the_option_lets_them_run(start_servers_with, tmp_path, caplog):
    start_servers_with(MACOS)
    (project := tmp_path / "project").mkdir()
    (project / "test_it.py").write_text("def test_it():\n    assert False\n")
    with serve(lambda body: "```python\npass\n```") as server:
        model = ["--model", "scripted", "--base-url", server.url, "--no-cache"]
        solve = ["solve", "examples", "--limit", "1", "--method", "direct", "--out", str(tmp_path / "run")]
        for command in solve, ["repair", str(project), "--test", "pytest", "--out", str(tmp_path / "other")]:
            assert "--allow-unconfined" in str(CliRunner().invoke(app, command + model).exception)
        assert server.requests == []
        assert CliRunner().invoke(app, [*solve, *model, "--allow-unconfined"]).exit_code == 0
        assert server.requests
    assert "runs without: Seatbelt" in caplog.text


def test_seatbelt_denies_by_default_and_allows_the_real_paths_of_the_profile(tmp_path):
    (real := tmp_path.resolve() / 'a "b" é').mkdir()
    (link := tmp_path / "link").symlink_to(real)
    profile = Profile(("/readable",), (str(link),), frozenset())
    quoted = f'(subpath "{tmp_path.resolve()}/a \\"b\\" é")'
    function = seatbelt.function_policy(profile)
    closed, granted = (seatbelt.project_policy(profile, network=network) for network in (False, True))
    for policy in function, closed, granted:
        assert policy.startswith("(version 1)\n(deny default)\n")
        assert policy.count("(") == policy.count(")")
        assert f"(allow file-write* {quoted})" in policy
        assert policy.count('(subpath "/readable")') == 1
    assert ["process-exec" in policy for policy in (function, closed, granted)] == [False, True, True]
    assert ["(remote ip" in policy for policy in (function, closed, granted)] == [False, False, True]


def test_a_profile_with_nothing_writable_makes_no_rule_that_would_match_everything():
    policy = seatbelt.project_policy(Profile((), (), frozenset()), network=False)
    assert "(allow file-write*" not in policy
    assert "network-" not in policy
