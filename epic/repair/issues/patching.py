"""Turns a reply into new texts, or raises EditFailed with words for the model."""

from collections.abc import Sequence
from functools import partial

from epic.repair.issues import legacy_patching
from epic.repair.issues.search import IssueSearch
from epic.repair.issues.values import Texts
from epic.source.edits import EditFailed
from epic.source.locations import Location, edited
from epic.source.patching.reply import read_edits
from epic.source.trees import tree_digest


def apply_edits(search: IssueSearch, base: Texts, places: Sequence[Location], reply: str) -> Texts:
    if search.settings.legacy_repair:
        return checked(search, legacy_patching.apply_edits(search, base, places, reply), base)
    shown = [place.moved(search.text(place.path, {}), search.text(place.path, base)) for place in places]
    shown += (place for path, text in base.items() for place in edited(path, search.text(path, {}), text))
    return checked(search, {**base, **read_edits(reply, partial(search.editable, files=base), shown)}, base)


def apply_diff(search: IssueSearch, diff: str) -> Texts:
    if search.settings.legacy_repair or search.settings.preset:  # As published, a diff must match exactly.
        return checked(search, legacy_patching.apply_diff(search, diff), {})
    return apply_edits(search, {}, (), diff)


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
