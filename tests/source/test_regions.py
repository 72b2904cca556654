import pytest

from epic.source.regions import Region, enclosing, statement_at

PYTHON = '''\
LIMIT = (
    1  # )
)
class A:
    size = 2
    @property
    def f(self):
        if (self.a and
                self.b):
            text = """(
            """ + \\
                "x"
        else:
            async def inner():
                return 1
        return inner
'''
JAVA = """\
public class A extends B<C> {
    int[] table = {1, 2};
    /** A { in a comment. */
    @SuppressWarnings({"a", "b"})
    public static <T> int f(List<T> items,
                            int n) throws E {
        for (int i = 0; i < n; i++) {
            if (g("}") == '{') {
                items.forEach(item -> {
                    h(item);
                });
            } else if (n > 1) {
                return 1;
            }
        }
        return 0;
    }
    synchronized void g()
    {
        synchronized (this) {
            run(new Runnable() {
                public void run() {
                    h();
                }
            });
        }
    }
}
"""


@pytest.mark.parametrize(
    ("first", "last", "region"),
    [(6, 6, ("A.f", 6, 16)), (15, 15, ("A.f.inner", 14, 15)), (15, 16, ("A.f", 6, 16)), (5, 5, ("A", 5, 5))],
)
def test_python_functions(first, last, region):
    assert enclosing("a.py", PYTHON, first, last) == Region(*region)


def test_a_window_of_python_cuts_no_statement():
    assert enclosing("a.py", PYTHON, 2, 2) == Region("<module>", 1, 3)


@pytest.mark.parametrize("path", ["a.rb", "a.py", "A.java"])
def test_a_window_where_no_function_is_found(path):
    assert enclosing(path, "? ?\n" * 30, 25, 26) == Region("<module>", 15, 30)


@pytest.mark.parametrize(
    ("line", "region"), [(10, ("f", 4, 17)), (13, ("f", 4, 17)), (21, ("g", 18, 27)), (23, ("run", 22, 24))]
)
def test_java_methods(line, region):
    assert enclosing("A.java", JAVA, line, line) == Region(*region)


@pytest.mark.parametrize(
    ("path", "before", "header"),
    [
        ("a.c", "#include <a.h>", "static struct node *f(struct node *n) {"),
        ("a.cpp", "using namespace std;", "int A::f(int n) const {"),
        ("a.go", 'import "fmt"\n', "func (a *A) f(n int) (int, error) {"),
        ("a.rs", "use a::b;", "pub fn f<'a>(s: &'a str) -> Option<u8> {"),
        ("a.js", "const a = require('a')\n", "export async function f(n = {}) {"),
        ("a.js", "let brace = /[{]/;", "const f = (n) => {"),
        ("a.ts", "let a = 1;", "function f({a, b}: Options): number {"),
    ],
)
def test_functions_in_other_languages(path, before, header):
    first = before.count("\n") + 2
    text = f"{before}\n{header}\n  if (n) {{\n    g();\n  }}\n}}\n"
    assert enclosing(path, text, first + 2, first + 2) == Region("f", first, first + 4)


@pytest.mark.parametrize(
    ("line", "lines"), [(2, (1, 3)), (6, (6, 6)), (7, (7, 7)), (9, (8, 9)), (11, (10, 12)), (13, (13, 13))]
)
def test_statements_and_headers(line, lines):
    assert statement_at(PYTHON, line) == lines


def test_a_statement_in_another_language_is_its_line():
    assert statement_at(JAVA, 10) == (10, 10)
