"""The `exact` metric."""

from collections.abc import Sequence

from epic.core.registry import register
from epic.fitness.metrics.classes import contains
from epic.fitness.metrics.fields import as_calls, share_right, tool_name, whole_json
from epic.fitness.metrics.text import Grade, accepted_answers, plain, structure


@register("metric", "exact", accepts_lists=True)
def exact(reply: str, label: str, *, classes: Sequence[str] = ()) -> Grade:
    """Whether the reply is the label, apart from case, spacing and a final full stop.

    JSON may also differ in the order of its fields. A tool call matches a label that is the tool's name.
    """
    found, wanted = as_calls(whole_json(reply)), as_calls(structure(label))
    accepted = {plain(answer) for answer in (label, *accepted_answers(label))}
    if plain(tool_name(found) or reply) in accepted:
        return Grade(1.0)
    if found is not None and wanted is not None:
        faults: list[str] = []
        if share_right(found, wanted, "", faults) < 1:
            return Grade(0.0, faults[0])
        has_no_more = share_right(wanted, found, "", []) == 1
        return Grade(1.0) if has_no_more else Grade(0.0, "The JSON has fields that were not asked for.")
    if contains(reply, label, classes=classes).score:
        return Grade(0.0, "The answer is right, but the reply must be the answer and nothing else.")
    return Grade(0.0, "The reply is not the correct one.")
