import unittest

from gradebook import average, passed, report, score_range


class GradebookTest(unittest.TestCase):
    def test_average(self):
        self.assertEqual(average([50, 70, 90]), 70)

    def test_range(self):
        self.assertEqual(score_range([50, 70, 90]), 40)

    def test_range_of_one_score(self):
        self.assertEqual(score_range([80]), 0)

    def test_passed(self):
        self.assertEqual(passed([50, 60, 90]), [60, 90])

    def test_report(self):
        self.assertEqual(report([55, 100]), "average 77.5, range 45, 1 passed")
