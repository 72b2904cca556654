"""Turns a reply into new texts, or raises EditFailed with words for the model."""

from collections.abc import Sequence
from functools import partial

from epic.repair.issues.search import IssueSearch
from epic.repair.sources import Texts
from epic.source.edits import EditFailed
from epic.source.locations import Location, edited
from epic.source.patching.reply import read_edits
from epic.source.trees import tree_digest


def apply_edits(search: IssueSearch, base: Texts, places: Sequence[Location], reply: str) -> Texts:
    shown = [place.moved(search.text(place.path, {}), search.text(place.path, base)) for place in places]
    shown += (place for path, text in base.items() for place in edited(path, search.text(path, {}), text))
    return checked(search, {**base, **read_edits(reply, partial(search.editable, files=base), shown)}, base)


def checked(search: IssueSearch, files: Texts, base: Texts) -> Texts:
    changed = False
    for path, text in files.items():
        if (tree := tree_digest(path, text)) is None:
            raise EditFailed(f"{path} does not parse with it.")
        changed |= tree != tree_digest(path, search.text(path, base))
    if not changed:
        raise EditFailed("It changes no code.")
    search.environment.encoded(files)
    return files
