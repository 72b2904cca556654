"""Turns a reply into new texts, whether it has blocks, a diff, a replaced line or whole definitions."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence

from epic.source.edits import EditFailed
from epic.source.fences import code_blocks
from epic.source.index.files import is_test
from epic.source.locations import Location
from epic.source.patching import definitions
from epic.source.patching.explicit import apply_hunks
from epic.source.patching.hunks import diff_hunks, replaced_line, search_blocks
from epic.source.patching.usage import Snippet
from epic.source.patching.working_copy import WorkingCopy, file_label
from epic.source.replies import clean
from epic.source.syntax import unix_newlines
from epic.source.trees import tree_digest

_FILE_COMMENT = re.compile(r"^(?=(?:#|//) *(?:[Ff]ile: *|[Ii]n +)?[\w./-]+\.\w+:? *$)", re.M)
_CODE_START = re.compile(r"^\s*(?:@\w|(?:async )?def |class |import |from \S+ import )", re.M)
_NOT_SOURCE = ("bash", "sh", "shell", "console", "output", "pycon", "json", "toml", "ini", "yaml")


class NoEdit(EditFailed):
    """The reply proposes no change."""


def read_edits(
    reply: str,
    read: Callable[[str], str | None],
    shown: Sequence[Location],
    unseen: Mapping[str, Sequence[range]] = {},
) -> dict[str, str]:
    """Apply all the edits of a model's reply, or none.

    Args:
        reply: The reply, which may have prose and marked thoughts.
        read: Gives the text of a file that may be changed, or None for any other path.
        shown: The locations that the prompt showed, best first.
        unseen: For each file, the lines within those locations that the prompt left out.

    Returns:
        The new text of each file that the reply changes.

    Raises:
        NoEdit: The reply changes no code.
        EditFailed: An edit is in doubt, has no single place, or leaves a file that does not parse. The
            message is written for the model.
    """
    reply, copy = unix_newlines(clean(reply)), WorkingCopy(read, shown, unseen)
    hunks = list(search_blocks(reply)) or list(diff_hunks(reply)) or replaced_line(reply)
    snippets = [] if hunks else [snippet for snippet in _snippets(copy, reply) if snippet.paths]
    if hunks:
        apply_hunks(copy, hunks)
    else:
        definitions.merge(copy, snippets)
    trees = {path: tree_digest(path, text) for path, text in copy.changed.items()}
    if broken := [path for path, tree in trees.items() if tree is None]:
        raise EditFailed(f"{broken[0]} does not parse with it.")
    if all(tree == tree_digest(path, read(path) or "") for path, tree in trees.items()):
        raise NoEdit("It changes no code." if hunks or snippets else "It has no SEARCH and REPLACE block.")
    return {path: text for path, text in copy.changed.items() if text != read(path)}


def _snippets(copy: WorkingCopy, reply: str) -> Iterator[Snippet]:
    """Yield the reply's code, divided where a comment names a file. A reply with no fence may be code."""
    position = 0
    for block in code_blocks(reply):
        heading, position = reply[position : block.start], block.end
        if block.info in _NOT_SOURCE:
            continue
        label = file_label(heading)
        if label and is_test(label) and not copy.paths(label):
            continue  # A model may add a test of its fix.
        copy.require_editable(heading)
        for code in filter(str.strip, _FILE_COMMENT.split(block.code)):
            comment = code.partition("\n")[0] if _FILE_COMMENT.match(code) else ""
            yield Snippet(heading, code, copy.paths(f"{heading} {block.info} {comment}") or copy.shown_paths)
    start = None if position else _CODE_START.search(reply)
    if start:
        heading = reply[: start.start()]
        yield Snippet(heading, reply[start.start() :], copy.paths(heading) or copy.shown_paths)
