"""The buggy project's source files, as the searches of both kinds of repair read and patch them."""

from collections.abc import Callable, Mapping, Sequence
from functools import cache

from epic.source.diffs import make_diff
from epic.source.textfile import TextFile
from epic.source.trees import tree_digest

Texts = Mapping[str, str]
"""A patch: the new text of each file that it changes."""
_NO_PATCH: Texts = {}


class Sources:
    def __init__(
        self, contents: Callable[[str], bytes | None], mentions: Callable[[str, Sequence[str]], bool]
    ) -> None:
        """
        Args:
            contents: Returns a file's bytes, or None unless a patch may change that file.
            mentions: Tells whether a regular expression matches any source file but the given ones.
        """
        self.contents, self.mentions = cache(contents), mentions
        self.file = cache(lambda path: TextFile.of(self.contents(path) or b""))
        self._tree = cache(lambda path: tree_digest(path, self.text(path)))

    def text(self, path: str, patch: Texts = _NO_PATCH) -> str:
        """Return a file's text with the patch. It is empty for a file that no patch may change."""
        return patch[path] if path in patch else self.file(path).text

    def editable(self, path: str, patch: Texts = _NO_PATCH) -> str | None:
        """Return a file's text with the patch, or None unless a patch may change that file."""
        return None if self.contents(path) is None else self.text(path, patch)

    def encoded(self, patch: Texts) -> dict[str, bytes]:
        """Return each text in its file's encoding and line ends. Raises EditFailed if that cannot hold it."""
        return {path: self.file(path).encode(text) for path, text in patch.items()}

    def fingerprint(self, patch: Texts) -> tuple[tuple[str, str | None], ...]:
        """Return each changed file with its syntax tree's digest. Comments and layout do not count."""
        trees = ((path, tree_digest(path, text)) for path, text in sorted(patch.items()))
        return tuple((path, tree) for path, tree in trees if tree != self._tree(path))

    def changed(self, patch: Texts) -> dict[str, str]:
        """Return the patch without the files whose code it leaves as it was."""
        return {path: patch[path] for path, _ in self.fingerprint(patch)}

    def diff(self, patch: Texts) -> str:
        """Return the patch as a unified diff, to be read by a model or a person."""
        diffs = (
            make_diff(path, self.contents(path) or b"", new) for path, new in self.encoded(patch).items()
        )
        return b"".join(diffs).decode(errors="replace")
