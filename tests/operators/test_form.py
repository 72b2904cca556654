"""The operators on a whole prompt, and their credit."""

from dataclasses import replace
from random import Random

import pytest

from epic.core.prompt import Demonstration, Prompt, Section
from epic.operators import form, lists
from epic.operators.credit import OperatorCredit
from epic.operators.examples import with_examples
from epic.operators.genome import Genome
from epic.operators.reflecting import Failure
from epic.operators.words.retrieval import typical_words

POOL = [Demonstration(str(n), (("text", f"row {n}"),), "ab"[n % 4 == 0]) for n in range(12)]
DEFAULT = Prompt(
    (Section("ask", "Please sort the text, as yes, no or maybe."), Section("text", "{text}")),
    (("max_tokens", 64),),
)
CHOICES = {
    "shots": (0, 2, 4),
    "example_style": ("turns", "inline"),
    "max_tokens": (16, 64),
    "stop": ("", "\n"),
}
GENOME = Genome(DEFAULT, CHOICES, spare=[Section("cue", "Label:")], protected=["yes", "no", "maybe"])
BREEDING = form.Breeding(
    GENOME, lambda text, seed: text.replace(*[("sort", "class"), ("maybe", "perhaps")][seed % 2]), POOL
)
SHOWING = with_examples(DEFAULT, POOL, 2, "turns", "fixed", Random(0))


def children(operator, parent=DEFAULT, breeding=BREEDING):
    return {operator(parent, Random(seed), breeding) for seed in range(100)}


def test_examples_are_drawn_evenly_from_uneven_labels():
    for seed in range(10):
        drawn = with_examples(DEFAULT, POOL, 4, "turns", "fixed", Random(seed)).demonstrations
        assert sorted(example.answer for example in set(drawn)) == list("aabb")


def test_every_gene_of_the_examples_can_change_and_a_failed_item_comes_in():
    failed = next(example for example in POOL if example not in SHOWING.demonstrations)
    found = children(form.examples, SHOWING, replace(BREEDING, failures={failed.item: Failure("wrong", "")}))
    assert {len(child.demonstrations) for child in found} == {0, 2, 4} and DEFAULT in found
    assert all(dict(child.settings).get("shots", 0) == len(child.demonstrations) for child in found)
    assert any(("example_style", "inline") in child.settings for child in found)
    assert any({failed} == set(child.demonstrations) - set(SHOWING.demonstrations) for child in found)


@pytest.mark.parametrize("operator", [form.words, form.shorten])
def test_a_new_wording_keeps_the_labels(operator):
    asks = {s.text for child in children(operator) for s in child.sections if s.name == "ask"}
    assert asks != {DEFAULT.sections[0].text} and all("yes, no or maybe" in ask for ask in asks)


def test_a_layout_starts_the_reply_only_where_the_genome_allows_it():
    def places(breeding):
        return {s.place for child in children(form.layout, breeding=breeding) for s in child.sections}

    assert places(BREEDING) == {None, "system", "user"}
    assert "reply" in places(replace(BREEDING, genome=replace(GENOME, places=("user", "reply"))))


def test_crossover_can_join_one_parents_wording_with_the_others_examples():
    worded = DEFAULT.with_text("ask", "Sort.")
    found = children(form.crossover, worded, replace(BREEDING, partner=SHOWING))
    assert found == {worded, DEFAULT, SHOWING, SHOWING.with_text("ask", "Sort.")}


def test_effort_shifts_to_the_operator_whose_children_survive():
    credit = OperatorCredit({"idle": 1, "useful": 1})
    credit.record("idle").children = credit.record("useful").children = 9
    credit.record("useful").survived = 4
    draws = [credit.draw(Random(seed)) for seed in range(300)]
    assert 0 < draws.count("idle") < draws.count("useful") / 3


def test_crossover_joins_both_parents_rules_before_the_input():
    one, other = (lists.with_entries(DEFAULT, "rules", ["Shared.", own]) for own in ("Mine.", "Yours."))
    [child] = children(form.crossover, one, replace(BREEDING, partner=other))
    assert [section.name for section in child.sections] == ["ask", "rules", "text"]
    assert lists.entries(child, "rules") == ["Shared.", "Mine.", "Yours."]
    assert {len(lists.entries(less, "rules")) for less in children(form.undo, child)} == {2}


def test_labels_are_described_by_the_words_of_their_rows_and_then_by_those_of_missed_rows():
    texts = ["the striker scored a goal", "a late goal won the match", "the match ended in a draw"]
    texts += ["the bank raised its rates", "shares fell at the bank", "rates and shares both rose"]
    pool = [Demonstration(str(n), (("text", text),), "ab"[n // 3]) for n, text in enumerate(texts)]
    breeding = form.Breeding(
        replace(GENOME, protected=["a", "b"]),
        lambda text, seed: text,
        pool,
        typical_words=lambda items: typical_words([texts[int(item)] for item in items], texts),
    )
    described = form.label_words(DEFAULT, Random(0), breeding)
    sport, money = (set(entry[3:].split(", ")) for entry in lists.entries(described, "hints"))
    assert {"goal", "match"} <= sport and {"bank", "rates", "shares"} <= money and "the" not in sport | money
    vague = lists.with_entries(DEFAULT, "hints", ["a: thing", "b: thing"])
    mended = form.label_words(vague, Random(0), replace(breeding, failures={"0": Failure("wrong", "a")}))
    assert "striker" in mended.text and lists.entries(mended, "hints")[1] == "b: thing"
