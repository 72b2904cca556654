import unittest

from gradebook import average, curved, letter, median, passed, report, score_range


class GradebookTest(unittest.TestCase):
    def test_average(self):
        self.assertEqual(average([50, 70, 90]), 70)

    def test_range(self):
        self.assertEqual(score_range([50, 70, 90]), 40)

    def test_range_of_one_score(self):
        self.assertEqual(score_range([80]), 0)

    def test_passed(self):
        self.assertEqual(passed([50, 60, 90]), [60, 90])

    def test_median(self):
        self.assertEqual([median([90, 50, 70]), median([50, 60, 80, 90])], [70, 70])

    def test_letter(self):
        self.assertEqual([letter(score) for score in (90, 89, 75, 74)], ["A", "B", "B", "C"])

    def test_curved(self):
        self.assertEqual(curved([50, 98], 5), [55, 100])

    def test_report(self):
        self.assertEqual(report([55, 100]), "average 77.5, range 45, 1 passed")
