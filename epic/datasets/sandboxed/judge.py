"""Compares a program with a reference on one input at a time, by EvalPlus's rules."""

import json
import math
import time
from collections.abc import Callable
from typing import Any

Convert = Callable[[Any], Any]

TOTAL_SECONDS = 60.0
"""For all of a task's base or plus inputs, on top of four times what the reference takes."""
HUGE = 10**6

ANY_ORDER = {
    "Diff",
    "common_in_nested_lists",
    "extract_singly",
    "find_char_long",
    "find_dissimilar",
    "intersection_array",
    "larg_nnum",
    "similar_elements",
}
MATCH_OR_NONE = {"check_str", "text_match_three", "text_starta_endb"}


def each(convert: Convert, kind: Convert = list) -> Convert:
    return lambda values: kind(map(convert, values))


def at(index: int, convert: Convert) -> Convert:
    return lambda values: [*values[:index], convert(values[index]), *values[index + 1 :]]


def tuple_if_list(value: Any) -> Any:
    return tuple(value) if isinstance(value, list) else value


def tuples_throughout(value: Any) -> Any:
    return tuple(map(tuples_throughout, value)) if isinstance(value, list) else value


# JSON has no tuple, set or complex number. These restore the arguments of MBPP+'s tasks, by number.
RESTORE: list[tuple[tuple[int, ...], Convert]] = [
    ((2, 116, 132, 143, 222, 261, 273, 394, 399, 421, 424), each(tuple)),
    ((429, 470, 560, 579, 596, 616, 630, 726, 740, 744, 809), each(tuple)),
    ((63, 64, 70, 94, 120, 237, 272, 299, 400, 409, 417, 438, 473, 614, 780), each(each(tuple))),
    ((259, 401, 445), each(each(tuple, tuple))),
    ((580, 615, 791), each(tuples_throughout)),
    ((250, 307, 405, 446, 617, 720, 763, 808), at(0, tuple)),
    ((106, 750), at(1, tuple)),
    ((75, 413, 444, 753), at(0, each(tuple))),
    ((278,), at(0, each(tuple_if_list, tuple))),
    ((115,), at(0, each(lambda item: set(item) if item and isinstance(item, list) else {}))),
    ((722,), at(0, lambda table: {key: tuple(row) for key, row in table.items()})),
    ((124,), lambda values: [float(values[0]), complex(values[1])]),
    ((252,), at(0, complex)),
]


class Judge:
    def __init__(self, reference: str, name: str, atol: float, mbpp_number: int | None) -> None:
        names: dict[str, Any] = {}
        exec(reference, names)
        self.reference, self.name, self.atol = names[name], name, atol
        self.is_mbpp = mbpp_number is not None
        self.restore: Convert = next((how for numbers, how in RESTORE if mbpp_number in numbers), list)
        self.seconds_left = TOTAL_SECONDS

    def check(self, function: Callable[..., Any], text: str) -> None:
        if self.seconds_left < 0:
            raise TimeoutError("the task's inputs took too long together")
        # Every use parses the text anew, since a function may change its arguments.
        started = time.process_time()
        actual = function(*self.arguments(text))
        returned = time.process_time()
        shrink(actual)
        if self.name == "find_zero" and not self.is_mbpp:
            terms = (factor * math.pow(actual, power) for power, factor in enumerate(self.arguments(text)[0]))
            right = abs(sum(terms)) <= self.atol
        else:
            right = self.agree(actual, shrink(self.reference(*self.arguments(text))), text)
        self.seconds_left += 4 * (time.process_time() - returned) - (returned - started)
        assert right

    def arguments(self, text: str) -> Any:
        return self.restore(json.loads(text))

    def agree(self, actual: Any, expected: Any, text: str) -> bool:
        equal = self.equal_for_mbpp(actual, expected, text) if self.is_mbpp else actual == expected
        # As in EvalPlus, the tolerance that one float answer brings stays for the inputs after it.
        items = expected if isinstance(expected, list | tuple) and expected else [expected]
        if self.atol == 0 and all(isinstance(item, float) for item in items):
            self.atol = 1e-6
        if equal:
            return True
        return self.atol != 0 and type(actual) is type(expected) and close(actual, expected, self.atol)

    def equal_for_mbpp(self, actual: Any, expected: Any, text: str) -> bool:
        """Some of MBPP's descriptions allow more than one answer."""
        if self.name in ANY_ORDER:
            return set(actual) == set(expected)
        if self.name in MATCH_OR_NONE:
            return (actual if isinstance(actual, bool) else actual is not None) == (expected is not None)
        if actual == expected or self.name == "are_equivalent":
            return True
        if self.name == "sum_div":
            return bool(actual == 0)
        if self.name == "surface_Area":  # The height may be the pyramid's, not its face's.
            edge, height = self.arguments(text)
            area = edge**2 + 2 * edge * math.sqrt((edge / 2) ** 2 + height**2)
            return bool(abs(actual - round(area)) <= self.atol)
        if self.name == "digit_distance_nums":  # The shorter number may be padded with zeros.
            numbers = [str(number) for number in self.arguments(text)]
            first, second = (number.zfill(max(map(len, numbers))) for number in numbers)
            return bool(actual == sum(abs(int(a) - int(b)) for a, b in zip(first, second, strict=True)))
        return False


def shrink(value: Any) -> Any:
    """Replace a huge list's tuples by their hashes. One answer of Mbpp/255 fills 1 GB, and two do not fit."""
    if type(value) is list and len(value) > HUGE and set(map(type, value)) == {tuple}:
        value[:] = [(hash(row),) for row in value]
    return value


def close(actual: Any, expected: Any, atol: float) -> bool:
    """What `numpy.allclose` says with a relative tolerance of 1e-7, without the cost of importing it."""
    if isinstance(actual, list | tuple) and isinstance(expected, list | tuple):
        return len(actual) == len(expected) and all(map(close, actual, expected, [atol] * len(actual)))
    try:
        gap = abs(actual - expected)
        return bool(actual == expected or gap <= atol + 1e-7 * abs(expected) < math.inf)
    except (TypeError, OverflowError):
        return False
