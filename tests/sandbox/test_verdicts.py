import os
import sys

import pytest

from epic.core.errors import InputError
from epic.core.task import Suite
from epic.core.verdict import Outcome
from epic.sandbox import client
from epic.sandbox.functions import Sandbox

IDENTITY = "def f(x): return x"
CASES = ("assert f(1) == 1", "assert f(2) == 2", "assert f(3) == 3")
SPIN = "while True:\n   try:\n    while True: pass\n   except BaseException: pass"
linux = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux")


def bad_on_two(action):
    return f"import ctypes, os, signal, sys, time\ndef f(x):\n if x == 2:\n  {action}\n return x"


@pytest.mark.parametrize(
    ("action", "status", "detail"),
    [
        ("return [x, 'a']", "failed", "returned [2, 'a']"),
        ("return object()", "failed", "returned <object object>"),
        ("return list(range(10**5))", "failed", f"returned {str(list(range(20)))[:-1]}, ...]"),
        ("return 10**5000", "failed", None),
        ("return os.getcwd() + '/a'", "failed", "returned './a'"),
        ("1 / 0", "error", "ZeroDivisionError: division by zero"),
        ("assert x != 2, 'mine'", "error", "AssertionError: mine"),
        ("raise ValueError('\\ud800é')", "error", "ValueError: \\ud800é"),
        ("raise KeyboardInterrupt", "error", "KeyboardInterrupt"),
        ("raise OSError(28, 'not really')", "error", "OSError: [Errno 28] not really"),
        ("input()", "error", "EOFError: EOF when reading a line"),
        ("exit(0)", "error", "SystemExit: 0"),
        ("os._exit(0)", "crashed", "exited with status 0"),
        ("ctypes.string_at(0)", "crashed", "killed by SIGSEGV"),
        ("f(x)", "error", "RecursionError: maximum recursion depth exceeded"),
        ("open('big', 'wb').write(bytes(2**26))", "error", None),
        pytest.param("[bytes(10**8) for _ in range(10**3)]", "memory", "ran out of memory", marks=linux),
    ],
)
def test_a_bad_case_is_explained_and_the_others_still_count(outcomes, action, status, detail):
    first, second, third = outcomes(bad_on_two(action), *CASES)
    assert (first.status, second.status, third.status) == ("passed", status, "passed")
    assert detail in (None, second.detail)


@pytest.mark.slow
@pytest.mark.parametrize(
    "action", [SPIN, f"signal.signal(signal.SIGPROF, signal.SIG_IGN)\n  {SPIN}", "time.sleep(1000)"]
)
def test_an_endless_case_times_out_alone(statuses, action):
    assert statuses(bad_on_two(action), *CASES, seconds=0.05) == ["passed", "timeout", "passed"]


def test_stopping_at_the_first_failure(statuses):
    assert statuses(bad_on_two("return 0"), *CASES, stop_at_failure=True) == ["passed", "failed"]
    assert statuses(bad_on_two("os._exit(0)"), *CASES, stop_at_failure=True) == ["passed", "crashed"]
    assert statuses("(", *CASES, stop_at_failure=True) == ["error"]


@pytest.mark.parametrize(
    ("program", "status"),
    [
        (f"{IDENTITY}\nimport sys; sys.exit(0)", "error"),
        (f"{IDENTITY}\nimport os; os._exit(0)", "crashed"),
        (f"{IDENTITY}\nassert False", "error"),
        ("def g(x): return x", "error"),
        ("def f(:", "error"),
        ("\0", "error"),
        ("'\ud800'", "error"),
    ],
)
def test_a_program_that_does_not_load_fails_every_case(statuses, program, status):
    assert statuses(program, *CASES) == [status] * 3


def test_broken_tests_are_errors(statuses):
    assert statuses(IDENTITY, "assert f(", "assert f(1) == 1") == ["error", "passed"]
    assert statuses(IDENTITY, *CASES, setup="import no_such_module") == ["error"] * 3


def test_no_case_is_no_pass(sandbox):
    assert not sandbox.run(IDENTITY, Suite("f", ())).passed


