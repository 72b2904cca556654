import pytest

from epic.core.errors import InputError
from epic.datasets.samples import read_samples

IDS = ["Mbpp/2", "Mbpp/3", "a/7", "b/7"]


def test_samples_keep_their_order_and_get_the_datasets_ids(write):
    records = [
        {"task_id": 3, "completion": "a", "score": 1},
        {"task_id": "MBPP/2", "completion": "b", "solution": "c"},
        {"task_id": 3.0, "completion": "d", "solution": None},
        {"task_id": "a/7", "completion": None},
    ]
    samples = list(read_samples(write(records), iter(IDS)))
    assert [(s.task_id, s.text, s.whole) for s in samples] == [
        ("Mbpp/3", "a", False),
        ("Mbpp/2", "c", True),
        ("Mbpp/3", "d", False),
        ("a/7", "", False),
    ]
    assert samples[2].place.endswith("line 3")


@pytest.mark.parametrize(
    ("records", "message"),
    [
        ([{"task_id": 9, "completion": ""}], 'line 1: there is no task "9"'),
        ([{"task_id": 7, "completion": ""}], "could be a/7 or b/7"),
        ([{"task_id": True, "completion": ""}], '"task_id" must be'),
        ([{"task_id": 2, "code": ""}], '"completion" is missing.*task_id, code'),
        ([{"task_id": 2, "completion": ["a"]}], '"completion" must be text'),
        ([], "no samples"),
    ],
)
def test_bad_samples(write, records, message):
    with pytest.raises(InputError, match=message):
        list(read_samples(write(records), IDS))
