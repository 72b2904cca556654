"""Writes a real change as a model might, and judges a reading of it. It uses none of the reader's code."""

import ast
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from difflib import SequenceMatcher
from functools import cached_property

Key = tuple[str, str, int]
"""A definition's class, its name, and how many of that name come before it."""

_FUNCTION = (ast.FunctionDef, ast.AsyncFunctionDef)
_MARKS = ("# ... existing code ...", "# ...", "...", "# (rest of the code unchanged)")


def lines_of(text: str) -> list[str]:
    return text.removesuffix("\n").split("\n") if text else []


def fenced(heading: str, code: str, language: str = "python") -> str:
    return f"{heading}\n```{language}\n{code.rstrip(chr(10))}\n```\n\n"


class Module:
    """A Python file as its functions, classes and constants by name, its imports, and all the rest."""

    def __init__(self, text: str) -> None:
        self.text, self.lines, self.tree = text, lines_of(text), ast.parse(text)
        self.nodes: dict[Key, ast.stmt] = {}
        self.imports: set[str] = set()
        self.rest: list[tuple[str, str]] = []
        self._read(self.tree.body, "")

    def span(self, key: Key) -> tuple[int, int]:
        node = self.nodes[key]
        return (getattr(node, "decorator_list", None) or [node])[0].lineno, node.end_lineno or 0

    def code(self, key: Key) -> str:
        first, last = self.span(key)
        return "\n".join(self.lines[first - 1 : last])

    @cached_property
    def definitions(self) -> dict[Key, str]:
        """The text of each function and constant, and the header of each class."""
        return {
            key: _header(node) if isinstance(node, ast.ClassDef) else self.code(key)
            for key, node in self.nodes.items()
        }

    def early_uses(self) -> set[str]:
        """Return the names that the module evaluates before the statement that defines them."""
        pending = {name for owner, name, _ in self.nodes if not owner}
        names = {node: name for (_, name, _), node in self.nodes.items()}
        early: set[str] = set()
        for node in self.tree.body:
            pending.discard(names.get(node, ""))
            early |= pending & set(_evaluated(node))
        return early

    def _read(self, body: list[ast.stmt], owner: str) -> None:
        seen = Counter[str]()
        for node in body:
            targets = getattr(node, "targets", None) or [getattr(node, "target", None)]
            assigns = isinstance(node, ast.Assign | ast.AnnAssign) and len(targets) == 1
            name = getattr(targets[0], "id", "") if assigns else getattr(node, "name", "")
            if name:
                self.nodes[owner, name, seen[name]] = node
                seen[name] += 1
                if isinstance(node, ast.ClassDef):
                    self._read(node.body, f"{owner}.{name}".lstrip("."))
            elif isinstance(node, ast.Import | ast.ImportFrom) and not owner:
                start = ast.unparse(node).partition("import ")[0]
                self.imports |= {f"{start}import {ast.unparse(alias)}" for alias in node.names}
            else:
                self.rest.append((owner, ast.dump(node)))


