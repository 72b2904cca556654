"""What a developer would read of a failure: the test, what it rests on, and the traceback."""

import ast
import re
from collections.abc import Callable, Iterator
from pathlib import PurePosixPath

from epic.core.suites import Failure
from epic.repair import listings
from epic.source import regions
from epic.source.edits import split_lines
from epic.source.languages import is_python
from epic.source.locations import Location
from epic.source.syntax import parse

Texts = Callable[[str], str | None]
_SET_UP = ("setUp", "setUpClass", "setup_method", "setup_class", "setup_function")


def source_of(failure: Failure, test_text: Texts, characters: int) -> str:
    """The failing test, and then as many of its fixtures, helpers and constants as fit.

    `test_text` gives None for a file that is no test.
    """
    places, without = list[Location](), set[tuple[str, int]]()
    for test in dict.fromkeys(_tests(failure, test_text)):
        text = test_text(test.path) or ""
        spare = _spare_lines(test, text, failure, characters)
        if characters > 0:
            places.append(test)
            without |= {(test.path, number) for number in spare}
        characters -= sum(
            len(line.strip()) + 2
            for n, line in enumerate(split_lines(text), 1)
            if test.first <= n <= test.last and n not in spare
        )
    for place in places:  # It grows, as a fixture may have its own.
        for helper in _used_by(place, test_text, without):
            cost = listings.size(helper, test_text(helper.path) or "")
            if helper not in places and cost <= characters:
                places.append(helper)
                characters -= cost
    return listings.listing(places, lambda path: test_text(path) or "", without).text


def traceback_of(failure: Failure, text_of: Texts, frames: int) -> str:
    """Its innermost frames, each with its function and its line."""
    rows = []
    for frame in failure.frames[-frames:] if frames else ():
        if frame.line <= len(lines := split_lines(text := text_of(frame.path) or "")):
            name = regions.enclosing(frame.path, text, frame.line, frame.line).name
            rows.append(f"{frame.path}:{frame.line} in {name}: {lines[frame.line - 1].strip()}")
    return "\n".join(rows)


def _tests(failure: Failure, test_text: Texts) -> Iterator[Location]:
    """The test that the name gives, and the test code in the traceback. `lines` has the line that failed."""
    path, *names = failure.test.partition("[")[0].split("::")
    framed = []
    for frame in failure.frames:
        if text := test_text(frame.path):
            around = (r for r in regions.functions(frame.path, text) if r.first <= frame.line <= r.last)
            region = next(around, regions.Region(regions.MODULE, *regions.statement_at(text, frame.line)))
            framed.append(Location(frame.path, region.name, region.first, region.last, (frame.line,)))
    if names and (text := test_text(path)):
        own = (
            Location(path, r.name, r.first, r.last)
            for r in regions.functions(path, text)
            if r.name == ".".join(names)
        )
        yield from (place for place in own if place not in framed)
    yield from framed


def _spare_lines(test: Location, text: str, failure: Failure, characters: int) -> set[int]:
    """The other cases of a parametrised test. Of a long one, also what lies furthest from the failure."""
    tree = parse(text) if is_python(test.path) else None
    nodes = (
        (node for region, node in regions.definitions(tree) if region.first == test.first)
        if tree
        else iter(())
    )
    spare, lines, node = set[int](), split_lines(text), next(nodes, None)
    for decorator in node.decorator_list if node and failure.parameters else ():
        if "parametrize" in ast.unparse(decorator)[:40]:
            spare.update(range(decorator.lineno, (decorator.end_lineno or 0) + 1))
    failed = test.lines[0] if test.lines else test.last
    end = regions.statement_at(text, failed)[1]

    def distance(number: int) -> tuple[bool, bool, int]:
        passed = number < failed and re.match(r"\s*(self\.)?assert", lines[number - 1])
        return number > end, bool(passed), abs(number - failed)

    for number in sorted(set(range(test.first, test.last + 1)) - spare, key=distance):
        characters -= len(lines[number - 1].strip()) + 2
        if characters < 0 and number != failed:
            spare.add(number)
    return spare


def _used_by(place: Location, test_text: Texts, without: set[tuple[str, int]]) -> Iterator[Location]:
    """What its own file or a conftest.py above it defines, and it names or has run first."""
    lines = enumerate(split_lines(test_text(place.path) or "")[place.first - 1 : place.last], place.first)
    words = {word for n, line in lines if (place.path, n) not in without for word in re.findall(r"\w+", line)}
    owner = place.name.rpartition(".")[0]
    folders = PurePosixPath(place.path).parents if is_python(place.path) else ()
    for path in (place.path, *(str(folder / "conftest.py") for folder in folders)):
        lines_of = split_lines(text := test_text(path) or "")
        for region in regions.named(path, text):
            scope, _, name = region.name.rpartition(".")
            automatic = "autouse=True" in lines_of[region.first - 1] or name in _SET_UP
            holds_it = path == place.path and region.first <= place.first <= region.last
            if scope in ("", owner) and (name in words or automatic) and not holds_it:
                words.discard(name)  # The nearest definition hides the others.
                yield Location(path, region.name, region.first, region.last)
