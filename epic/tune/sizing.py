"""How large a search is, worked out before any call."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import sqrt
from statistics import fmean

from epic.core.calls import Request, TokenCounter, Usage
from epic.core.errors import InputError, TaskError
from epic.core.prompt import Prompt
from epic.models.account import SHORTEST_REPLY
from epic.tune.workload import WholeSearches, Workload, genome_of

_PASSES = 20
"""The default allowance is this many passes of a typical template over the training items."""
_USUAL_ITEMS = 100
"""More training items than this do not raise the default allowance."""
_SAMPLED = 16


@dataclass(frozen=True)
class SearchSize:
    allowance: int
    default: Usage
    """What a trial of the default template is expected to use."""
    typical: Usage
    """The same, as a mean over the default and the forms that are tried first."""


def default_allowance(items: int, tokens: float) -> float:
    """Return the allowance for this many training items, where a typical trial takes these tokens."""
    return _PASSES * min(items, _USUAL_ITEMS) * tokens


def least_allowance(items: int, tokens: float) -> float:
    """Return what a default allowance grows to, where trials turn out to take this many tokens."""
    return default_allowance(items, tokens) / 2


def whole_search(first_call: Usage, allowance: int) -> Usage:
    """Return what a trial that is a whole search is expected to use. About half use all that they may."""
    return first_call + Usage(allowance // 3, allowance // 6)


def search_size(
    workload: Workload, training: Sequence[str], counter: TokenCounter, allowance: int | None
) -> SearchSize:
    """Return the allowance, which is the given one or else a default, and what a trial is expected to use."""
    templates = [workload.default, *genome_of(workload).forms]
    # A label needs far less room than code does.
    shortest = min([SHORTEST_REPLY, *map(int, workload.genome.choices.get("max_tokens", ()))])
    each = [_expected(sample_requests(workload, t, training, counter), counter, shortest) for t in templates]
    if isinstance(workload, WholeSearches):
        each = [whole_search(each[0], workload.trial_allowance)]
    typical = _mean(each)
    return SearchSize(allowance or int(default_allowance(len(training), typical.total)), each[0], typical)


def sample_requests(
    workload: Workload, template: Prompt, training: Sequence[str], counter: TokenCounter
) -> list[list[Request]]:
    """Return the calls that a few of the template's trials may make."""
    found, problem = [], ""
    for item in training[:: max(1, len(training) // _SAMPLED)]:
        try:
            found.append(workload.requests(template, item, counter))
        except TaskError as error:
            problem = str(error)
    if not found:
        raise InputError(problem)
    return found


def _expected(trials: Sequence[Sequence[Request]], counter: TokenCounter, shortest: int) -> Usage:
    """Estimate a trial's usage, taking each call to be made half as often as the one before.

    A reply's length is estimated as the geometric mean of the shortest reply and `max_tokens`.
    """

    def usage(requests: Sequence[Request]) -> Usage:
        calls = [(request, 0.5**number) for number, request in enumerate(requests)]
        prompt = sum(share * counter.count(request) for request, share in calls)
        output = sum(share * r.n * min(r.max_tokens, sqrt(shortest * r.max_tokens)) for r, share in calls)
        return Usage(round(prompt), round(output))

    return _mean([usage(requests) for requests in trials])


def _mean(usages: Sequence[Usage]) -> Usage:
    return Usage(round(fmean(u.prompt_tokens for u in usages)), round(fmean(u.output_tokens for u in usages)))
