"""The programs here are the tests' own text, so they run in this process."""

import ast
import gzip
import json
import warnings
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given
from hypothesis import strategies as st

from epic.core.task import Task
from epic.source.extract import extract
from epic.source.syntax import parse

STUB = 'import math\n\n\ndef twice(x):\n    return 2 * x\n\n\ndef f(n: int) -> int:\n    """Double n."""\n'
TASK = Task("t", STUB, "f")
GOOD = "def f(n):\n    return n + n\n"
WRONG = "def f(n):\n    return -1\n"


def fenced(code, label="python"):
    return f"```{label}\n{code}```\n"


def load(reply, task=TASK):
    code = extract(reply, task)
    assert code.program == task.stub + code.completion
    names = {"__name__": "__main__"}
    exec(compile(code.program, "program", "exec"), names)
    return names


SHAPES = {
    "body": "    return n * 2",
    "body with tabs": "\tif n:\n\t\treturn n * 2\n\treturn 0",
    "body with two spaces": "  m = n\n  return m * 2",
    "body without a margin": "m = n * 2\nreturn m",
    "body whose first line was stripped": "m = n * 2\n    return m",
    "stripped loop": "for m in [n]:\n        m *= 2\n    return m",
    "body with a comment at the margin": "    m = n\n# double it\n    return m * 2",
    "body then helper": "    return g(n)\n\ndef g(n):\n    return K * n\nK = 2\n",
    "body with a nested namesake": "    def f(m):\n        return m\n    return f(n) * 2\n",
    "body in prose": "Here's the body:\n    return n * 2\nThat's it (I hope.",
    "bare body in prose": "Solution\n\nm = n * 2\nreturn m\n\nIt doubles n.",
    "fenced body": "Try:\n" + fenced("    return n * 2\n"),
    "corrected body": fenced("    return 0\n") + "No:\n" + fenced("    return n * 2\n"),
    "import then body": fenced("import operator\n    return operator.add(n, n)\n"),
    "body then a closing fence": "    return n * 2\n```\nThis returns n doubled.",
    "whole": GOOD,
    "leading space": " " + GOOD,
    "whole in prose": f"Sure, it's simple (really:\n{GOOD}\nIn short, 'double it.\nreturn early if you can",
    "only a closing fence": GOOD + "```\nDone.",
    "fence on the code's lines": "Here: ```python def f(n):\n    return n * 2``` as asked",
    "tilde fence": f"~~~python\n{GOOD}~~~",
    "unlabelled fence": fenced(GOOD, ""),
    "tags": f"[PYTHON]\n{GOOD}[/PYTHON]",
    "inline tags": "<code>def f(n):\n    return n * 2</code>",
    "fence in a list": "1. Code:\n   ```python\n   def f(n):\n       return n * 2\n   ```\n2. Done",
    "CRLF and BOM": "\ufeff" + fenced(GOOD).replace("\n", "\r\n"),
    "helper first": fenced("def g(n):\n    return n * 2\n")
    + "Then\n"
    + fenced("def f(n):\n    return g(n)\n"),
    "helper last": fenced("def f(n):\n    return g(n)\n")
    + "With\n"
    + fenced("def g(n):\n    return n * 2\n"),
    "corrected helper": fenced("def g(n):\n    return 0\ndef f(n):\n    return g(n)\n")
    + fenced("def g(n):\n    return n * 2\n"),
    "class": "class A:\n    k = 2\n\ndef f(n):\n    return A.k * n",
    "decorator": "def d(g):\n    return lambda n: 2 * g(n)\n\n@d\n# why\ndef f(n):\n    return n",
    "wrapper": "def d(g):\n    return lambda n: 2 * g(n)\ndef f(n):\n    return n\nf = d(f)",
    "table before": "T = {}\nfor i in range(9):\n    T[i] = 2 * i\ndef f(n):\n    return T[n]",
    "table after": "def f(n):\n    return T[n]\nT = []\nk = 2\nfor i in range(9):\n    T.append(k * i)",
    "table by a call": "T = []\ndef fill():\n    T.extend(range(0, 20, 2))\nfill()\n"
    "def f(n):\n    return T[n]",
    "table by a call of a call": "T = []\ndef a():\n    T.extend(range(0, 20, 2))\n"
    "def b():\n    a()\nb()\ndef f(n):\n    return T[n]",
    "table through an alias": "T = [[]]\nfor row in T:\n    row.append(2)\ndef f(n):\n    return T[0][0] * n",
    "table through a named alias": "T = [[]]\nrow = T[0]\nrow.append(2)\ndef f(n):\n    return T[0][0] * n",
    "table by a global": "def init():\n    global K\n    K = 2\ninit()\ndef f(n):\n    return K * n",
    "attribute": "def f(n):\n    return f.k * n\nf.k = 2",
    "lambda": "f = lambda n: n * 2",
    "conditional": "try:\n    from nowhere import f\n"
    "except ImportError:\n    def f(n):\n        return n * 2",
    "the stub's names": "def f(n):\n    return math.floor(twice(n))",
    "the stub's helper elided": fenced("def twice(x):\n    ...\n\ndef f(n):\n    return twice(n)\n"),
    "future": "from __future__ import annotations\ndef f(n: Later) -> 'X' | Y:\n    return n * 2",
    "think": f"<think>\n{fenced(WRONG)}</think>\n    return n * 2",
    "think opened by the template": f"{fenced(WRONG)}</think>\n    return n * 2",
    "corrected": fenced(WRONG) + "Oops.\n" + fenced(GOOD),
    "corrected after a syntax error": fenced('def f(n):\n    """Open\n    return (\n') + fenced(GOOD),
    "draft's table": fenced("K = 1 / 0\ndef f(n):\n    return K\n")
    + fenced("K = 2\ndef f(n):\n    return K * n\n"),
    "draft's import": fenced("import nowhere\n" + WRONG) + fenced(GOOD),
    "stub repeated": fenced(GOOD) + fenced(STUB) + fenced("def f(n):\n    pass\n"),
    "fragment quoted": fenced(GOOD) + "The line\n" + fenced("    return n\n") + "would be wrong.",
    "usage block": fenced("K = 2\ndef f(n):\n    return K * n\n")
    + fenced("from mine import f\nK = 5\nf(K)\n"),
    "output block": fenced(GOOD) + fenced("Output: 6\nf = 3\n", "text") + fenced("pip install x\n", "bash"),
    "end of text": "    return n * 2<|endoftext|>" + WRONG,
    "prefill": "```python\n" + STUB.replace("Double", "Twofold") + "    return n * 2\n",
    "prefill restarted": "```python\n" + STUB + "\n" + GOOD,
    "cut in a later helper": "```python\n" + GOOD + "\ndef g(n):\n    return [n,",
    "cut in a later version": fenced(GOOD) + "```python\ndef f(n):\n    return (n +",
    "cut between a later version's lines": fenced(GOOD) + "```python\ndef f(n):\n    m = n\n",
}
DEMOS = [
    "print(f(1 / 0))",
    "assert f(2) == 5",
    "n = int(input())\nprint(f(n))",
    "import unittest\nclass TestF(unittest.TestCase):\n    def test(self):\n        f(1)\nunittest.main()",
    "if __name__ == '__main__':\n    raise SystemExit",
    "def main():\n    print(f(input()))\nmain()",
    "import no_such_module\nno_such_module.check(f)",
    "from solution import *",
    "range = 5",
    "while True:\n    print(f(1))",
    "import sys\nsys.exit(0)",
    "f = f(3)",
    "T = None\nprint(f(1), T.missing)",
    "with open('/no/such/file') as f:\n    pass",
    ">>> f(2)\n4",
]


