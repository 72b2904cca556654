"""Puts a reply's whole functions, classes, constants and imports where they belong in the files."""

import ast
import re
from collections.abc import Sequence
from difflib import SequenceMatcher

from epic.source import margins, regions
from epic.source.edits import EditFailed, split_lines
from epic.source.functions import docstring, is_text
from epic.source.languages import is_python
from epic.source.patching import insertion
from epic.source.patching.elisions import CodeLeftOut, restored
from epic.source.patching.marks import is_mark
from epic.source.patching.statements import Definition, header_length, in_file, in_reply, statement_of
from epic.source.patching.usage import Snippet, Usage
from epic.source.patching.working_copy import WorkingCopy
from epic.source.syntax import Function, indentation

# These decorators let several functions of one scope share a name.
_VARIANT = re.compile(r"^\s*@(?:[\w.]+\.)?(setter|deleter|overload|register\b.*)", re.M)
_ALIKE, _CLEAR_LEAD = 0.5, 0.1
_Addition = tuple[Sequence[str], Definition, Definition | None]
"""The files that a new statement may be meant for, the statement, and the one before it in the reply."""


def merge(copy: WorkingCopy, snippets: Sequence[Snippet]) -> None:
    """Replace what the files already define, and add the rest beside it.

    Args:
        copy: The files, which are changed in place.
        snippets: The reply's blocks of code, in order.

    Raises:
        EditFailed: It is in doubt what a definition replaces, or whether it is a part of the fix.
    """
    versions, added = _matched(copy, snippets)
    outermost = []
    for old, written in versions.items():
        outer = _rewritten_outer(old, versions)
        if outer is None:
            outermost.append(old)
        elif not re.search(rf"\bdef {old.name}\b", outer.code) and not outer.has_marks:
            added.append(([old.path], written[-1], None))  # The reply has moved it out.
        elif "".join(written[-1].code.split()) not in "".join(outer.code.split()):
            raise EditFailed(f"It has two versions of {old.name}. Write one.")
    rewrites = {old: _rewritten(copy, old, versions[old]) for old in outermost}
    replaced = [old for old in outermost if rewrites[old].strip() != old.code.strip()]
    _require_shown(copy, replaced)
    for old in sorted(replaced, key=lambda old: old.first, reverse=True):
        last = old.first + header_length(old.code) - 1 if old.kind == "class" else old.last
        lines = split_lines(copy.text(old.path))
        lines[old.first - 1 : last] = split_lines(rewrites[old])
        copy.write(old.path, "\n".join([*lines, ""]))
    new_classes = {new.full_name for _, new, _ in added if new.kind == "class"}
    last_versions = {(homes[0], _identity(new)): new for homes, new, _ in added}
    for homes, new, previous in added:
        inside_new_class = any(f"{new.owner}.".startswith(f"{name}.") for name in new_classes)
        if last_versions[homes[0], _identity(new)] is new and not inside_new_class:
            _add(copy, new, previous, [old for old in replaced if old.path in homes], homes)


def _matched(
    copy: WorkingCopy, snippets: Sequence[Snippet]
) -> tuple[dict[Definition, list[Definition]], list[_Addition]]:
    """Return the reply's versions of each existing definition, and the statements that are new."""
    versions: dict[Definition, list[Definition]] = {}
    added: list[_Addition] = []
    for snippet, statements in zip(snippets, _proposed(copy, snippets), strict=True):
        paths = [path for path in snippet.paths if is_python(path) == is_python(snippet.paths[0])]
        for previous, new in zip([None, *statements], statements, strict=False):
            old = _counterpart(copy, new, paths)
            if _only_names(copy, old, new):
                continue
            if old is None:
                added.append((paths, new, previous))
            elif _differs(old, new):  # A reply may quote the faulty code beside its fix.
                versions.setdefault(old, []).append(new)
    return versions, added


def _proposed(copy: WorkingCopy, snippets: Sequence[Snippet]) -> list[list[Definition]]:
    """Return each snippet's statements, without those of usage examples."""
    blocks = [(snippet, in_reply(snippet.paths[0], snippet.code)) for snippet in snippets]
    python = [block for block in blocks if is_python(block[0].paths[0])]
    paths = dict.fromkeys(path for snippet, _ in python for path in snippet.paths if is_python(path))
    chosen: dict[int, list[Definition]] = {}
    # A name that one file imports may be missing from another, so each file is judged by its own names.
    for path in paths:
        own = [block for block in python if _home(copy, block[0].paths, block[1]) == path]
        if own:
            existing = in_file(path, copy.text(path))
            usage = Usage(existing, [old for old in existing if _is_shown(copy, old)])
            chosen |= {id(block[0]): kept for block, kept in zip(own, usage.proposed(own), strict=True)}
    return [chosen.get(id(snippet), statements) for snippet, statements in blocks]


