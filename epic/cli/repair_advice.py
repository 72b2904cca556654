"""Why a repair found no patch, and what would help."""

from collections import Counter
from collections.abc import Mapping
from typing import Any

_BY_FATE = {
    "truncated": "most replies were cut off: raise --max-tokens",
    "explained": "most replies changed no code (-v shows them): try a stronger --model",
    "invalid": "most replies held no edit that applies and parses (-v shows them): try a stronger --model",
    "repeated": "most replies changed nothing, or repeated a patch: try a stronger --model",
    "broken": "the tests do not start with most of the patches: try a stronger --model",
    "timeout": "the tests time out with most of the patches: raise --test-timeout if they are only slow",
    "overfitted": "most patches only trick the tests: try a stronger --model",
    "regression": "most patches break a test that passes today: check that the tests agree with each other",
}
_MORE = "The allowance is spent, and --allowance buys more tries"


def for_failing_tests(result: Mapping[str, Any], *, located: bool) -> str:
    fates = Counter[str](result["samples"])
    place = "check --at" if located else "name the place with --at FILE:LINES"
    if fates["declined"] and 2 * (fates["declined"] + fates["request"]) > fates.total():
        return _advice(result, f"the model saw no fault in the code that it was shown: {place}")
    return _advice(
        result, _cause(fates) or f"no patch makes the tests pass: try a stronger --model, or {place}"
    )


def for_report(result: Mapping[str, Any]) -> str:
    fates = Counter[str](result["samples"])
    if not fates and result["stop_reason"] == "allowance":
        return "the allowance ran out before any patch was written: raise --allowance"
    usual = "the script still shows a fault with each patch: read the script, or try a stronger --model"
    return _advice(result, _cause(fates) or (usual if result["script"] else "no patch was written"))


def _cause(fates: Counter[str]) -> str:
    return next((why for fate, why in _BY_FATE.items() if 2 * fates[fate] > fates.total()), "")


def _advice(result: Mapping[str, Any], cause: str) -> str:
    if result["error"]:
        return "the search ended with the error below"
    return f"{cause}. {_MORE}" if result["stop_reason"] == "allowance" else cause
