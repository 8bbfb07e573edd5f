"""The RL benchmark: fixed tasks, metered step budgets, and statistics over seeds."""

from pathlib import Path

from raskoll_experiments.benchmark.evaluation import evaluate
from raskoll_experiments.benchmark.results import Result, load_results, save_results
from raskoll_experiments.benchmark.runner import BASELINES, run
from raskoll_experiments.benchmark.summary import build_report
from raskoll_experiments.benchmark.training_task import TrainingTask

REFERENCE_PATH = Path(__file__).with_name("reference.json")  # the baselines' results

__all__ = [
    "BASELINES",
    "REFERENCE_PATH",
    "Result",
    "TrainingTask",
    "build_report",
    "evaluate",
    "load_results",
    "run",
    "save_results",
]
