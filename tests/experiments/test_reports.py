import numpy as np

from epic.datasets.bugs.swebench_answers import InstanceAnswer
from epic.experiments.benchmarks.report_weights import RankedReport, fit
from epic.experiments.benchmarks.reports import judge
from epic.source.index.project import Index


def test_each_method_is_judged_by_the_rank_of_the_fixed_file(tmp_path):
    (tmp_path / "cart.py").write_text("def total(basket):\n    return 0\n")
    (tmp_path / "test_cart.py").write_text("assert total(basket) != wrong\n")
    answer = InstanceAnswer(
        "--- a/cart.py\n+++ b/cart.py\n@@ -2 +2 @@\n-    return 0\n+    return 1\n", "", (), (), ""
    )
    ranks = judge(Index.of_copy(tmp_path), "wrong total for a basket", answer)
    assert ranks == {
        "epic": 1,
        "bm25": 2,
        "bm25_source_only": 1,
        "bm25_distinct_words": 1,
        "epic_function": 1,
    }


def test_only_evidence_that_helps_gets_weight():
    table = {"good": np.array([1.0, 0]), "bad": np.array([0, 1.0])}
    weights = fit([RankedReport(table, np.array([True, False]))] * 50)
    assert weights["good"] > 1 and weights["bad"] == 0
