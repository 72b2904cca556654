"""Tells the Python that a reply proposes for a file from the examples and quotations around it."""

import ast
import builtins
import re
from collections.abc import Sequence
from dataclasses import dataclass

from epic.source.edits import EditFailed
from epic.source.names import own_nodes
from epic.source.patching.statements import Definition

_INTRODUCES_EXAMPLE = re.compile(
    r"\b(?:for (?:example|instance)|an example|examples?:|usage|demo|try it|test cases?:"
    r"|(?:to|can|could) (?:now |then )?(?:test|verify|check|use|call|run|reproduce))(?!\w)",
    re.I,
)
_EXAMPLE_COMMENT = re.compile(r"^# *(?:example|usage|demo|test)", re.I | re.M)
_TEST_NAME = re.compile(r"test_|Test[A-Z_]")


@dataclass(frozen=True, slots=True)
class Snippet:
    """One block of a reply's code."""

    heading: str
    """The prose before it."""
    code: str
    paths: Sequence[str]
    """The files that it may be meant for, likeliest first."""


class Usage:
    """Chooses the statements of a reply that belong in the patch."""

    def __init__(self, existing: Sequence[Definition], shown: Sequence[Definition]) -> None:
        """`existing` has the statements of the files, and `shown` those of them that the prompt showed."""
        top = [old for old in existing if not old.owner]
        self._bound = {name for old in top for name in old.binds}
        self._defined = {old.name for old in top if old.kind in ("function", "class")}
        self._has_tests = any(_TEST_NAME.match(old.name) for old in existing)
        self._constants = {old.name for old in top if old.kind == "constant"}
        self._statements = {_spelling(old) for old in top if old.kind in ("constant", "import", "other")}
        self._shown = {old.name for old in shown if old.kind == "function"}
        functions = (old.node for old in shown if old.kind == "function" and old.node)
        nodes = (node for function in functions for node in ast.walk(function))
        self._locals = {n.id for n in nodes if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store)}

    def proposed(self, blocks: Sequence[tuple[Snippet, Sequence[Definition]]]) -> list[list[Definition]]:
        """Drop what only demonstrates or quotes the code.

        Args:
            blocks: Each block of the reply, with its statements.

        Returns:
            For each block, the statements to put in the files. Of an example, those are only the ones that
            make a name which the fix reads and the files lack.

        Raises:
            EditFailed: A statement changes something in the files, and may or may not be an example.
        """
        every = [new for _, statements in blocks for new in statements]
        read = {name for new in every if new.kind in ("function", "class") for name in new.names.reads}
        available = self._bound | set(dir(builtins)) | {name for new in every for name in new.names.binds}
        kept: list[Definition] = []
        for snippet, statements in blocks:
            follows_fix = any(new.kind != "import" for new in kept)
            introduced = follows_fix and bool(_INTRODUCES_EXAMPLE.search(_last_sentence(snippet.heading)))
            kept += self._of_block(snippet, statements, introduced, read, available)
        self._add_needed(kept, every)
        chosen = set(map(id, kept))
        return [[new for new in statements if id(new) in chosen] for _, statements in blocks]

    def _of_block(
        self,
        snippet: Snippet,
        statements: Sequence[Definition],
        introduced: bool,
        read: set[str],
        available: set[str],
    ) -> list[Definition]:
        """Return the statements that belong in the patch whether or not the rest of it reads them."""
        loose = [
            new
            for new in statements
            if not new.owner
            and new.kind in ("constant", "import", "other")
            and _spelling(new) not in self._statements
        ]
        imports_itself = any(new.kind == "import" and new.names.binds & self._defined for new in loose)
        rewrites = any(new.kind == "function" and new.name in self._shown for new in statements)
        if (introduced or imports_itself) and not rewrites:
            return []
        definitions = [
            new
            for new in statements
            if (new.owner or new.kind in ("function", "class"))
            and new.kind != "other"
            and (self._has_tests or not _TEST_NAME.match(new.full_name))
        ]
        unread = [new for new in loose if not _provides(new) & (read - self._bound)]
        overwrites = [new for new in loose if new.name in self._constants]
        if imports_itself or _EXAMPLE_COMMENT.search(snippet.code) or any(map(self._demonstrates, unread)):
            # An example sets its variables after the fix. Before the fix, they may be a part of it.
            for new in overwrites:
                if definitions and statements.index(new) < statements.index(definitions[-1]):
                    raise _in_doubt(new)
            return definitions
        variables = [new for new in unread if new.kind == "constant" and new not in overwrites]
        quoted = [new for new in variables if self._is_local(new, available)]
        if overwrites and any(new.name.islower() and new.names.calls & self._defined for new in variables):
            raise _in_doubt(overwrites[0])
        for new in unread:
            if definitions and (new.kind == "other" or new in quoted):
                raise _in_doubt(new)
        return definitions + [new for new in loose if new.kind != "other" and new not in quoted]

    def _is_local(self, new: Definition, available: set[str]) -> bool:
        """Whether an assignment is a line from inside a function, since it makes no sense in the module."""
        undefined = new.names.reads - available
        reads_itself = new.name in new.names.reads and new.name not in self._bound | set(dir(builtins))
        return new.name in self._locals or bool(undefined) or reads_itself

    def _demonstrates(self, new: Definition) -> bool:
        """Whether the statement prints, asserts, guards a script or calls the code under repair."""
        if new.node is None or new.kind == "import":
            return False
        nodes = list(own_nodes([new.node]))
        callees = [node.func for node in nodes if isinstance(node, ast.Call)]
        called = new.names.calls | {callee.attr for callee in callees if isinstance(callee, ast.Attribute)}
        if new.kind == "constant":
            return new.name.islower() and new.name not in self._constants and bool(called & self._shown)
        is_call = isinstance(new.node, ast.Expr) and bool(new.names.calls)
        asserts = any(isinstance(node, ast.Assert) for node in nodes)
        return is_call or asserts or "__main__" in new.code or bool(called & {"print", *self._shown})

    def _add_needed(self, kept: list[Definition], every: Sequence[Definition]) -> None:
        """Add the statements that make or fill a name which `kept` reads and the files lack."""
        candidates = [new for new in every if not new.owner and not self._demonstrates(new)]
        while True:
            wanted = {name for new in kept for name in new.names.reads} - self._bound
            wanted -= {new.name for new in kept if new.kind in ("function", "class")}
            more = [new for new in candidates if new not in kept and _provides(new) & wanted]
            if not more:
                return
            kept += more


def _provides(statement: Definition) -> frozenset[str]:
    return statement.names.binds | statement.names.changes


def _spelling(statement: Definition) -> str:
    return ast.dump(statement.node) if statement.node else statement.code


def _last_sentence(prose: str) -> str:
    return re.split(r"\n\s*\n|\. ", prose.strip())[-1]


def _in_doubt(statement: Definition) -> EditFailed:
    line = statement.code.strip().partition("\n")[0]
    return EditFailed(
        f"It is unclear whether `{line}` is a part of the fix, or where it goes. "
        "Use SEARCH and REPLACE for each change, and give no examples."
    )
