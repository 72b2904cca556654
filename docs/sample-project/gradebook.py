"""Sums up a class's scores. One function has a bug, for `epic repair` to find."""


def average(scores):
    """Return the mean of the scores."""
    return sum(scores) / len(scores)


def score_range(scores):
    """Return the difference between the highest and the lowest score."""
    highest = max(scores)
    lowest = min(scores)
    return highest + lowest


def passed(scores, mark=60):
    """Return the scores that reach the pass mark."""
    return [score for score in scores if score >= mark]


def report(scores):
    """Return one line about the class."""
    return f"average {average(scores):.1f}, range {score_range(scores)}, {len(passed(scores))} passed"
