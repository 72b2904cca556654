"""Traces a test by basic blocks. This file's source runs in the sandbox, so it imports nothing of EPiC's."""

import sys
from collections.abc import Callable, Collection
from contextlib import suppress
from types import FrameType
from typing import Any

KEPT = 5
"""The blocks that are kept from each end of a trace."""
_MOST_BLOCKS, _LONGEST_VALUE = 5000, 100


class TracedBlock(Exception):
    """Carries a block out of the sandbox, where a test reports only a short error."""


def report_block(place: int, test: Callable[[], object], leaders: Collection[int]) -> None:
    """Run the test, and raise the block at this place as "FIRST LAST values". Leaders are first lines."""
    blocks: list[str] = []
    running: dict[FrameType, list[int]] = {}

    def trace(frame: FrameType, event: str, _: object) -> Any:
        if frame.f_code.co_filename != "<program>" or frame.f_code.co_name.startswith("<"):
            return None
        ends = event == "return" or (event == "line" and frame.f_lineno in leaders)
        if ends and (lines := running.pop(frame, None)):
            values = ", ".join(f"{n}={repr(v)[:_LONGEST_VALUE]}" for n, v in frame.f_locals.items())
            blocks.append(f"{min(lines)} {max(lines)} {values}")
            if len(blocks) > _MOST_BLOCKS:
                raise TimeoutError
        if event == "line":
            running.setdefault(frame, []).append(frame.f_lineno)
        return trace

    sys.settrace(trace)
    with suppress(Exception):
        test()
    sys.settrace(None)
    del blocks[KEPT:-KEPT]
    if place < len(blocks):
        raise TracedBlock(blocks[place])
