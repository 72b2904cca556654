"""Sets a Defects4J bug's tests up as Defects4J itself does."""

import re
import subprocess
from collections.abc import Mapping
from functools import cache
from pathlib import Path

from epic.core.notices import warn_once
from epic.datasets.bugs import clones
from epic.source.diffs import make_diff

TIME_ZONE = "America/Los_Angeles"
JAVA = "11"
"""Defects4J 3 reproduces its bugs in this time zone, and with this version of Java."""


def excluded_tests(folder: Path, commit: str) -> dict[str, set[str]]:
    """Return the tests that fail even with the fix, depend on other tests, or fail at random.

    Returns:
        The methods of each class. An empty name stands for the whole class.
    """
    excluded: dict[str, set[str]] = {}
    for listing in (folder / "failing_tests" / commit, folder / "dependent_tests", folder / "random_tests"):
        text = listing.read_text("utf-8-sig", "replace") if listing.is_file() else ""
        for name, method in re.findall(r"^--- ([\w.$]+)(?:::([\w$]+))?", text, re.M):
            excluded.setdefault(name, set()).add(method)
    return excluded


def excluding_patch(clone: Path, commit: str, tests: str, excluded: Mapping[str, set[str]]) -> bytes:
    """Return a patch that empties the excluded methods, in the folder `tests`. Their classes still run."""
    present = set(clones.git(clone, "ls-tree", "-r", "--name-only", "-z", commit, tests).split(b"\0"))
    diffs = []
    for name, methods in sorted(excluded.items()):
        path = Path(tests, *name.split(".")).as_posix() + ".java"
        if path.encode() in present:
            old = clones.git(clone, "cat-file", "blob", f"{commit}:{path}")
            source = old.decode("latin-1")
            for method in sorted(filter(None, methods)):
                source = _emptied(source, method)
            diffs.append(make_diff(path, old, source.encode("latin-1")))
    return b"".join(diffs)


def _emptied(source: str, method: str) -> str:
    """An empty method takes the test's name and annotations, and the old body goes to a private one."""
    head = rf"public\s+(?:\w+\s+)*?void\s+{re.escape(method)}\s*\(\s*\)"
    annotations = r"(?:\s*@\w+(?:\([^()]*\))?)*\s*"
    source = re.sub(rf"@Test\s*\([^()]*\)(?={annotations}{head})", "@Test", source)  # It throws no more.
    empty = f"public void {method}() {{}}"
    source, count = re.subn(
        rf"^([^/*\n]*?){head}", rf"\1{empty} private void excluded_{method}()", source, flags=re.M
    )
    if count:
        return source
    # The test is inherited, so it is overridden.
    annotation = "@org.junit.Test " if "import org.junit.Test" in source else ""
    body, brace, rest = source.rpartition("}")
    return f"{body}{annotation}{empty} {brace}{rest}"


@cache
def warn_of_other_java() -> None:
    """Warn if the `java` on PATH is not the version with which Defects4J reproduced its bugs."""
    try:
        said = subprocess.run(["java", "-version"], capture_output=True, text=True).stderr
    except OSError:
        return  # The test command may name a Java of its own.
    version = re.search(r'version "(?:1\.)?(\d+)', said)
    if version and version[1] != JAVA:
        warn_once(
            f"Defects4J's bugs need Java {JAVA}, and `java` is version {version[1]}. Some tests may fail "
            f"with any patch. Put Java {JAVA} first on PATH to compare with published results."
        )
