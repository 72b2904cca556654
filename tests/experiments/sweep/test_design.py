import pytest

from epic.core.errors import InputError
from epic.experiments.sweep.design import Design
from epic.experiments.sweep.layout import Cell, Setting
from epic.experiments.sweep.order import Order
from epic.experiments.sweep.plans import Plans
from epic.experiments.sweep.study import Study, shipped


def design(source, **options):
    study = Study.read(str(source)).overridden(options)
    return Design(study, Plans(study.job, None).settings_class)


def written(tmp_path, text):
    (path := tmp_path / "study.toml").write_text(f'tasks = "examples"\n{text}')
    return path


@pytest.mark.parametrize("name", shipped())
def test_shipped_studies_are_valid_and_take_another_model(name):
    assert {point.settings.model for point in design(name, model="mine").points} == {"mine"}


def test_table_five_has_the_papers_eight_rows():
    settings = [point.settings for point in design("table5").points]
    assert [(s.mutator, s.mutation_probability, s.word_choice, s.population_size) for s in settings] == [
        ("words", 0.25, "top", 5),
        ("model", 0.25, "top", 5),
        ("words", 0.25, "threshold", 5),
        ("words", 0.1, "top", 5),
        ("words", 0.4, "top", 5),
        ("words", 0.8, "top", 5),
        ("words", 0.25, "top", 10),
        ("words", 1.0, "best", 5),
    ]


def test_a_value_equal_to_the_base_is_the_base(tmp_path):
    found = design(written(tmp_path, "[vary]\npopulation_size = [2, 10, 10]"))
    assert [point.label for point in found.points] == ["base", "population_size=10"]
    assert [level["settings"] for level in found.factors()[0]["levels"]] == [["base"], ["population_size=10"]]


def test_a_settings_file_is_sought_beside_the_study(tmp_path):
    for name in ("mine.toml", "examples"):
        (tmp_path / name).touch()
    found = design(
        written(tmp_path, '[base]\ntests = "examples"\n[vary]\ntemplates = ["mine.toml", "other.toml"]')
    )
    assert [point.settings.templates for point in found.points] == [
        None,
        str(tmp_path / "mine.toml"),
        "other.toml",
    ]
    assert found.points[0].settings.tests == "examples"


def test_a_grid_has_every_combination(tmp_path):
    found = design(written(tmp_path, 'design = "grid"\n[vary]\ntop_n = [1, 2, 3]\npatience = [1, 2]'))
    assert len({(point.settings.top_n, point.settings.patience) for point in found.points}) == 6
    assert [[len(level["settings"]) for level in f["levels"]] for f in found.factors()] == [[2, 2, 2], [3, 3]]


def test_a_sobol_sample_covers_its_ranges_and_more_samples_extend_it(tmp_path):
    vary = "[vary]\ntop_n = {min = 1, max = 8}\nmutation_probability = {min = 0, max = 1}\n"
    vary += 'elite = ["best", "roulette"]'
    few, more = (design(written(tmp_path, f'design = "sobol"\nsamples = {n}\n{vary}')) for n in (8, 11))
    assert more.points[:8] == few.points
    assert sorted(point.settings.top_n for point in few.points) == list(range(1, 9))
    assert sorted(point.settings.mutation_probability for point in few.points) == [n / 8 for n in range(8)]
    levels = {f["name"]: [level["value"] for level in f["levels"]] for f in few.factors()}
    assert levels["top_n"] == ["1 to 2", "3 to 4", "5 to 6", "7 to 8"]
    assert levels["elite"] == ["best", "roulette"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[vary]\npopulation = [5]", "no setting 'population'. Did you mean population_size"),
        ("[vary]\ntop_n = []", "top_n is an empty list"),
        ("[vary]\ntop_n = 3", "should be a list"),
        ("[vary]\nmutation_probability = [0.1, 1.5]", r"\[vary\]: mutation_probability should be .* not 1.5"),
        ("[base]\ntop_n = 0", r"\[base\]: top_n should be"),
        ("[[cells]]\ntop_n = 1\n[[cells]]\ntop_n = 0", "number 2: top_n"),
        ('[base]\npreset = "paper"\n[vary]\nmethod = ["retry"]', "with method = retry: --preset"),
        ("[vary]\nworkers = [1, 2]", "workers does not affect results"),
        ("[vary]\nseed = [1, 2]", "seeds at the top"),
        ("[base]\nseeds = [1, 2]", "seeds goes at the top"),
        ("seeds = [1, 1]", "a seed twice"),
        ("seeds = []", "seeds should list"),
        ("seed = [1]", "Did you mean seeds"),
        ('job = "grade"', "job should be"),
        ("format = 2", "Upgrade"),
        ("[vary]\ntop_n = {min = 1, max = 5}", 'needs design = "sobol"'),
        ('design = "sobol"\n[vary]\ntop_n = [1, 5]', "needs a range"),
        ('design = "sobol"\n[vary]\ntop_n = {min = 5, max = 1}', "should be a range"),
        ('design = "sobol"\n[vary]\nmutation_probability = {min = 0, max = 1.01}', "not 1.01"),
        (f'design = "grid"\n[vary]\ntop_n = {[1] * 400}\npatience = {[1] * 400}', "160,000 cells"),
    ],
    ids=lambda value: value[:30],
)
def test_a_mistake_is_named(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        design(written(tmp_path, text))


def test_an_option_cannot_flatten_a_factor():
    with pytest.raises(InputError, match="varies population_size"):
        design("table5", population_size=3)


def test_workers_get_different_tasks_seed_by_seed():
    settings = [Setting(label, {}, {}, "", {}, label) for label in "ab"]
    order = Order([7, 3, 5], [(Cell(s, seed), task) for s in settings for seed in (3, 5, 7) for task in "xy"])
    with order.take() as first, order.take() as second, order.take() as third:
        assert [(cell.key, task) for cell, task in (first, second, third)] == [
            ("a-7", "x"),
            ("a-7", "y"),
            ("a-3", "x"),
        ]
    seeds = []
    for _ in range(order.size - 3):
        with order.take() as (cell, _):
            seeds.append(cell.seed)
    assert seeds == [7, 7, 3, 3, 3, 5, 5, 5, 5]
