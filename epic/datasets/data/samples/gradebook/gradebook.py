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


def median(scores):
    """Return the middle score, or the mean of the middle two."""
    ordered = sorted(scores)
    middle = len(ordered) // 2
    if len(ordered) % 2 == 1:
        return ordered[middle]
    return (ordered[middle - 1] + ordered[middle]) / 2


def letter(score):
    """Return A from 90, B from 75, and otherwise C."""
    if score >= 90:
        return "A"
    return "B" if score >= 75 else "C"


def curved(scores, bonus):
    """Return the scores with a bonus, up to 100."""
    return [min(100, score + bonus) for score in scores]


def report(scores):
    """Return one line about the class."""
    return f"average {average(scores):.1f}, range {score_range(scores)}, {len(passed(scores))} passed"
