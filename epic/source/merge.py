"""Write solutions into a user's file of stubs."""

import ast
from collections.abc import Iterator, Mapping, Sequence
from itertools import takewhile

from epic.core.errors import InputError
from epic.core.task import Task
from epic.source import functions
from epic.source.extract import extract
from epic.source.names import names_of, own_nodes
from epic.source.namespace import Namespace, Statement, statements_of
from epic.source.rename import rename
from epic.source.syntax import Function, Source, Splice, indentation, parse, reindent, unix_newlines
from epic.source.targets import Additions, read_additions


def complete_module(module: str, solutions: Mapping[str, str]) -> str:
    """The module with the stubs of each entry point filled from its code. One without code stays a stub."""
    text = unix_newlines(module).removeprefix("\ufeff")
    source = Source(text if text.endswith("\n") else text + "\n")
    tree = parse(source.text)
    if tree is None:
        raise InputError("The file of stubs is not valid Python. Run it with `python` to see where.")
    stubs = {t: functions.find_target(tree.body, t) for name in solutions for t in name.split("+")}
    if missing := [target for target, stub in stubs.items() if stub is None]:
        raise InputError(f"The file of stubs no longer defines `{min(missing)}`. Put its stub back.")
    found = {target: stub for target, stub in stubs.items() if stub}
    namespace = Namespace(source.text)
    edits: list[Splice] = []
    imports: list[str] = []
    for name in sorted(solutions, key=lambda name: found[name.split("+")[0]].lineno):
        if not name.isidentifier():
            additions = read_additions(solutions[name], source, tree, name.split("+"))
            edits += _place_draft(source, tree, found, additions, namespace, imports)
        elif solution := _solution(source, found[name], solutions[name]):
            admitted = namespace.admit(solution, [_definition(solution, name)], name)
            imports += [statement.text for statement in admitted if statement.is_import]
            edits += _place(source, tree, found[name], [s for s in admitted if not s.is_import])
    if not edits:
        return module
    completed = source.edited([*_add_imports(source, tree, imports), *edits])
    completed = completed.replace("\n", "\r\n") if "\r\n" in module else completed
    return ("\ufeff" if module.startswith("\ufeff") else "") + completed


def _solution(source: Source, stub: Function, completion: str) -> list[Statement]:
    """Statements among which a plain `def` has the stub's name, or none."""
    stub_text = source.text[functions.definition_start(source, stub) : source.line_end(stub)]
    code = extract(completion, Task(stub.name, stub_text, stub.name))
    if not code.found:
        return []
    statements = statements_of(code.completion)
    if any(functions.find_function(statement.nodes, stub.name) for statement in statements):
        return statements
    # A lambda or a conditional definition cannot take the stub's place, so the stub calls it.
    inner = f"_{stub.name}_solution"
    forward = f"def {stub.name}({ast.unparse(stub.args)}):\n    return {inner}({_arguments(stub.args)})\n"
    return statements_of(rename(code.completion, {stub.name: inner}) + forward)


def _arguments(signature: ast.arguments) -> str:
    parts = [parameter.arg for parameter in (*signature.posonlyargs, *signature.args)]
    parts += [f"*{signature.vararg.arg}"] if signature.vararg else []
    parts += [f"{parameter.arg}={parameter.arg}" for parameter in signature.kwonlyargs]
    return ", ".join(parts + ([f"**{signature.kwarg.arg}"] if signature.kwarg else []))


def _definition(statements: Sequence[Statement], name: str) -> Statement:
    return next(s for s in reversed(statements) if functions.find_function(s.nodes, name))


def _place(source: Source, tree: ast.Module, stub: Function, solution: list[Statement]) -> Iterator[Splice]:
    """Fill the stub, and put the helpers around it in their own order."""
    definition = _definition(solution, stub.name)
    index = solution.index(definition)
    before, after = solution[:index], solution[index + 1 :]
    end = source.line_end(stub)
    # A table built from a constant that the user defines further down has to wait for it.
    reads = {name for statement in solution if statement is not definition for name in statement.names.reads}
    needed = [node for node in tree.body if node.lineno > stub.lineno and _defines(node, reads)]
    if needed and not all(isinstance(s.nodes[0], Function) for s in solution):
        end = source.line_end(needed[-1])
        held = _needed_to_define(definition, before)
        before, after = held, [s for s in before if s not in held] + after
    start = _above_comments(source, functions.definition_start(source, stub))
    yield start, start, "".join(f"{statement.text}\n\n\n" for statement in before)
    yield from _fill(source, stub, definition)
    yield end, end, "".join(f"\n\n{statement.text}\n" for statement in after)