@dataclass(frozen=True)
class FileChange:
    path: str
    old: Module
    new: Module

    @cached_property
    def changed(self) -> list[Key]:
        old, new = self.old.definitions, self.new.definitions
        return [key for key in new if old.get(key) != new[key]]

    def shown(self) -> list[tuple[int, int]]:
        """Return the old lines of each changed function and constant, and of each changed class's header."""
        kept = [key for key in self.changed if key in self.old.nodes]
        spans = [(self.old.span(key), isinstance(self.old.nodes[key], ast.ClassDef)) for key in kept]
        return [(first, first if is_class else last) for (first, last), is_class in spans] or [(1, 1)]

    def as_blocks(self) -> str | None:
        """Write search-and-replace blocks, with the least context that gives each one place."""
        for context in (0, 1, 2, 3, 6, 12, 24, 48):
            text, blocks = f"\n{self.old.text.removesuffix(chr(10))}\n", []
            for group in SequenceMatcher(None, self.old.lines, self.new.lines).get_grouped_opcodes(context):
                old = "".join(f"{line}\n" for line in self.old.lines[group[0][1] : group[-1][2]])
                new = "".join(f"{line}\n" for line in self.new.lines[group[0][3] : group[-1][4]])
                if not old.strip() or len(re.findall(f"(?={re.escape(chr(10) + old)})", text)) != 1:
                    break
                text = text.replace(f"\n{old}", f"\n{new}")
                blocks.append(fenced(self.path, f"<<<<<<< SEARCH\n{old}=======\n{new}>>>>>>> REPLACE"))
            else:
                return "".join(blocks)
        return None

    def as_functions(self, *, abridged: bool) -> str | None:
        """Write each changed definition and new import. Return None if the change does more than that.

        A changed method stands alone, and any other member stands under its class's name.
        """
        old, new = self.old, self.new
        added = {f"{key[0]}.{key[1]}".lstrip(".") for key in new.nodes if key not in old.nodes}
        rest = [entry for entry in new.rest if entry[0] not in added]
        if rest != old.rest or old.nodes.keys() - new.nodes.keys() or old.imports - new.imports:
            return None
        if any(
            key[2] and key not in old.nodes and not getattr(new.nodes[key], "decorator_list", ())
            for key in new.nodes
        ):
            return None  # A second definition of a name cannot be told from a new version of the first.
        codes = ["\n".join(sorted(new.imports - old.imports))]
        for key in self.changed:
            owner, node, code = key[0], new.nodes[key], new.code(key)
            if any(f"{owner}.".startswith(f"{name}.") for name in added):
                continue
            if key in old.nodes and isinstance(node, _FUNCTION):
                codes.append(_abridged(old.code(key), code) if abridged else code)
                continue
            if key in old.nodes and isinstance(node, ast.ClassDef):
                code = "\n".join(" " * node.col_offset + line for line in _header(node).split("\n"))
            classes = [
                f"{'    ' * depth}class {name}:" for depth, name in enumerate(owner.split(".")) if name
            ]
            codes.append("\n".join([*classes, code]))
        return "".join(fenced(self.path, code) for code in codes if code)

    def has_same_lines(self, text: str) -> bool:
        """Whether the text is the commit's, character for character, but for a final line break."""
        return lines_of(text) == self.new.lines

    def compare_definitions(self, text: str) -> str:
        """Judge a reading of whole functions, which do not say where in a file the new ones go.

        Returns:
            "exact" if every function and constant has the commit's text, every class its header, all else
            its syntax tree, and nothing is evaluated before it is defined. "head kept" if functions differ
            only in keeping decorators or docstring lines that the commit removed. Otherwise "wrong".
        """
        got, true = Module(text), self.new
        alike = (got.imports, sorted(got.rest), got.nodes.keys()) == (
            true.imports,
            sorted(true.rest),
            true.nodes.keys(),
        )
        if not alike or got.early_uses() - true.early_uses():
            return "wrong"
        different = [key for key in true.nodes if got.definitions[key] != true.definitions[key]]
        if not different:
            return "exact"
        return "head kept" if all(self._keeps_head(got, key) for key in different) else "wrong"

    def _keeps_head(self, got: Module, key: Key) -> bool:
        if key not in self.old.nodes:
            return False
        old, read, true = (_parts(module.nodes[key]) for module in (self.old, got, self.new))
        decorators_fit = read[0] == true[0] or (read[0] == old[0] and not true[0])
        docstring_fits = read[1] == true[1] or (read[1] == old[1] and old[1].startswith(true[1]))
        return decorators_fit and docstring_fits and read[2] == true[2] and read != true


def _parts(node: ast.stmt) -> tuple[list[str], str, list[str]]:
    """Return a definition's decorators, its docstring, and the rest of it."""
    if not isinstance(node, (*_FUNCTION, ast.ClassDef)):
        return [], "", [ast.dump(node)]
    docstring = ast.get_docstring(node)
    body = [] if isinstance(node, ast.ClassDef) else node.body[docstring is not None :]
    signature = next(line for line in _header(node).split("\n") if not line.startswith("@"))
    return list(map(ast.dump, node.decorator_list)), docstring or "", [signature, *map(ast.dump, body)]


def _header(node: ast.stmt) -> str:
    return ast.unparse(type(node)(**{**vars(node), "body": [ast.Expr(ast.Constant(...))]}))


def _evaluated(node: ast.AST) -> Iterator[str]:
    if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load):
        yield node.id
    children = list(ast.iter_child_nodes(node))
    if isinstance(node, (*_FUNCTION, ast.Lambda)):
        children = [*getattr(node, "decorator_list", ()), *node.args.defaults]
    for child in children:
        yield from _evaluated(child)


def _abridged(old: str, new: str) -> str:
    """Replace each long unchanged stretch of a function's body with a mark, and keep a line on each side."""
    lines = lines_of(new)
    function = ast.parse(f"if 1:\n{new}" if new[0].isspace() else new).body[0]
    function, offset = (function.body[0], 1) if isinstance(function, ast.If) else (function, 0)
    assert isinstance(function, _FUNCTION)
    same = set[int]()
    for _, start, size in SequenceMatcher(None, lines_of(old), lines, autojunk=False).get_matching_blocks():
        written = [n for n in range(start, start + size) if lines[n].strip()]
        ends_both = start + size == len(lines) and old.endswith(lines[-1])
        if written:
            same.update(range(written[0] + 1, written[-1] + ends_both))
    runs: list[range] = []
    extends = False
    for statement in function.body[ast.get_docstring(function) is not None :]:
        first = (getattr(statement, "decorator_list", None) or [statement])[0].lineno
        span = range(first - 1 - offset, (statement.end_lineno or 0) - offset)
        if extends and same.issuperset(range(runs[-1].stop, span.stop)):
            runs[-1] = range(runs[-1].start, span.stop)
        elif extends := same.issuperset(span):
            runs.append(span)
    for run in reversed(runs):
        margin = lines[run.start].removesuffix(lines[run.start].lstrip())
        lines[run.start : run.stop] = [margin + _MARKS[len(new) % len(_MARKS)]]
    return "\n".join(lines)
