"""Sensitivity studies: one job, run at many settings and seeds."""

from epic.experiments.sweep.outputs import analysis

__all__ = ["analysis"]
