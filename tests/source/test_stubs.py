import ast

import pytest
from hypothesis import given
from hypothesis import strategies as st

from epic.core.errors import InputError
from epic.core.task import Task
from epic.source.stubs import split_stub
from epic.source.syntax import parse

STUBS = {
    'def g():\n    """No."""\n\ndef f(é="ü"):\n    """Yes."""\n': "Yes.",
    "def f():\r\n    import math\r\n    r'''A\r\n    \\d'''\r\n": "A\r\n    \\d",
    'def f(): "Yes."': "Yes.",
    'def f():\n    ""\n': "",
    "def f(a: dict = {1: 2}) -> 'a:b':  # why\n\n\tpass\n": "",
    "def f(): ...\n": "",
}
AWKWARD = st.lists(
    st.sampled_from(['"', "'", '"""', "'''", "\\", "\\N", "\n", "\r", "\0", "\ud800", "a", ";"])
)


@pytest.mark.parametrize(("stub", "description"), STUBS.items())
def test_parts_add_up(stub, description):
    parts = split_stub(Task("t", stub, "f"))
    assert parts.description == description
    assert parts.head + description + parts.tail == parts.render(description) == stub
    assert split_stub(Task("t", parts.render("New."), "f")).description == "New."


@pytest.mark.parametrize("stub", STUBS)
@given(description=AWKWARD.map("".join))
def test_any_description_stays_inside_the_docstring(stub, description):
    parts = split_stub(Task("t", stub, "f"))

    def shape(text):
        return [type(node) for node in ast.walk(parse(parts.render(text)))]

    assert shape("x" + description) == shape("plain")


def test_a_stub_without_the_function_is_bad_input():
    with pytest.raises(InputError, match=r"Task t: .* `f`"):
        split_stub(Task("t", "def g(): ...", "f"))
