"""Gives the edit reader real commits' changes in four forms, and compares its result with the commit's.

No model is called. The same command continues.
"""

import argparse
import ast
import gc
import json
import re
import warnings
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

from epic.datasets.bugs import clones
from epic.experiments.benchmarks.edit_forms import FileChange, Module, fenced
from epic.source.edits import EditFailed
from epic.source.index.files import is_test
from epic.source.locations import Location
from epic.source.patching.reply import read_edits

FORMS = ("blocks", "diff", "functions", "abridged")
_DOCSTRING = re.compile(r"""Expr\(Constant\((?:'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*")\)\)(?:, )?""")
_MOST_FILES, _MOST_LINES = 3, 200


def commits(clone: Path) -> Iterator[tuple[str, list[FileChange]]]:
    """Yield the newest commits that change the code of a few Python files, with those changes.

    Only files that a repair may change count: those that exist already and are not tests.
    """
    log = clones.git(
        clone, "log", "--no-merges", "--no-renames", "--name-status", "--format=%x00%H", "-n3000"
    )
    for entry in log.decode().split("\0")[1:]:
        commit = entry[:40]
        paths = [path for path in re.findall(r"^M\t([\w./-]+\.py)$", entry, re.M) if not is_test(path)]
        if not 0 < len(paths) <= _MOST_FILES:
            continue
        if (
            len(re.findall(rb"(?m)^[-+]", clones.difference(clone, f"{commit}~", commit, *paths)))
            > _MOST_LINES
        ):
            continue
        try:
            files = [
                FileChange(path, _module(clone, f"{commit}~", path), _module(clone, commit, path))
                for path in paths
            ]
        except (SyntaxError, ValueError):
            continue
        if any(map(_changes_code, files)):
            yield commit, files


def _module(clone: Path, commit: str, path: str) -> Module:
    text = clones.git(clone, "show", f"{commit}:{path}").decode()
    if "\r" in text:
        raise ValueError("The reader is given texts with LF endings.")
    return Module(text)


def _changes_code(file: FileChange) -> bool:
    """Whether the syntax trees differ, docstrings aside. The reader refuses an edit that changes no code."""
    old, new = (
        {_spelling(module, node): node for node in module.tree.body} for module in (file.old, file.new)
    )
    removed = [_DOCSTRING.sub("", ast.dump(node, False)) for text, node in old.items() if text not in new]
    added = [_DOCSTRING.sub("", ast.dump(node, False)) for text, node in new.items() if text not in old]
    return "".join(removed) != "".join(added)


def _spelling(module: Module, node: ast.stmt) -> str:
    first = (getattr(node, "decorator_list", None) or [node])[0].lineno
    return "\n".join(module.lines[first - 1 : node.end_lineno])


def replies(clone: Path, commit: str, files: Sequence[FileChange]) -> dict[str, str]:
    """Return the change in each form that can express it. It is abridged only if that shortens it."""
    diff = clones.difference(clone, f"{commit}~", commit, *(file.path for file in files)).decode()
    parts: dict[str, list[str | None]] = {
        "blocks": [file.as_blocks() for file in files],
        "diff": [fenced("", diff, "diff")],
        "functions": [file.as_functions(abridged=False) for file in files],
        "abridged": [file.as_functions(abridged=True) for file in files],
    }
    if parts["abridged"] == parts["functions"]:
        del parts["abridged"]
    return {form: "".join(filter(None, texts)) for form, texts in parts.items() if None not in texts}


def outcome(form: str, reply: str, files: Sequence[FileChange]) -> tuple[str, str]:
    """Return "exact", "head kept", "refused" or "wrong", and the reader's complaint if it has one."""
    texts = {file.path: file.old.text for file in files}
    shown = [Location(file.path, "", first, last) for file in files for first, last in file.shown()]
    try:
        texts |= read_edits(reply, texts.get, shown)
    except EditFailed as error:
        return "refused", str(error).split(". ")[0]
    if form in ("blocks", "diff"):
        return "exact" if all(file.has_same_lines(texts[file.path]) for file in files) else "wrong", ""
    verdicts = {file.compare_definitions(texts[file.path]) for file in files}
    return next(verdict for verdict in ("wrong", "head kept", "exact") if verdict in verdicts), ""


def measure(clone: Path, most: int) -> dict[str, Any]:
    """Return the outcomes of a project's newest commits by form, and the commits that were not exact."""
    counts = {form: Counter[str]() for form in FORMS}
    inexact: dict[str, list[str]] = {}
    for commit, files in islice(commits(clone), most):
        for form, reply in replies(clone, commit, files).items():
            verdict, complaint = outcome(form, reply, files)
            counts[form][verdict] += 1
            if verdict != "exact":
                inexact.setdefault(f"{form}, {verdict}", []).append(commit[:10])
                print(clone.name, commit[:10], form, verdict, complaint, flush=True)
    head = clones.git(clone, "rev-parse", "HEAD").decode()[:12]
    return {"head": head, **counts, "inexact": {kind: " ".join(found) for kind, found in inexact.items()}}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clones", type=Path, nargs="+", help="git clones, named as their projects")
    parser.add_argument("--each", type=int, default=150, help="how many of each project's newest commits")
    parser.add_argument("--json", type=Path, required=True)
    options = parser.parse_args()

    gc.set_threshold(100_000)  # Collecting while syntax trees are built wastes much of the time.
    warnings.simplefilter("ignore")  # Old code has invalid escape sequences.
    results = json.loads(options.json.read_text()) if options.json.exists() else {}
    for clone in options.clones:
        if clone.name not in results:
            results[clone.name] = measure(clone, options.each)
            options.json.write_text(json.dumps(results, indent=1) + "\n")
    for form in FORMS:
        print(form, dict(sum((Counter(results[clone.name][form]) for clone in options.clones), Counter())))


if __name__ == "__main__":
    main()
