import pytest

from epic.core.errors import InputError
from epic.core.redaction import Redacted
from epic.core.suites import Baseline
from epic.datasets.bugs import clones
from epic.datasets.bugs.revisions import bug_numbers, read
from epic.sandbox.project.protected import is_protected
from tests.repair.test_as_it_is import shell, write


@pytest.mark.parametrize(
    "text",
    [
        "bug.id;revision.id.buggy;revision.id.fixed\n1;a;b\n;;\n3;c;d\n",
        "Chosen bugs\n\nrevision.id.fixed\tBug.ID\nb\t1\nd\t3\n",
        "bug.id,revision.id.fixed\n 1 ,b\n3,d\nTotal,2\n",
    ],
)
def test_defects4j_s_list_of_bugs_may_come_from_a_spreadsheet(tmp_path, text):
    (tmp_path / "active-bugs.csv").write_text(text)
    assert bug_numbers(tmp_path) == ["1", "3"]


def test_a_list_of_bugs_without_their_fixed_commits_is_refused(tmp_path):
    (tmp_path / "active-bugs.csv").write_text("bug.id,revision.id.buggy,report.id\n1,a,X-1\n")
    with pytest.raises(InputError, match=r"revision\.id\.fixed"):
        bug_numbers(tmp_path)


JAVA_TESTS = """import org.junit.Test;
public class CartTest extends Base {
    @Test public void trigger() { check(1); }
    @Test(expected = Error.class)
    public void broken() throws Exception { check(2); }
    @Test
    public void flaky() { check(3); }
}
"""


def clone_with(folder, **files):
    write(folder, **files)
    shell(folder, "git init -q && git add . && git -c user.name=a -c user.email=a@b commit -qm a")
    return clones.git(folder, "rev-parse", "HEAD").decode().strip()


def test_defects4j_excludes_the_listed_methods_and_keeps_their_classes(tmp_path):
    source, command = "src/main/java/UTest.java", Redacted("build -ps3cret && run {classes}")
    commit = clone_with(tmp_path / "clone", **{source: "right\n", "test/shop/CartTest.java": JAVA_TESTS})
    files = {
        "active-bugs.csv": f"bug.id,revision.id.fixed\n1,{commit}\n",
        "dir-layout.csv": f"{commit},src/main/java,test\n",
        "relevant_tests/1": "shop.CartTest\nshop.WhollyBroken\n",
        f"failing_tests/{commit}": "--- shop.CartTest::broken\nError\n--- shop.WhollyBroken\nError\n",
        "dependent_tests": "--- shop.CartTest::inherited\n--- shop.Gone::any\n",
        "random_tests": "A remark.\n--- shop.CartTest::flaky\n",
        "patches/1.src.patch": f"--- a/{source}\n+++ b/{source}\n@@ -1 +1 @@\n-right\n+wrong\n",
    }
    bug = read(write(tmp_path / "bugs", **files), "1", tmp_path / "clone", command)
    assert (
        bug.command(command).revealed == "export TZ=America/Los_Angeles; build -ps3cret && run shop.CartTest"
    )
    assert "s3cret" not in repr(bug)
    assert bug.at == [f"{source}:1-1"] and not is_protected(source, Baseline((), ()))
    with bug.exported() as root:
        assert (root / source).read_text() == "wrong\n"
        tests = " ".join((root / "test/shop/CartTest.java").read_text().split())
    assert "@Test public void trigger() { check(1); }" in tests
    assert all(f"Test public void {name}() {{}}" in tests for name in ("broken", "flaky", "inherited"))


@pytest.mark.parametrize(
    ("pythonpath", "command"),
    [
        ("", "pytest"),
        ("shop/build/lib/", "PYTHONPATH=lib pytest"),
        ("shop/a/;shop/", "PYTHONPATH=a:. pytest"),
    ],
)
def test_bugsinpy_s_pythonpath_leads_to_the_sources(tmp_path, pythonpath, command):
    commit = clone_with(tmp_path / "clone", **{"lib/shop.py": "\n"})
    info = f'pythonpath="{pythonpath}"\nbuggy_commit_id="{commit}"\nfixed_commit_id="{commit}"'
    files = {"bugs/1/bug.info": info, "bugs/1/run_test.sh": "pytest", "bugs/1/bug_patch.txt": ""}
    assert (
        read(write(tmp_path / "bugs", **files), "1", tmp_path / "clone", None).command(None).revealed
        == command
    )