@pytest.mark.parametrize("reply", SHAPES.values(), ids=SHAPES)
def test_finds_the_answer(reply):
    assert extract(reply, TASK).found
    assert load(reply)["f"](3) == 6


@pytest.mark.parametrize("reply", SHAPES.values(), ids=SHAPES)
def test_a_completion_extracts_to_the_same_code(reply):
    once = extract(reply, TASK)
    assert ast.dump(parse(extract(once.completion, TASK).program)) == ast.dump(parse(once.program))


@pytest.mark.parametrize("demo", DEMOS)
@pytest.mark.parametrize("start", ["def f(n):\n", ""])
def test_demonstrations_change_nothing(start, demo):
    assert load(f"{start}    return len(range(n)) * 2\n\n{demo}\n")["f"](3) == 6


def test_a_demonstration_cannot_spoil_the_functions_table():
    code = "T = [2]\ndef f(n):\n    return T[0] * n\n"
    assert load(code + "print(f(1))\nT = [5]\nprint(f(1))\nT.clear()")["f"](3) == 6
    assert load(fenced(code) + fenced("T.clear()\nprint(f(1))\n"))["f"](3) == 6


@pytest.mark.parametrize(
    "reply",
    [
        "",
        "I cannot help with that.",
        "def double(n):\n    return n * 2",
        "class Solution:\n    def f(self, n):\n        return n * 2",
        "def g(n:\n    return n * 2",
        "```python\n" + STUB,
        "```python\n" + STUB + "    m = 1\n    return (n +",
        "    m = (n +\n    return m",
        "    m = n $ 2\n    return m",
        "    m = n\n  k = 2\n    return m",
        "    m = n\n  return m",
        "<think>\n" + GOOD,
        "print(f(2))",
        "Let\nf = 3\nbe the factor.",
    ],
)
def test_without_a_definition_the_program_fails(reply):
    assert not extract(reply, TASK).found
    with pytest.raises(NotImplementedError, match="no valid definition of f"):
        load(reply)


def test_text_and_comments_are_kept():
    code = (
        "# Why.\ndef f(n):  # How.\n    text = '''\n```python\ndef f(n): pass\n```\n<think>\n'''\n\n"
        '    return text + "python ``` <|endoftext|> </think>"\n    # The end.'
    )
    assert extract(f"So:\n```python\n{code}\n```", TASK).completion.strip() == code


