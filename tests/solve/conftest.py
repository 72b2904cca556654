import pytest

from tests.solve.kit import write_tasks


@pytest.fixture
def run(tmp_path):
    return tmp_path / "run"


@pytest.fixture
def task(tmp_path):
    return write_tasks(tmp_path / "tasks.jsonl", 1)
