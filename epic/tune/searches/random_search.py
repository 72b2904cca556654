"""Random search with successive halving (Jamieson and Talwalkar 2016): the baseline that inherits nothing."""

from collections.abc import Callable, Sequence
from math import ceil, log2

from epic.core.prompt import Prompt
from epic.core.registry import register
from epic.tune.tuning import Tuning

FIRST_ITEMS = 8
"""The items that every prompt meets in the first round."""
_MOST_PROMPTS = 128


@register("search", "random", uses=("mutator", "add_mutator"))
def random_search(tuning: Tuning, first_items: int = FIRST_ITEMS) -> list[Prompt]:
    """Draw as many prompts as the allowance can race, and halve them until one is left."""
    tuning.evaluate([tuning.default], tuning.items[:first_items])
    # The forms cost more than the default, so a few prompts are measured before the race is sized.
    prompts = list(dict.fromkeys([tuning.default, *(tuning.random_prompt() for _ in range(3))]))
    tuning.evaluate(prompts, tuning.items[:first_items])
    affordable = tuning.trials_left() + len(prompts) * first_items
    count = max(
        (n for n in range(2, _MOST_PROMPTS) if n * first_items * (log2(n) + 1) / 2 <= affordable), default=2
    )
    prompts += [tuning.random_prompt() for _ in range(count - len(prompts))]
    return [
        halve(list(dict.fromkeys(prompts)), tuning.items, first_items, tuning.fitness, tuning.trials_left)
    ]


def halve(
    prompts: Sequence[Prompt],
    items: Sequence[str],
    first_items: int,
    fitness: Callable[[Prompt, Sequence[str]], float],
    trials_left: Callable[[], float],
) -> Prompt:
    """Keep the fitter half of the prompts after each round, and return the last one.

    Args:
        prompts: The field.
        items: Each round goes further into this list.
        first_items: The items of the first round.
        fitness: Measures a prompt on some items.
        trials_left: Tells how many trials can still be paid for. The later rounds share them equally.
    """
    running, met = list(prompts), first_items
    while len(running) > 1:
        running.sort(key=lambda prompt: fitness(prompt, items[:met]), reverse=True)
        running = running[: ceil(len(running) / 2)]
        rounds = max(1, ceil(log2(len(running))))
        met += int(min(len(items), max(0.0, 0.9 * trials_left()) / rounds / len(running)))
    return running[0]
