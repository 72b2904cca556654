"""The default method: it evolves the prompt's form as well as its words."""

from collections.abc import Iterator
from dataclasses import replace
from random import Random

from epic.core.errors import TaskError
from epic.core.prompt import Prompt
from epic.core.registry import register
from epic.core.seeds import derive_seed
from epic.engine.individual import Child, Individual
from epic.operators import form as form_operators
from epic.operators.form import Breeding
from epic.solve.clarifying import clarified, shared_mistakes
from epic.solve.forms import form_of, with_form, without_form
from epic.solve.genome import opens_with_code, solve_genome
from epic.solve.pool import Pool
from epic.solve.prompt_builder import is_brief
from epic.solve.sampling import SAMPLING, evolve_and_sample, planned_batches
from epic.solve.search import SolveSearch
from epic.solve.settings import EVOLUTION, SolveSettings
from epic.solve.template import BUNDLED_FORMS, LONGEST_SEQUENCE, shows_task
from epic.solve.variation import cheap_operators
from epic.solve.worst_case import PlannedCall

_OPERATORS = (form_operators.settings, form_operators.layout, form_operators.words, form_operators.crossover)


def _worst_case(settings: SolveSettings, prompt: int) -> Iterator[PlannedCall]:
    """Another form, or a rewritten description, adds a reply's length to the prompt at most."""
    reply = settings.reply_tokens
    batches = list(planned_batches(settings, prompt + reply))
    yield from [call for call in batches if not call.rewrites][:1] * (LONGEST_SEQUENCE - 2)
    if settings.generations > 1 and settings.uses("rewriting"):
        yield PlannedCall(prompt + 2 * reply, reply, rewrites=True)
    yield from batches


@register(
    "method",
    "forms",
    uses=(*EVOLUTION, *SAMPLING, "rewriter"),
    defaults={"population_size": 2},
    worst_case=_worst_case,
    templates=BUNDLED_FORMS,
)
def evolve_forms(search: SolveSearch) -> str:
    """Sample from each form of the sequence, and then from the fittest prompts and their children."""
    pool = Pool(search)
    breeder = _FormBreeder(search, pool)
    operators = replace(breeder.of_words, first_population=breeder.first_population, mutate=breeder.mutate)
    return evolve_and_sample(search, pool, operators, breeder.prepare)


class _FormBreeder:
    def __init__(self, search: SolveSearch, pool: Pool) -> None:
        self._search, self._pool = search, pool
        self.of_words = cheap_operators(search, pool.missing_imports)
        self._forms = search.builder.forms if search.settings.uses("forms") else search.builder.forms[:1]
        self._may_rewrite = search.settings.uses("rewriting")

    def first_population(self, original: Prompt, size: int, seed: int) -> list[Child]:
        """The other forms. Those that would send this model the same request count once."""
        request = self._search.builder.code_request
        distinct = {request(original): original}
        for form in self._forms[1:]:
            if self._search.settings.uses("brevity") or not is_brief(form):
                distinct.setdefault(request(prompt := with_form(original, form)), prompt)
        _, *others = distinct.values()
        children = [Child(prompt, "next form") for prompt in others]
        return children or list(self.of_words.first_population(original, size, seed))

    def mutate(self, parent: Prompt, seed: int) -> Child:
        """The task's words change, and one of the tuner's operators changes the form."""
        child = self.of_words.mutate(without_form(parent), seed).prompt
        if not self._search.settings.uses("forms"):
            return Child(child)
        rng, form = Random(derive_seed(seed, "form")), form_of(parent) or self._forms[0]
        genome = solve_genome(form, self._forms)
        genome = replace(genome, choices={"doctests": genome.choices["doctests"]})
        breeding = Breeding(genome, self._search.similar_words, partner=rng.choice(self._forms))
        operator = rng.choice(_OPERATORS)
        changed = operator(form, rng, breeding)
        valid = opens_with_code(changed) and all(shows_task(changed, mode) for mode in ("plain", "started"))
        if usable := valid and changed != form:
            form = changed
        child = with_form(child, form.with_settings(brief=is_brief(child)))
        return Child(child, operator.__name__ if usable else "mutation")

    def prepare(self, individual: Individual) -> Individual:
        """Have the model rewrite an elite's task, once, if more samples would only repeat a mistake."""
        search = self._search
        if individual.operator != "elite":
            return individual
        if self._may_rewrite and search.trusts_tests and (mistakes := shared_mistakes(self._pool.scores)):
            self._may_rewrite = False
            try:
                description = clarified(search, mistakes)
            except TaskError:  # The model gave no usable rewrite.
                return individual
            prompt = individual.prompt.with_text("description", description)
            return replace(individual, prompt=prompt, operator="rewrite")
        return individual
