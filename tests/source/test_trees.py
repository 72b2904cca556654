import pytest

from epic.source.trees import tree_digest


@pytest.mark.parametrize(
    ("path", "one", "other"),
    [
        ("a.py", 'def f(x):\n    """Doc."""\n    return (x+1)  # why', "def f( x ):\r\n\treturn x + 1\r\n"),
        ("a.py", "x = u'a', 0x10", '\ufeffx = ("a", 16)'),
        ("A.java", "int f() { return x=-1; } // why", "/** Doc. */ int f()\n{\n  return x = - 1;\n}\n"),
        ("a.go", "x := 1 // why\n\n\ny := 2", "x:=1\ny:=2\n"),
        ("a.rb", "x = 1  \n\ny = 2", "x = 1\ny = 2\n"),
    ],
)
def test_spellings_of_one_program_are_equal(path, one, other):
    assert tree_digest(path, one) == tree_digest(path, other) is not None


@pytest.mark.parametrize(
    ("path", "one", "other"),
    [
        ("a.py", "x = 1", "x = True"),
        ("a.py", "x = 1", "x = 1.0"),
        ("a.py", "x = 'a b'", "x = 'a  b'"),
        ("a.py", "if a:\n  b\n  c", "if a:\n  b\nc"),
        ("A.java", 's = "a b";', 's = "a  b";'),
        ("A.java", 's = "http://a";', 's = "http://b";'),
        ("A.java", "x = a++ + b;", "x = a + ++b;"),
        ("a.c", "#define N 1\n", "#define N 2\n"),
        ("a.c", "#include <a.h>\n", "#include <b.h>\n"),
        ("a.js", "return\nx", "return x"),
        ("a.yaml", "a:\n  b: 1", "a:\nb: 1"),
    ],
)
def test_different_programs_differ(path, one, other):
    assert tree_digest(path, one) != tree_digest(path, other)


@pytest.mark.parametrize("text", ["def f(:", "x = 1\0", " x\ny", "(" * 5000])
def test_invalid_python_has_no_digest(text):
    assert tree_digest("a.py", text) is None


def test_long_chains_and_huge_numbers():
    assert tree_digest("a.py", "x = " + "1+" * 600 + "0x" + "f" * 5000)
