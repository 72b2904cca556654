import pytest

import epic
from tests.solve.kit import rows

STUB = '''
def double(number: int) -> int:
    """Return twice the number.

    >>> double(4)
    8
    """

def riddle(number: int) -> int:
    """Compute and return the answer.

    >>> riddle(1)
    73019
    """
'''


@pytest.mark.slow
def test_a_real_model_solves_a_task_evolves_another_and_repeats_itself(tmp_path):
    (stubs := tmp_path / "stubs.py").write_text(STUB)
    settings = {"model": "local:HuggingFaceTB/SmolLM2-135M-Instruct", "cache": False, "max_tokens": 32}
    for workers in (1, 2):
        summary = epic.solve_tasks(
            stubs, tmp_path / str(workers), workers=workers, method="epic", generations=1, **settings
        )
    assert rows(tmp_path / "1") == rows(tmp_path / "2")
    assert rows(tmp_path / "1")[0]["status"] == "verified"
    assert rows(tmp_path / "1")[1]["calls"] == 3
    assert summary["billed_tokens"] == summary["tokens"]
