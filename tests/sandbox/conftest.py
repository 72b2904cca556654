import pytest

from epic.core.task import Suite
from epic.sandbox import landlock
from epic.sandbox.functions import Sandbox
from epic.sandbox.libc import syscall


@pytest.fixture(scope="package")
def sandbox():
    with Sandbox(2) as shared:
        yield shared


@pytest.fixture
def outcomes(sandbox):
    def run(program, *cases, setup="", seconds=5.0, **options):
        return sandbox.run(program, Suite("f", cases, setup, seconds), **options).outcomes

    return run


@pytest.fixture
def statuses(outcomes):
    return lambda *arguments, **options: [outcome.status for outcome in outcomes(*arguments, **options)]


@pytest.fixture
def needs_landlock():
    try:
        syscall(landlock.CREATE_RULESET, None, 0, 1)
    except OSError:
        pytest.skip("the kernel has no Landlock")
