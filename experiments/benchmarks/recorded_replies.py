"""Gives the edit reader hosted models' recorded replies, on the real files that they were written for.

Search-and-replace blocks by GPT-4o and Claude 3 Opus come from whimo/aider-swe-bench, and whole functions by
GPT-3.5 from PyRepair/maniple. No model is called. The same command continues.
"""

import argparse
import ast
import gc
import json
import re
import warnings
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from epic.core.errors import InputError
from epic.datasets.bugs import clones
from epic.source.edits import EditFailed
from epic.source.locations import Location
from epic.source.patching.reply import NoEdit, read_edits

_MANIPLE_COMMIT = "8f43c86ee2"
_REPLIES_A_BUG = 6
_REPLY = re.compile(r"^> \d+ prompt tokens.*\n((?:(?!> |#### ).*\n)+)", re.M)
_BLOCK = re.compile(
    r"^(\S+)\n(?:(?:```|<source>).*\n)?<{7} SEARCH\n((?s:.*?))^={7}\n((?s:.*?))^>{7} REPLACE", re.M
)
_ABRIDGED = re.compile(r"^\s*(?:#.*(?:\.\.\.|rest of|existing|omitted|unchanged)|\.\.\.$)", re.I | re.M)
_FUNCTION = (ast.FunctionDef, ast.AsyncFunctionDef)


@dataclass(frozen=True)
class Case:
    """A reply, what it was shown, and a reading of it that was made without EPiC."""

    model: str
    name: str
    reply: str
    files: dict[str, str]
    shown: list[Location]
    reference: dict[str, str] | str | None
    """The edited files, or the new function. None if the reply has no literal reading."""

    def outcome(self) -> tuple[str, str]:
        """Return how the reader's result compares with the reference, and its complaint if it has one."""
        try:
            files = self.files | read_edits(self.reply, self.files.get, self.shown)
        except NoEdit:  # That is right if the reference changes no code either.
            files = self.files
        except EditFailed as error:
            return "refused" if self.reference else "no reference, refused", str(error).split(". ")[0]
        if not self.reference:
            return "no reference, no edit" if files == self.files else "no reference, applied", ""
        if isinstance(self.reference, dict):
            same = all(files[path].rstrip("\n") == text.rstrip("\n") for path, text in self.reference.items())
        else:
            [place] = self.shown
            same = _functions(self.reference, place.name)[0] in _functions(files[place.path], place.name)
        if same:
            return "same", ""
        if files == self.files:
            return "no edit", ""
        # The reference keeps a mark for omitted code, where the reader puts that code back.
        is_abridged = isinstance(self.reference, str) and _ABRIDGED.search(self.reply)
        return "different, abridged" if is_abridged else "different", ""


def _show(clone: Path, name: str) -> str:
    return clones.git(clone, "show", name).decode()


def _functions(code: str, name: str) -> list[str]:
    """Return the syntax tree of each function of this name, without decorators and docstring."""
    with suppress(SyntaxError):
        nodes = ast.walk(ast.parse(f"if 1:\n{code}" if code[:1] in (" ", "\t") else code))
        found = [node for node in nodes if isinstance(node, _FUNCTION) and node.name == name]
        return [" ".join(map(ast.dump, [f.args, *f.body[ast.get_docstring(f) is not None :]])) for f in found]
    return []


def aider_cases(chats: Path, clone: Path) -> Iterator[Case]:
    """Yield the first reply with edits of each chat about a project, if the chat's patches name its files."""
    names = clones.git(chats, "ls-tree", "-r", "--name-only", "HEAD", "predictions").decode().split()
    for name in (name for name in names if re.search(rf"__{re.escape(clone.name)}-\d+\.md$", name)):
        tries = json.loads(_show(chats, f"HEAD:{name[:-3]}.json"))["all_results"]
        patches = "".join(one["model_patch"] for one in tries)
        blobs = dict(re.findall(r"^diff --git a/(\S+\.py) .*\nindex (\w+)\.\.", patches, re.M))
        try:
            transcript = _show(chats, f"HEAD:{name}")
        except InputError:  # A partial clone lacks the largest files.
            continue
        for number, chat in enumerate(transcript.split("# aider chat started")[1:]):
            reply = next((text for text in _REPLY.findall(chat) if "<<<<<<< SEARCH" in text), "")
            blocks = _BLOCK.findall(reply)
            paths = dict.fromkeys(path for path, _, _ in blocks)
            if not blocks or len(blocks) != reply.count("<<<<<<< SEARCH") or paths.keys() - blobs.keys():
                continue
            files = {path: _show(clone, blobs[path]) for path in paths}
            shown = [Location(path, "", 1, text.count("\n")) for path, text in files.items()]
            model = "Claude 3 Opus" if re.search(r"^> Models?: \S*opus", chat, re.M) else "GPT-4o"
            yield Case(model, f"{Path(name).stem} {number}", reply, files, shown, _replaced(files, blocks))


