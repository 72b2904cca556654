"""What a program did in a test, block by block, in words for a prompt."""

import ast
import inspect
import re
import textwrap
from collections.abc import Iterator
from dataclasses import replace

from epic.solve import block_tracer
from epic.solve.search import SolveSearch
from epic.source.syntax import parse

_BLOCK = re.compile(r"TracedBlock: (\d+) (\d+) ?(.*)")


def traced_blocks(search: SolveSearch, program: str, case: str) -> Iterator[str]:
    """The first and the last blocks that ran, each with the values after it."""
    if not (tree := parse(program)):
        return
    suite, leaders = search.visible[1], sorted(set(_leaders(tree)))
    setup = f"{suite.setup}\n_tracer = {{}}\nexec({inspect.getsource(block_tracer)!r}, _tracer)"
    cases = tuple(
        f"_tracer['report_block']({place}, lambda: exec({case!r}, globals()), {leaders})"
        for place in range(2 * block_tracer.KEPT)
    )
    outcomes = search.run(program, replace(suite, setup=setup, cases=cases)).outcomes
    for number, block in enumerate(filter(None, (_BLOCK.match(one.detail) for one in outcomes)), 1):
        code = textwrap.dedent("\n".join(program.split("\n")[int(block[1]) - 1 : int(block[2])]))
        yield f"Block {number}:\n{code}\n# {block[3]}"


def _leaders(tree: ast.Module) -> Iterator[int]:
    """The lines that start a basic block: those that a jump leads to."""
    for node in ast.walk(tree):
        if isinstance(node, ast.For | ast.While):
            yield node.lineno
        for name in ("body", "orelse", "finalbody"):
            if isinstance(body := getattr(node, name, None), list):
                for before, statement in zip([node, *body], body, strict=False):
                    if hasattr(before, "body") or isinstance(before, ast.Match):
                        yield statement.lineno
