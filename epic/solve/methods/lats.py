"""Language Agent Tree Search (Zhou et al., 2024), on the visible tests alone."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from math import ceil, log, sqrt

from epic.core.registry import register
from epic.engine.individual import Individual, Score
from epic.solve.methods.baselines import direct, reflect
from epic.solve.search import SolveSearch
from epic.solve.settings import SolveSettings
from epic.solve.worst_case import PlannedCall

_ITERATIONS, _CHILDREN, _TEMPERATURE, _EXPLORATION = 8, 5, 0.8, 1.0
_ANCESTORS_SHOWN = 3


@dataclass
class _Node:
    number: int
    score: Score
    children: list["_Node"] = field(default_factory=list)
    visits: int = 0
    reward: float = 0.0
    lesson: tuple[str, str] = ("", "")
    """Its failure, and the reflection on it."""

    def most_promising(self) -> "_Node":
        """The child with the highest upper confidence bound (UCT)."""

        def bound(child: _Node) -> float:
            return child.reward / child.visits + _EXPLORATION * sqrt(log(self.visits) / child.visits)

        return max(self.children, key=bound)


def _iterations(settings: SolveSettings) -> int:
    return ceil((settings.tries - 1) / _CHILDREN) if settings.tries else _ITERATIONS


def _worst_case(settings: SolveSettings, prompt: int) -> Iterator[PlannedCall]:
    reply = settings.reply_tokens
    for _ in range(_iterations(settings)):
        yield PlannedCall(prompt + 2 * reply, reply)
        yield PlannedCall(prompt + 3 * _ANCESTORS_SHOWN * reply, _CHILDREN * reply)


@register("method", "lats", uses=(), worst_case=_worst_case)
def lats(search: SolveSearch) -> str:
    """To spare tokens, one call gives all of a node's children, and only an expanded node is reflected on."""
    direct(search)
    if not search.cases:
        return "no tests"
    root = _Node(0, search.tried[0].score)
    for generation in range(1, _iterations(search.settings) + 1):
        if _passed(search):
            break
        path = [root]
        while path[-1].children:
            path.append(path[-1].most_promising())
        for child in _expand(search, path, generation):
            path[-1].children.append(child)
            for node in (*path, child):
                node.visits += 1
                node.reward += child.score.objectives["pass_rate"]
    return "target" if _passed(search) else "samples"


def _passed(search: SolveSearch) -> bool:
    return any(one.score.objectives["pass_rate"] == 1 for one in search.tried)


def _expand(search: SolveSearch, path: list[_Node], generation: int) -> Iterator[_Node]:
    first = Individual(len(search.tried), generation, search.original, "reflection", (path[-1].number,))
    request = replace(search.request(first, _TEMPERATURE), n=min(_CHILDREN, search.tries_left or _CHILDREN))
    path[-1].lesson = reflect(search, path[-1].score, request)
    failures, reflections = zip(*(node.lesson for node in path[-_ANCESTORS_SHOWN:]), strict=True)
    earlier = (text for pair in zip(failures[:-1], reflections, strict=False) for text in pair)
    request = search.builder.with_reflection(request, "\n\n".join([*earlier, failures[-1]]), reflections[-1])
    reply = search.ask(request, "code")
    for number, sample in enumerate(reply.samples, first.number):
        tokens = reply.tokens // len(reply.samples)
        yield _Node(number, search.score_sample(replace(first, number=number), request, sample, tokens))