def _replaced(files: dict[str, str], blocks: list[tuple[str, str, str]]) -> dict[str, str] | None:
    """Apply the blocks by plain replacement. Return None unless each search text is there exactly once."""
    files = dict(files)
    for path, old, new in blocks:
        if f"\n{files[path]}".count(f"\n{old}") != 1:
            return None
        files[path] = f"\n{files[path]}".replace(f"\n{old}", f"\n{new}")[1:]
    return files


def maniple_cases(maniple: Path, clone: Path) -> Iterator[Case]:
    """Yield evenly spaced replies for each bug of a project. The reference is the study's own extraction."""
    folders = [f"training-data/{size}-dataset/{clone.name}" for size in (106, 395)]
    listing = clones.git(maniple, "ls-tree", "-r", "--name-only", _MANIPLE_COMMIT, *folders).decode().split()
    replies = defaultdict(list)
    for name in listing:
        if re.search(r"_response_\d+\.md$", name):
            replies[name.rpartition("/")[0]].append(f"{_MANIPLE_COMMIT}:{name}")
    for folder, names in replies.items():
        # A bug is left out if the clone lacks its commit, or its file is not Python 3.
        with suppress(InputError, SyntaxError):
            link = json.loads(_show(maniple, f"{_MANIPLE_COMMIT}:{folder}/bug-info.json"))[
                "buggy_commit_link"
            ]
            for name in names[:: len(names) // _REPLIES_A_BUG][:_REPLIES_A_BUG]:
                [record] = json.loads(_show(maniple, f"{name[:-3]}.json"))[clone.name]
                path, line = record["file_name"], record["start_line"]
                text = _show(clone, f"{link.rpartition('/')[2]}:{path}")
                nodes = (node for node in ast.walk(ast.parse(text)) if isinstance(node, _FUNCTION))
                function = min(nodes, key=lambda node: abs(node.lineno - line))
                shown = [Location(path, function.name, function.lineno, function.end_lineno or line)]
                code = record["replace_code"] or ""
                reference = code if _functions(code, function.name) else None
                short = name.partition("training-data/")[2]
                yield Case("GPT-3.5", short, _show(maniple, name), {path: text}, shown, reference)


def measure(cases: Iterator[Case]) -> dict[str, Any]:
    """Count each model's outcomes, with the kind of complaint where a reply was refused."""
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    for case in cases:
        outcome, complaint = case.outcome()
        kind = re.sub(r"`.*|\S+\.py|\d+|(?<=rewrites )[\w.]+|(?<=of )\w+$", "_", complaint).rstrip(".")
        counts[case.model][f"{outcome}: {kind}" if kind else outcome] += 1
        if outcome != "same":
            print(case.name, outcome, complaint, sep=" | ", flush=True)
    return {model: dict(sorted(outcomes.items())) for model, outcomes in counts.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("recordings", type=Path, help="a clone named aider-swe-bench or maniple")
    parser.add_argument("clones", type=Path, nargs="+", help="git clones, named as their projects")
    parser.add_argument("--json", type=Path, required=True)
    options = parser.parse_args()
    gc.set_threshold(100_000)  # Collecting while syntax trees are built wastes much of the time.
    warnings.simplefilter("ignore")  # Old code has invalid escape sequences.
    cases = maniple_cases if options.recordings.name == "maniple" else aider_cases
    results = json.loads(options.json.read_text()) if options.json.exists() else {}
    for clone in options.clones:
        if clone.name not in results:
            results[clone.name] = measure(cases(options.recordings, clone))
            options.json.write_text(json.dumps(results, indent=1) + "\n")


if __name__ == "__main__":
    main()
