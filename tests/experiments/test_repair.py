import json
from xml.etree import ElementTree

import pytest

from epic import InputError
from epic.experiments.benchmarks.repair import write_report
from tests.endpoint import serve
from tests.repair.kit import block, repair, write_bugs
from tests.solve.kit import rows


def model(body):
    """Fixes add_1 in its fifth sample or third turn, and never add_2."""
    turn = len(body["messages"]) // 2
    return [block("y = x + 1" if i == 4 or turn == 3 else f"y = {i}") for i in range(body.get("n", 1))]


@pytest.mark.slow
def test_two_runs_are_compared_on_all_bugs_fixed_or_not(tmp_path):
    bugs, one, other = write_bugs(tmp_path, 2), tmp_path / "cigar", tmp_path / "chat"
    with serve(model) as server:
        repair(bugs, one, server, allowance=1500, patches=1)
        repair(bugs, other, server, allowance=1500, patches=1, strategy="chatrepair")
        repair(bugs, tmp_path / "short", server, allowance=500, strategy="chatrepair")
    report = write_report(one, other, tmp_path / "out")
    firsts = [rows(run)[0]["tokens_to_first"] for run in (one, other)]
    assert report["at_the_baselines_fixes"]["tokens"] == [2 * first for first in firsts]
    assert report["method"]["tokens_until_first"] == firsts[0] + rows(one)[1]["tokens"]
    assert (report["baseline"]["plausible"], report["baseline"]["correct"]) == (1, 1)
    per_bug = json.loads((tmp_path / "out" / "repair.json").read_text())["per_bug"]
    assert per_bug["add/2"]["method"]["tokens_to_first"] is None
    assert {"cigar", "chatrepair"} <= set(
        ElementTree.parse(tmp_path / "out" / "repair.svg").getroot().itertext()
    )
    with pytest.raises(InputError, match="differ in allowance"):
        write_report(one, tmp_path / "short", tmp_path / "out")
