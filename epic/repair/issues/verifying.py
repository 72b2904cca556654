"""Looks, with CrossHair, for inputs on which the best patch differs from the original and from its rivals."""

import ast
from collections.abc import Iterator
from importlib.util import find_spec

from epic.core.errors import InputError
from epic.repair.issues.search import IssueSearch
from epic.repair.sources import Texts
from epic.source import regions, syntax
from epic.source.languages import is_python
from epic.source.trees import tree_digest

STAGE = "verification"
SECONDS = 10
_RIVALS, _FUNCTIONS = 3, 3


def require_crosshair() -> None:
    if find_spec("crosshair") is None:
        raise InputError("--verify needs CrossHair. In EPiC's folder, run: pip install '.[verify]'")


def verify(search: IssueSearch) -> None:
    plausible = [c for c in search.ranked() if c.status in ("validated", "unvalidated")]
    if not plausible:
        return
    best, *rivals = plausible
    others: dict[str, Texts] = {
        "the original": {},
        **{f"patch {c.number}": c.files for c in rivals[:_RIVALS]},
    }
    for label, files in others.items():
        pair = f"patch {best.number} and {label}"
        functions = list(_differing(search, best.files, files))
        if not functions:
            search.record(STAGE, f"{pair}: not checked, as no Python function that both have differs")
        for path, name in functions[:_FUNCTIONS]:
            versions = {
                f"patch {best.number}": search.text(path, best.files),
                label: search.text(path, files),
            }
            found = search.environment.explore(
                {"path": path, "name": name, "versions": versions, "seconds": SECONDS}
            )
            if found["inputs"]:
                search.record(STAGE, f"{pair} differ in {name}", "\n".join(found["inputs"]))
            elif found["problem"]:
                search.record(STAGE, f"{pair}, {name}: not checked", found["problem"])
            else:
                search.record(STAGE, f"{pair}, {name}: none found in {SECONDS} seconds, which is no proof")
        if skipped := [name for _, name in functions[_FUNCTIONS:]]:
            search.record(STAGE, f"{pair}, {', '.join(skipped)}: not checked")


def _differing(search: IssueSearch, one: Texts, other: Texts) -> Iterator[tuple[str, str]]:
    for path in filter(is_python, sorted({*one, *other})):
        ours, theirs = (_functions(path, search.text(path, files)) for files in (one, other))
        yield from ((path, name) for name, tree in ours.items() if theirs.get(name, tree) != tree)


def _functions(path: str, text: str) -> dict[str, str | None]:
    """The tree of each function or method that is not inside another."""
    tree = syntax.parse(text)
    found: dict[str, str | None] = {}
    for region, node in regions.definitions(tree) if tree else ():
        if isinstance(node, syntax.Function) and not any(region.name.startswith(f"{n}.") for n in found):
            found[region.name] = tree_digest(path, ast.unparse(node))
    return found
