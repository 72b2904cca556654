"""Take a stub apart, so that its description can be reworded, and fill a file of stubs."""

import re
from dataclasses import dataclass

from epic.core.task import Task
from epic.source import functions
from epic.source.merge import complete_module
from epic.source.syntax import STRING, Source, indentation, parse

__all__ = ["StubParts", "complete_module", "quoted", "split_stub"]

_LITERAL = re.compile(STRING)
_OPENING = re.compile(r"""[rRuU]?(?P<quote>"{3}|'{3}|"|')\Z""")
_UNWRITABLE = re.compile(r'\\|"(?=""|"?\Z)|[\0\ud800-\udfff]')


@dataclass(frozen=True, slots=True)
class StubParts:
    head: str
    description: str
    """The inside of the docstring as it is written, with its escapes and indentation."""
    tail: str

    def render(self, description: str) -> str:
        """The stub with another description, which is escaped if it would break the docstring."""
        if description == self.description:
            return self.head + description + self.tail
        opening = _OPENING.search(self.head[-4:])
        if opening is None:
            return self._with_new_docstring(description)
        quote = opening["quote"]
        literal = quote + description + quote
        first = _LITERAL.match(literal)
        if first and first[0] == literal and parse(opening[0] + description + quote):
            return self.head + description + self.tail
        return self.head.removesuffix(opening[0]) + quoted(description) + self.tail.removeprefix(quote)

    def _with_new_docstring(self, description: str) -> str:
        rest, _, body = self.tail.partition("\n")
        if rest.strip() and not rest.lstrip().startswith("#"):
            rest, body = "", "    " + self.tail.lstrip()
        margin = next(indentation(line) for line in body.split("\n") if line.strip()[:1] not in ("", "#"))
        return f"{self.head}{rest}\n{margin}{quoted(description)}\n{body}"


def split_stub(task: Task) -> StubParts:
    """Parts that add up to the stub. With no docstring, the cut is after the signature."""
    if task.is_script:
        return StubParts('"""', task.stub[3:].removesuffix('"""\n'), '"""\n')
    _, function = functions.parse_stub(task)
    stub, source = task.stub, Source(task.stub)
    node = functions.docstring(function)
    literal = _LITERAL.search(stub, source.start(node)) if node else None
    if literal is None:
        cut = functions.signature_end(source, function)
        return StubParts(stub[:cut], "", stub[cut:])
    width = 3 if literal[0].startswith(('"""', "'''")) else 1
    start, end = literal.start() + width, literal.end() - width
    return StubParts(stub[:start], stub[start:end], stub[end:])


def quoted(text: str) -> str:
    def escape(match: re.Match[str]) -> str:
        return '\\"' if match[0] == '"' else match[0].encode("unicode_escape").decode()

    return f'"""{_UNWRITABLE.sub(escape, text)}"""'