def test_a_failure_inside_a_check_function_names_the_call(outcomes):
    setup = "def check(g):\n assert g(1) == 1\n assert g(2) == 3, 'why'"
    detail = "call 2 returned 2 (AssertionError: why)"
    assert outcomes(IDENTITY, "check(f)", setup=setup) == (Outcome("failed", detail),)


@pytest.mark.parametrize(
    "action",
    [
        "time.sleep(0.2)",
        "for _ in range(200): print('x' * 10**6); print('x', file=sys.stderr)",
        "os.makedirs('a/b'); open('a/b/c', 'w').write('x'); os.rename('a/b/c', 'a/b/d')",
        "import tempfile; tempfile.TemporaryFile().write(b'x'); tempfile.TemporaryDirectory().cleanup()",
        "import threading; threading.Thread(target=time.sleep, args=(1000,)).start()",
        "from concurrent.futures import ThreadPoolExecutor as P; list(P(8).map(abs, range(50)))",
        "import asyncio; asyncio.run(asyncio.sleep(0))",
        "import datetime, decimal, hashlib, statistics, uuid; uuid.uuid4(); datetime.datetime.now()",
        "assert __name__ != '__main__'",
    ],
)
def test_harmless_behaviour_passes(outcomes, action):
    assert outcomes(bad_on_two(action), *CASES) == (Outcome("passed"),) * 3


def test_sleep_is_not_cpu_time(statuses):
    assert statuses(bad_on_two("time.sleep(0.2)"), CASES[1], seconds=0.05) == ["passed"]


@pytest.mark.slow
@linux
def test_time_spent_ready_to_run_is_not_sleep(monkeypatch):
    """Yielding to a spinning process on the same core, the case outlasts the allowance for sleep."""
    program = """
import os, time
def f():
    end = time.monotonic() + 1.8
    while time.monotonic() < end: os.sched_yield()
"""
    core = min(os.sched_getaffinity(0))
    # The spinner shares the server's session, and so its share of the core. It ends with the server.
    spinner = f"""
import os
os.sched_setaffinity(0, [{core}])
server = os.getpid()
if os.fork() == 0:
    while os.getppid() == server: pass
    os._exit(0)
from"""
    monkeypatch.setattr(client, "_START", client._START.replace("; from", spinner))
    with Sandbox(1) as sandbox:
        assert sandbox.run(program, Suite("f", ("f()",), seconds=0.2)).outcomes == (Outcome("passed"),)


@pytest.mark.slow
def test_filling_the_scratch_folder_is_stopped(outcomes):
    fill = "for n in range(40): open(str(n), 'wb').write(bytes(2**23))\n  time.sleep(5)"
    assert outcomes(bad_on_two(fill), CASES[1]) == (Outcome("error", "wrote too much to its folder"),)


@pytest.mark.slow
def test_nothing_carries_over_between_programs():
    litter = """
import builtins, json, os
builtins.left = json.left = 1
os.symlink('/', 'link')
os.mkdir('shut', 0)
for _ in range(1100): os.mkdir('deep'); os.chdir('deep')
def f(): return True
"""
    look = "import builtins, json, os\nf = lambda: not (os.listdir() or 'left' in dir(builtins) + dir(json))"
    with Sandbox(1) as sandbox:
        assert all(sandbox.run(program, Suite("f", ("assert f()",))).passed for program in (litter, look))


def test_hashes_and_random_numbers_repeat_across_servers(sandbox):
    program, suite = (
        "import random\nf = lambda: (hash('a'), random.random())",
        Suite("f", ("assert not f()",)),
    )
    with Sandbox(1) as other:
        assert other.run(program, suite) == sandbox.run(program, suite) == sandbox.run(program, suite)


def test_a_large_suite(statuses):
    setup = f"inputs = {[[n] * 60 for n in range(1000)]}"
    cases = [f"assert f(inputs[{n}]) == [{n}] * 60" for n in range(1000)]
    assert statuses(IDENTITY, *cases, setup=setup) == ["passed"] * 1000


@pytest.mark.parametrize("seconds", [0, -1, float("nan"), float("inf")])
def test_a_meaningless_time_limit_is_refused(outcomes, seconds):
    with pytest.raises(InputError, match="time limit"):
        outcomes(IDENTITY, *CASES, seconds=seconds)
