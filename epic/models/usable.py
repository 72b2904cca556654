"""Stops a run whose model gives no usable reply, before it pays for many more."""

import re
import threading
from collections import defaultdict

from epic.core.calls import Request, Sample
from epic.core.errors import Paused
from epic.core.ledger import Call, Ledger

MOST_UNUSABLE, MOST_UNFINISHED = 8, 3
"""Calls. Those that never finish thinking are far dearer than the rest."""
_ASKING_FOR_CODE = {"code", "initiation", "improvement", "feedback"}
_CODE = re.compile(r"[`=\[(]|\breturn\b")


class UsableReplies:
    """Watches an endpoint's first calls, and those that ask for code until one of them brings some."""

    def __init__(self, facts: Ledger, *, watching: bool) -> None:
        self._facts = facts
        self._lock = threading.Lock()
        self._proven = set() if watching else {"code", "reply"}
        self._unusable: defaultdict[str, list[Call]] = defaultdict(list)

    def judge(self, call: Call) -> None:
        """Raises Paused once too many calls were of no use, and none was of any."""
        wanted = "code" if call.purpose in _ASKING_FOR_CODE else "reply"
        if wanted in self._proven:
            return
        if not (fault := _fault(call, wanted)) or self._facts.fact(f"usable {wanted}"):
            for kind in {wanted, "reply"}:
                self._facts.establish(f"usable {kind}", True)
                self._proven.add(kind)
            return
        with self._lock:
            (calls := self._unusable[wanted]).append(call)
            unfinished = sum(bool(one.reply and one.error) for one in calls)
            if len(calls) >= MOST_UNUSABLE or unfinished >= MOST_UNFINISHED:
                raise Paused("replies", f"The first {len(calls)} calls brought no usable {wanted}. {fault}")


def _fault(call: Call, wanted: str) -> str:
    if call.error or call.reply is None:
        return call.error
    faults = [_sample_fault(call.request, sample, wanted) for sample in call.reply.samples]
    return faults[0] if all(faults) else ""


def _sample_fault(request: Request, sample: Sample, wanted: str) -> str:
    if not sample.text.strip():
        return (
            "The replies are empty: the model may be refusing, or the server may drop the answer along with "
            "the reasoning. Try `epic doctor` with the same model options."
        )
    if wanted == "code" and sample.truncated and sample.text.count("```") < 2:
        return (
            f"The replies are cut off at {request.output_limit:,} tokens. Raise --max-tokens, or for a "
            "reasoning model give --reasoning-effort."
        )
    if wanted == "code" and not _CODE.search(sample.text):
        return f"The last reply was {' '.join(sample.text.split())[:100]!r}. Try another model or template."
    return ""