def _place_draft(
    source: Source,
    tree: ast.Module,
    stubs: Mapping[str, Function],
    additions: Additions,
    namespace: Namespace,
    imports: list[str],
) -> Iterator[Splice]:
    """Fill methods or several stubs. Helpers go above the first, unless they need what is defined later."""
    if not additions.definitions:
        return
    wanted = additions.definitions | additions.members
    first = next(iter(additions.definitions)).replace(".", "_").lower()
    admitted = namespace.admit([*additions.support.values(), *wanted.values()], list(wanted.values()), first)
    support, written = admitted[: -len(wanted)], admitted[-len(wanted) :]
    imports += [statement.text for statement in support if statement.is_import]
    top = {name: node for node in tree.body for name in names_of([node]).binds}
    for target, statement in zip(wanted, written, strict=True):
        if target in additions.definitions:
            yield from _fill(source, stubs[target], statement)
        elif isinstance(owner := top[target.partition(".")[0]], ast.ClassDef):
            margin = indentation(source.text[source.line_start(owner.body[-1].lineno) :])
            end = source.line_end(owner)
            yield end, end, f"\n{reindent(statement.text.strip(), '', margin)}\n"
    above = min((top[target.partition(".")[0]] for target in wanted), key=lambda node: node.lineno)
    later = {name: node for name, node in top.items() if node.lineno >= above.lineno}
    for statement in (one for one in support if not one.is_import):
        loaded = {node.id for node in own_nodes(statement.nodes) if isinstance(node, ast.Name)}
        if needed := [later[name] for name in loaded & later.keys()]:
            last = max(needed, key=lambda node: node.lineno)
            later |= dict.fromkeys(statement.names.binds, last)
            yield source.line_end(last), source.line_end(last), f"\n\n{statement.text}\n"
        else:
            line = min(node.lineno for node in [above, *getattr(above, "decorator_list", [])])
            start = _above_comments(source, source.line_start(line))
            yield start, start, f"{statement.text}\n\n\n"


def _defines(node: ast.stmt, wanted: set[str]) -> bool:
    is_definition = isinstance(
        node, Function | ast.ClassDef | ast.Assign | ast.AnnAssign | ast.Import | ast.ImportFrom
    )
    return is_definition and bool(names_of([node]).binds & wanted)


def _needed_to_define(definition: Statement, before: list[Statement]) -> list[Statement]:
    """The helpers that the function's decorators and defaults use."""
    wanted = {node.id for node in own_nodes(definition.nodes) if isinstance(node, ast.Name)}
    needed: list[Statement] = []
    for statement in reversed(before):
        if wanted & (statement.names.binds | statement.names.changes):
            needed.insert(0, statement)
            wanted |= statement.names.reads
    return needed


def _above_comments(source: Source, position: int) -> int:
    """Comments directly above a function belong to it, unless they head the file."""
    above = list(
        takewhile(lambda line: line.startswith("#"), reversed(source.text[:position].split("\n")[:-1]))
    )
    return position - sum(len(line) + 1 for line in above) or position


def _fill(source: Source, stub: Function, definition: Statement) -> Iterator[Splice]:
    written, function = Source(definition.text), functions.find_function(definition.nodes, stub.name)
    assert function is not None
    start, colon = source.start(stub), functions.signature_end(source, stub)
    own = source.text[source.line_start(stub.lineno) : start]
    present = {ast.dump(decorator) for decorator in stub.decorator_list}
    added = (d for d in function.decorator_list if ast.dump(d) not in present)
    yield start, start, "".join(f"@{written.of(decorator)}\n{own}" for decorator in added)
    if _shape(function) != _shape(stub):  # The body needs its own parameters, such as an added `memo=None`.
        yield start, colon, written.text[written.start(function) : functions.signature_end(written, function)]
    margin = functions.body_indent(source, stub)
    body = _body(
        written, function, margin or f"{own}    ", skip_docstring=functions.docstring(stub) is not None
    )
    if margin is None:
        kept = "".join(f"{own}    {source.of(s)}\n" for s in stub.body if not functions.is_placeholder(s))
        comment = source.text[source.end(stub) : source.line_end(stub)].lstrip(";")
        yield colon, source.line_end(stub), comment + kept + body
        return
    for node in filter(functions.is_placeholder, stub.body):
        if not source.text[source.line_start(node.lineno) : source.start(node)].strip():
            yield source.line_start(node.lineno), source.line_end(node), ""
        else:
            yield source.start(node), source.end(node), ""
    yield source.line_end(stub), source.line_end(stub), body


def _shape(function: Function) -> tuple[object, ...]:
    """What a signature means, whatever its annotations."""
    signature = function.args
    defaults = [default and ast.dump(default) for default in (*signature.defaults, *signature.kw_defaults)]
    return type(function), _arguments(signature), defaults


def _body(written: Source, function: Function, margin: str, skip_docstring: bool) -> str:
    old = functions.body_indent(written, function)
    if old is None:
        return margin + written.text[written.start(function.body[0]) :] + "\n"
    start = written.text.index("\n", functions.signature_end(written, function)) + 1
    text = written.text[start:]
    node = functions.docstring(function)
    if (
        node
        and skip_docstring
        and sum(s.lineno in (node.lineno, node.end_lineno) for s in function.body) == 1
    ):
        text = written.text[start : written.line_start(node.lineno)] + written.text[written.line_end(node) :]
    return reindent(text, old, margin).strip("\n") + "\n"


def _add_imports(source: Source, tree: ast.Module, imports: Sequence[str]) -> Iterator[Splice]:
    """After the module's opening imports, or else after its docstring or heading comments."""
    if not imports:
        return
    text = "".join(f"{line}\n" for line in dict.fromkeys(imports))
    opening = list(
        takewhile(lambda s: functions.is_text(s) or isinstance(s, ast.Import | ast.ImportFrom), tree.body)
    )
    if opening:
        end = source.line_end(opening[-1])
        yield end, end, ("\n" if functions.is_text(opening[-1]) else "") + text
    else:
        first = tree.body[0]
        line = min(node.lineno for node in [first, *getattr(first, "decorator_list", [])])
        start = _above_comments(source, source.line_start(line))
        yield start, start, text + "\n\n"
