"""Search for the smallest rule edit that meets balance goals."""

from raskoll_experiments.tuning.tuner import tune

__all__ = ["tune"]