def _home(copy: WorkingCopy, paths: Sequence[str], statements: Sequence[Definition]) -> str:
    """Return the file of the first statement that replaces something, or else the likeliest file."""
    python = [path for path in paths if is_python(path)]
    if len(python) == 1:
        return python[0]
    ordered = sorted(statements, key=lambda new: new.kind == "constant")
    replaced = (_counterpart(copy, new, python) for new in ordered)
    return next((old.path for old in replaced if old), python[0])


def _identity(new: Definition) -> tuple[str, ...]:
    """Two statements of a reply with the same identity are versions of one thing."""
    is_unique = not new.name or "overload" in _variant(new)
    return new.owner, new.code if is_unique else new.name, _variant(new)


def _variant(definition: Definition) -> str:
    header = split_lines(definition.code)[: header_length(definition.code)]
    return " ".join(_VARIANT.findall("\n".join(header)))


def _is_shown(copy: WorkingCopy, old: Definition) -> bool:
    return any(place.first <= old.last and old.first <= place.last for place in copy.places(old.path))


def _similarity(old: Definition, new: Definition) -> float:
    ours, theirs = (re.findall(r"\w+|\S", definition.code) for definition in (old, new))
    return SequenceMatcher(None, ours, theirs, autojunk=False).ratio()


def _counterpart(copy: WorkingCopy, new: Definition, paths: Sequence[str]) -> Definition | None:
    """Return the definition that `new` repeats or replaces, or None if it is an addition."""
    rivals = [
        old
        for path in paths
        if new.name and new.name in copy.text(path)
        for old in in_file(path, copy.text(path))
        if old.name == new.name and (not new.owner or f".{old.owner}".endswith(f".{new.owner}"))
    ]
    if repeated := [old for old in rivals if old.code.split() == new.code.split()]:
        return repeated[0]
    if "overload" in _variant(new):
        raise EditFailed(f"Use SEARCH and REPLACE to change or add an overload of {new.name}.")
    if new.code.lstrip().startswith("@"):
        rivals = [old for old in rivals if _variant(old) == _variant(new)]
    else:
        rivals = [old for old in rivals if "overload" not in _variant(old)]
    if not new.owner:
        rivals = [old for old in rivals if _may_be_written_alone(copy, old, new)]
    rivals = [old for old in rivals if old.is_method == new.is_method] or rivals
    rivals = [old for old in rivals if _is_shown(copy, old)] or rivals
    if rivals and all(old.kind != new.kind for old in rivals):
        raise EditFailed(f"{new.name} is a {rivals[0].kind} already. Use SEARCH and REPLACE to replace it.")
    rivals = [old for old in rivals if old.kind == new.kind]
    if len(rivals) < 2:
        return rivals[0] if rivals else None
    best, second, *_ = sorted(rivals, key=lambda old: _similarity(old, new), reverse=True)
    if _similarity(best, new) - _similarity(second, new) < _CLEAR_LEAD:
        raise EditFailed(f"There are {len(rivals)} definitions of {new.name}. Use SEARCH and REPLACE.")
    return best


def _may_be_written_alone(copy: WorkingCopy, old: Definition, new: Definition) -> bool:
    """Whether `new`, which has no class around it, can be `old`. It may only share a member's name."""
    if not old.owner:
        return True
    if old.is_method and not new.is_method and "@staticmethod" not in old.code:
        return _is_shown(copy, old) and _similarity(old, new) > _ALIKE
    return _is_shown(copy, old) or (new.kind == "function" and _similarity(old, new) > _ALIKE)


def _only_names(copy: WorkingCopy, old: Definition | None, new: Definition) -> bool:
    """Whether `new` is a stub that stands for a function which exists, as context for the fix."""
    if not new.is_stub:
        return False
    if old is None:
        return any(is_mark(line) and line.strip() != "..." for line in split_lines(new.code))
    return not old.is_stub and not _is_shown(copy, old)


def _differs(old: Definition, new: Definition) -> bool:
    """Whether `new` changes `old`, once it has the decorators and the docstring that it leaves out."""
    if old.kind == "class":
        return _class_header(old, new) is not None
    code = _fitted(old, new, split_lines(old.code))
    return [line.rstrip() for line in split_lines(code)] != [line.rstrip() for line in split_lines(old.code)]


def _require_shown(copy: WorkingCopy, replaced: Sequence[Definition]) -> None:
    """Refuse a fix that comes with a version of code which the model never saw, as that is a stand-in."""
    unseen = [old for old in replaced if copy.places(old.path) and not _is_shown(copy, old)]
    if unseen and len(unseen) < len(replaced):
        raise EditFailed(
            f"It rewrites {unseen[0].full_name}, which exists and was not shown. Write only what must change."
        )


def _rewritten_outer(inner: Definition, versions: dict[Definition, list[Definition]]) -> Definition | None:
    """Return the reply's last version of a function around `inner`, if it has one."""
    for outer, written in versions.items():
        if outer.kind == "function" and outer.path == inner.path and outer.first < inner.first <= outer.last:
            return written[-1]
    return None


