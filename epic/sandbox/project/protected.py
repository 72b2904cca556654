"""The files that a patch may not touch: tests, what configures them, and anything outside the project."""

import re
from pathlib import PurePosixPath

from epic.core.suites import Baseline

_FOLDER = re.compile(
    r"(unit_?|integration_?)?tests?|__tests__|__mocks__|__snapshots__|spec|test_?(cases|data)"
    r"|.+[_.-](tests|testcases)|\.git|\.github|\.mvn|\.?venv|node_modules|site-packages",
    re.I,
)
_TEST = re.compile(
    r"(test_.*|tests?|.*_(tests?|spec|TEST)|.*\.(test|spec))\.\w+"
    r"|(Test[A-Z]\w*|\w*(Tests?|TestCase|[a-z]IT))\.(java|kt|scala|groovy|cs|php|swift)|.*\.snap"
)
_CONFIGURATION = re.compile(
    r"conftest\.py|\.?pytest\.(ini|toml)|tox\.(ini|toml)|noxfile\.py|setup\.(cfg|py)|pyproject\.toml|\.coveragerc"
    r"|(site|user)customize\.py|.*\.pth|run_?tests?\.\w+|(GNU)?[Mm]akefile|CMakeLists\.txt"
    r"|pom\.xml|build\.(xml|sbt)|(build|settings)\.gradle(\.kts)?|gradlew|mvnw|junit-platform\.properties"
    r"|package\.json|(jest|vitest|karma)\.conf(ig)?\.\w+|\.mocharc\.\w+|Cargo\.toml|go\.mod|\.rspec|phpunit\.xml.*"
)
_SHADOW = re.compile(r"(src/)?(pytest|unittest)\.py")
"""On the import path it would take the test tool's place. Within a package it is only a module."""
_BY_CLASS = (".java", ".kt", ".scala", ".groovy", ".cs")


def is_protected(path: str, baseline: Baseline) -> bool:
    pure = PurePosixPath(path.replace("\\", "/"))
    if pure.is_absolute() or ".." in pure.parts or named_as_test(pure):
        return True
    tests = (*baseline.passing, *baseline.flaky, *(failure.test for failure in baseline.failures))
    stem = pure.stem
    return any(_holds(pure, test) for test in tests if stem in test)


def named_as_test(path: PurePosixPath) -> bool:
    module, is_main, _ = f"/{path}".partition("/src/main/")
    if (
        is_main and path.suffix in _BY_CLASS
    ):  # Maven and Gradle keep no tests here, whatever a class is named.
        return any(map(_FOLDER.fullmatch, module.split("/")))
    by_name = (
        _TEST.fullmatch(path.name) or _CONFIGURATION.fullmatch(path.name) or _SHADOW.fullmatch(str(path))
    )
    return bool(by_name) or any(_FOLDER.fullmatch(folder) for folder in path.parts[:-1])


def _holds(path: PurePosixPath, test: str) -> bool:
    """Whether a test is defined in this file. A doctest does not make its module a test file."""
    file, separator, name = test.partition("[")[0].partition("::")
    if separator:
        is_doctest = path.suffix == ".py" and (path.stem in name.split(".") or path.stem == "__init__")
        return f"/{path}".endswith(f"/{file}") and not is_doctest
    *owners, method = test.partition("(")[0].split(".")
    if path.suffix == ".py" and method.startswith("test"):
        owners = owners[:-1]
    elif path.suffix not in _BY_CLASS:
        return False
    return bool(owners) and f"/{path.with_suffix('')}".endswith("/" + "/".join(owners).partition("$")[0])