def test_a_body_becomes_a_definition_that_needs_no_stub():
    task = Task("t", 'def f(n):\n    import math\n    """Root."""\n    raise NotImplementedError\n', "f")
    names = {}
    exec(extract("  text = '''\n  a'''\n  return math.isqrt(n), text", task).completion, names)
    assert names["f"](9) == (3, "\n  a")


def test_an_import_inside_the_stubs_function_is_still_available():
    task = Task("t", 'def f(n):\n    import math\n    """Root."""\n', "f")
    assert load("def f(n):\n    return math.isqrt(n)", task)["f"](9) == 3


def test_a_missing_import_is_not_supplied():
    with pytest.raises(NameError):
        load("def f(n):\n    return re.escape(n)")["f"]("a")


def test_what_tests_may_need_is_kept():
    task = Task("t", STUB, "f", test_setup="root = Node()")
    assert "Node" in load(fenced("class Node:\n    pass\n") + fenced(GOOD), task)
    assert "setrecursionlimit" in extract(f"import sys\n{GOOD}sys.setrecursionlimit(5000)", TASK).completion


HOSTILE = {
    "brackets": "x = " + "(" * 100_000,
    "sum": "x = " + "1+" * 50_000 + "1",
    "attributes": "x = a" + ".b" * 900,
    "signs": "x = " + "-" * 50_000 + "1",
    "indents": "".join(" " * i + "if x:\n" for i in range(300)),
    "open brackets": "x = (\n" * 20_000,
    "null": "x = '\0'",
    "surrogate": "x = '\ud800'",
    "prose": "It's a long (story, and so on.\n" * 70_000,
    "one line": "word " * 500_000,
    "fences": "```\n" * 50_000,
    "fences on a line": "``` " * 100_000,
    "tags": "a <think> " * 10_000,
    "quotes": "<eos> " + "'\\" * 100_000,
    "comments": "#" * 300_000 + " <eos></s>x<think",
    "blanks": " " * 300_000 + "x",
}


@pytest.mark.slow
@pytest.mark.parametrize("junk", HOSTILE.values(), ids=HOSTILE)
def test_hostile_text_does_not_hide_the_answer(junk):
    assert load(f"{fenced(WRONG)}{junk}\n{fenced(GOOD)}")["f"](3) == 6
    assert load(fenced(GOOD) + junk)["f"](3) == 6


def test_silent_and_the_same_in_threads():
    replies = [*SHAPES.values(), "def f(n):\n    return '\\d' if 1else n is 1"] * 4
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        with ThreadPoolExecutor(8) as pool:
            codes = list(pool.map(lambda reply: extract(reply, TASK), replies))
    assert not caught
    assert codes == [extract(reply, TASK) for reply in replies]
    assert codes[-1].found


FRAGMENTS = st.sampled_from(
    [
        *SHAPES.values(),
        *DEMOS,
        "```",
        '"""',
        "'",
        "\n",
        "    ",
        "\t",
        "\\",
        "(",
        "<think>",
        "\r",
        "\f",
        "@",
        ";",
    ]
)
PROSE = st.lists(
    st.sampled_from(["Here's how:", "# Plan", "1) add (twice", "for all n:", "Note", "- `f(2)`", "x = y", ""])
).map(lambda lines: "".join(line + "\n" for line in lines))


@given(st.lists(FRAGMENTS | st.text(max_size=8), max_size=6).map("".join))
def test_any_reply_gives_a_program_that_parses(reply):
    assert parse(extract(reply, TASK).program)


@given(
    PROSE,
    PROSE,
    st.lists(
        st.sampled_from(["```", "python", "\n", " ", "<think>", "</think>", "<|im_end|>", "#", "é", "'x"])
    ),
    st.sampled_from([("```python\n", "```\n"), ("", "```\n"), ("", ""), ("```\n", "")]),
    st.sampled_from(DEMOS),
)
def test_wrapping_never_changes_the_code(before, after, parts, fence, demo):
    value = "".join(parts)
    code = f'def f(n):\n    return """{value}"""'
    reply = f"{before}{fence[0]}{code}\n{demo}\n{fence[1]}{after}"
    assert code in extract(reply, TASK).completion
    assert load(reply)["f"](0) == value


@given(st.data())
def test_a_cut_anywhere_after_the_function_keeps_it(data):
    start, rest = "```python\n" + GOOD, "\n".join(DEMOS[:6]) + "\n```\nIt's done."
    assert load(start + rest[: data.draw(st.integers(0, len(rest)))])["f"](3) == 6


def test_real_continuations_keep_their_bodies(public_data):
    def body(program, name):
        function = [node for node in parse(program).body if getattr(node, "name", "") == name][-1]
        return [ast.dump(s) for s in function.body if not isinstance(getattr(s, "value", 0), ast.Constant)]

    compared = 0
    with gzip.open(public_data / "pools" / "codegen-16b-solutions.jsonl.gz", "rt") as lines:
        for record in map(json.loads, lines):
            stub = record["prompt"]
            task = Task("t", stub, parse(stub).body[-1].name)
            for sample in record["samples"][:3]:
                if parse(stub + sample):
                    program = extract(sample, task).program
                    assert body(program, task.entry_point) == body(stub + sample, task.entry_point)
                    compared += 1
    assert compared > 400