def _rewritten(copy: WorkingCopy, old: Definition, versions: Sequence[Definition]) -> str:
    """Return the new code of a definition, or the new header of a class.

    The last complete version counts. The marks of any later version stand for the code of the one before.
    """
    if old.kind == "class":
        return _class_header(old, versions[-1]) or ""
    code, lines = old.code, split_lines(copy.text(old.path))
    complete = [n for n, new in enumerate(versions) if not new.has_marks]
    for new in versions[max(complete, default=0) :]:
        if new.is_stub and not new.has_marks and not old.is_stub:
            raise EditFailed(f"It leaves out the body of {old.name}. Write every line.")
        code = restored(code, _fitted(old, new, lines), rewritten=True)
    copy.require_seen(old.path, old.code, code)
    return code


def _fitted(old: Definition, new: Definition, file: Sequence[str]) -> str:
    code = "\n".join(margins.fit(split_lines(new.code), indentation(old.code), file))
    return _with_head(old.code, code) if old.kind == "function" and is_python(old.path) else code


def _class_header(old: Definition, new: Definition) -> str | None:
    """Return the class's new decorators and signature, or None if the reply only names the class."""
    before = split_lines(old.code)[: header_length(old.code)]
    written = split_lines(new.code)[: header_length(new.code)]
    after = margins.fit(written, indentation(old.code), before)
    ours, theirs = (
        statement_of("\n".join([*lines, f"{indentation(old.code)} pass"])) for lines in (before, after)
    )
    if not isinstance(ours, ast.ClassDef) or not isinstance(theirs, ast.ClassDef):
        return None
    has_bases = (theirs.bases or theirs.keywords) and "..." not in "".join(after)
    decorators = after[: theirs.lineno - 1] or before[: ours.lineno - 1]
    header = decorators + (after[theirs.lineno - 1 :] if has_bases else before[ours.lineno - 1 :])
    return None if "".join(header).split() == "".join(before).split() else "\n".join(header)


def _with_head(old: str, new: str) -> str:
    """Give `new` the old decorators if it has none, and the old docstring if it omits or abridges that."""
    before, lines = split_lines(old), split_lines(new)
    ours = statement_of(old)
    theirs = statement_of(new) or statement_of(f"{new}\n{indentation(lines[-1])}pass")
    if not isinstance(ours, Function) or not isinstance(theirs, Function):
        return new
    text, header = docstring(ours), header_length(new)
    start, end = regions.span(theirs.body[0])
    if text and start > header:
        kept = before[text.lineno - 1 : text.end_lineno]
        if not is_text(theirs.body[0]):
            lines[header:header] = kept
        elif _abridges(lines[start - 1 : end], kept):
            lines[start - 1 : end] = kept
    return "\n".join(lines if theirs.decorator_list else before[: ours.lineno - 1] + lines)


def _abridges(new: Sequence[str], old: Sequence[str]) -> bool:
    """Whether a docstring is only the start of the old one, or some of its lines and a mark."""
    written = [line.strip(' \t"') for line in new if line.strip(' \t"')]
    original = [line.strip(' \t"') for line in old if line.strip(' \t"')]
    own = [line for line in written if line not in original]
    if own:
        return all(is_mark(line) or is_mark(f"# {line}") for line in own)
    return len(written) < len(original) and written == original[: len(written)]


def _add(
    copy: WorkingCopy,
    new: Definition,
    previous: Definition | None,
    replaced: Sequence[Definition],
    paths: Sequence[str],
) -> None:
    """Add a statement beside the first definition that the reply replaces, or else the first one shown."""
    if new.kind != "import":
        # Nothing is known that a mark in new code could stand for.
        filled = split_lines(restored("", new.code))
        if marks := [line for line in split_lines(new.code) if line not in filled]:
            raise CodeLeftOut(marks[0])
    path = replaced[0].path if replaced else paths[0]
    shown = [old for old in in_file(path, copy.text(path)) if old.kind == "function" and _is_shown(copy, old)]
    neighbours = [*replaced, *shown]
    owner = new.owner
    if not owner and new.is_method and (indentation(new.code) or any(old.is_method for old in neighbours)):
        owners = {old.owner for old in replaced if old.is_method} or {o.owner for o in shown if o.is_method}
        if len(owners) != 1:
            raise EditFailed(f"It is unclear which class gets {new.name}. Write it under its class's line.")
        [owner] = owners
    classes = [
        old for home in (path, *paths) for old in in_file(home, copy.text(home)) if old.kind == "class"
    ]
    homes = [old for old in classes if old.full_name == owner]
    homes = homes or [old for old in classes if old.full_name.endswith(f".{owner}")]
    if new.kind == "import":
        copy.write(path, insertion.with_import(path, copy.text(path), new))
    elif homes:
        copy.write(homes[0].path, insertion.with_member(copy.text(homes[0].path), homes[0], new, previous))
    else:
        first = min((old for old in neighbours if old.path == path), key=lambda old: old.first, default=None)
        copy.write(path, insertion.with_statement(path, copy.text(path), new, first))
