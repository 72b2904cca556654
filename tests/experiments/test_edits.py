import pytest

from epic.experiments.benchmarks.edit_forms import FileChange, Module
from epic.experiments.benchmarks.edits import outcome

OLD = "A = 1\n\n\n@cached\ndef f(x):\n    a()\n    b()\n    c()\n    d()\n    return x\n"
NEW = OLD.replace("return x", "return x + B").replace("A = 1\n", "A = 1\nB = A\n")
CHANGE = FileChange("m.py", Module(OLD), Module(NEW))


def test_each_form_of_a_change_is_read_exactly():
    abridged = CHANGE.as_functions(abridged=True)
    assert "b()" not in abridged
    assert outcome("abridged", abridged, [CHANGE]) == ("exact", "")
    assert outcome("functions", CHANGE.as_functions(abridged=False), [CHANGE]) == ("exact", "")
    assert outcome("blocks", CHANGE.as_blocks(), [CHANGE]) == ("exact", "")


@pytest.mark.parametrize(
    "text",
    [
        NEW.replace("    b()\n", ""),
        NEW.replace("    b()\n", "    b()  # remark\n"),
        NEW.replace("A = 1\nB = A", "B = A\nA = 1"),
        NEW.replace("@cached\n", ""),
        f"import os\n{NEW}",
        f"{NEW}print(f(1))\n",
    ],
)
def test_any_other_result_is_wrong(text):
    assert not CHANGE.has_same_lines(text)
    assert CHANGE.compare_definitions(text) == "wrong"
