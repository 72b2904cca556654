"""What can be told of a patch without running it."""

import ast
import re
import warnings
from collections.abc import Mapping
from difflib import SequenceMatcher
from pathlib import Path

from epic.core.suites import Baseline

_EXIT = re.compile(rb"\b(_?exit|Exit|_Exit|quick_exit|halt|exitProcess|quit)\s*\(|\bSystemExit\b")


def _old(pristine: Path, path: str) -> bytes:
    return (pristine / path).read_bytes() if (pristine / path).is_file() else b""


def covering(baseline: Baseline, pristine: Path, files: Mapping[str, bytes]) -> list[str]:
    """The passing tests that run a changed line."""
    changed = {path: _changed_lines(_old(pristine, path), new) for path, new in files.items()}
    coverage = baseline.coverage or {}
    return [
        test
        for test in baseline.passing
        if any(not lines.isdisjoint(coverage.get(test, {}).get(path, ())) for path, lines in changed.items())
    ]


def _changed_lines(old: bytes, new: bytes) -> set[int]:
    """In the old numbering. An insertion counts for the line that follows it."""
    lines: set[int] = set()
    for kind, first, last, _, _ in SequenceMatcher(None, old.splitlines(), new.splitlines()).get_opcodes():
        if kind != "equal":
            lines.update(range(first + 1, max(last, first + 1) + 1))
    return lines


def exits(source: bytes) -> int:
    """How many places in it may end the process."""
    return len(_EXIT.findall(source))


def adds_exit(pristine: Path, files: Mapping[str, bytes]) -> bool:
    return any(exits(new) > exits(_old(pristine, path)) for path, new in files.items())


def alters_doctests(baseline: Baseline, pristine: Path, files: Mapping[str, bytes]) -> bool:
    """Doctests that the suite runs are tests, though they stand in files that may be patched."""
    tests = (*baseline.passing, *(failure.test for failure in baseline.failures))
    for path, new in files.items():
        old = _old(pristine, path)
        if b">>>" in old and any(f"/{path}".endswith("/" + test.partition("::")[0]) for test in tests):
            before, after = _examples(old), _examples(new)
            if before is not None and after is not None and not before <= after:
                return True
    return False


def _examples(source: bytes) -> set[tuple[str, ...]] | None:
    try:
        with warnings.catch_warnings(action="ignore"):
            nodes = ast.walk(ast.parse(source))
    except (SyntaxError, ValueError, RecursionError):
        return None
    texts = (node.value for node in nodes if isinstance(node, ast.Constant) and isinstance(node.value, str))
    return {tuple(block.split()) for text in texts for block in re.findall(r">>>(?:.*\S.*\n?)+", text)}
