import pytest

from epic.core.errors import InputError
from epic.datasets.bugs.revisions import bug_numbers


@pytest.mark.parametrize(
    "text",
    [
        "bug.id;revision.id.buggy;revision.id.fixed\n1;a;b\n;;\n3;c;d\n",
        "Chosen bugs\n\nrevision.id.fixed\tBug.ID\nb\t1\nd\t3\n",
        "bug.id,revision.id.fixed\n 1 ,b\n3,d\nTotal,2\n",
    ],
)
def test_defects4j_s_list_of_bugs_may_come_from_a_spreadsheet(tmp_path, text):
    (tmp_path / "active-bugs.csv").write_text(text)
    assert bug_numbers(tmp_path) == ["1", "3"]


def test_a_list_of_bugs_without_their_fixed_commits_is_refused(tmp_path):
    (tmp_path / "active-bugs.csv").write_text("bug.id,revision.id.buggy,report.id\n1,a,X-1\n")
    with pytest.raises(InputError, match=r"revision\.id\.fixed"):
        bug_numbers(tmp_path)
