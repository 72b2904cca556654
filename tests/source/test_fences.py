import pytest

from epic.source.fences import code_blocks, without_code_blocks


@pytest.mark.parametrize(
    ("reply", "code"),
    [
        ("Here:\n```python\nx = 1\n```\nDone.", "x = 1\n"),
        ("Here: ```python\nx = 1```", "x = 1"),
        ("~~~ python\nx = 1\n~~~", "x = 1\n"),
        ("1. Step\n    ```python\n    if x:\n        y\n    ```", "if x:\n    y\n"),
        ("```python\nx = 1\n", "x = 1\n"),
        ("````python\n```\n````", "```\n"),
        ("```python\nx = '''\n```\n'''\n```", "x = '''\n```\n'''\n"),
        ("Title\n~~~~~~\n```python\nx = 1\n```", "x = 1\n"),
    ],
)
def test_a_block_is_found_however_it_is_fenced(reply, code):
    assert [(block.info, block.code) for block in code_blocks(reply)] == [("python", code)]


def test_prose_is_what_lies_between_the_blocks():
    assert without_code_blocks("A\n```\nx\n```\nB\n~~~\ny").split() == ["A", "B"]
